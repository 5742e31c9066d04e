"""The workloads that benches/loader/workload.rs writes, as the peers see them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

THREADS = 2
BATCH_SIZES = {"tabular": 256, "images": 512, "tokens": 64}
MEANS = np.array([125.3, 123.0, 113.9], np.float32)
STDS = np.array([63.0, 62.1, 66.7], np.float32)


@dataclass
class Workload:
    """Memory-mapped columns, and the constants of `(x - mean) * scale` if there are any."""

    name: str
    folder: Path
    batch_size: int
    x: Array
    y: Array | None
    constants: tuple[Array, Array] | None

    @classmethod
    def open(cls, name: str, folder: Path) -> "Workload":
        def column(file: str) -> Array:
            # A plain view: np.memmap's subclass machinery slows every indexing operation.
            return np.asarray(np.load(folder / file, mmap_mode="r"))

        constants = {
            "tabular": (np.resize(MEANS, 500), np.resize(1 / STDS, 500)),
            "images": (MEANS.reshape(3, 1, 1), 1 / STDS.reshape(3, 1, 1)),
        }
        y = column("y.npy") if name == "tabular" else None
        return cls(name, folder, BATCH_SIZES[name], column("x.npy"), y, constants.get(name))

    @property
    def dtype(self) -> Any:
        return np.float32 if self.constants else np.int64

    def convert(self, stored: Array) -> Array:
        """Transforms freshly gathered rows, in place where the type allows."""
        x = stored.astype(self.dtype, copy=not stored.flags.writeable)
        if self.constants:
            x -= self.constants[0]
            x *= self.constants[1]
        return x

    def take(self, rows: Any) -> tuple[Array, ...]:
        """One row, or a batch of them."""
        x = self.convert(self.x[rows])
        return (x,) if self.y is None else (x, self.y[rows])

    def shuffled_batches(self) -> Array:
        order = np.random.default_rng().permutation(len(self.x))
        return order[: len(order) - len(order) % self.batch_size].reshape(-1, self.batch_size)
