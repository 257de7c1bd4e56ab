#!/usr/bin/python3
"""Compares Weir with Open MPI, MPICH and Intel MPI on one host. Run it on a quiet machine.

The peers are whichever of conda-forge's `openmpi`, `mpich` and `impi_rt` are in folders of those
names under $WEIR_PEERS (default ~/.cache/weir/peers). Plots go to bench/ in the build folder.
"""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import plots
from contenders import PEERS, ROOT, Contender, figures, installed_peers, weir

Figures = dict[str, float]


@dataclass(frozen=True)
class Bench:
    weir: Contender
    peers: list[Contender]
    folder: Path
    rounds: int
    best: bool

    def summary(self, times: list[float]) -> float:
        return min(times) if self.best else statistics.median(times)

    def compare(
        self, everyone: list[Contender], run: Callable[[Contender], Figures]
    ) -> dict[str, Figures]:
        """By library, and then by row. The libraries take turns, so that all meet the same noise."""
        rounds = [{mpi.name: run(mpi) for mpi in everyone} for _ in range(self.rounds)]
        return {
            name: {row: self.summary([each[name][row] for each in rounds]) for row in rows}
            for name, rows in rounds[0].items()
        }

    def drop_ins(self) -> list[Contender]:
        """The libraries with MPICH's binary interface, each set to run other people's binaries."""
        return [self.weir, *(peer.preloaded() for peer in self.peers if peer.name != "Open MPI")]

    def host(self, mpi: Contender, *arguments: str) -> str:
        return mpi.run(2, mpi.build(ROOT / "bench/host.c", self.folder), *arguments)


def print_table(results: dict[str, Figures], unit: str) -> None:
    """The last column is the first over the least of the others."""
    print(f"{unit:28}" + "".join(f"{name:>14}" for name in [*results, "ratio"]))
    for row in next(iter(results.values())):
        ours, *theirs = values = [result[row] for result in results.values()]
        ratio = f"{ours / min(theirs):14.2f}" if theirs else ""
        print(f"{row:28}" + "".join(f"{value:14.3f}" for value in values) + ratio, flush=True)


def speed(bench: Bench) -> None:
    def run(mpi: Contender) -> Figures:
        rows = figures(bench.host(mpi))
        began = time.monotonic()
        bench.host(mpi, "empty")
        return rows | {"empty_job": (time.monotonic() - began) * 1e6}

    print_table(bench.compare([bench.weir, *bench.peers], run), "microseconds")


def settings(bench: Bench) -> None:
    """What recording costs, and what a kernel that refuses cross-memory copy does."""
    report = f"WEIR_REPORT={bench.folder}/report.json"
    for name, variable in ("recording", report), ("no copy", "WEIR_CROSS_MEMORY=off"):
        everyone = [replace(bench.weir, name=name, variables=(variable,)), bench.weir]
        print_table(bench.compare(everyone, lambda mpi: figures(bench.host(mpi))), "microseconds")


def latency(bench: Bench) -> None:
    results = bench.compare(
        [bench.weir, *bench.peers], lambda mpi: figures(bench.host(mpi, "sizes"))
    )
    print_table(results, "bytes; microseconds")
    lines = {name: {int(row): rows[row] for row in rows} for name, rows in results.items()}
    plots.draw(lines, bench.folder / "latency.svg", "bytes", "one-way time, µs")


def flood(bench: Bench) -> None:
    """The peers would exhaust memory, or take hours, on the longest floods."""
    lines: plots.Lines = {}
    for mpi in [bench.weir, *bench.peers]:
        program = mpi.build(ROOT / "examples/flood.c", bench.folder)
        for messages in (10**power * digit for power in range(3, 8) for digit in (1, 3)):
            output = mpi.run(3, program, messages)
            seconds, mib = map(float, re.findall(r"([\d.]+) (?:s|MiB)$", output, re.MULTILINE))
            print(f"{mpi.name:12}{messages:12} messages{mib:10.1f} MiB{seconds:8.1f} s", flush=True)
            lines.setdefault(mpi.name, {})[messages] = mib
            if mib > 300 or (seconds > 3 and mpi != bench.weir):
                break
    plots.draw(
        lines, bench.folder / "flood.svg", "messages from each of 2 senders", "peak memory, MiB"
    )


