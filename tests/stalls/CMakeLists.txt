add_test_program(stalls/scenes test-stalls-scenes scenes.c)
target_link_libraries(test-stalls-scenes PRIVATE mpi pthread)
target_compile_options(test-stalls-scenes PRIVATE -O0)
set_target_properties(test-stalls-scenes PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
