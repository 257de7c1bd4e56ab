"""Other people's binaries, with inputs so small that communication matters.

LAMMPS, HPCC and ScaLAPACK are Debian's, for its Open MPI. PETSc is conda-forge's, for its MPICH, in
$WEIR_PEERS/petsc: docs/conformance.md says how to install it.
"""

import os
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from contenders import PEERS, ROOT, Contender
from pairs import Figures

# A library that spins while ranks share a CPU would take minutes.
LIMIT_SECONDS = 12
TIMED_OUT = 124, 137, -9

GRIDS = {2: (1, 2), 8: (2, 4)}


def open_mpi(ranks: int) -> Contender:
    flags = f"--allow-run-as-root --oversubscribe --mca mpi_yield_when_idle {int(ranks > 2)}"
    flags += " --bind-to none" if ranks > 2 else ""
    return Contender(
        "Open MPI", Path("/usr"), Path("/usr"), tuple(flags.split()), launcher="mpiexec.openmpi"
    )


def mpich(ranks: int) -> Contender:
    prefix = PEERS / "petsc"
    if ranks > 2:
        return Contender("MPICH", prefix, prefix, variables=("MPIR_CVAR_ENABLE_HEAVY_YIELD=1",))
    return Contender("MPICH", prefix, prefix, ("-bind-to", "core"))


def numbers(pattern: str, output: str) -> list[float]:
    found = re.findall(pattern, output, re.MULTILINE)
    if not found:
        sys.exit(f"{output}\nThis output lacks {pattern}")
    return [float(text) for text in found]


def lammps_command(ranks: int, folder: Path) -> list[object]:
    """256 Lennard-Jones atoms."""
    melt = (ROOT / "tests/applications/open_mpi/melt.lammps").read_text()
    (folder / "in").write_text(f"{melt}run {8000 if ranks == 2 else 2000}\n")
    return ["lmp", "-in", "in", "-log", "none"]


def lammps_figures(output: str, _: Path) -> Figures:
    return {"time steps, s": numbers(r"^Loop time of (\S+)", output)[-1]}


def hpcc_command(ranks: int, folder: Path) -> list[object]:
    """The order of HPL's matrix sizes the other parts too."""
    rows, columns = GRIDS[ranks]
    values = f"- - out 8 1 400 1 20 0 1 {rows} {columns} 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 - 0 200 0 20"
    (folder / "hpccinf.txt").write_text(values.replace(" ", "\n") + "\n")
    return ["hpcc"]


def hpcc_figures(_: str, folder: Path) -> Figures:
    report = (folder / "hpccoutf.txt").read_text()
    numbers(r"^Success=(1)$", report)

    def value(name: str) -> float:
        return numbers(rf"^{name}=(\S+)", report)[0]

    return {
        "RandomAccess, ns an update": 1 / value("MPIRandomAccess_GUPs"),
        "natural ring, µs": value("NaturallyOrderedRingLatency_usec"),
        "random ring, µs": value("RandomlyOrderedRingLatency_usec"),
        "PTRANS, ns a byte": 1 / value("PTRANS_GBs"),
        "FFT, ns a flop": 1 / value("MPIFFT_Gflops"),
    }


def scalapack_command(ranks: int, folder: Path) -> list[object]:
    """LU of order 200 in blocks of 8, on a grid and on its transpose."""
    rows, columns = GRIDS[ranks]
    orders = "200 " * 20
    sizes = [20, orders, orders, 3 if ranks == 2 else 1, "8 8 8", 1, 1, 1, 1]
    lines = [
        "'LU'",
        "'one host'",
        "'unused'",
        6,
        *sizes,
        2,
        f"{rows} {columns}",
        f"{columns} {rows}",
        3.0,
        "F",
    ]
    (folder / "LU.dat").write_text("".join(f"{line}\n" for line in lines))
    return [f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/scalapack/openmpi-tests/xdlu"]


def scalapack_figures(output: str, _: Path) -> Figures:
    numbers(r"^ *(0) tests completed and failed", output)
    return {
        "LU, ns a flop": statistics.mean(
            1000 / each for each in numbers(r"([\d.]+) +PASSED", output)
        )
    }


def petsc_command(ranks: int, _: Path) -> list[object]:
    return [PEERS / "petsc/bin/python", ROOT / "bench/petsc_solve.py", 300 if ranks == 2 else 30]


def petsc_figures(output: str, _: Path) -> Figures:
    return {"conjugate gradients, s": numbers(r"^seconds (\S+)", output)[0]}


@dataclass(frozen=True)
class Program:
    peer: Callable[[int], Contender]  # the MPI that it was built for
    command: Callable[[int, Path], list[object]]  # and writes its input
    figures: Callable[[str, Path], Figures]  # times, from its output


PROGRAMS = {
    "LAMMPS": Program(open_mpi, lammps_command, lammps_figures),
    "HPCC": Program(open_mpi, hpcc_command, hpcc_figures),
    "ScaLAPACK": Program(open_mpi, scalapack_command, scalapack_figures),
    "PETSc": Program(mpich, petsc_command, petsc_figures),
}


@dataclass
class Runner:
    """Runs a program on the library that it is given. One that has timed out gets no more turns."""

    program: Program
    ranks: int
    scratch: Path
    timed_out: set[Contender] = field(default_factory=set)

    def __call__(self, mpi: Contender) -> Figures:
        if mpi in self.timed_out:
            return {}
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            words = self.program.command(self.ranks, Path(name))
            command = mpi.command(self.ranks, *words, limit_seconds=LIMIT_SECONDS)
            variables = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            run = subprocess.run(
                command,
                cwd=name,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=False,
            )
            if run.returncode in TIMED_OUT:
                print(f"{mpi.name} did not finish the next table's program in {LIMIT_SECONDS} s")
                self.timed_out.add(mpi)
                return {}
            if run.returncode:
                sys.exit(
                    f"{run.stdout}{run.stderr}status {run.returncode} from: {' '.join(command)}"
                )
            return self.program.figures(run.stdout, Path(name))
