tallymd_module(reference tallymd_plan PkgConfig::FFTW)
