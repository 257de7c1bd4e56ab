#!/bin/bash
# Fatal errors, MPI_Abort and calls at the wrong time end the whole job, and say why.
set -eu
build=$(realpath "$1")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
"$build/bin/mpicc" -o "$folder/endings" "$(dirname "$0")/endings.c"
cd "$folder"

# usage: expect ENDING STATUS WORDS
expect() {
    local status=0
    timeout 30 "$build/bin/mpiexec" -n 2 "$folder/endings" "$1" >"$folder/output" 2>&1 || status=$?
    if ((status != $2)) || ! grep -qF -- "$3" "$folder/output"; then
        echo "$1: wanted status $2 and '$3', but got status $status and:"
        cat "$folder/output"
        exit 1
    fi
}

expect bad_rank 1 "weir: MPI_Send on rank 1: invalid rank (MPI_ERR_RANK): dest is 7"
expect bad_rank 1 "said before the end"
expect chosen_fatal 1 "size is a null pointer"
expect own_error 1 "the mesh is ?[2Jinside out"
expect abort 42 "rank 1 called MPI_Abort with error code 42"
expect abort_256 1 "error code 256"
expect too_early 1 "before MPI_Init"
expect too_late 1 "after MPI_Finalize"

expect_log() {
    expect "$1" 42 "called MPI_Abort with error code 42"
    grep -q "the last words" log || { echo "$1: the log is lost" && exit 1; }
    rm log
}

expect_log logged
expect_log logged_while_reading
if [[ -e $build/include/mpif.h ]]; then
    "$build/bin/mpifort" -o endings -ffree-form -x f95 - <<END
include 'mpif.h'
call MPI_Init(ierror)
call MPI_Comm_rank(MPI_COMM_WORLD, irank, ierror)
if (irank == 0) call MPI_Barrier(MPI_COMM_WORLD, ierror)
open(10, file='log')
write(10, *) 'the last words'
call MPI_Abort(MPI_COMM_WORLD, 42, ierror)
end
END
    expect_log from_fortran
fi
