find_package(ZLIB REQUIRED)
tallymd_module(output tallymd_model ZLIB::ZLIB)
