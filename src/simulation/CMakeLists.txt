tallymd_module(simulation tallymd_backend tallymd_input tallymd_plan tallymd_prepare)

string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
string(STRIP "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}" flags)
configure_file(built.h.in built.h ESCAPE_QUOTES)
target_include_directories(tallymd_simulation PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
