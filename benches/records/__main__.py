"""Times TFRecord against tf.data, indexing against the disk, and other formats against .npy."""

import argparse
import mmap
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from write import SEQ_LEN

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path.append(str(HERE.parent / "compare"))
import process

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
TITLES = {"vector": "one feature of 500 floats", "scalars": "500 scalar features"}
# Enough for a block shuffle. Cold, each is over twice the limit.
WARM_ROWS = {"vector": 500_000, "scalars": 256_000}
COLD_ROWS = {"vector": 2_000_000, "scalars": 500_000}
COLD_LIMIT = 1536 << 20
DISK_READ_BYTES, DISK_READERS = 4 << 20, 4

Commands = dict[str, list[object]]


@contextmanager
def files(kind: str, rows: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        folder = Path(scratch, "data")
        folder.mkdir()
        write = [sys.executable, f"{HERE}/write.py", kind, str(folder), f"{rows * args.scale:.0f}"]
        subprocess.run(write, check=True, capture_output=True)
        yield folder


def bench(*arguments: object) -> list[object]:
    settings = ["--json", "--mode", "overlapped", "--device", "cpu", "--batch-size", 256]
    return [args.gpufeed, "bench", *settings, *arguments]


def shards(folder: Path) -> list[object]:
    return [folder / "*.tfrecord", "--index-folder", folder.parent / "index"]


def compare(title: str, commands: Commands, rounds: int, cold: Path | None = None) -> None:
    """Prints each median rate, and the median over the rounds of the first one's rate over it."""
    rates: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if cold:
                process.evict(cold)
            run = process.run(command, COLD_LIMIT if cold else None)
            rates[name].append(run["rows_per_second"])
    first = next(iter(rates))
    print(f"\n{title}\n{'':40}{'rows/s':>12}{first + ' is':>18}")
    for name, own in rates.items():
        ratio = statistics.median(a / b for a, b in zip(rates[first], own, strict=True))
        print(f"{name:40}{statistics.median(own):>12,.0f}{ratio:>17.2f}x", flush=True)


def against_tf_data(kind: str, cold: bool) -> None:
    with files(kind, (COLD_ROWS if cold else WARM_ROWS)[kind]) as folder:
        process.run([args.gpufeed, "info", "--json", *shards(folder)])
        stack = ["--stack", "x=f*"] if kind == "scalars" else []
        epochs = 1 if cold else 6 if kind == "vector" else 2
        peer = [sys.executable, HERE / "tf_data.py", kind, folder]
        commands: Commands = {
            "gpufeed": bench(*shards(folder), *stack, "--raw", "--epochs", epochs),
            "tf.data, shuffle buffer of 10,000": [*peer, "shuffled"],
            "tf.data, no shuffle of records": [*peer, "unshuffled"],
        }
        state = f"cold, with {COLD_LIMIT >> 20} MiB of memory" if cold else "in the page cache"
        title = f"{TITLES[kind]}, {size(folder) / 1e9:.1f} GB, {state}"
        compare(title, commands, args.rounds, folder if cold else None)


def gzipped(kind: str) -> None:
    """A limit keeps gpufeed from holding the rows, so each epoch decompresses them, as tf.data's does."""
    with files(f"{kind}.gz", WARM_ROWS[kind]) as folder:
        process.run([args.gpufeed, "info", "--json", *shards(folder)])
        stack = ["--stack", "x=f*"] if kind == "scalars" else []
        peer = [sys.executable, HERE / "tf_data.py", f"{kind}.gz", folder]
        limit = ["--memory-limit", "768MiB"]
        commands: Commands = {
            "gpufeed": bench(*shards(folder), *stack, *limit, "--raw", "--epochs", 2),
            "tf.data, shuffle buffer of 10,000": [*peer, "shuffled"],
            "tf.data, no shuffle of records": [*peer, "unshuffled"],
        }
        compare(f"{TITLES[kind]}, {size(folder) / 1e9:.1f} GB gzipped", commands, args.rounds)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


def read_directly(path: Path) -> None:
    with open(os.open(path, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as file:
        buffer = mmap.mmap(-1, DISK_READ_BYTES, flags=mmap.MAP_PRIVATE)
        buffer.madvise(mmap.MADV_HUGEPAGE)
        while file.readinto(buffer) == DISK_READ_BYTES:
            pass


def indexing(kind: str) -> None:
    with files(kind, COLD_ROWS[kind]) as folder:
        disk: list[float] = []
        first: list[float] = []
        second: list[float] = []
        for _ in range(args.rounds):
            process.evict(folder)
            start = time.perf_counter()
            with ThreadPoolExecutor(DISK_READERS) as readers:
                list(readers.map(read_directly, folder.iterdir()))
            disk.append(time.perf_counter() - start)
            shutil.rmtree(folder.parent / "index", ignore_errors=True)
            for times in (first, second):
                process.evict(folder)
                start = time.perf_counter()
                info = [args.gpufeed, "info", "--json", "--device", "cpu", *shards(folder)]
                process.run(info, COLD_LIMIT)
                times.append(time.perf_counter() - start)
        gigabytes, median = size(folder) / 1e9, statistics.median
        share = median(a / b for a, b in zip(disk, first, strict=True))
        print(f"\nindexing {TITLES[kind]}, {gigabytes:.1f} GB, cold and beyond memory")
        print(f"disk         {gigabytes / median(disk):.2f} GB/s")
        print(f"first open   {gigabytes / median(first):.2f} GB/s, {share:.0%} of the disk's rate")
        print(f"second open  {median(second):.3f} s, with starting the command", flush=True)


def formats() -> None:
    with files("arrays", 200_000) as folder:
        tokens = [folder / "tokens.bin", "--dtype", "uint16", "--seq-len", SEQ_LEN]
        groups: list[Commands] = [
            {
                ".npy": [folder / "x.npy", folder / "y.npy"],
                "Arrow stream": [folder / "data.arrow"],
                "safetensors": [folder / "data.safetensors"],
            },
            {".npy": [folder / "inputs.npy", folder / "targets.npy"], "token file": tokens},
        ]
        # Pages are cached in pieces as large as each library's writes, unless they are read afresh.
        process.evict(folder)
        for shuffle in ("full", "block"):
            for group in groups:
                commands = {
                    name: bench(*data, "--shuffle", shuffle, "--epochs", 10)
                    for name, data in group.items()
                }
                compare(f"{shuffle} shuffle, in the page cache", commands, 2 * args.rounds)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=["warm", "cold", "gzip", "index", "formats"])
parser.add_argument("--kind", choices=list(TITLES), help="only this kind of record")
parser.add_argument("--rounds", type=int, default=2)
parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
parser.add_argument("--folder", type=Path, default=TARGET, help="where the files are written")
parser.add_argument("--gpufeed", type=Path, help="the command to time, instead of a release build")
args = parser.parse_args()
if not args.gpufeed:
    subprocess.run(["cargo", "build", "--release", "--bin", "gpufeed"], cwd=ROOT, check=True)
    args.gpufeed = TARGET / "release" / "gpufeed"

if args.part == "formats":
    formats()
else:
    for kind in [args.kind] if args.kind else TITLES:
        if args.part == "index":
            indexing(kind)
        elif args.part == "gzip":
            gzipped(kind)
        else:
            against_tf_data(kind, cold=args.part == "cold")
