# Unit tests of mpiexec's parts, which are not in the core.
if(CMOCKA_FOUND)
    add_test_program(launch/parsers test-launch-parsers parsers.c)
    target_link_libraries(test-launch-parsers PRIVATE tools PkgConfig::CMOCKA)
endif()
add_timed_test(launch/parsers ${PROJECT_BINARY_DIR}/tests/launch/parsers)
