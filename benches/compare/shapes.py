"""Many shapes of cached data, from Python, against two threads of NumPy's `take`.

`python shapes.py SHAPE FOLDER SECONDS ROUNDS SCALE` times one shape and prints the rates.
"""

import itertools
import json
import math
import queue
import sys
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from results import Runs, alternate
from workloads import THREADS, Array

JOB_ROWS, JOB_BYTES = 32_768, 2 << 20
JOBS_AHEAD = 3


class Shape(NamedTuple):
    rows: int
    batch_size: int
    #: Each column's type and the shape of its rows.
    columns: list[tuple[str, tuple[int, ...]]]
    is_stacked: bool = False
    shards: int = 1

    def described(self) -> str:
        row_bytes = sum(np.dtype(dtype).itemsize * math.prod(row) for dtype, row in self.columns)
        words = f"{row_bytes:,} bytes in {len(self.columns)} column{'s' * (len(self.columns) > 1)}"
        return words + f" of {self.shards} files" * (self.shards > 1)


SHAPES = {
    "clicks": Shape(4_000_000, 8192, [("f4", (13,)), ("i4", (26,)), ("u1", ())]),
    "scalars": Shape(4_000_000, 4096, [("f4", ())] * 40),
    "stacked": Shape(1_000_000, 4096, [("f4", ())] * 40, is_stacked=True),
    "ratings": Shape(20_000_000, 65_536, [("i4", ()), ("i4", ()), ("f4", ())]),
    "tiny-batches": Shape(1_000_000, 32, [("f4", (8,)), ("i8", ()), ("u1", ())]),
    "replay": Shape(
        2_000_000, 256, [("f4", (17,)), ("f4", (6,)), ("f4", ()), ("f4", (17,)), ("?", ())]
    ),
    "one-column": Shape(50_000_000, 16_384, [("i8", ())]),
    "small": Shape(100_000, 1024, [("f4", (10,)), ("i8", ())]),
    "shards": Shape(4_000_000, 2048, [("f4", (24,)), ("i2", (3,)), ("i8", ())], shards=50),
    "digits": Shape(500_000, 128, [("u1", (28, 28)), ("i8", ())]),
    "embeddings": Shape(400_000, 1024, [("f2", (768,)), ("i8", ())]),
    "clips": Shape(30_000, 64, [("i2", (16_000,)), ("i8", ())]),
}


def write(shape: Shape, folder: Path) -> dict[str, Array]:
    """The columns as NumPy sees them, which is one file each also where gpufeed has shards."""
    random, columns = np.random.default_rng(0), {}
    for number, (dtype, row) in enumerate(shape.columns):
        name = f"c{number}"
        values = random.integers(0, 2 if dtype == "?" else 200, (shape.rows, *row), np.uint8)
        np.save(folder / f"{name}.npy", values.astype(dtype))
        columns[name] = np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
        if shape.shards > 1:
            for index, part in enumerate(np.array_split(columns[name], shape.shards)):
                np.save(folder / f"{name}-{index}.npy", part)
    return columns


def numpy_batches(
    shape: Shape, columns: list[Array], order: Array
) -> Generator[list[Array], None, None]:
    """Each thread fills a ring with `take(out=)`, and hands over several batches at a time."""
    size = shape.batch_size
    batches = order[: len(order) // size * size].reshape(-1, size)
    batch_bytes = size * sum(column[0].nbytes for column in columns)
    per_job = max(1, min(JOB_ROWS // size, JOB_BYTES // batch_bytes, len(batches) // THREADS))
    queues: list[queue.Queue[list[list[Array]]]] = [queue.Queue(JOBS_AHEAD) for _ in range(THREADS)]
    done = threading.Event()

    def empty() -> list[Array]:
        return [np.empty((size, *column.shape[1:]), column.dtype) for column in columns]

    def produce(thread: int) -> None:
        lines = np.empty((len(columns), size), columns[0].dtype)
        make = (lambda: [np.empty(lines.T.shape, lines.dtype)]) if shape.is_stacked else empty
        ring = itertools.cycle([[make() for _ in range(per_job)] for _ in range(JOBS_AHEAD + 2)])
        for first in itertools.cycle(range(thread * per_job, len(batches), THREADS * per_job)):
            job = next(ring)[: len(batches) - first]
            for batch, rows in zip(job, batches[first:], strict=False):
                for column, out in zip(columns, lines if shape.is_stacked else batch, strict=True):
                    # "clip" lets take write straight into `out`, where "raise" would buffer.
                    column.take(rows, 0, out, "clip")
                if shape.is_stacked:
                    np.copyto(batch[0], lines.T)
            queues[thread].put(job)
            if done.is_set():
                return

    threads = [threading.Thread(target=produce, args=(n,)) for n in range(THREADS)]
    for thread in threads:
        thread.start()
    try:
        for ready in itertools.cycle(queues):
            yield from ready.get()
    finally:
        done.set()
        for thread, ready in zip(threads, queues, strict=True):
            while thread.is_alive():
                if not ready.empty():
                    ready.get()
                thread.join(0.001)


def rate(batches: Iterable[object], batch_size: int, seconds: float) -> float:
    """Rows a second, from the request for the first batch on."""
    start, count, step = time.perf_counter(), 0, max(1, 4096 // batch_size)
    stream: Iterator[object] = iter(batches)
    while (elapsed := time.perf_counter() - start) < seconds:
        for _ in itertools.islice(stream, step):
            pass
        count += step
    return count * batch_size / elapsed


def compare(shape: Shape, folder: Path, seconds: float, rounds: int) -> dict[str, Runs]:
    import gpufeed as gf

    columns = write(shape, folder)
    ending = "-*.npy" if shape.shards > 1 else ".npy"
    data = gf.open({name: str(folder / f"{name}{ending}") for name in columns})
    if shape.is_stacked:
        data = data.stack("x", list(columns))

    def race(shuffle: Any) -> Runs:
        def loader(**more: Any) -> Any:
            settings: Any = {"framework": "numpy", "device": "cpu", "threads": THREADS, **more}
            return gf.Loader(data, shape.batch_size, shuffle=shuffle, drop_last=True, **settings)

        def peer() -> closing[Generator[list[Array], None, None]]:
            return closing(numpy_batches(shape, list(columns.values()), order))

        def ours() -> float:
            with loader() as batches:
                return rate(batches.repeat(), shape.batch_size, seconds)

        def theirs() -> float:
            with peer() as batches:
                return rate(batches, shape.batch_size, seconds)

        # NumPy gets the same order, made beforehand, and the two must agree on the rows.
        with loader(index="row", output="row") as numbered:
            order = np.concatenate([rows.copy() for rows in numbered])
        with loader() as batches, peer() as expected:
            for batch, arrays in itertools.islice(zip(batches, expected, strict=False), 64):
                assert all(map(np.array_equal, batch.values(), arrays))
        return alternate({"gpufeed": ours, "NumPy": theirs}, rounds)

    return {shuffle: race(shuffle) for shuffle in ("full", "block")}


def main(name: str, folder: str, seconds: str, rounds: str, scale: str) -> None:
    shape = SHAPES[name]._replace(rows=int(SHAPES[name].rows * float(scale)))
    print(json.dumps(compare(shape, Path(folder), float(seconds), int(rounds))))


if __name__ == "__main__":
    main(*sys.argv[1:])
