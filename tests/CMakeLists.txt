find_package(GTest REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

# One test program, test_NAME, of the .cpp files in the current folder; the other arguments are what it links.
# Test code is not optimised, which halves its compile time.
function(tallymd_tests name)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_executable(test_${name} ${sources})
    target_compile_options(test_${name} PRIVATE -O0 -Wall -Wextra -Wno-missing-field-initializers)
    target_compile_definitions(test_${name} PRIVATE TALLYMD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(test_${name} PRIVATE GTest::gtest_main ${ARGN})
    gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

# A test that only `ctest -C long` runs; the other arguments are those of add_test. The label selects these alone.
function(tallymd_long_test name)
    add_test(NAME ${name} CONFIGURATIONS long ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS long)
endfunction()

# A test PREFIX.NAME for each test_NAME.py in the current folder. With LONG, they are long tests. A file in which any
# test skips shows as skipped.
function(tallymd_python_tests prefix)
    file(GLOB files CONFIGURE_DEPENDS test_*.py)
    foreach(file IN LISTS files)
        get_filename_component(module ${file} NAME_WE)
        string(REGEX REPLACE "^test_" "${prefix}." name ${module})
        set(command COMMAND Python3::Interpreter -B -m unittest -v ${module} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
        if(LONG IN_LIST ARGN)
            tallymd_long_test(${name} ${command})
        else()
            add_test(NAME ${name} ${command})
        endif()
        set_tests_properties(${name} PROPERTIES
            ENVIRONMENT "TALLYMD=$<TARGET_FILE:tallymd>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli"
            SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
    endforeach()
endfunction()

tallymd_add_folders()
