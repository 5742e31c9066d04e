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
from functools import partial
from pathlib import Path

from write import SEQ_LEN

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path.append(str(HERE.parent / "compare"))
import process
from results import Run, Runs, alternate, ratio, row, tabulate, times

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
TITLES = {"vector": "one feature of 500 floats", "scalars": "500 scalar features"}
STATES = {"warm": "cached", "cold": "cold", "gzip": "gzipped, cached"}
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


def race(commands: Commands, rounds: int, cold: Path | None = None) -> Runs:
    def once(command: list[object]) -> Run:
        if cold:
            process.evict(cold)
        return process.run(command, COLD_LIMIT if cold else None)

    return alternate({name: partial(once, it) for name, it in commands.items()}, rounds)


def against_tf_data(kind: str, state: str) -> None:
    written = f"{kind}.gz" if state == "gzip" else kind
    with files(written, (COLD_ROWS if state == "cold" else WARM_ROWS)[kind]) as folder:
        process.run([args.gpufeed, "info", "--json", *shards(folder)])
        flags: dict[str, list[object]] = {
            "warm": ["--epochs", 6 if kind == "vector" else 2],
            "cold": ["--epochs", 1],
            # The limit keeps gpufeed from holding the rows, so it decompresses them each epoch.
            "gzip": ["--epochs", 2, "--memory-limit", "768MiB"],
        }
        stack = ["--stack", "x=f*"] if kind == "scalars" else []
        peer = [sys.executable, HERE / "tf_data.py", written, folder]
        commands: Commands = {
            "gpufeed": bench(*shards(folder), *stack, "--raw", *flags[state]),
            "tf.data with a shuffle buffer of 10,000": [*peer, "shuffled"],
            "tf.data with no shuffle": [*peer, "unshuffled"],
        }
        case = {"TFRecord": TITLES[kind], "shards": f"{size(folder) / 1e9:.1f} GB, {STATES[state]}"}
        tabulate(case, race(commands, args.rounds, folder if state == "cold" else None))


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
            for seconds in (first, second):
                process.evict(folder)
                start = time.perf_counter()
                info = [args.gpufeed, "info", "--json", "--device", "cpu", *shards(folder)]
                process.run(info, COLD_LIMIT)
                seconds.append(time.perf_counter() - start)
        gigabytes, median = size(folder) / 1e9, statistics.median
        share = median(a / b for a, b in zip(disk, first, strict=True))
        row(
            {
                "indexing, cold": f"{TITLES[kind]}, {gigabytes:.1f} GB",
                "GB/s": f"{gigabytes / median(first):.2f}",
                "of the disk's sequential rate": f"{share:.0%}",
                "opening again, with the command's start": f"{median(second):.2f} s",
            }
        )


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
        for group in groups:
            races = {}
            for shuffle in ("full", "block"):
                flags = ["--shuffle", shuffle, "--epochs", 10]
                commands = {name: bench(*data, *flags) for name, data in group.items()}
                races[f"{shuffle} shuffle"] = race(commands, 2 * args.rounds)
            for name in list(group)[1:]:
                shares = {k: times(ratio(it[name], it[".npy"])) for k, it in races.items()}
                row({"cached; the rate over that of .npy": name, **shares})


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="+", choices=[*STATES, "index", "formats"])
parser.add_argument("--kind", choices=list(TITLES), help="only this kind of record")
parser.add_argument("--rounds", type=int, default=2)
parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
parser.add_argument("--folder", type=Path, default=TARGET, help="where the files are written")
parser.add_argument("--gpufeed", type=Path, help="the command to time, instead of a release build")
args = parser.parse_args()
if not args.gpufeed:
    subprocess.run(["cargo", "build", "--release", "--bin", "gpufeed"], cwd=ROOT, check=True)
    args.gpufeed = TARGET / "release" / "gpufeed"

for part in args.parts:
    if part == "formats":
        formats()
        continue
    for kind in [args.kind] if args.kind else TITLES:
        if part == "index":
            indexing(kind)
        else:
            against_tf_data(kind, part)
