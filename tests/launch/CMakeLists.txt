# Unit tests of mpiexec's parts, which are not in the core.
foreach(name mapping parsers)
    if(CMOCKA_FOUND)
        add_test_program(launch/${name} test-launch-${name} ${name}.c)
        target_link_libraries(test-launch-${name} PRIVATE tools PkgConfig::CMOCKA)
    endif()
    add_timed_test(launch/${name} ${PROJECT_BINARY_DIR}/tests/launch/${name})
endforeach()
