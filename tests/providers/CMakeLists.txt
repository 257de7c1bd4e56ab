add_dependencies(test-programs-providers test-programs-network)
