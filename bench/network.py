#!/usr/bin/env python3
"""Compares Weir with Open MPI and MPICH over TCP, between two network namespaces.

Run it as root on a quiet machine, after `make`. The peers are conda-forge's `openmpi` and `mpich`,
in folders of those names under $WEIR_PEERS (default ~/.cache/weir/peers). Times are microseconds
a message. Exits 1 when a goal is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = Path(os.environ.get("WEIR_PEERS", Path.home() / ".cache/weir/peers"))

# The most that Weir's time may be, as a fraction of the fastest peer's. The step is not a ratio.
GOALS = {"latency_8B": 1.0, "latency_4MiB": 1.0, "stream_8B": 1 / 3, "blocking_stream_8B": 1 / 3}
STEP_GOAL = 1.15

# Each host believes that it has the machine to itself, so no launcher would give them a CPU each.
PIN = ["sh", "-c", 'exec taskset -c "$(($(hostname | tr -d n) - 1))" "$0"']


@dataclass(frozen=True)
class Contender:
    name: str
    prefix: Path
    launcher: str
    variables: tuple[str, ...] = ()

    def build(self, folder: Path) -> Path:
        program, lib = folder / self.name, self.prefix / "lib"
        flags = [f"-I{self.prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpi"]
        subprocess.run(["cc", "-O2", ROOT / "bench/network.c", "-o", program, *flags], check=True)
        return program

    def run(self, program: Path) -> dict[str, float]:
        launch = ["launch", self.launcher, "2", "env", *self.variables, *PIN, str(program)]
        path = f"{os.environ['PATH']}:{PEERS}/openmpi/bin"
        output = subprocess.check_output(
            ["timeout", "120", str(ROOT / "tests/network/two-hosts"), *launch],
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            text=True,
        )
        return {name: float(figure) for name, figure in map(str.split, output.splitlines())}


def contenders(build: Path) -> list[Contender]:
    mpich = PEERS / "mpich"
    libfabric_2 = f"LD_PRELOAD={mpich}/lib/libfabric.so.1"
    return [
        Contender("weir", build, "hydra", (libfabric_2,)),
        Contender("weir-system", build, "hydra"),  # with the system's libfabric
        Contender("openmpi", PEERS / "openmpi", "prterun", ("OMPI_MCA_pml=ob1", "OMPI_MCA_btl=tcp,self")),
        Contender("mpich-ofi", mpich, "hydra", ("MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp")),
        Contender("mpich-ucx", mpich, "hydra", ("MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=tcp,self")),
    ]  # fmt: skip


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=5, help="interleaved runs of each")
    options = parser.parse_args()

    everyone = contenders(options.build.resolve())
    with tempfile.TemporaryDirectory() as folder:
        programs = {mpi: mpi.build(Path(folder)) for mpi in everyone}
        rounds = [{mpi: mpi.run(programs[mpi]) for mpi in everyone} for _ in range(options.rounds)]

    missed = []
    print(f"{'':20}" + "".join(f"{mpi.name:>13}" for mpi in everyone) + f"{'weir/best':>13}")
    for row in rounds[0][everyone[0]]:
        medians = [statistics.median(runs[mpi][row] for runs in rounds) for mpi in everyone]
        line = f"{row:20}" + "".join(f"{median:13.2f}" for median in medians)
        if row == "worst_step":
            figure, goal = medians[0], STEP_GOAL
        else:
            figure, goal = medians[0] / min(medians[2:]), GOALS.get(row, float("inf"))
            line += f"{figure:13.2f}"
        print(line)
        if figure > goal:
            missed.append(f"{row} {figure:.2f} (goal {goal:.2f})")
    print("missed: " + "; ".join(missed) if missed else "every goal met")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
