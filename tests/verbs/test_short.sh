#!/bin/bash
# About a minute of `make verbs`: real RDMA, in an emulated guest.
cases=(link flood deadlock overlap selftest mpi/p2p/modes mpi/rma/objects
    default_choice locked_memory_limit unconfigured_port)
command -v mpiexec.hydra >/dev/null || { echo "skipped: Hydra is missing" && exit 77; }
IFS='|'
exec "$(dirname "$0")/cases" "$1" "^(${cases[*]})\$"
