#!/bin/sh
# usage: write-twins.sh OUTPUT NM OBJECT...
# Writes a linker script that gives each MPI function in the objects its profiling name too.
set -eu
output=$1
nm=$2
shift 2
symbols=$("$nm" --defined-only --extern-only "$@")
printf '%s\n' "$symbols" | sed -nE \
    -e 's/.* T (MPIX?_[A-Za-z0-9_]+)$/P\1 = \1;/p' \
    -e 's/.* T (mpi_[a-z0-9_]+_)$/p\1 = \1;/p' >"$output"
