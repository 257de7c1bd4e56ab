#!/bin/bash
# The .deb and the tarball each hold a working Weir, and the .deb keeps to /opt/weir.
source "$(dirname "$0")/../abi/common.sh"
command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"

expect 'deb generated' cpack --config "$build/CPackConfig.cmake" -B "$PWD"
expect libhwloc dpkg-deb --field weir_*.deb Depends
dpkg-deb --extract weir_*.deb system
diff <(cd system && echo * opt/*) <(echo opt opt/weir)
mkdir unpacked
tar -xf weir-*.tar.gz -C unpacked --strip-components=1

for prefix in system/opt/weir unpacked; do
    "$prefix/bin/mpicc" -o flood "$prefix/share/doc/weir/examples/flood.c"
    expect "$PWD/$prefix/.*libmpi.so.12" ldd flood
    expect "all arrived in order" "$prefix/bin/mpiexec" -n 3 ./flood 1000
done
