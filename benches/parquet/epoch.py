"""One contestant's epoch over Parquet files, as JSON. Opening is timed too."""

import argparse
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

BATCH_SIZE = 4096
THREADS = 2
ARROW_BATCH_ROWS = 1 << 16
HUGGING_FACE_SECONDS = 5

facts: dict[str, Any] = {}


def ours() -> Iterator[int]:
    import gpufeed as gf

    data = gf.open(args.files, columns=args.columns, storage_options=args.options)
    loader = gf.Loader(
        data,
        BATCH_SIZE,
        shuffle=True,
        device="cpu",
        framework="numpy",
        memory_limit=args.limit,
        lanes=args.lanes,
        rank=args.rank,
        world_size=args.ranks,
    )
    for batch in loader:
        yield len(batch["f0"])
    report = loader.report()
    facts.update(lanes=report.plan.lanes, planned_bytes=report.plan.host_bytes)


def arrow() -> Iterator[int]:
    """Each thread reads its own row groups, and shuffles only within 65,536 rows."""
    import pyarrow.parquet as pq

    def read(group: tuple[Path, int]) -> int:
        random, rows = np.random.default_rng(), 0
        file = pq.ParquetFile(group[0])
        for batch in file.iter_batches(ARROW_BATCH_ROWS, [group[1]], use_threads=False):
            order = random.permutation(len(batch))
            columns = [column.to_numpy().take(order) for column in batch.columns]
            for start in range(0, len(batch), BATCH_SIZE):
                rows += len([column[start : start + BATCH_SIZE] for column in columns][0])  # noqa: RUF015
        return rows

    paths = sorted(Path(args.files).parent.glob("*.parquet"))
    groups = [(path, at) for path in paths for at in range(pq.read_metadata(path).num_row_groups)]
    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(read, groups)


def hugging_face() -> Iterator[int]:
    """Its first batch is not timed, nor is a whole epoch."""
    import datasets

    data = datasets.IterableDataset.from_parquet(args.files)
    batches = data.with_format("numpy").shuffle(seed=0, buffer_size=10_000).iter(BATCH_SIZE)
    next(batches)
    facts["start"] = time.perf_counter()
    for batch in batches:
        yield len(batch["f0"])
        if time.perf_counter() - facts["start"] > HUGGING_FACE_SECONDS:
            return


CONTESTANTS = {"gpufeed": ours, "pyarrow": arrow, "datasets": hugging_face}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("contestant", choices=list(CONTESTANTS))
parser.add_argument("files")
parser.add_argument("--columns", nargs="+")
parser.add_argument("--options", type=json.loads)
parser.add_argument("--limit", type=int)
parser.add_argument("--lanes", type=int)
parser.add_argument("--rank", type=int, default=0)
parser.add_argument("--ranks", type=int, default=1)
args = parser.parse_args()

__import__({"pyarrow": "pyarrow.parquet"}.get(args.contestant, args.contestant))
facts["start"] = time.perf_counter()
counts = CONTESTANTS[args.contestant]()
rows = next(counts)
first = time.perf_counter() - facts["start"]
rows += sum(counts)
seconds = time.perf_counter() - facts.pop("start")
figures = {"rows": rows, "seconds": seconds, "first_batch_seconds": first}
print(json.dumps({**facts, **figures, "rows_per_second": rows / seconds}))
