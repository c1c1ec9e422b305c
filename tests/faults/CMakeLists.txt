# Inputs that an engine can easily get wrong, each with its right result. A file tests one kind of fault.
tallymd_python_tests(faults)
