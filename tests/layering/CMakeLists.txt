find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME layering COMMAND Python3::Interpreter -B -m unittest -v test_layering
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
