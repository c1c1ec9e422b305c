tallymd_tests(input tallymd_input)
