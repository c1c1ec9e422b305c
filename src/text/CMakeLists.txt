find_package(ZLIB REQUIRED)
tallymd_module(text tallymd_model ZLIB::ZLIB Boost::headers)
