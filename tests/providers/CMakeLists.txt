add_dependencies(test-programs-providers test-programs-network test-mpi-rma-memory-mpi)
