#!/bin/bash
# A hang report gives the line of the Fortran program, whichever library binds it to C.
source "$(dirname "$0")/../abi/common.sh"
[[ -e $build/include/mpi.mod ]] || skip "Weir was built without Fortran"
source=$root/tests/fortran/stuck.F90
export MPICH_FC=gfortran

check() {
    "$@" -g -O2 -o program "$source"
    timeout 60 "$build/bin/mpiexec" -n 2 ./program >report 2>&1 || true
    for rank in 0 1; do
        line=$(sed -n "/! rank $rank\$/=" "$source")
        expect "rank $rank waits in MPI_.* stuck.F90:$line in exchange" cat report
    done
}

check "$build/bin/mpifort" -DWITH_MODULE
if command -v mpifort.mpich >/dev/null; then
    check mpifort.mpich
fi
if [[ -x $mpich5/bin/mpifort ]]; then
    check "$mpich5/bin/mpifort" "-Wl,-rpath,$mpich5/lib"
fi
