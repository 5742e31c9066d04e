"""From TFRecord shards to shuffled one-hot batches on several ranks, with no conversion.

python make_records.py 100000
torchrun --standalone --nproc-per-node 4 records.py
"""

import time

import gpufeed as gf

NUMBERS, CATEGORIES = 440, [4, 8, 12] * 20

# The first time, the ranks share out the indexing. gf.open("train-*.tfrecord") alone would infer
# the schema, but with int64 codes: as uint8, an eighth of their bytes cross the bus.
start = time.perf_counter()
schema = {"numbers": ("float32", NUMBERS), "codes": ("uint8", len(CATEGORIES))}
data = gf.open("train-*.tfrecord", schema=schema)
opened = time.perf_counter()

loader = gf.Loader(
    data,
    256,
    shuffle=True,
    transforms={"numbers": [gf.Normalize(50, 10)], "codes": [gf.OneHot(CATEGORIES)]},
    concat={"x": ["numbers", "codes"]},
)
rows = sum(len(batch["x"]) for batch in loader)  # A training step would go here.
seconds = time.perf_counter() - opened

(width,) = loader.schema["x"].shape
print(
    f"rank {loader.rank}: opened in {opened - start:.1f} s, then {rows} rows of {width} floats "
    f"in {len(loader)} steps and {seconds:.1f} s, reading {loader.report().bytes_read / 1e9:.2f} GB\n",
    end="",
)
