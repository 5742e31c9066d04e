"""Measures the command: how well it overlaps, and how time and memory grow with the data."""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent / "compare"))

import numpy as np
import process
from results import Run, median, row

OPEN_FILES = 1024


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        yield Path(folder)


def timed(*words: object) -> Run:
    start = time.perf_counter()
    run = process.run([args.gpufeed, *words, "--json"])
    return run | {"seconds": time.perf_counter() - start}


def overlap() -> None:
    """The stand-in step is about as long as loading a batch, where there is most to gain."""
    bench = ["bench", "--device", "cpu", "--batch-size", 512, "--threads", 1, "--epochs", 10]
    loading_ms = (
        512e3 / timed(*bench, "--mode", "serial-pageable", "--step-ms", 0)["rows_per_second"]
    )
    step_ms = round(1.5 * loading_ms, 2)
    picture = ["--svg", args.svg] if args.svg else []
    runs = [timed(*bench, "--step-ms", step_ms, *picture) for _ in range(args.rounds)]
    row(
        {
            "loading a batch": f"{loading_ms:.2f} ms",
            "the step": f"{step_ms} ms",
            "overlapped over serial": f"{median(runs, 'speed_up'):.2f}",
            "overlap efficiency": f"{median(runs, 'overlap_efficiency'):.0%}",
        }
    )


def describe(case: dict[str, str], runs: list[Run]) -> None:
    mebibytes = median(runs, "peak_bytes") / 2**20
    row({**case, "seconds": f"{median(runs, 'seconds'):.2f}", "peak MiB": f"{mebibytes:.0f}"})


def scaling() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    bench = ["bench", "--device", "cpu", "--epochs", 1, "--mode", "overlapped"]
    bench += ["--shuffle", "block", "--lanes", 192, "--memory-limit", "128MiB"]
    for shards, rows in ((1000, 200), (10_000, 200), (1000, 2000)):
        with scratch() as folder:
            for shard in range(shards):
                np.save(folder / f"x-{shard}.npy", np.full((rows, 250), shard, np.float32))
            runs = [timed(*bench, f"x={folder}/x-*.npy") for _ in range(args.rounds)]
        case = f"{shards:,} shards of {rows:,} rows of 250 float32"
        describe({"an epoch of `gpufeed bench`, in 128 MiB": case}, runs)
    for rows, columns in ((20_000, 200), (200_000, 200), (20_000, 2000)):
        with scratch() as folder:
            with (table := folder / "table.csv").open("w") as file:
                print(*(f"c{it}" for it in range(columns)), sep=",", file=file)
                values = np.random.default_rng(0).integers(0, 1000, (100, columns))
                lines = "".join(",".join(map(str, line)) + "\n" for line in values)
                file.writelines(lines for _ in range(rows // len(values)))
            runs = [timed("convert", table, "-o", folder / str(it)) for it in range(args.rounds)]
        describe({"`gpufeed convert` of CSV": f"{rows:,} rows of {columns:,} integers"}, runs)


PARTS = {"overlap": overlap, "scaling": scaling}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("part", choices=PARTS)
parser.add_argument("--gpufeed", default="target/release/gpufeed", help="the command to time")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--folder", type=Path, default=Path.cwd(), help="where the files are made")
parser.add_argument("--svg", type=Path, help="draw the overlap's timeline in this file")
args = parser.parse_args()
PARTS[args.part]()
