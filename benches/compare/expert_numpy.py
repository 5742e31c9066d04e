"""NumPy as its experts would write a loader: threads, reused buffers and cache-sized pieces."""

import itertools
import os
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from workloads import THREADS, Array, Workload

PIECE_BYTES = 512_000
BLOCK_BYTES = 1_000_000
WINDOW_BYTES = 128_000_000
READERS = 4


class Gatherer:
    """Fills a ring of batches, with arithmetic done while each piece is still in the cache."""

    def __init__(self, work: Workload, depth: int) -> None:
        shape = (work.batch_size, *work.x.shape[1:])
        self.constants = work.constants
        self.ring = itertools.cycle(
            [(np.empty(shape, work.dtype), np.empty(shape[0], np.int64)) for _ in range(depth)]
        )
        self.piece_rows = max(1, PIECE_BYTES // next(self.ring)[0][0].nbytes)
        widens = work.x.dtype != work.dtype
        self.stored = np.empty((self.piece_rows, *shape[1:]), work.x.dtype) if widens else None

    def gather(self, x: Array, y: Array | None, rows: Array) -> tuple[Array, Array]:
        batch, labels = next(self.ring)
        for start in range(0, len(rows), self.piece_rows):
            part = rows[start : start + self.piece_rows]
            out = batch[start : start + len(part)]
            # "clip" lets take write straight into `out`, where "raise" would buffer.
            if self.stored is None:
                x.take(part, axis=0, out=out, mode="clip")
            else:
                np.copyto(out, x.take(part, axis=0, out=self.stored[: len(part)], mode="clip"))
            if self.constants:
                out -= self.constants[0]
                out *= self.constants[1]
        if y is not None:
            y.take(rows, out=labels[: len(rows)], mode="clip")
        return batch, labels


def in_cache(work: Workload) -> Iterator[object]:
    ready: queue.Queue[object] = queue.Queue(THREADS)

    def produce() -> None:
        gatherer = Gatherer(work, THREADS + 2)
        while True:
            for rows in work.shuffled_batches():
                ready.put(gatherer.gather(work.x, work.y, rows))

    for _ in range(THREADS):
        threading.Thread(target=produce, daemon=True).start()
    while True:
        yield ready.get()


def block_shuffle(work: Workload) -> Iterator[object]:
    """One epoch of blocks in random order. One window is read while the other is shuffled."""
    row_bytes, random = work.x[0].nbytes, np.random.default_rng()
    block_rows, per_window = BLOCK_BYTES // row_bytes, WINDOW_BYTES // BLOCK_BYTES
    blocks = random.permutation(len(work.x) // block_rows)
    groups = [blocks[start : start + per_window] for start in range(0, len(blocks), per_window)]
    windows = np.empty((2, per_window, block_rows, *work.x.shape[1:]), work.x.dtype)
    labels = np.load(work.folder / "y.npy")
    file = os.open(work.folder / "x.npy", os.O_RDONLY)
    header_bytes = os.fstat(file).st_size - work.x.nbytes
    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_RANDOM)

    def read(out: Array, block: int) -> None:
        os.preadv(file, [out.data], header_bytes + block * block_rows * row_bytes)

    gatherer = Gatherer(work, 2)
    with ThreadPoolExecutor(READERS) as readers:
        reads = readers.map(read, windows[0], groups[0])
        for index, group in enumerate(groups):
            list(reads)
            if index + 1 < len(groups):
                reads = readers.map(read, windows[(index + 1) % 2], groups[index + 1])
            x = windows[index % 2].reshape(-1, *work.x.shape[1:])
            y = labels[(group[:, None] * block_rows + np.arange(block_rows)).ravel()]
            order = random.permutation(len(y))
            for start in range(0, len(order), work.batch_size):
                yield gatherer.gather(x, y, order[start : start + work.batch_size])
