"""Writes a table of 40 numeric columns with one library's defaults: write.py WRITER FOLDER ROWS SHARDS."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

# Measurements, counts and categories, which Parquet encodes in different ways.
FLOATS, DOUBLES, COUNTS, CATEGORIES = 24, 4, 4, 8


def table(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    columns = {f"f{at}": random.standard_normal(rows, np.float32) for at in range(FLOATS)}
    others = {f"d{at}": random.standard_normal(rows) for at in range(DOUBLES)}
    counts = {f"n{at}": random.integers(0, 1 << 20, rows) for at in range(COUNTS)}
    codes = {f"c{at}": random.integers(0, 100, rows, np.int32) for at in range(CATEGORIES)}
    return pa.table({**columns, **others, **counts, **codes})


def write(writer: str, rows: pa.Table, path: Path) -> None:
    if writer == "duckdb":
        import duckdb

        duckdb.from_arrow(rows).write_parquet(str(path))
    elif writer == "datasets":
        import datasets

        datasets.Dataset(rows).to_parquet(path)
    else:
        pq.write_table(rows, path)


if __name__ == "__main__":
    writer, folder, rows, shards = sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:])
    first = folder / "part-0.parquet"
    write(writer, table(rows), first)
    # The shards are copies, which saves time here and gains no reader anything.
    for shard in range(1, shards):
        shutil.copyfile(first, folder / f"part-{shard}.parquet")
    os.sync()
