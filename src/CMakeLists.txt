tallymd_add_folders()

add_executable(tallymd main.cpp)
target_link_libraries(tallymd PRIVATE tallymd_cli)
if(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(tallymd tallymd_cli PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
