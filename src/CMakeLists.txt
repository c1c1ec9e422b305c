tallymd_add_folders()

add_executable(tallymd main.cpp)
target_link_libraries(tallymd PRIVATE tallymd_cli)
