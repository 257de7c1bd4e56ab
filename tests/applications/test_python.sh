#!/bin/bash
# PETSc solves with hypre and with MUMPS, and h5py writes and reads a file in parallel.
source "$(dirname "$0")/common.sh"
python=$peers/petsc/bin/python
[[ -x $python ]] || skip "petsc4py and h5py are not in $peers/petsc"

expect_everywhere "solved on Weir" "$python" -m mpi4py "$inputs/laplacian.py"
expect_everywhere "read back on Weir" "$python" -m mpi4py "$inputs/datasets.py"
