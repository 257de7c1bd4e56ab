# The programs that the scripts here run between two hosts.

add_test_program(network/link_cases test-network-link-cases link_cases.c)
target_link_libraries(test-network-link-cases PRIVATE core)

add_library(test-network-strict-provider SHARED EXCLUDE_FROM_ALL strict_provider.c)
set_target_properties(test-network-strict-provider PROPERTIES
                      OUTPUT_NAME fabric SOVERSION 1 C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/strict)
add_dependencies(test-network-link-cases test-network-strict-provider)

add_test_program(network/scenes test-network-scenes scenes.c)
target_link_libraries(test-network-scenes PRIVATE mpi)

add_test_program(network/bad_packets test-network-bad-packets bad_packets.c)
target_link_libraries(test-network-bad-packets PRIVATE core)
