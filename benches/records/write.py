"""Writes the benchmark's files with each format's own library: write.py KIND FOLDER ROWS."""

import gzip
import os
import sys
from pathlib import Path

import numpy as np

FEATURES = 500
SHARDS = 16
SEQ_LEN = 1024
# Making an Example in Python is slow, so shards repeat this many. No reader gains from that.
DISTINCT_RECORDS = 1000
# As Hugging Face's datasets are saved.
ARROW_BATCH_ROWS = 1000


def records(folder: Path, rows: int, scalars: bool, gzipped: bool) -> None:
    import tensorflow as tf

    sample = folder / "sample"
    values = np.random.default_rng(0).standard_normal((DISTINCT_RECORDS, FEATURES), np.float32)
    with tf.io.TFRecordWriter(str(sample)) as writer:
        for number, row in enumerate(values.tolist()):
            example = tf.train.Example()
            features = example.features.feature
            features["y"].int64_list.value.append(number % 10)
            if scalars:
                for index, value in enumerate(row):
                    features[f"f{index}"].float_list.value.append(value)
            else:
                features["x"].float_list.value.extend(row)
            writer.write(example.SerializeToString())
    contents = sample.read_bytes() * max(1, rows // SHARDS // DISTINCT_RECORDS)
    if gzipped:
        contents = gzip.compress(contents, compresslevel=6)
    sample.unlink()
    for shard in range(SHARDS):
        (folder / f"train-{shard}.tfrecord").write_bytes(contents)


def arrays(folder: Path, rows: int) -> None:
    import pyarrow as pa
    import safetensors.numpy

    random = np.random.default_rng(0)
    x, y = random.random((rows, FEATURES), np.float32), np.arange(rows)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    safetensors.numpy.save_file({"x": x, "y": y}, folder / "data.safetensors")
    table = pa.table({"x": pa.FixedSizeListArray.from_arrays(x.ravel(), FEATURES), "y": y})
    with pa.ipc.new_stream(folder / "data.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=ARROW_BATCH_ROWS)

    tokens = random.integers(0, 50_000, rows * SEQ_LEN // 2 + 1, np.uint16)
    tokens.tofile(folder / "tokens.bin")
    np.save(folder / "inputs.npy", tokens[:-1].reshape(-1, SEQ_LEN))
    np.save(folder / "targets.npy", tokens[1:].reshape(-1, SEQ_LEN))


if __name__ == "__main__":
    kind, folder, rows = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    if kind == "arrays":
        arrays(folder, rows)
    else:
        records(folder, rows, kind.startswith("scalars"), kind.endswith(".gz"))
    # Pages that are not yet on the disk cannot be evicted.
    for path in folder.iterdir():
        with path.open("rb") as written:
            os.fsync(written.fileno())
