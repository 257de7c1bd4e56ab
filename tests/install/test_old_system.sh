#!/bin/bash
# Weir builds with RHEL 8's compiler, CMake and kernel headers, and runs on its C library. A part
# whose library is missing stops the build until it is left out, and a job that needs it says so.
source "$(dirname "$0")/../abi/common.sh"
old=${WEIR_PEERS:-$HOME/.cache/weir/peers}/gcc_impl_linux-64
[[ -d $old ]] || skip "the old toolchain is not installed; .ci/run gets it"
compiler=$(echo "$old"/bin/*-conda-linux-gnu-gcc)
sysroot=$(realpath "$("$compiler" -print-sysroot)")
export MPICH_CC=$compiler

# usage: refuse PATTERN COMMAND...    The command fails, and prints a line that matches.
refuse() {
    expect "$1" bash -c '! "$@"' - "${@:2}"
}

# The build sees only the modules that this has named. Their requirements are for static linking.
mkdir pkgconfig
provide() {
    for module in "$@"; do
        sed '/^Requires/d' "$old/lib/pkgconfig/$module.pc" >"pkgconfig/$module.pc"
    done
}

loader=$(echo "$sysroot"/lib64/ld-linux*.so.?)
on_old_glibc=("-Wl,--dynamic-linker=$loader" "-Wl,-rpath,$sysroot/lib64:$old/lib")
configure=(env PKG_CONFIG_LIBDIR="$PWD/pkgconfig" "$old/bin/cmake" -S "$root" -B weir -G Ninja
    -DWEIR_QUICK=ON -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON -DCMAKE_C_COMPILER="$compiler"
    -DCMAKE_C_FLAGS="-O0 -Werror=implicit-function-declaration"
    -DCMAKE_EXE_LINKER_FLAGS="${on_old_glibc[*]}" -DCMAKE_SHARED_LINKER_FLAGS="-Wl,--no-undefined"
    -DPYTHON="$old/bin/python3")
make_weir() {
    expect 'Generating done' "${configure[@]}" "$@"
    ninja -C weir >ninja.log || { cat ninja.log && exit 1; }
}

provide hwloc jansson popt
parts=(LIBFABRIC PMIX LIBDW NCURSES FORTRAN VALGRIND)
refuse 'Weir cannot find' "${configure[@]}" -DGFORTRAN="$PWD/missing"
mv output complaint
left_out=()
for part in "${parts[@]}"; do
    expect "WEIR_WITH_$part=OFF" cat complaint
    left_out+=("-DWEIR_WITH_$part=OFF")
done

make_weir "${left_out[@]}"
expect ' PMPI_Send$' nm --dynamic weir/lib/libmpi.so.12
weir/bin/mpicc -g -o flood "$root/examples/flood.c" "${on_old_glibc[@]}"
weir/bin/mpicc -g -xc -o stuck - "${on_old_glibc[@]}" <<'END'
#line 1 "stuck.c"
#include <gnu/libc-version.h>
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    MPI_Init(NULL, NULL);
    printf("glibc %s\n", gnu_get_libc_version());
    return MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
END
expect 'Left out: libfabric PMIx libdw ncurses Fortran Valgrind$' weir/bin/weir info
expect 'all arrived in order' weir/bin/mpiexec -n 3 ./flood 1000
refuse 'WEIR_WITH_PMIX=OFF' env PMIX_NAMESPACE=job ./flood
refuse 'WEIR_WITH_LIBDW=OFF' weir/bin/mpiexec -n 2 ./stuck
refuse 'WEIR_WITH_NCURSES=OFF' weir/bin/weir top
refuse 'WEIR_WITH_FORTRAN=OFF' weir/bin/mpifort program.f90

apart=("$root/tests/network/two-hosts" launch hydra 2 ./flood 1000)
"$root/tests/network/two-hosts" true
refuse 'WEIR_WITH_LIBFABRIC=OFF' "${apart[@]}"

# conda-forge has no old PMIx, so its headers are this system's. Naming their folder in the
# environment leaves the commands as they were, and only the parts are compiled.
provide libfabric libdw ncursesw
grep -E '^(Name|Description|Version):' "$(pkg-config --path pmix)" >pkgconfig/pmix.pc
C_INCLUDE_PATH=$(pkg-config --variable=includedir pmix)
export C_INCLUDE_PATH
make_weir -DWEIR_WITH_{LIBFABRIC,PMIX,LIBDW,NCURSES}=ON
expect 'Left out: Fortran Valgrind$' weir/bin/weir info
expect 'all arrived in order' "${apart[@]}"
refuse 'stuck\.c:8' weir/bin/mpiexec -n 2 ./stuck
mv output report
expect '^glibc 2\.28$' cat report

# The generators run on RHEL 8's Python.
expect 'Generating done' "${configure[@]}" -DWEIR_WITH_FORTRAN=ON -DGFORTRAN="$(command -v gfortran)"
ninja -C weir src/fortran/{,f08_}bindings.c
fortran=$root/src/fortran
"$old/bin/python3" -B "$fortran/generate_openmpi.py" weir/include/mpi.h \
    "$fortran"/{,openmpi/}adapters.h bindings.c
