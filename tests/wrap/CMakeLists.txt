# The ring needs so little of the library that every build can afford it under ThreadSanitizer.
add_test_program(wrap/ring test-wrap-ring ring.c ${src}/link/shm/doorbell.c ${src}/os/shared.c
                 ${src}/os/memcheck_absent.c ${src}/base/error.c ${src}/base/memory.c
                 ${src}/base/text.c ${src}/os/isolation.c ${src}/os/descriptor_socket.c
                 ${src}/os/library_thread.c ${src}/os/signals.c ${src}/os/threads.c)
target_include_directories(test-wrap-ring PRIVATE ${src})
if(NOT WEIR_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    sanitize_target(test-wrap-ring thread)
endif()
add_timed_test(wrap/ring ${CMAKE_CROSSCOMPILING_EMULATOR} ${CMAKE_CURRENT_BINARY_DIR}/ring)

add_test_program(wrap/job test-wrap-job job.c ../faults/rounds.c)
target_link_libraries(test-wrap-job PRIVATE api_mpich core_objects)
target_include_directories(test-wrap-job PRIVATE ${PROJECT_BINARY_DIR}/include)
foreach(place 0 1 2)
    add_timed_test(wrap/job/${place} ${mpiexec} --budget 1m -n 3 ${CMAKE_CROSSCOMPILING_EMULATOR}
                   ${CMAKE_CURRENT_BINARY_DIR}/job ${place})
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/folder-${place}) # each writes a file of the same name
    file(MAKE_DIRECTORY ${folder})
    set_tests_properties(wrap/job/${place} PROPERTIES WORKING_DIRECTORY ${folder})
endforeach()

add_test_program(wrap/tags test-wrap-tags tags.c)
target_link_libraries(test-wrap-tags PRIVATE api_mpich core_objects)
target_include_directories(test-wrap-tags PRIVATE ${PROJECT_BINARY_DIR}/include)
add_timed_test(wrap/tags ${mpiexec} -n 3 ${CMAKE_CROSSCOMPILING_EMULATOR}
               ${CMAKE_CURRENT_BINARY_DIR}/tags)
