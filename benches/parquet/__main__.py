"""Times Parquet against pyarrow and Hugging Face, within a memory limit, and from a bucket."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from subprocess import run

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path += [str(HERE.parent / "compare"), str(ROOT / "python" / "tests")]
import chart
import process
from results import Run, alternate, median, ratio, row, tabulate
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


def epoch(contestant: str, *words: object, limit: int | None = None) -> Run:
    return process.run([sys.executable, HERE / "epoch.py", contestant, *words], limit)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def speed(writer: str) -> None:
    with files(writer, SHARD_ROWS, 6) as folder:
        names = ["gpufeed", "pyarrow", "datasets"]
        contestants = {name: partial(epoch, name, folder / "*.parquet") for name in names}
        case = {"cached, written by": f"{writer}, {size(folder) / 1e9:.1f} GB"}
        tabulate(case, alternate(contestants, args.rounds))


def memory(writer: str) -> None:
    """The cgroup's limit is the loader's, so Python and the page cache must fit too."""
    cases: list[tuple[int, int, list[str]]] = [(SHARD_ROWS, 18, [])]
    # Small shards are one row group, whichever library writes them.
    if writer == args.writers[-1]:
        cases += [(SHARD_ROWS // 32, 60, []), (SHARD_ROWS // 32, 600, ["8"])]
    for rows, shards, lanes in cases:
        with files(writer, rows, shards) as folder:
            for words in [[], *(["--lanes", it] for it in lanes)]:
                process.evict(folder)
                own = epoch("gpufeed", folder / "*.parquet", "--limit", GIB, *words, limit=GIB)
                assert own["rows"] == rows * shards
                row(
                    {
                        "cold, in 1 GiB, written by": writer,
                        "shards": f"{shards}, {size(folder) / 1e9:.1f} GB",
                        "lanes": f"{own['lanes']}{', as asked' if words else ''}",
                        "rows/s": chart.short(own["rows_per_second"]),
                        "first batch": f"{own['first_batch_seconds']:.2f} s",
                        "peak memory": f"{own['peak_bytes'] >> 20} MiB",
                    }
                )


def column_bytes(folder: Path, names: list[str]) -> int:
    import pyarrow.parquet as pq

    footers = [pq.read_metadata(path).to_dict() for path in folder.iterdir()]
    chunks = [it for footer in footers for group in footer["row_groups"] for it in group["columns"]]
    chosen = [it for it in chunks if it["path_in_schema"] in names]
    return sum(it["total_compressed_size"] for it in chosen)


def bucket(writer: str) -> None:
    with (
        files(writer, args.rows, args.shards) as folder,
        tempfile.TemporaryDirectory(dir=args.folder) as store,
        seaweed(Path(store)) as s3,
        proxied(s3) as proxy,
    ):
        words = [s3.upload(folder, "table") + "/*.parquet", "--options", json.dumps(proxy.options)]

        def delayed(latency: float) -> Run:
            proxy.set(latency=latency)
            return epoch("gpufeed", *words)

        def fetched(ranks: int) -> float:
            proxy.set(latency=LATENCY)
            shared = [*words, "--columns", *CHOSEN, "--ranks", ranks]
            rows = sum(epoch("gpufeed", *shared, "--rank", it)["rows"] for it in range(ranks))
            assert rows == args.rows * args.shards
            return float(proxy.set()["bytes"] / column_bytes(folder, CHOSEN))

        both = {"far": partial(delayed, LATENCY), "near": partial(delayed, 0)}
        far, near = alternate(both, args.rounds).values()
        shares = ", ".join(f"{fetched(ranks):.3f}" for ranks in (1, 2, 8))
        row(
            {
                "in a bucket, written by": f"{writer}, {size(folder) / 1e9:.1f} GB",
                "rows/s with the delay": chart.short(median(far)),
                "of the rate with none": f"{ratio(far, near):.0%}",
                "first batch": f"{median(far, 'first_batch_seconds'):.2f} s",
                f"bytes fetched over those of {len(CHOSEN)} chosen columns: 1, 2, 8 ranks": shares,
            }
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
