#!/usr/bin/env python3
"""Compares Weir with Open MPI and MPICH over TCP, between network namespaces.

Run it as root on a quiet machine, after `make`. The peers are conda-forge's `openmpi` and `mpich`,
in folders of those names under $WEIR_PEERS (default ~/.cache/weir/peers). The libraries take turns,
as in compare.py. Exits 1 when a goal is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from contenders import LIMIT_SECONDS, PEERS, ROOT, Contender, processor
from pacing import pattern, race
from pairs import Figures, Results, ratio

# The most that Weir's time may be over the fastest peer's, and that it may outgrow size in a step.
RATIO_GOAL = 1.0
STEP_GOAL = 1.2

# Each host believes that it has the machine to itself, so no launcher would give them a CPU each.
PIN = ["sh", "-c", 'exec taskset -c "$((($(hostname | tr -d n) - 1) % 2))" "$0" "$@"']

COLLECTIVE_RANKS = 8
SCALE_RANKS = 64


def on_hosts(*command: object, limit_seconds: int = LIMIT_SECONDS) -> list[str]:
    path = f"PATH={os.environ['PATH']}:{PEERS}/openmpi/bin"
    words = ["timeout", limit_seconds, "env", path, ROOT / "tests/network/two-hosts", *command]
    return [str(word) for word in words]


def figures_in(command: list[str]) -> Figures:
    """Reads a name and a figure from each line."""
    output = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)
    return {name: float(figure) for name, figure in map(str.split, output.splitlines())}


@dataclass(frozen=True)
class Clustered(Contender):
    """Two ranks have a host each. More lie in pairs, and then a peer is told that they share CPUs."""

    yielding: tuple[str, ...] = ()

    def command(
        self, ranks: int, *command: object, limit_seconds: int = LIMIT_SECONDS
    ) -> list[str]:
        hosts = ["--hosts", ranks // 2] if ranks > 2 else []
        variables = self.variables + (self.yielding if ranks > 2 else ())
        launch = ["launch", self.launcher, ranks, "env", *variables, *PIN]
        return on_hosts(*hosts, *launch, *command, limit_seconds=limit_seconds)


def weirs(build: Path) -> list[Clustered]:
    """With conda-forge's libfabric, which MPICH uses too, and with the system's."""
    system = Clustered("Weir, system", build, build, launcher="hydra")
    preload = f"LD_PRELOAD={PEERS}/mpich/lib/libfabric.so.1"
    return [replace(system, name="Weir", variables=(preload,)), system]


def peers() -> list[Clustered]:
    openmpi, mpich = PEERS / "openmpi", PEERS / "mpich"
    return [
        Clustered("Open MPI", openmpi, openmpi, (), ("OMPI_MCA_pml=ob1", "OMPI_MCA_osc=^ucx", "OMPI_MCA_btl=tcp,sm,self"), "prterun", ("OMPI_MCA_mpi_yield_when_idle=1",)),
        Clustered("MPICH, ofi", mpich, mpich, (), ("MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp"), "hydra"),
        Clustered("MPICH, ucx", mpich, mpich, (), ("MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=tcp,self"), "hydra"),
    ]  # fmt: skip


def print_row(name: str, cells: list[str] | list[float]) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells)
    print(f"{name:20}" + "".join(f"{text:>13}" for text in texts), flush=True)


def rows_missed(results: Results) -> list[str]:
    return [row for row in results.rounds if round(ratio(results.turns(row)), 2) > RATIO_GOAL]


def compare(folder: Path, options: argparse.Namespace) -> int:
    own = weirs(options.build)[options.system_libfabric]
    others = [replace(own, name="other", prefix=options.against)] if options.against else peers()
    built: dict[Contender, Path] = {
        mpi: mpi.build(ROOT / "bench/network.c", folder) for mpi in [own, *others]
    }

    def chosen(offered: list[str]) -> list[str]:
        return [row for row in offered if options.rows.search(row)]

    missed = []
    if "pair" in options.parts:
        results = race(built, chosen, options.rounds, 9)
        results.show("2 hosts; microseconds")
        missed += rows_missed(results)
    if "sizes" in options.parts:
        sizes = {str(size): size for size in (round(64 * 2 ** (step / 8)) for step in range(113))}
        results = race(built, lambda _: list(sizes), options.rounds, 3)
        results.show("bytes; microseconds", list(sizes)[::4])
        missed += rows_missed(results)
        for at, name in enumerate(results.names):
            step, size = results.worst_step(sizes, at)
            print(f"{name}'s worst step: {step:.2f}, at {size} bytes")
            missed += ["the step"] * (at == 0 and step > STEP_GOAL)
    if "collectives" in options.parts:
        # MPICH spins between hosts even when it is told to yield, and would take minutes.
        yielding = {mpi: path for mpi, path in built.items() if "MPICH" not in mpi.name}
        results = race(yielding, chosen, options.rounds, 9, ranks=COLLECTIVE_RANKS)
        results.show("4 hosts; microseconds")
        missed += rows_missed(results)
    print(f"missed: {' '.join(missed)}" if missed else "every goal met")
    return 1 if missed else 0


def measure_scale(folder: Path, build: Path) -> None:
    ours = weirs(build)
    columns = []
    for mpi in ours:
        program = mpi.build(ROOT / "bench/network_costs.c", folder)
        idle = on_hosts("launch", "hydra", 2, "env", *mpi.variables, program, "idle")
        # A rank that looked for a deadlock would make its contacts before they are counted.
        variables = ["WEIR_ON_DEADLOCK=ignore", *mpi.variables]
        contacts = on_hosts("launch", "hydra", SCALE_RANKS, "env", *variables, program, "peers")
        columns.append(figures_in(idle) | figures_in(contacts))
    print_row("under Hydra", [mpi.name for mpi in ours])
    for row in columns[0]:
        print_row(row, [figures[row] for figures in columns])

    # On one host there is no libfabric, so this is the cost of the launcher's library alone.
    subprocess.run(
        ["ninja", "--quiet", "-C", build, "tests/network/lookups"], stdout=sys.stderr, check=True
    )
    lookups = build / "tests/network/lookups"
    launchers = ["hydra", "pmi2", "pmix", "prterun"]
    columns = [
        figures_in(on_hosts("--slurm", "launch", name, 1, program, "idle"))
        | figures_in(on_hosts("--slurm", "launch", name, SCALE_RANKS, lookups))
        for name in launchers
    ]
    print()
    print_row("without libfabric", launchers)
    for row in columns[0]:
        print_row(row, [figures[row] for figures in columns])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build")
    parts = ["pair", "sizes", "collectives"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rows", type=pattern, default="", metavar="REGEX")
    parser.add_argument("--rounds", type=int, default=3, help="starts of each job")
    parser.add_argument(
        "--against", type=lambda text: Path(text).resolve(), help="another Weir, for the peers"
    )
    parser.add_argument(
        "--system-libfabric", action="store_true", help="for Weir, in place of MPICH's"
    )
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
