tallymd_add_folders()
find_library(FFTW_THREADS fftw3_threads HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)
find_library(FFTWF_THREADS fftw3f_threads HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)
tallymd_module(backend tallymd_reference tallymd_cpu tallymd_gpu ${FFTW_THREADS} ${FFTWF_THREADS} PkgConfig::FFTW)
