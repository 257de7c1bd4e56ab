"""Builds the main branch of the checkout that holds this file. It is written for Spack 1.0."""

# mypy: ignore-errors
from pathlib import Path

from spack.package import depends_on, license, provides, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage

PARTS = {
    "libfabric": "Jobs that span hosts",
    "pmix": "Launchers that speak PMIx",
    "libdw": "Source lines in reports",
    "ncurses": "weir top",
    "fortran": "mpifort and the Fortran bindings",
    "valgrind": "Clean runs under Valgrind",
}


class Weir(CMakePackage):
    """An MPI library that cannot be flooded."""

    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")
    version("main", branch="main")

    for part, description in PARTS.items():
        variant(part, default=True, description=description)

    provides("mpi@:5.0")
    requires("platform=linux")
    requires("%fortran=gcc@10:", when="+fortran")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("python@3.6:", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2.1:")
    depends_on("jansson@2.7:")
    depends_on("popt")
    depends_on("libfabric@1.9:", when="+libfabric")
    depends_on("pmix", when="+pmix")
    depends_on("elfutils", when="+libdw")
    depends_on("ncurses", when="+ncurses")
    depends_on("valgrind~mpi", type="build", when="+valgrind")

    def cmake_args(self):
        arguments = [self.define_from_variant(f"WEIR_WITH_{part.upper()}", part) for part in PARTS]
        if self.spec.satisfies("+fortran"):
            arguments.append(self.define("GFORTRAN", self["fortran"].fortran))
        return arguments

    def setup_dependent_build_environment(self, env, dependent_spec):
        """The wrappers must call the compilers that Spack chose for the dependent package."""
        for language, name in ("c", "cc"), ("cxx", "cxx"), ("fortran", "fc"):
            if dependent_spec.has_virtual_dependency(language):
                compiler = getattr(dependent_spec.package.module, f"spack_{name}")
                env.set(f"MPICH_{name.upper()}", compiler)

    def setup_dependent_package(self, module, dependent_spec):
        self.spec.mpicc = self.prefix.bin.mpicc
        self.spec.mpicxx = self.prefix.bin.mpicxx
        self.spec.mpifc = self.prefix.bin.mpifort
        self.spec.mpif77 = self.prefix.bin.mpif77
