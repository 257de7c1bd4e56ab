#!/bin/sh
# usage: write-twins.sh OUTPUT NM OBJECT...
# Writes a linker script that gives each MPI function in the objects its PMPI_ name too.
set -eu
output=$1
nm=$2
shift 2
symbols=$("$nm" --defined-only --extern-only "$@")
printf '%s\n' "$symbols" | sed -n 's/.* T \(MPIX\{0,1\}_[A-Za-z0-9_]*\)$/P\1 = \1;/p' >"$output"
