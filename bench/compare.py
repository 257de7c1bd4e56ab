#!/usr/bin/python3
"""Compares Weir with Open MPI, MPICH and Intel MPI on one host. Run it on a quiet machine.

The libraries take turns, and a ratio is the median over pairs of turns of Weir's time over the fastest
peer's. The peers are whichever of conda-forge's `openmpi`, `mpich` and `impi_rt` are in folders of those
names under $WEIR_PEERS (default ~/.cache/weir/peers). Plots and scratch files go to bench/ in the build folder.
"""

import argparse
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import plots
import programs
from contenders import PEERS, ROOT, Contender, installed_peers, processor, weir
from pacing import pattern, race
from pairs import Figures, Results, take_turns
from scaling import show_scaling

ROUNDS = 5
PROGRAM_ROUNDS = 9  # each of these is only one turn


@dataclass(frozen=True)
class Bench:
    weir: Contender
    peers: list[Contender]
    folder: Path
    options: argparse.Namespace

    def wants(self, row: str) -> bool:
        return bool(self.options.rows.search(row))

    def race(
        self, everyone: list[Contender], source: str, turns: int, rows: list[str] | None = None
    ) -> Results:
        built = {mpi: mpi.build(ROOT / "bench" / source, self.folder) for mpi in everyone}
        return race(
            built,
            lambda offered: rows or list(filter(self.wants, offered)),
            self.options.rounds or ROUNDS,
            turns,
            self.options.threads,
        )

    def take_turns(
        self, everyone: list[Contender], run: Callable[[Contender], Figures], rounds: int = ROUNDS
    ) -> Results:
        return take_turns(everyone, run, self.options.rounds or rounds)


def speed(bench: Bench) -> None:
    """Messages, collectives and windows on 2 ranks. The `floor` rows use no MPI."""
    everyone = [bench.weir, *bench.peers]
    results = bench.race(everyone, "messages.c", 15)
    results.show("microseconds")
    results.summarise(leave_out="floor")

    def empty_job(mpi: Contender) -> Figures:
        program = mpi.build(ROOT / "bench/messages.c", bench.folder)
        began = time.monotonic()
        mpi.run(2, program)
        return {"empty_job": time.monotonic() - began}

    if bench.wants("empty_job"):
        bench.take_turns(everyone, empty_job).show("seconds")


def files(bench: Bench) -> None:
    """Contiguous, strided and collective reads and writes on 2 ranks, in the build folder."""
    peers = [mpi for mpi in bench.peers if mpi.name != "Intel MPI"]
    results = bench.race([bench.weir, *peers], "files.c", 5)
    results.show("microseconds")
    results.summarise()


def settings(bench: Bench) -> None:
    """What recording costs, and what a kernel that refuses cross-memory copy does."""
    report = f"WEIR_REPORT={bench.folder}/report.json"
    for name, variable in ("recording", report), ("no copy", "WEIR_CROSS_MEMORY=off"):
        everyone = [replace(bench.weir, name=name, variables=(variable,)), bench.weir]
        bench.race(everyone, "messages.c", 15).show("microseconds")


def latency(bench: Bench) -> None:
    """One-way time against size, and the most that it grows faster than size over a step of 9%."""
    sizes = {str(size): size for size in (round(8 * 2 ** (step / 8)) for step in range(153))}
    results = bench.race([bench.weir, *bench.peers], "messages.c", 3, list(sizes))
    results.show("bytes; microseconds", list(sizes)[::4])
    lines: plots.Lines = {}
    for at, name in enumerate(results.names):
        lines[name] = {size: results.medians(row)[at] for row, size in sizes.items()}
        step, size = results.worst_step(sizes, at)
        print(f"{name}'s worst step: {step:.2f}, at {size} bytes")
    plots.draw(lines, bench.folder / "latency.svg", "bytes", "one-way time, µs")


def flood(bench: Bench) -> None:
    """Memory against a flood's length. The peers would exhaust memory on the longest."""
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
    """The instructions in a small send and receive, by callgrind."""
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


