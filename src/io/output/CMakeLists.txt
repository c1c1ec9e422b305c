find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
tallymd_module(output tallymd_model nlohmann_json::nlohmann_json ZLIB::ZLIB)