def instructions(bench: Bench) -> None:
    messages, counts = 32000, bench.folder / "callgrind.out"
    mpi = replace(bench.weir, flags=("--budget", "1g"))
    program = mpi.build(ROOT / "bench/instructions.c", bench.folder)
    print(f"{'idle peers':>10}{'queued':>10}{'from rank':>10}{'send':>10}{'receive':>10}")
    for idle, queued, source in (1, 0, 2), (300, 0, 2), (1, 10**6, 2), (1, 10, 1), (1, 10**6, 1):
        command = [program, messages, queued, source]
        print(f"{idle:10}{queued:10}{source:10}", end="")
        for function in "counted_send", "counted_receive":
            counter = ["valgrind", "-q", "--tool=callgrind", f"--toggle-collect={function}"]
            counter.append(f"--callgrind-out-file={counts}")
            mpi.run(1, *counter, *command, ":", "-n", 1 + idle, *command)
            (total,) = re.findall(r"^totals: (\d+)", counts.read_text(), re.MULTILINE)
            print(f"{int(total) / messages:10.0f}", end="", flush=True)
        print()


def imb_rows(suite: str, mpi: Contender) -> Figures:
    """The time for each benchmark, mode and size; where ranks differ, the greatest."""
    output = mpi.run(2, PEERS / "impi_rt/bin" / suite, "-time", 0.2)
    rows, name, mode, column = {}, "", "", 0
    for words in map(str.split, output.splitlines()):
        if words[:2] == ["#", "Benchmarking"]:
            name, mode = words[2], ""
        elif words[:2] == ["#", "MODE:"]:
            mode = f"/{words[2][:3].lower()}"
        elif "#repetitions" in words:
            times = [word for word in words if word.endswith("[usec]")]
            column = words.index("t_max[usec]" if "t_max[usec]" in times else times[0])
            sized = words[0] == "#bytes"
        elif column and words and words[0].isdigit() and not (sized and words[0] == "0"):
            rows[f"{name}{mode} {words[0] if sized else ''}"] = max(float(words[column]), 0.01)
    return rows


def imb(bench: Bench) -> None:
    """Intel's own binaries."""
    for suite in "IMB-MPI1", "IMB-RMA":
        results = bench.compare(bench.drop_ins(), partial(imb_rows, suite))
        print_table(results, f"{suite}, microseconds")
        ours, *theirs = results.values()
        ratios = [ours[row] / min(peer[row] for peer in theirs) for row in ours]
        print(
            f"{suite}: geometric mean {statistics.geometric_mean(ratios):.2f}; "
            f"{sum(ratio > 1.1 for ratio in ratios)} of {len(ratios)} rows over 1.10"
        )


def solvers(bench: Bench) -> None:
    """Debian's scalapack-mpi-test, and conda-forge's PETSc as docs/conformance.md installs it."""
    (xdlu,) = Path("/usr/lib").glob("*/scalapack/mpich-tests/xdlu")
    in_bench = "env", "-C", ROOT / "bench", "OMP_NUM_THREADS=1"

    def scalapack(mpi: Contender) -> Figures:
        mflops = re.findall(r"([\d.]+) +PASSED", mpi.run(2, *in_bench, xdlu))
        return {"ScaLAPACK": 1000 / statistics.median(map(float, mflops))}

    def petsc(mpi: Contender) -> Figures:
        return {"PETSc": float(mpi.run(2, *in_bench, PEERS / "petsc/bin/python", "petsc_solve.py"))}

    print_table(bench.compare(bench.drop_ins(), scalapack), "nanoseconds a flop")
    # This PETSc needs symbols of MPICH 5 that Intel MPI lacks.
    able = [mpi for mpi in bench.drop_ins() if mpi.name != "Intel MPI"]
    print_table(bench.compare(able, petsc), "seconds")


PARTS = {
    part.__name__: part for part in (speed, latency, flood, settings, instructions, imb, solvers)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["speed", "latency", "flood"])
    parser.add_argument("--rounds", type=int, default=5, help="interleaved runs of each library")
    parser.add_argument(
        "--best",
        action="store_true",
        help="take each library's least time, not its median: for a virtual machine whose cores "
        "move between chiplets",
    )
    options = parser.parse_args()
    build = options.build.resolve()
    bench = Bench(weir(build), installed_peers(), build / "bench", options.rounds, options.best)
    bench.folder.mkdir(exist_ok=True)
    if not bench.peers:
        print(f"No peer is in {PEERS}, so Weir runs alone; --help says how to add one.")
    for name in options.parts:
        PARTS[name](bench)


if __name__ == "__main__":
    main()
