#!/bin/bash
# Fatal errors, MPI_Abort and calls at the wrong time end the whole job, and say why.
set -eu
build=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
"$build/bin/mpicc" -o "$folder/endings" "$(dirname "$0")/endings.c"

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
expect session_too_late 1 "open the first session before"
