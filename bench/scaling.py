"""Runs scaling.c on hosts of several sizes, and makes a table of its counts."""

import platform
import re
import tempfile
from pathlib import Path

from contenders import ROOT, Contender

SIZES = 2, 27, 128, 256

Column = dict[str, str]


def count_instructions(mpi: Contender, program: Path, ranks: int) -> Column:
    column = {}
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        counter = ["valgrind", "-q", "--tool=callgrind", "--collect-atstart=no"]
        counter.append(f"--callgrind-out-file={folder}/dump")
        mpi.run(1, *counter, program, ":", "-n", ranks - 1, program)
        for dump in sorted(Path(folder).glob("dump.*"), key=lambda path: int(path.suffix[1:])):
            ((row, units, total),) = re.findall(
                r"Client Request: (\S+) (\d+).*^totals: (\d+)",
                dump.read_text(),
                re.MULTILINE | re.DOTALL,
            )
            column[f"{row}: instructions"] = f"{int(total) / int(units):.0f}"
    return column


def count_stores(mpi: Contender, program: Path, ranks: int) -> Column:
    column = {}
    for row, *figures in map(str.split, mpi.run(ranks, program).splitlines()):
        units, lines, inbox_claims, cells = map(int, figures)
        column[f"{row}: lines written"] = f"{lines / units:.1f}"
        if row.startswith("halo"):
            column[f"{row}: sent on a private ring"] = f"{units - inbox_claims}/{units}"
            column[f"{row}: sent in a cell"] = f"{cells}/{units}"
    return column


def show_scaling(mpi: Contender, folder: Path, sizes: tuple[int, ...] = SIZES) -> None:
    program = mpi.build(ROOT / "bench/scaling.c", folder, f"-iquote{ROOT}/src", "-pthread")
    columns = [count_instructions(mpi, program, ranks) for ranks in sizes]
    if platform.machine() == "x86_64":
        for column, ranks in zip(columns, sizes):
            column.update(count_stores(mpi, program, ranks))
    else:
        print("Lines written are left out: counting them needs x86-64.")
    print("For one message sent and one received, or for one collective.")
    print(f"{'ranks':36}" + "".join(f"{ranks:10}" for ranks in sizes))
    for row in sorted(columns[0], key=lambda row: row.partition(":")[0]):
        print(f"{row:36}" + "".join(f"{column[row]:>10}" for column in columns))
