find_package(nlohmann_json REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-cpp>=0.7)
tallymd_module(config tallymd_text tallymd_input nlohmann_json::nlohmann_json PkgConfig::YAML)
