add_dependencies(test-programs-verbs test-programs-network test-mpi-rma-objects-mpi)
