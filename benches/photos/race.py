"""Contestants in turn, each alone on the cores in a process that ends before the next begins."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from results import Runs, tabulate

#: The ways to set a contestant up, by name. Each gives rows a second, timed for so many seconds.
Ways = dict[str, Callable[[float], float]]


def alone(way: Callable[[float], float], seconds: float) -> float:
    """Forks, since importing PyTorch again would take longer than the timing."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(way, seconds).result()


def race(title: str, contestants: dict[str, Ways], rounds: int, seconds: float) -> None:
    """A short heat picks each contestant's fastest way, and only later rounds count."""
    entered = {}
    for name, ways in contestants.items():
        heat = {way: alone(ways[way], seconds / 2) if len(ways) > 1 else 0 for way in ways}
        best = max(heat, key=heat.__getitem__)
        entered[f"{name} ({best})" if best else name] = ways[best]
    runs: Runs = {name: [] for name in entered}
    for _ in range(rounds):
        for name, way in entered.items():
            runs[name].append({"rows_per_second": alone(way, seconds)})
    tabulate(title, runs)
