"""Times the Python package in turn with expert NumPy and the PyTorch DataLoader, in the page cache.

Also measures what the package costs a batch, an h5py array, and how soon Ctrl-C ends a cold read.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMPARE = HERE.parent / "compare"
sys.path.append(str(COMPARE))

import chart
import numpy as np
import process
from results import Run, alternate, is_installed, row, tabulate

ROWS = {"tabular": ("float32", (500,)), "images": ("uint8", (3, 32, 32))}
PEERS = ["expert NumPy", "PyTorch DataLoader"]


def write(workload: str, folder: Path, size: float) -> None:
    dtype, shape = ROWS[workload]
    piece = np.random.default_rng(0).integers(0, 256, (1000, *shape)).astype(dtype)
    x = np.tile(piece, (int(size / piece.nbytes) + 1, *[1] * len(shape)))
    np.save(folder / "x.npy", x)
    if workload == "tabular":
        np.save(folder / "y.npy", np.arange(len(x)))


def race(workload: str, folder: Path, args: argparse.Namespace) -> None:
    programs = {"gpufeed": [HERE / "ours.py", "rate"]} | {
        n: [COMPARE / "peers.py", n] for n in PEERS
    }
    contestants = {
        name: partial(process.run, [sys.executable, *program, workload, folder, args.seconds])
        for name, program in programs.items()
    }
    title = f"PyTorch tensors, {args.size / 1e9:g} GB cached, full shuffle"
    tabulate({title: workload}, alternate(contestants, args.rounds))


def ours(*arguments: object) -> Run:
    return process.run([sys.executable, HERE / "ours.py", *arguments])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benches/python", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1, help="how long each is timed")
    parser.add_argument("--size", type=float, default=1e9, help="the bytes of each workload")
    parser.add_argument("--folder", type=Path, default=Path.cwd(), help="where the files are made")
    args = parser.parse_args()

    figures = {}
    for workload in ROWS:
        with tempfile.TemporaryDirectory(dir=args.folder) as name:
            write(workload, folder := Path(name), args.size)
            race(workload, folder, args)
            if workload == "tabular":
                delay = ours("interrupt", folder)["seconds"]
                figures["Ctrl-C ends a cold read, at worst"] = f"{delay:.3f} s"
    for framework, micros in ours("cost")["us"].items():
        figures[f"taking and dropping a ready batch of two columns: {framework}"] = (
            f"{micros:.1f} µs"
        )
    if is_installed("h5py"):
        with tempfile.TemporaryDirectory(dir=args.folder) as name:
            for shuffle, rate in ours("hdf5", name, args.rounds)["rates"].items():
                figures[f"an h5py array of 400 MB, {shuffle} shuffle"] = (
                    f"{chart.short(rate)} rows/s"
                )
    else:
        print("not installed: h5py", file=sys.stderr)
    for what, figure in figures.items():
        row({"from Python": what, "measured": figure})


if __name__ == "__main__":
    main()
