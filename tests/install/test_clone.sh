#!/bin/bash
# `make install` works from a clone of the latest commit, and the tree outlives the clone.
source "$(dirname "$0")/../abi/common.sh"
[[ -e $root/.git ]] || skip "this is not a git checkout"

git clone --quiet --depth 1 "file://$root" clone
env -u MAKEFLAGS CFLAGS=-O0 make -C clone install PREFIX="$PWD/weir" BUILD=build QUICK=ON \
    >make.log 2>&1 || { cat make.log && exit 1; }
rm -rf clone

weir/bin/mpicc -o flood weir/share/doc/weir/examples/flood.c
expect "$PWD/weir/.*libmpi.so.12" ldd flood
expect "all arrived in order" weir/bin/mpiexec -n 3 ./flood 1000
