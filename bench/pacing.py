"""Keeps a job of each library up, and has them take turns at short bursts: see pace.h."""

import argparse
import os
import random
import re
import select
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from contenders import Contender
from pairs import Results, Turn

ANSWER_SECONDS = 60
JOB_SECONDS = 3600


class Pacer:
    """A job that sleeps, except while it times a burst."""

    def __init__(
        self, mpi: Contender, program: Path, threads: str, ranks: int, stack: ExitStack
    ) -> None:
        self.name = mpi.name
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=program.parent)))
        pipes = []
        for name in "answers", *map(str, range(ranks)):
            os.mkfifo(folder / name)
            pipes.append(os.open(folder / name, os.O_RDWR))
            stack.callback(os.close, pipes[-1])
        self.answers, *self.questions = pipes
        cpus = sorted(os.sched_getaffinity(0))[:2]
        command = mpi.command(ranks, program, folder, *cpus, threads, limit_seconds=JOB_SECONDS)
        self.job = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        stack.callback(self.ask, "end")
        self.rows = self.answer("its start").split()

    def ask(self, row: str) -> None:
        for pipe in self.questions:
            os.write(pipe, f"{row}\n".encode())

    def answer(self, subject: str) -> str:
        for _ in range(ANSWER_SECONDS):
            if select.select([self.answers], [], [], 1)[0]:
                return os.read(self.answers, select.PIPE_BUF).decode()
            if self.job.poll() is not None:
                break
        self.job.terminate()
        sys.exit(f"{self.name} did not get through {subject}")

    def burst(self, row: str) -> float:
        self.ask(row)
        return float(self.answer(row))


def pattern(text: str) -> re.Pattern[str]:
    """For an option that chooses rows."""
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from error


def race(
    programs: dict[Contender, Path],
    choose_rows: Callable[[list[str]], list[str]],
    rounds: int,
    turn_count: int,
    threads: str = "single",
    ranks: int = 2,
) -> Results:
    """Each round starts the jobs afresh, since where their memory lies alters their speed."""
    results = Results([mpi.name for mpi in programs])
    for _ in range(rounds):
        with ExitStack() as stack:
            pacers = [Pacer(mpi, program, threads, ranks, stack) for mpi, program in programs.items()]
            turns: dict[str, list[Turn]] = {row: [] for row in choose_rows(pacers[0].rows)}
            if not turns:
                print(f"no row was chosen from: {' '.join(pacers[0].rows)}")
                break
            warm_up_count = 1 + turn_count // 5
            for row in (warm_up_count + turn_count) * list(turns):
                times = {pacer: pacer.burst(row) for pacer in random.sample(pacers, len(pacers))}
                turns[row].append([times[pacer] for pacer in pacers])
        for row, taken in turns.items():
            results.add_round(row, taken[warm_up_count:])
    return results
