#!/bin/bash
# Programs that use the module mpi, or mpif.h, build with mpifort and run.
source "$(dirname "$0")/../abi/common.sh"
[[ -e $build/include/mpi.mod ]] || skip "Weir was built without Fortran"

for source in bindings.F90 fixed_form.f; do
    "$build/bin/mpifort" -w -DWITH_MODULE -o program "$root/tests/fortran/$source"
    expect "all is right" "$build/bin/mpiexec" -n 2 ./program
done
