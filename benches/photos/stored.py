"""`Resize` on arrays in memory, against PyTorch's `interpolate`. Both give float32, in stored order."""

import itertools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import gpufeed as gf
import numpy as np
import torch
from job import CORES, SIZE, steady_rate

ROWS, BATCH_SIZE = 256, 16
ARRAYS = [
    ("uint8", (256, 256, 3)),
    ("uint8", (375, 500, 3)),
    ("uint8", (3, 256, 256)),
    ("float32", (3, 256, 256)),
]


@dataclass(frozen=True)
class Case:
    dtype: str
    shape: tuple[int, ...]
    antialias: bool

    def array(self) -> Any:
        batch = np.random.default_rng(0).integers(0, 256, (BATCH_SIZE, *self.shape), np.uint8)
        return np.tile(batch.astype(self.dtype), (ROWS // BATCH_SIZE, 1, 1, 1))


def ours(case: Case, seconds: float) -> float:
    chain = [gf.Resize((SIZE, SIZE), antialias=case.antialias), gf.Cast("float32")]
    data = gf.open({"x": case.array()})
    with gf.Loader(
        data, BATCH_SIZE, transforms={"x": chain}, device="cpu", framework="torch"
    ) as loader:
        return BATCH_SIZE * steady_rate(loader.repeat(), CORES, seconds)


def theirs(case: Case, rounds_to_bytes: bool, callers: int, seconds: float) -> float:
    """The cores are shared out among `callers` threads. Batches are views, and cost no copy."""
    images = torch.from_numpy(case.array())
    if case.shape[-1] == 3:
        images = images.permute(0, 3, 1, 2)

    def resize(batch: Any) -> Any:
        batch = batch if rounds_to_bytes else batch.float()
        settings: dict[str, Any] = {"mode": "bilinear", "antialias": case.antialias}
        return torch.nn.functional.interpolate(batch, (SIZE, SIZE), **settings).float()

    def batches(pool: ThreadPoolExecutor) -> Iterator[Any]:
        ahead: deque[Future[Any]] = deque()
        for batch in itertools.cycle(images.split(BATCH_SIZE)):
            ahead.append(pool.submit(resize, batch))
            if len(ahead) > 2 * callers:
                yield ahead.popleft().result()

    torch.set_num_threads(CORES // callers)
    with ThreadPoolExecutor(callers) as pool:
        return BATCH_SIZE * steady_rate(batches(pool), callers, seconds)
