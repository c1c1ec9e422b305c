tallymd_module(forces tallymd_backend tallymd_config tallymd_topology)
file(GLOB parts CONFIGURE_DEPENDS */*.cpp)
target_sources(tallymd_forces PRIVATE ${parts})
# The formulas must round as they do in the CPU back end.
target_compile_options(tallymd_forces PRIVATE -ffp-contract=off)
