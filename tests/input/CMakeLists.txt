tallymd_tests(input tallymd_input)

add_test(NAME docs.config_table
    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tools/config_table.py $<TARGET_FILE:tallymd> --check)
