find_package(nlohmann_json REQUIRED)
tallymd_module(compare tallymd_ensemble nlohmann_json::nlohmann_json)
# Little here is hot, and JSON is slow to compile.
target_compile_options(tallymd_compare PRIVATE -O0)
set_source_files_properties(measure.cpp PROPERTIES COMPILE_OPTIONS -O1)  # it compares whole states
