# The programs that the scripts here run between two hosts.

add_test_program(network/link_cases test-network-link-cases link_cases.c)
target_link_libraries(test-network-link-cases PRIVATE core)

add_library(test-network-strict-provider SHARED EXCLUDE_FROM_ALL strict_provider.c)
set_target_properties(test-network-strict-provider PROPERTIES
                      OUTPUT_NAME fabric SOVERSION 1 C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/strict)
add_dependencies(test-network-link-cases test-network-strict-provider)

add_test_program(network/scenarios test-network-scenarios scenarios.c)
target_link_libraries(test-network-scenarios PRIVATE mpi)

add_test_program(network/spawn_rank test-network-spawn-rank ../launch/spawn_rank.c)
target_link_libraries(test-network-spawn-rank PRIVATE mpi)

add_test_program(network/ballots test-network-ballots ballots.c)
target_link_libraries(test-network-ballots PRIVATE core)

add_test_program(network/census_row test-network-census-row census_row.c)
target_link_libraries(test-network-census-row PRIVATE core)

add_test_program(network/pinned test-network-pinned pinned.c)
target_link_libraries(test-network-pinned PRIVATE mpi)

add_test_program(network/bad_packets test-network-bad-packets bad_packets.c)
target_link_libraries(test-network-bad-packets PRIVATE core)

add_test_program(network/lookups test-network-lookups ${PROJECT_SOURCE_DIR}/bench/network_lookups.c)
target_link_libraries(test-network-lookups PRIVATE core)

# The MPI tests that lean most on the link. `mpi-tests` with no names runs them all.
set(crossing coll/movement coll/reduction comm/construct io/shared_pointer p2p/floods p2p/matching
    p2p/modes p2p/requests p2p/threads rma/copies rma/flood type/data)
add_timed_test(network/mpi ${CMAKE_CURRENT_SOURCE_DIR}/two-hosts mpi-tests ${PROJECT_BINARY_DIR}
               hydra ${crossing})
list(TRANSFORM crossing REPLACE "(.*)/(.*)" "test-mpi-\\1-\\2-mpi")
add_dependencies(test-network-scenarios ${crossing} test-mpi-process-spawn-mpi
                 test-mpi-comm-sessions-mpi test-mpi-rma-atomics-mpi)
