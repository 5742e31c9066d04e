"""Times Parquet against pyarrow and Hugging Face, within a memory limit, and from a bucket."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import run
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path += [str(HERE.parent / "compare"), str(ROOT / "python" / "tests")]
import process
from seaweed import proxied, seaweed

WRITERS = ["pyarrow", "duckdb", "datasets"]
GIB = 1 << 30
# A shard has about 330 MB.
SHARD_ROWS = 1 << 21
LATENCY = 0.1
CHOSEN = [f"f{at}" for at in range(0, 24, 3)] + ["d0", "c0"]


@contextmanager
def files(writer: str, rows: int, shards: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        write = [sys.executable, HERE / "write.py", writer, folder, rows, shards]
        run([str(word) for word in write], check=True, capture_output=True)
        yield Path(folder)


def epoch(contestant: str, *words: object, limit: int | None = None) -> dict[str, Any]:
    return process.run([sys.executable, HERE / "epoch.py", contestant, *words], limit)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def median_ratio(ours: list[dict[str, Any]], theirs: list[dict[str, Any]]) -> float:
    pairs = zip(ours, theirs, strict=True)
    return float(statistics.median(a["rows_per_second"] / b["rows_per_second"] for a, b in pairs))


def median(runs: list[dict[str, Any]], name: str) -> float:
    return float(statistics.median(each[name] for each in runs))


def speed(writer: str) -> None:
    with files(writer, SHARD_ROWS, 6) as folder:
        runs: dict[str, list[dict[str, Any]]] = {"gpufeed": [], "pyarrow": [], "datasets": []}
        for _ in range(args.rounds):
            for name, own in runs.items():
                own.append(epoch(name, folder / "*.parquet"))
        print(f"\nwritten by {writer}: {size(folder) / 1e9:.1f} GB, in the page cache")
        for name, own in runs.items():
            rate, ratio = median(own, "rows_per_second"), median_ratio(runs["gpufeed"], own)
            print(f"{name:10}{rate:>12,.0f} rows/s; gpufeed is {ratio:.2f}x", flush=True)


def memory(writer: str) -> None:
    """The cgroup's limit is the loader's, so Python and the page cache must fit too."""
    print(f"\nwritten by {writer}: cold, with a limit of 1 GiB")
    for rows, shards, others in [
        (SHARD_ROWS, 18, []),
        (SHARD_ROWS // 32, 60, []),
        (SHARD_ROWS // 32, 600, [["--lanes", "8"]]),
    ]:
        with files(writer, rows, shards) as folder:
            for words in [[], *others]:
                process.evict(folder)
                own = epoch("gpufeed", folder / "*.parquet", "--limit", GIB, *words, limit=GIB)
                assert own["rows"] == rows * shards
                print(
                    f"{shards:4} shards, {size(folder) / 1e9:.1f} GB: {own['lanes']} lanes, "
                    f"{own['rows_per_second']:,.0f} rows/s, first batch after "
                    f"{own['first_batch_seconds']:.2f} s, peak {own['peak_bytes'] >> 20} MiB, "
                    f"planned {own['planned_bytes'] >> 20} MiB",
                    flush=True,
                )


def column_bytes(folder: Path, names: list[str] | None) -> int:
    import pyarrow.parquet as pq

    footers = [pq.read_metadata(path).to_dict() for path in folder.iterdir()]
    chunks = [it for footer in footers for group in footer["row_groups"] for it in group["columns"]]
    chosen = [it for it in chunks if names is None or it["path_in_schema"] in names]
    return sum(it["total_compressed_size"] for it in chosen)


def bucket(writer: str) -> None:
    with (
        files(writer, args.rows, args.shards) as folder,
        tempfile.TemporaryDirectory(dir=args.folder) as store,
        seaweed(Path(store)) as s3,
        proxied(s3) as proxy,
    ):
        words = [s3.upload(folder, "table") + "/*.parquet", "--options", json.dumps(proxy.options)]
        print(f"\nwritten by {writer}: {size(folder) / 1e9:.1f} GB in {args.shards} shards")
        runs: dict[float, list[dict[str, Any]]] = {0: [], LATENCY: []}
        for _ in range(args.rounds):
            for latency, own in runs.items():
                proxy.set(latency=latency)
                own.append(epoch("gpufeed", *words))
        for latency, own in runs.items():
            print(
                f"{latency:.1f} s more a request: {median(own, 'rows_per_second'):,.0f} rows/s, "
                f"{median_ratio(own, runs[0]):.0%} of the rate with none, "
                f"first batch after {median(own, 'first_batch_seconds'):.2f} s"
            )
        for names in (None, CHOSEN):
            shares = []
            for ranks in (1, 2, 8):
                proxy.set(latency=LATENCY)
                own_words = [*words, "--ranks", ranks, *(["--columns", *names] if names else [])]
                rows = sum(
                    epoch("gpufeed", *own_words, "--rank", it)["rows"] for it in range(ranks)
                )
                assert rows == args.rows * args.shards
                shares.append(f"{proxy.set()['bytes'] / column_bytes(folder, names):.3f}")
            what = f"{len(names)} columns" if names else "all columns"
            print(
                f"bytes over those of {what}, with 1, 2 and 8 ranks: {', '.join(shares)}",
                flush=True,
            )


PARTS = {"speed": speed, "memory": memory, "bucket": bucket}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=list(PARTS))
parser.add_argument("--writers", nargs="+", choices=WRITERS, default=WRITERS)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--rows", type=int, default=SHARD_ROWS, help="of each shard in the bucket")
parser.add_argument("--shards", type=int, default=8, help="in the bucket")
parser.add_argument("--folder", type=Path, default=ROOT / "target", help="where files are written")
args = parser.parse_args()
for writer in args.writers:
    PARTS[args.part](writer)
