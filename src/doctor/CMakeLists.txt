find_package(nlohmann_json REQUIRED)
tallymd_module(doctor tallymd_ensemble nlohmann_json::nlohmann_json)
# All its time is spent in the back ends.
target_compile_options(tallymd_doctor PRIVATE -O0)
