tallymd_add_folders()
