# The program that the scripts here disturb, and what they disturb it with.

add_test_program(faults/traffic test-faults-traffic traffic.c rounds.c)
target_link_libraries(test-faults-traffic PRIVATE mpi)

add_test_program(faults/refuse_copy test-faults-refuse-copy refuse_copy.c)

add_library(test-faults-fail-allocation MODULE EXCLUDE_FROM_ALL fail_allocation.c)
set_target_properties(test-faults-fail-allocation PROPERTIES
                      OUTPUT_NAME fail_allocation PREFIX "" C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(test-faults-traffic test-faults-fail-allocation)
