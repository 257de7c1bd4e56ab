#!/bin/bash
# Programs for the standard ABI move between Weir and MPICH 5 unchanged, in both directions.
source "$(dirname "$0")/common.sh"
[[ -e $build/lib/libmpi_abi.so.1 ]] || skip "the quick build has no standard ABI"
[[ -x $mpich5/bin/mpicc_abi ]] || skip "MPICH 5 is not in $mpich5"

MPICH_CC=gcc "$mpich5/bin/mpicc_abi" -o theirs "$root/tests/abi/exchange.c"
expect "ran on Weir" "$build/bin/mpiexec" -n 2 ./theirs

"$build/bin/mpicc_abi" -o ours "$root/tests/abi/exchange.c"
expect "ran on MPICH" env LD_LIBRARY_PATH="$mpich5/lib" "$mpich5/bin/mpiexec" -n 2 ./ours
