"""DALI on the CPU: `python dali.py JOB THREADS SECONDS` prints its rate. It needs no PyTorch."""

import json
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from job import MEAN, SHORTER, SIZE, STD, Job
from nvidia.dali import fn, pipeline_def, types


def define(job: Job) -> Any:
    if job.is_tar:
        files, labels = fn.readers.webdataset(
            paths=job.shards, ext=["jpg", "cls"], random_shuffle=True, initial_fill=200
        )
    else:
        files, labels = fn.readers.file(file_root=job.folder, shuffle_after_epoch=True)
    if job.is_training:
        # This decodes only the crop.
        images = fn.decoders.image_random_crop(files, device="cpu", random_area=[0.08, 1.0])
        images = fn.resize(images, size=[SIZE, SIZE])
    else:
        # This resizes only the crop.
        images = fn.decoders.image(files, device="cpu")
        images = fn.resize_crop_mirror(images, resize_shorter=SHORTER, crop=[SIZE, SIZE])
    images = fn.crop_mirror_normalize(
        images,
        mirror=fn.random.coin_flip() if job.is_training else 0,
        mean=[255 * value for value in MEAN],
        std=[255 * value for value in STD],
        dtype=types.FLOAT,
        output_layout="CHW",
    )
    return images, labels


def batches(job: Job, threads: int) -> Iterator[Any]:
    """Only their shapes and types, since handing them to a framework may cost a copy."""
    settings = {"batch_size": job.batch_size, "num_threads": threads, "device_id": None}
    pipeline = pipeline_def(define, **settings)(job)
    while True:
        images, _ = pipeline.run()
        dtype = types.to_numpy_type(images.dtype).__name__
        yield SimpleNamespace(shape=(len(images), *images[0].shape()), dtype=dtype)


if __name__ == "__main__":
    job, threads, seconds = Job(**json.loads(sys.argv[1])), int(sys.argv[2]), float(sys.argv[3])
    print(json.dumps({"rows_per_second": job.time(batches(job, threads), 1, seconds)}))
