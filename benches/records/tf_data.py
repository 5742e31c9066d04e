"""tf.data with batch-then-parse: tf_data.py KIND FOLDER ORDER. Prints its rate as JSON."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import tensorflow as tf
from write import FEATURES

BATCH_SIZE = 256
SHUFFLE_ROWS = 10_000
READ_BYTES = 4 << 20
OPEN_SHARDS = 4
# The first second, in which it fills its buffers and tunes itself, is not counted.
WARM_UP_SECONDS, SECONDS = 1, 2.5

kind, folder, order = sys.argv[1:]
compression, kind = "GZIP" if kind.endswith(".gz") else "", kind.removesuffix(".gz")
names = [f"f{index}" for index in range(FEATURES)] if kind == "scalars" else ["x"]
shape = [1] if kind == "scalars" else [FEATURES]
schema = {name: tf.io.FixedLenFeature(shape, tf.float32) for name in names}
schema["y"] = tf.io.FixedLenFeature([], tf.int64)


def parse(records: Any) -> Any:
    parsed = tf.io.parse_example(records, schema)
    return tf.concat([parsed[name] for name in names], axis=1), parsed["y"]


def read(path: Any) -> Any:
    return tf.data.TFRecordDataset(path, compression, buffer_size=READ_BYTES).batch(BATCH_SIZE)


paths = [str(path) for path in Path(folder).glob("*.tfrecord")]
files = tf.data.Dataset.from_tensor_slices(paths).shuffle(len(paths)).repeat()
parallel = {"num_parallel_calls": tf.data.AUTOTUNE, "deterministic": False}
# Threads hand each other whole batches, which costs far less than single records.
batches = files.interleave(read, cycle_length=OPEN_SHARDS, **parallel)
if order == "shuffled":
    batches = batches.unbatch().shuffle(SHUFFLE_ROWS).batch(BATCH_SIZE)
stream = iter(batches.map(parse, **parallel).prefetch(tf.data.AUTOTUNE))

next(stream)
for seconds in (WARM_UP_SECONDS, SECONDS):
    start, rows = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        rows += next(stream)[1].shape[0]
print(json.dumps({"rows_per_second": rows / elapsed}))
