"""What every contestant is asked to deliver, and how it is timed."""

import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parent.parent / "compare"))

from peers import rate

CORES = 2
SIZE, SHORTER = 224, 256
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@dataclass(frozen=True)
class Job:
    """Shuffled batches of normalised float32 images, with channels first, and their labels."""

    folder: str
    is_training: bool
    is_tar: bool
    batch_size: int

    @property
    def shards(self) -> list[str]:
        return sorted(map(str, Path(self.folder).glob("*.tar")))

    def time(self, images: Iterator[Any], workers: int, seconds: float) -> float:
        """Rows a second, after a look at the first batch."""
        first = next(images)
        assert tuple(first.shape) == (self.batch_size, 3, SIZE, SIZE), first.shape
        assert str(first.dtype).endswith("float32"), first.dtype
        del first
        return steady_rate(images, workers, seconds) * self.batch_size


def steady_rate(batches: Iterator[Any], workers: int, seconds: float) -> float:
    """Batches a second. Before the clock starts, whatever was prefetched has been taken."""
    # Workers finish their batches at about the same time, so only whole waves are counted.
    waves = (deque(islice(batches, workers), 0) for _ in count())
    rate(waves, seconds / 3)
    return rate(waves, seconds) * workers
