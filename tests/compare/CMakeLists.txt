tallymd_tests(compare tallymd_compare)
tallymd_python_tests(compare LONG)
