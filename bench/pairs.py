"""Times that libraries took in turn, and the ratios between them."""

import math
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from contenders import Contender

Figures = dict[str, float]
Turn = list[float]  # one time from each library, taken close together


def ratio(turns: list[Turn]) -> float:
    """The first library's time over the fastest other's. Noise that outlasts a turn cancels."""
    return max(
        statistics.median(turn[0] / turn[at] for turn in turns) for at in range(1, len(turns[0]))
    )


def cell(time: float) -> str:
    return "no time" if time == math.inf else f"{time:.{3 if time < 100 else 0}f}"


@dataclass
class Results:
    names: list[str]
    rounds: dict[str, list[list[Turn]]] = field(default_factory=dict)  # by row

    def add_round(self, row: str, turns: list[Turn]) -> None:
        self.rounds.setdefault(row, []).append(turns)

    def turns(self, row: str) -> list[Turn]:
        return [turn for turns in self.rounds[row] for turn in turns]

    def medians(self, row: str) -> list[float]:
        return [statistics.median(times) for times in zip(*self.turns(row))]

    def show(self, title: str, rows: list[str] | None = None) -> None:
        """Each library's median; then the ratio, and its range over the rounds."""
        has_ratio = len(self.names) > 1
        print(f"{title:28}" + "".join(f"{name:>12}" for name in self.names + ["ratio"] * has_ratio))
        for row in rows or self.rounds:
            medians = self.medians(row)
            line = f"{row:28}" + "".join(f"{cell(time):>12}" for time in medians)
            if has_ratio and math.inf not in medians:
                each = [ratio(turns) for turns in self.rounds[row]]
                line += f"{ratio(self.turns(row)):12.2f}  [{min(each):.2f}-{max(each):.2f}]"
            print(line, flush=True)

    def worst_step(self, sizes: dict[str, int], at: int) -> tuple[float, str]:
        """The most that a library's time grows faster than size from a row to the next, and where."""
        costs = [[turn[at] / size for turn in self.turns(row)] for row, size in sizes.items()]
        steps = [statistics.median(b / a for a, b in zip(*pair)) for pair in pairwise(costs)]
        return max(zip(steps, list(sizes)[1:]))

    def summarise(self, leave_out: str = "") -> None:
        rows = [row for row in self.rounds if not (leave_out and row.startswith(leave_out))]
        if rows and len(self.names) > 1:
            ratios = [ratio(self.turns(row)) for row in rows]
            print(
                f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}; "
                f"{sum(round(each, 2) > 1 for each in ratios)} of {len(rows)} rows over 1.00"
            )


def take_turns(
    everyone: list[Contender], run: Callable[[Contender], Figures], rounds: int
) -> Results:
    """For whole jobs: a round is one turn, in a random order. A missing time is infinite."""
    results = Results([mpi.name for mpi in everyone])
    for _ in range(rounds):
        figures = {mpi: run(mpi) for mpi in random.sample(everyone, len(everyone))}
        for row in max(figures.values(), key=len):
            results.add_round(row, [[figures[mpi].get(row, math.inf) for mpi in everyone]])
    return results
