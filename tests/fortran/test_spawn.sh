#!/bin/bash
# Commands and their arguments get from each Fortran binding to the children.
source "$(dirname "$0")/common.sh"
export OMPI_FC=gfortran WEIR_FABRIC_INTERFACE=lo

compilers=(weir)
[[ ${mpichs[0]-} != mpich4 ]] || compilers+=(mpich4)
if [[ ! -e $build/lib/libmpi_mpifh.so.40 ]]; then
    skip_part "this build has no Fortran for Open MPI's ABI"
elif command -v mpifort.openmpi >/dev/null; then
    compilers+=(mpifort.openmpi)
else
    skip_part "Debian's libopenmpi-dev is not installed"
fi

for compiler in "${compilers[@]}"; do
    for form in -UWITH_MODULE -DWITH_MODULE -DWITH_F08; do
        # That library passes the arguments on itself, and leaves their leading blanks.
        [[ $compiler$form != mpich4-DWITH_F08 ]] || continue
        echo "$compiler $form"
        "$compiler" -w -fallow-argument-mismatch "$form" -o program "$sources/spawn.F90"
        expect "all is right" "$build/bin/mpiexec" -n 1 ./program
    done
done
