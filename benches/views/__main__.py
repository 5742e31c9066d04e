"""Times windows in turn with NumPy, and a filter and a mix in turn with plain data, on two cores."""

import argparse
import itertools
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Literal

sys.path.append(str(Path(__file__).resolve().parent.parent / "compare"))

import gpufeed as gf
import numpy as np
import sliding
from results import race
from shapes import rate
from workloads import THREADS, Array

SHUFFLES: tuple[Literal["full", "block"], ...] = ("full", "block")
#: The steps of a series, the floats in each, and the windows in a batch.
SERIES = {
    "narrow": (20_000_000, 1, 1024),
    "medium": (4_000_000, 8, 256),
    "wide": (400_000, 128, 64),
}
#: The rows of a table, the floats in each, and the rows in a batch.
TABLES = {"narrow": (8_000_000, 8, 4096), "wide": (400_000, 500, 1024)}


def stored(path: Path, rows: int, width: int, first: int = 0) -> Array:
    """Each row begins with its number, counted from `first`, as far as float32 can hold it."""
    values = np.random.default_rng(first).random((rows, width), np.float32)
    values[:, 0] = first + np.arange(rows)
    np.save(path, values)
    return np.asarray(np.load(path, mmap_mode="r"))


def loader(data: gf.Dataset, batch_size: int, shuffle: str, **more: Any) -> gf.Loader:
    settings: Any = {"framework": "numpy", "device": "cpu", "shuffle": shuffle, "drop_last": True}
    return gf.Loader(data, batch_size, threads=THREADS, **settings | more)


def ours(data: gf.Dataset, batch_size: int, shuffle: str, seconds: float) -> float:
    with loader(data, batch_size, shuffle) as batches:
        next(stream := batches.repeat())
        return rate(stream, batch_size, seconds)


def theirs(gather: sliding.Gather, order: Array, seconds: float) -> float:
    with closing(sliding.batches(gather, order)) as batches:
        next(batches)
        return rate(batches, order.shape[1], seconds)


def windows(folder: Path) -> None:
    for name, (steps, width, batch_size) in SERIES.items():
        series = stored(path := folder / f"{name}.npy", int(steps * args.scale), width)
        spans = {name: ("x", *span) for name, span in sliding.SPANS.items()}
        data = gf.open({"x": path}).windows(spans)
        for shuffle in SHUFFLES:
            # NumPy gets the same order, made beforehand, and the two must agree on the rows.
            with loader(data, batch_size, shuffle, index="row", output="row") as numbered:
                order = np.stack([it.copy() for it in itertools.islice(numbered, 4096)])
            contestants: dict[str, Callable[[float], float]] = {
                "gpufeed": partial(ours, data, batch_size, shuffle)
            }
            for way, make in sliding.WAYS.items():
                gather = make(series)
                with loader(data, batch_size, shuffle) as batches:
                    for rows, batch in zip(order[:16], batches, strict=False):
                        assert all(map(np.array_equal, batch.values(), gather(rows))), way
                contestants[way] = partial(theirs, gather, order)
            case = {"windows: floats a step": width, "shuffle": shuffle}
            race(case, contestants, args.rounds, args.seconds)


def check(data: gf.Dataset, values: Array, batch_size: int, shuffle: str) -> Array:
    """The numbers of an epoch's rows, after checking that the rest of each row belongs to them."""
    numbers = []
    with loader(data, batch_size, shuffle, output="x", drop_last=False) as batches:
        for batch in batches:
            numbers.append(batch[:, 0].astype(np.int64))
            assert np.array_equal(batch, values[numbers[-1]])
    return np.concatenate(numbers)


def choices(folder: Path, part: str) -> None:
    for name, (rows, width, batch_size) in TABLES.items():
        half = int(rows * args.scale) // 2
        paths = [folder / f"{name}-{it}.npy" for it in range(2)]
        values = np.concatenate([stored(paths[it], half, width, it * half) for it in range(2)])
        np.save(folder / f"{name}.npy", values)
        plain, mask = gf.open({"x": folder / f"{name}.npy"}), values[:, 1] < 0.5
        if part == "filter":
            view = plain.filter(mask)
        else:
            view = gf.mix([gf.open({"x": path}) for path in paths], weights=[0.7, 0.3])
        for shuffle in SHUFFLES:
            numbers = check(view, values, batch_size, shuffle)
            if part == "filter":
                assert np.array_equal(np.sort(numbers), np.flatnonzero(mask))
            else:
                assert abs((numbers < half).sum() - 0.7 * len(numbers)) <= 1
            both = {"gpufeed": view, "the plain data": plain}
            what = "a filter of half the rows" if part == "filter" else "a mix of 70% and 30%"
            case = {"view": what, "bytes a row": 4 * width, "shuffle": shuffle}
            contestants = {k: partial(ours, it, batch_size, shuffle) for k, it in both.items()}
            race(case, contestants, args.rounds, args.seconds)


PARTS: dict[str, Callable[[Path], None]] = {
    "windows": windows,
    **{part: partial(choices, part=part) for part in ("filter", "mix")},
}

parser = argparse.ArgumentParser(prog="python benches/views", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--seconds", type=float, default=0.7, help="how long each is timed")
parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes of the files")
parser.add_argument("--folder", type=Path, default=Path.cwd(), help="where the files are made")
args = parser.parse_args()

os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
for chosen in args.only:
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        PARTS[chosen](Path(scratch))
