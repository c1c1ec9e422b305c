tallymd_module(topology tallymd_text)