def scaling(bench: Bench) -> None:
    """Instructions and cache lines written in a halo exchange and collectives, up to 256 ranks."""
    show_scaling(bench.weir, bench.folder)


def imb_rows(command: list[str], mpi: Contender) -> Figures:
    """The time for each benchmark, mode and size; where ranks differ, the greatest."""
    output = mpi.run(2, PEERS / "impi_rt/bin" / command[0], "-time", 0.2, *command[1:])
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
    """Intel's own binaries, which never read what they receive."""
    peers = [mpi for mpi in bench.peers if mpi.name != "Open MPI"]
    everyone = [bench.weir, *(mpi if bench.options.against else mpi.preloaded() for mpi in peers)]
    for command in bench.options.imb or ["IMB-MPI1", "IMB-RMA"]:
        results = bench.take_turns(everyone, partial(imb_rows, command.split()))
        results.show("microseconds")
        results.summarise()


def real_programs(bench: Bench) -> None:
    """LAMMPS, HPCC, ScaLAPACK and PETSc, on 2 ranks and on 8 that share 2 CPUs."""
    offered = {f"{name}_{ranks}": (name, ranks) for ranks in (2, 8) for name in programs.PROGRAMS}
    chosen = [offered[row] for row in offered if bench.wants(row)]
    if not chosen:
        print(f"no row was chosen from: {' '.join(offered)}")
    for name, ranks in chosen:
        program = programs.PROGRAMS[name]
        own = program.peer(ranks)
        if not own.prefix.exists():
            print(f"{name} is left out: there is no {own.prefix}; see docs/conformance.md")
            continue
        everyone = [bench.weir, bench.peers[0] if bench.options.against else own]
        run = programs.Runner(program, ranks, bench.folder)
        bench.take_turns(everyone, run, PROGRAM_ROUNDS).show(f"{name}, {ranks} ranks")


PARTS = {
    part.__name__.removeprefix("real_"): part
    for part in (speed, latency, files, flood, real_programs, settings, instructions, scaling, imb)
}


def main() -> None:
    parts = "".join(f"\n  {name:14}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"parts:{parts}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=PARTS,
        metavar="PART",
        default=["speed", "latency", "files", "flood"],
    )
    parser.add_argument(
        "--rows",
        type=pattern,
        default="",
        metavar="REGEX",
        help="of speed, files and settings; or of programs, as in 'LAMMPS_8'",
    )
    parser.add_argument(
        "--rounds", type=int, help=f"starts of each job: {ROUNDS}, or {PROGRAM_ROUNDS} for programs"
    )
    parser.add_argument(
        "--against", type=Path, metavar="BUILD", help="another Weir, in place of the peers"
    )
    parser.add_argument(
        "--threads",
        choices=["single", "multiple"],
        default="single",
        help="the thread level of speed, latency, files and settings",
    )
    parser.add_argument(
        "--imb", action="append", metavar="COMMAND", help="such as 'IMB-MPI1 Bcast Scatter'"
    )
    options = parser.parse_args()
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if options.rounds is not None and options.rounds < 1:
        parser.error(f"--rounds is {options.rounds}, and must be 1 or more")
    if len(cpus) < 2:
        parser.error(f"this process may use only CPU {cpus[0]}; allow it two")
    for prefix in options.build, options.against or options.build:
        if not (prefix / "bin/mpiexec").exists():
            parser.error(f"there is no {prefix}/bin/mpiexec; run `make` first")

    os.sched_setaffinity(0, cpus)
    build = options.build.resolve()
    peers = [weir(options.against.resolve(), "other")] if options.against else installed_peers()
    bench = Bench(weir(build), peers, build / "bench", options)
    bench.folder.mkdir(exist_ok=True)
    if not peers:
        print(f"No peer is in {PEERS}, so Weir runs alone; --help says how to add one.")
    for name in options.parts:
        print(f"\n== {name}, on CPUs {cpus[0]} and {cpus[1]} of {processor()}", flush=True)
        PARTS[name](bench)


if __name__ == "__main__":
    main()
