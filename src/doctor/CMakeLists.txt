tallymd_module(doctor tallymd_ensemble)
# All its time is spent in the back ends.
target_compile_options(tallymd_doctor PRIVATE -O0)
