tallymd_tests(doctor tallymd_doctor tallymd_samples)
tallymd_python_tests(doctor LONG)
