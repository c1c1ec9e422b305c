tallymd_add_folders()
tallymd_module(backend tallymd_reference tallymd_cpu tallymd_gpu)
