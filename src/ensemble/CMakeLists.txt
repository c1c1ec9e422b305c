tallymd_module(ensemble tallymd_simulation Threads::Threads)
# JSON is slow to compile and is not worth optimising.
set_source_files_properties(report.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(TALLYMD_MPI)
    find_package(MPI REQUIRED COMPONENTS C)
    target_link_libraries(tallymd_ensemble PRIVATE MPI::MPI_C)
    set_source_files_properties(mpi.cpp PROPERTIES COMPILE_DEFINITIONS "TALLYMD_MPI;OMPI_SKIP_MPICXX;MPICH_SKIP_MPICXX")
endif()
