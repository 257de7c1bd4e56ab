"""Draws one line for each MPI library, on logarithmic axes."""

from pathlib import Path

from contenders import processor
from matplotlib import pyplot, ticker  # type: ignore[import]

Lines = dict[str, dict[int, float]]


def draw(lines: Lines, path: Path, across: str, up: str) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "weir", "font.size": 10})
    figure, axes = pyplot.subplots(figsize=(7, 3.8), layout="constrained")
    for at, (name, points) in enumerate(lines.items()):
        axes.loglog(list(points), list(points.values()), label=name, linewidth=1.3 if at else 2.5)
    axes.set(xlabel=across, ylabel=up)
    axes.set_title(processor(), fontsize=9)
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})
    print(f"drew {path}")
