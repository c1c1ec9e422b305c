tallymd_module(input tallymd_formats)
