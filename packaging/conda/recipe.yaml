# From the root of a checkout:
#   rattler-build build --recipe packaging/conda --channel conda-forge --output-dir DIR

package:
  name: weir
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    # pkg-config would ask for the development files of all that these libraries link privately.
    - mkdir modules
    - for file in "$PREFIX"/lib/pkgconfig/*.pc; do
        sed '/^Requires.private/d' "$file" >"modules/${file##*/}"; done
    - export PKG_CONFIG_PATH="$PWD/modules"
    - cmake -B by-conda -G Ninja -DGFORTRAN="$FC" -DWEIR_WITH_PMIX=${{ with_pmix }}
    - cmake --build by-conda --parallel "$CPU_COUNT"
    - cmake --install by-conda --prefix "$PREFIX"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('fortran') }}
    - ${{ stdlib('c') }}
    - cmake >=3.20
    - ninja
    - pkg-config
    - python
  host:
    - elfutils
    - jansson
    - libfabric 1.15.* # later libraries honour these headers
    - libhwloc
    - if: with_pmix == "yes"
      then: libpmix-devel
    - ncurses
    - popt
    - valgrind
  ignore_run_exports:
    from_package:
      - libfabric
  run:
    - libfabric >=1.15
  run_constraints:
    # These have files of the same names. MPICH's external builds are empty, and let packages that
    # were built for MPICH be installed beside Weir.
    - mpich * external_*
    - openmpi <0.0a0
    - impi_rt <0.0a0
  run_exports:
    - ${{ pin_subpackage('weir', upper_bound='x.x') }}

tests:
  - requirements:
      run:
        - c-compiler
    script:
      - weir info | grep 'built.*libfabric.*libdw ncurses Fortran'
      - mpicc -o flood "$PREFIX/share/doc/weir/examples/flood.c"
      - mpiexec -n 3 ./flood 1000 | grep 'all arrived in order'

about:
  summary: An MPI library that cannot be flooded
  license: BSD-3-Clause
  license_file: LICENSE
