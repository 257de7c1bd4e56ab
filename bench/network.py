#!/usr/bin/env python3
"""Compares Weir with Open MPI and MPICH over TCP, between two network namespaces.

Run it as root on a quiet machine, after `make`. The peers are conda-forge's `openmpi` and `mpich`,
in folders of those names under $WEIR_PEERS (default ~/.cache/weir/peers). Times are microseconds
a message. Exits 1 when a goal is missed with either libfabric.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from contenders import PEERS, ROOT, processor

LIBFABRIC_2 = f"LD_PRELOAD={PEERS}/mpich/lib/libfabric.so.1"

# The most that Weir's time may be, as a fraction of the fastest peer's. The step is not a ratio.
GOALS = {"latency_8B": 1.0, "latency_4MiB": 1.0, "stream_8B": 1 / 3, "blocking_stream_8B": 1 / 3}
STEP_GOAL = 1.15

# Each host believes that it has the machine to itself, so no launcher would give them a CPU each.
PIN = ["sh", "-c", 'exec taskset -c "$(($(hostname | tr -d n) - 1))" "$0" "$@"']

SCALE_RANKS = 64

Figures = dict[str, float]


def figures_of(*command: object) -> Figures:
    """Runs a command between two hosts, and reads a name and a figure from each line."""
    words = ["timeout", "120", str(ROOT / "tests/network/two-hosts"), *map(str, command)]
    path = f"{os.environ['PATH']}:{PEERS}/openmpi/bin"
    result = subprocess.run(words, env=os.environ | {"PATH": path}, stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, text=True, check=False)  # fmt: skip
    if result.returncode != 0:
        sys.exit(f"{result.stdout}status {result.returncode} from: {' '.join(words)}")
    return {name: float(figure) for name, figure in map(str.split, result.stdout.splitlines())}


@dataclass(frozen=True)
class Contender:
    name: str
    prefix: Path
    launcher: str
    variables: tuple[str, ...] = ()

    def build(self, folder: Path) -> Path:
        program, lib = folder / self.name, self.prefix / "lib"
        if not (lib / "libmpi.so").exists():
            sys.exit(f"{self.name} needs {lib}/libmpi.so; see --help")
        flags = [f"-I{self.prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lmpi"]
        subprocess.run(["cc", "-O2", ROOT / "bench/network.c", "-o", program, *flags], check=True)
        return program

    def run(self, ranks: int, *command: object) -> Figures:
        return figures_of("launch", self.launcher, ranks, "env", *self.variables, *command)


def weirs(build: Path) -> list[Contender]:
    """With conda-forge's libfabric, which MPICH uses too, and with the system's."""
    return [
        Contender("weir", build, "hydra", (LIBFABRIC_2,)),
        Contender("weir-system", build, "hydra"),
    ]


def peers() -> list[Contender]:
    mpich = PEERS / "mpich"
    return [
        Contender("openmpi", PEERS / "openmpi", "prterun", ("OMPI_MCA_pml=ob1", "OMPI_MCA_btl=tcp,self")),
        Contender("mpich-ofi", mpich, "hydra", ("MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp")),
        Contender("mpich-ucx", mpich, "hydra", ("MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=tcp,self")),
    ]  # fmt: skip


def print_row(name: str, cells: list[str] | list[float]) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells)
    print(f"{name:20}" + "".join(f"{text:>13}" for text in texts), flush=True)


def measure_speeds(everyone: list[Contender], folder: Path, options: argparse.Namespace):
    """Returns each contender's medians over interleaved rounds."""
    programs = [mpi.build(folder) for mpi in everyone]
    mode = "brief" if options.smoke else "full"
    rounds: list[list[Figures]] = []
    start = time.monotonic()
    while len(rounds) < (1 if options.smoke else options.rounds):
        rounds.append([mpi.run(2, *PIN, path, mode) for mpi, path in zip(everyone, programs)])
        if (time.monotonic() - start) * (1 + 1 / len(rounds)) > options.seconds:
            break
    print(f"rounds: {len(rounds)}, in {time.monotonic() - start:.0f} s")
    return [{row: statistics.median_low(run[row] for run in runs) for row in runs[0]}
            for runs in zip(*rounds)]  # fmt: skip


def compare(folder: Path, options: argparse.Namespace) -> int:
    ours = weirs(options.build)
    medians = measure_speeds(ours + peers(), folder, options)
    print_row("", [mpi.name for mpi in ours + peers()])
    for row in medians[0]:
        print_row(row, [figures[row] for figures in medians])

    print()
    print_row("over the best peer", [*(mpi.name for mpi in ours), "goal"])
    missed = []
    for row, goal in (GOALS | {"worst_step": STEP_GOAL}).items():
        best = min(figures[row] for figures in medians[len(ours) :]) if row in GOALS else 1
        ratios = [figures[row] / best for figures in medians[: len(ours)]]
        print_row(row if row in GOALS else f"{row} (own)", [*ratios, goal])
        missed += [f"{row} of {mpi.name}" for mpi, ratio in zip(ours, ratios) if ratio > goal]
    if options.smoke:
        print("a smoke run: these figures mean nothing")
        return 0
    print("missed: " + "; ".join(missed) if missed else "every goal met")
    return 1 if missed else 0


def measure_scale(folder: Path, build: Path) -> None:
    ours = weirs(build)
    columns = []
    for mpi in ours:
        program = mpi.build(folder)
        # A rank that looked for a deadlock would make its contacts before they are counted.
        contacts = mpi.run(SCALE_RANKS, "WEIR_ON_DEADLOCK=ignore", program, "peers")
        columns.append(mpi.run(2, program, "idle") | contacts)
    print_row("under Hydra", [mpi.name for mpi in ours])
    for row in columns[0]:
        print_row(row, [figures[row] for figures in columns])

    # On one host there is no libfabric, so this is the cost of the launcher's library alone.
    subprocess.run(
        ["ninja", "--quiet", "-C", build, "tests/network/lookups"], stdout=sys.stderr, check=True
    )
    launchers = ["hydra", "pmi2", "pmix", "prterun"]
    columns = [
        figures_of("--slurm", "launch", name, 1, program, "idle")
        | figures_of("--slurm", "launch", name, SCALE_RANKS, build / "tests/network/lookups")
        for name in launchers
    ]
    print()
    print_row("without libfabric", launchers)
    for row in columns[0]:
        print_row(row, [figures[row] for figures in columns])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build")
    parser.add_argument("--rounds", type=int, default=5, help="interleaved runs of each")
    parser.add_argument(
        "--seconds", type=int, default=160, help="begin no round that would end later"
    )
    parser.add_argument("--smoke", action="store_true", help="only see that everything runs")
    parser.add_argument(
        "--scale", action="store_true", help="measure Weir's costs per peer instead"
    )
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error(f"--rounds is {options.rounds}, and must be 1 or more")

    print(f"on {processor()}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        if options.scale:
            measure_scale(Path(folder), options.build)
            return 0
        return compare(Path(folder), options)


if __name__ == "__main__":
    sys.exit(main())
