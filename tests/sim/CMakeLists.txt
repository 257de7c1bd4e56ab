add_test_program(sim/simulate simulate generate.c main.c model.c network.c run.c world.c)
target_link_libraries(simulate PRIVATE core)
add_timed_test(sim/simulate ${PROJECT_BINARY_DIR}/tests/sim/simulate 1 3000)
