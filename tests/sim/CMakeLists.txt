# The layers above the engine keep a process's state in globals, and call the system directly. So
# they are compiled again, with those calls redirected, and with their globals in one section.
file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS ${src}/coll/*.c ${src}/comm/*.c ${src}/rma/*.c)
list(FILTER layer_sources EXCLUDE REGEX "/rma/(arena|heap|span)\\.c$") # process.c stands in
set(sim ${CMAKE_CURRENT_SOURCE_DIR})
add_library(sim_layers OBJECT EXCLUDE_FROM_ALL ${layer_sources})
target_include_directories(sim_layers PRIVATE ${src})
target_compile_options(sim_layers PRIVATE -include ${sim}/redirect.h)
# UndefinedBehaviorSanitizer would add hundreds of KiB of records to what each switch copies.
target_compile_options(sim_layers PRIVATE -fno-sanitize=undefined)
set_target_properties(sim_layers PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

add_test_program(sim/simulate simulate allocations.c collectives.c generate.c generate_episodes.c
                 main.c model.c network.c process.c run.c spill_oracles.c waits.c windows.c
                 world.c)
target_link_libraries(simulate PRIVATE sim_layers core)
set(wrap_heap LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=free)
target_link_options(simulate PRIVATE LINKER:-T,${sim}/globals.ld ${wrap_heap})
set_target_properties(simulate PROPERTIES LINK_DEPENDS ${sim}/globals.ld)
add_timed_test(sim/simulate ${PROJECT_BINARY_DIR}/tests/sim/simulate 1 3000)
add_timed_test(sim/tree ${PROJECT_BINARY_DIR}/tests/sim/simulate 3001 600 tree)

add_test_program(sim/large_job large_job heap_account.c large_job.c large_world.c)
target_link_libraries(large_job PRIVATE core)
target_link_options(large_job PRIVATE ${wrap_heap})
add_timed_test(sim/large_job ${PROJECT_BINARY_DIR}/tests/sim/large_job 5000)

# stalls/report runs it. It lies as deep as `weir` does, since it finds the page's files as that does.
add_test_program(stalls/large_report large_report heap_account.c large_report.c)
target_link_libraries(large_report PRIVATE weir_parts)
target_link_options(large_report PRIVATE ${wrap_heap})
set_target_properties(large_report PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Later seeds that have found faults.
foreach(seed 4811 5220 9171 9271 12213 12411 12487 13245 15507 17578 21747 25321 26947 32481 41481
             50565 62553 63661 66802 83362 88903)
    add_timed_test(sim/seed_${seed} ${PROJECT_BINARY_DIR}/tests/sim/simulate ${seed} 1)
endforeach()
foreach(seed 358 2461 15057 21243)
    add_timed_test(sim/tree_seed_${seed} ${PROJECT_BINARY_DIR}/tests/sim/simulate ${seed} 1 tree)
endforeach()

# gcc takes getcontext() for setjmp(), but no context here returns to where it was made.
target_compile_options(simulate PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-clobbered>)
