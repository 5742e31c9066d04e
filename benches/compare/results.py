"""The rounds of a race, as a table."""

import importlib.util
import statistics
from typing import Any

import chart

Runs = dict[str, list[dict[str, Any]]]


def is_installed(module: str) -> bool:
    names = module.split(".")
    return all(importlib.util.find_spec(".".join(names[: n + 1])) for n in range(len(names)))


def median(runs: list[dict[str, Any]], key: str) -> float:
    return float(statistics.median(run[key] for run in runs))


def tabulate(title: str, runs: Runs) -> dict[str, dict[str, float]]:
    """Prints each median rate, and the median over the rounds of gpufeed's rate over it."""
    width = max(30, *map(len, runs))
    print(f"\n{title}\n  {'':{width}}{'rows/s':>8}{'gpufeed is':>12}")
    for name, own in runs.items():
        pairs = zip(runs["gpufeed"], own, strict=True)
        ratio = statistics.median(a["rows_per_second"] / b["rows_per_second"] for a, b in pairs)
        print(
            f"  {name:{width}}{chart.short(median(own, 'rows_per_second')):>8}{ratio:>11.2f}x",
            flush=True,
        )
    return {title: {name: median(own, "rows_per_second") for name, own in runs.items()}}
