#!/bin/bash
# A program built with our mpicc runs on Debian's MPICH.
source "$(dirname "$0")/common.sh"
command -v mpiexec.mpich >/dev/null || skip "Debian's mpich is not installed"

"$build/bin/mpicc" -o exchange "$root/tests/abi/exchange.c"
ln -s "$(gcc -print-file-name=libmpich.so)" libmpi.so.12
expect "ran on MPICH" env LD_LIBRARY_PATH="$PWD" mpiexec.mpich -n 2 ./exchange
expect "ran on Weir" "$build/bin/mpiexec" -n 2 ./exchange
