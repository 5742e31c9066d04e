"""Writes made-up TFRecord shards for records.py: make_records.py ROWS. Needs `pip install tfrecord`.

A row has 440 numbers and 60 categories, and takes 1.9 kB. 30 million rows make 56 GB.
"""

import sys
from pathlib import Path

import numpy as np
from tfrecord import TFRecordWriter

NUMBERS, CATEGORIES, SHARDS = 440, [4, 8, 12] * 20, 16
# Making an Example in Python is slow, so each shard repeats this many.
DISTINCT_ROWS = 125

if __name__ == "__main__":
    random = np.random.default_rng(0)
    for shard in range(SHARDS):
        path = Path(f"train-{shard}.tfrecord")
        writer = TFRecordWriter(str(path))
        for _ in range(DISTINCT_ROWS):
            numbers, codes = random.normal(50, 10, NUMBERS), random.integers(CATEGORIES)
            writer.write({"numbers": (numbers.tolist(), "float"), "codes": (codes.tolist(), "int")})
        writer.close()
        records = path.read_bytes()
        with path.open("wb") as file:
            file.writelines([records] * max(1, int(sys.argv[1]) // SHARDS // DISTINCT_ROWS))
