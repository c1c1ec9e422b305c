# The public interface. The program links it statically. Users get a shared library that shows nothing else, so that
# they need none of its dependencies' headers.
add_library(tallymd_api OBJECT simulation.cpp)
target_link_libraries(tallymd_api PUBLIC tallymd_ensemble)

add_library(tallymd_library SHARED)
add_library(tallymd::tallymd ALIAS tallymd_library)
target_link_libraries(tallymd_library PRIVATE tallymd_api)
target_link_options(tallymd_library PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(tallymd_library INTERFACE cxx_std_17)
target_include_directories(tallymd_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(tallymd_library PROPERTIES
    OUTPUT_NAME tallymd
    EXPORT_NAME tallymd
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
