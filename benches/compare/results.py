"""Races between contestants, and the Markdown tables that every benchmark prints."""

import importlib.util
import statistics
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import chart

Run = dict[str, Any]
Runs = dict[str, list[Run]]
RATE = "rows_per_second"

_headings: list[str] = []


def is_installed(module: str) -> bool:
    names = module.split(".")
    return all(importlib.util.find_spec(".".join(names[: n + 1])) for n in range(len(names)))


def alternate(contestants: Mapping[str, Callable[[], Run | float]], rounds: int) -> Runs:
    """The contestants take turns, so that a slow minute falls on all of them. A number is a rate."""
    runs: Runs = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            run = contestant()
            runs[name].append(run if isinstance(run, dict) else {RATE: run})
    return runs


def median(runs: list[Run], key: str = RATE) -> float:
    return float(statistics.median(run[key] for run in runs))


def ratio(ours: list[Run], theirs: list[Run]) -> float:
    """The median over the rounds of one rate over the other."""
    return float(statistics.median(a[RATE] / b[RATE] for a, b in zip(ours, theirs, strict=True)))


def times(factor: float) -> str:
    return f"{factor:.{0 if factor >= 100 else 1 if factor >= 10 else 2}f}"


def row(cells: Mapping[str, object]) -> None:
    """Prints each heading's cell. Headings other than the last row's begin a new table."""
    if list(cells) != _headings:
        _headings[:] = cells
        print(f"\n| {' | '.join(cells)} |\n{'| --- ' * len(cells)}|")
    print(f"| {' | '.join(map(str, cells.values()))} |", flush=True)


def tabulate(case: Mapping[str, object], runs: Runs) -> None:
    """Prints a row with the case, the first contestant's rate, and that rate over each other's."""
    (_, ours), *others = runs.items()
    ratios = {f"over {name}": times(ratio(ours, theirs)) for name, theirs in others}
    row({**case, "rows/s": chart.short(median(ours)), **ratios})


def race(
    case: Mapping[str, object],
    contestants: Mapping[str, Callable[[float], float]],
    rounds: int,
    seconds: float,
) -> None:
    """Prints the row of contestants that each give their rate, timed for so many seconds."""
    timed = {name: partial(way, seconds) for name, way in contestants.items()}
    tabulate(case, alternate(timed, rounds))
