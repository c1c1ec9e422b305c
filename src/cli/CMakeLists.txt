find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
tallymd_module(cli tallymd_api tallymd_doctor tallymd_ensemble tallymd_compare CLI11::CLI11 nlohmann_json::nlohmann_json)
# Nothing here is hot, and CLI11 and JSON compile three times as fast unoptimised.
target_compile_options(tallymd_cli PRIVATE -O0)
