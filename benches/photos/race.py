"""Contestants in turn, each alone on the cores in a process that ends before the next begins."""

import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from results import alternate, tabulate

#: The ways to set a contestant up, by name. Each gives rows a second, timed for so many seconds.
Ways = dict[str, Callable[[float], float]]


def alone(way: Callable[[float], float], seconds: float) -> float:
    """Forks, since importing PyTorch again would take longer than the timing."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(way, seconds).result()


def race(case: dict[str, str], contestants: dict[str, Ways], rounds: int, seconds: float) -> None:
    """A short heat picks each contestant's fastest way, and only later rounds count."""
    entered = {}
    for name, ways in contestants.items():
        heat = {way: alone(ways[way], seconds / 2) if len(ways) > 1 else 0 for way in ways}
        best = max(heat, key=heat.__getitem__)
        if best:
            print(f"{name} is fastest with {best}", file=sys.stderr)
        entered[name] = partial(alone, ways[best], seconds)
    tabulate(case, alternate(entered, rounds))
