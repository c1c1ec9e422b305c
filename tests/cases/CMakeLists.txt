# The reference cases on the CPU. The `cases` stage of .ci/run adds the slower back ends.
add_test(NAME cases.cpu
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py $<TARGET_FILE:tallymd> --backend cpu -- --threads 1)
