add_test_program(sim/simulate simulate generate.c main.c model.c network.c run.c world.c)
target_link_libraries(simulate PRIVATE core)
add_timed_test(sim/simulate ${PROJECT_BINARY_DIR}/tests/sim/simulate 1 3000)

# Later seeds that have found faults.
foreach(seed 5220 17578 66802 83362)
    add_timed_test(sim/seed_${seed} ${PROJECT_BINARY_DIR}/tests/sim/simulate ${seed} 1)
endforeach()

# gcc takes getcontext() for setjmp(), but no context here returns to where it was made.
target_compile_options(simulate PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-clobbered>)
