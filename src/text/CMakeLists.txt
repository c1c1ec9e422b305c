find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
tallymd_module(text tallymd_model ZLIB::ZLIB Boost::headers nlohmann_json::nlohmann_json)
