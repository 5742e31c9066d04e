"""gpufeed's side. `python ours.py FOLDER LIMIT` prints the memory that some batches take."""

import json
import re
import sys
from collections import deque
from itertools import islice
from pathlib import Path
from typing import Any

import gpufeed as gf
from job import CORES, MEAN, SHORTER, SIZE, STD, Job


def chain(is_training: bool) -> list[Any]:
    finish = [gf.ChannelsFirst(), gf.Scale(1 / 255), gf.Normalize(MEAN, STD, axis=0)]
    if is_training:
        return [gf.RandomResizedCrop(SIZE), gf.RandomHorizontalFlip(), *finish]
    return [gf.Resize(shorter=SHORTER, antialias=True), gf.CenterCrop(SIZE), *finish]


def rate(job: Job, seconds: float) -> float:
    image, label = ("jpg", "cls") if job.is_tar else ("image", "label")
    with gf.Loader(
        gf.open(job.shards if job.is_tar else job.folder),
        job.batch_size,
        shuffle=True,
        drop_last=True,
        transforms={image: chain(job.is_training)},
        output=(image, label),
        device="cpu",
        framework="torch",
    ) as loader:
        return job.time((images for images, _ in loader.repeat()), CORES, seconds)


def status_bytes(name: str) -> int:
    (kibibytes,) = re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) << 10


def memory(folder: str, limit: str) -> dict[str, Any]:
    """The peak of resident memory, over what Python and the open dataset had."""
    data = gf.open(folder)
    before = status_bytes("VmRSS")
    try:
        # The validation recipe's crop takes most of every photo, so each is a hard case.
        with gf.Loader(
            data, 2, transforms={"image": chain(False)}, device="cpu", memory_limit=int(limit)
        ) as loader:
            deque(islice(loader.repeat(), 4), 0)
    except gf.MemoryLimitError as error:
        return {"grown_bytes": status_bytes("VmHWM") - before, "refusal": str(error)}
    return {"grown_bytes": status_bytes("VmHWM") - before, "refusal": None}


if __name__ == "__main__":
    print(json.dumps(memory(*sys.argv[1:])))
