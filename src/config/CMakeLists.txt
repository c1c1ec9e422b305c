find_package(nlohmann_json REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-cpp>=0.7)
# The config includes nothing of the forces, but their list defines providerKeys and checkProviderKeys.
tallymd_module(config tallymd_text tallymd_forces nlohmann_json::nlohmann_json PkgConfig::YAML)
