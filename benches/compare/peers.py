"""The other loaders, each tuned as its own documentation advises.

`python peers.py PEER WORKLOAD FOLDER SECONDS [cold]` times one of them and prints its rate.
"""

import itertools
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import expert_numpy
import numpy as np
from workloads import THREADS, Workload


def forever(epoch: Callable[[], Any]) -> Iterator[Any]:
    return itertools.chain.from_iterable(epoch() for _ in itertools.count())


class Rows:
    """A map-style dataset, whose index is one row or a batch of them."""

    def __init__(self, work: Workload) -> None:
        self.work = work

    def __len__(self) -> int:
        return len(self.work.x)

    def __getitem__(self, rows: Any) -> object:
        return self.work.take(rows)


def torch_rows(work: Workload) -> Iterator[object]:
    """The usual way: a dataset of single rows, and a worker process for each core."""
    from torch.utils.data import DataLoader

    rows: Any = Rows(work)
    loader = DataLoader(
        rows, work.batch_size, shuffle=True, num_workers=THREADS, persistent_workers=True
    )
    return forever(lambda: loader)


def torch_batches(work: Workload) -> Iterator[object]:
    """Indexes a batch at a time, in this process: workers would cost more than they save."""
    from torch.utils.data import DataLoader

    rows: Any = Rows(work)
    return forever(lambda: DataLoader(rows, batch_size=None, sampler=work.shuffled_batches()))


def tensordict_mapped(work: Workload) -> Iterator[object]:
    import torch
    from tensordict import MemoryMappedTensor, TensorDict

    columns = {"x": work.x} if work.y is None else {"x": work.x, "y": work.y}
    mapped = {name: MemoryMappedTensor.from_tensor(torch.tensor(c)) for name, c in columns.items()}
    data = TensorDict(mapped, batch_size=[len(work.x)])
    for rows in forever(lambda: torch.from_numpy(work.shuffled_batches())):
        batch = data.apply(
            lambda c, rows=rows: c.index_select(0, rows), batch_size=[work.batch_size]
        )
        x = batch["x"].to(torch.float32 if work.constants else torch.int64)
        if work.constants:
            x.sub_(torch.from_numpy(work.constants[0])).mul_(torch.from_numpy(work.constants[1]))
        yield x


def grain_batches(work: Workload) -> Iterator[object]:
    """Maps over whole batches, since Grain's own shuffle and batch work row by row in Python."""
    import grain

    options = grain.ReadOptions(num_threads=THREADS, prefetch_buffer_size=4 * THREADS)
    return forever(
        lambda: (
            grain.MapDataset.source(work.shuffled_batches()).map(work.take).to_iter_dataset(options)
        )
    )


def tf_data(work: Workload) -> Iterator[object]:
    """Gathers batches from a tensor in RAM, since tf.data has no random access to files."""
    import tensorflow as tf

    with tf.device("CPU"):
        x, y = tf.Variable(work.x), None if work.y is None else tf.Variable(work.y)

    def take(rows: Any) -> object:
        batch = tf.cast(tf.gather(x, rows), work.dtype)
        if work.constants:
            batch = (batch - work.constants[0]) * work.constants[1]
        return batch if y is None else (batch, tf.gather(y, rows))

    order = (
        tf.data.Dataset.range(1).repeat().map(lambda _: tf.random.shuffle(tf.range(len(work.x))))
    )
    batches = order.rebatch(work.batch_size, drop_remainder=True)
    yield from batches.map(take, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)


def dali(work: Workload) -> Iterator[object]:
    """A batched external source, since DALI's own reader wants a file for each row."""
    from nvidia.dali import fn, pipeline_def, types

    def define() -> object:
        columns = [work.x] if work.y is None else [work.x, work.y]
        source = ([c[rows] for c in columns] for rows in forever(work.shuffled_batches))
        x, *labels = fn.external_source(source, num_outputs=len(columns), batch=True)
        if not work.constants:
            return fn.cast(x, dtype=types.INT64)
        mean, scale = work.constants
        return fn.normalize(x, mean=types.Constant(mean), stddev=types.Constant(1 / scale)), *labels

    pipeline = pipeline_def(
        define, batch_size=work.batch_size, num_threads=THREADS, device_id=None
    )()
    while True:
        yield pipeline.run()


class Peer(NamedTuple):
    module: str
    batches: Callable[[Workload], Iterator[object]]


PEERS = {
    "expert NumPy": Peer("numpy", expert_numpy.in_cache),
    "expert NumPy, block shuffle": Peer("numpy", expert_numpy.block_shuffle),
    "PyTorch DataLoader": Peer("torch", torch_rows),
    "PyTorch DataLoader, batched": Peer("torch", torch_batches),
    "tensordict": Peer("tensordict", tensordict_mapped),
    "Grain": Peer("grain", grain_batches),
    "tf.data": Peer("tensorflow", tf_data),
    "DALI": Peer("nvidia.dali", dali),
}


def rate(batches: Iterator[object], seconds: float) -> float:
    """Batches a second, for that long or until they end."""
    start, count = time.perf_counter(), 0
    for _ in batches:
        count += 1
        if time.perf_counter() - start > seconds:
            break
    return count / (time.perf_counter() - start)


def main(peer: str, name: str, folder: str, seconds: str, cache: str = "warm") -> None:
    work = Workload.open(name, Path(folder))
    if cache == "warm":
        np.sum(work.x.reshape(-1)[::256])
    batches = PEERS[peer].batches(work)
    # Imports and start-up are not held against a peer.
    next(batches)
    if cache == "warm":
        rate(batches, float(seconds) / 2)
    print(json.dumps({"rows_per_second": work.batch_size * rate(batches, float(seconds))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
