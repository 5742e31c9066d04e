"""Runs gpufeed in turn with the hardware's limits and the installed peers, and prints ratios."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chart
import process
from peers import PEERS
from results import Runs, is_installed, median, tabulate
from shapes import SHAPES
from workloads import BATCH_SIZES, THREADS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"
GPUFEED, LIMITS = RELEASE / "gpufeed", RELEASE / "examples" / "limits"
GIB = 1 << 30
TABULAR_ROW_BYTES = 2008
COLD_PEERS = ["expert NumPy, block shuffle", "PyTorch DataLoader"]

Commands = dict[str, list[object]]


def peers(names: list[str], *arguments: object) -> Commands:
    missing = [name for name in names if not is_installed(PEERS[name].module)]
    if missing:
        print(f"not installed: {'; '.join(missing)}", file=sys.stderr)
    return {
        n: [sys.executable, HERE / "peers.py", n, *arguments] for n in names if n not in missing
    }


def gpufeed(workload: str, folder: Path, *flags: object) -> list[object]:
    settings = ["--device", "cpu", "--batch-size", BATCH_SIZES[workload], "--threads", THREADS]
    return [GPUFEED, "bench", folder, "--json", "--mode", "overlapped", *settings, *flags]


@contextmanager
def files(workload: str, size: float, args: argparse.Namespace) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        process.run([LIMITS, "write", workload, folder, int(size * args.scale)])
        yield Path(folder)


def alternate(
    commands: Commands, rounds: int, cold: Path | None = None, limit: int | None = None
) -> Runs:
    runs: Runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if cold:
                process.evict(cold)
            run = process.run(command, limit)
            if "rows_per_second" not in run:
                run["rows_per_second"] = run["bytes_per_second"] / TABULAR_ROW_BYTES
            runs[name].append(run)
    return runs


def describe_cold(label: str, runs: list[dict[str, Any]]) -> None:
    read = median(runs, "disk_bytes") / (runs[0]["rows"] * TABULAR_ROW_BYTES)
    print(
        f"  {label}: {chart.short(median(runs, 'rows_per_second'))} rows/s, read {read:.3f} times the data, "
        f"first batch after {median(runs, 'first_batch_seconds'):.2f} s, "
        f"peak memory {median(runs, 'peak_bytes') / 2**20:.0f} MiB, io {runs[0]['report']['plan']['io']}",
        flush=True,
    )


def in_cache(workload: str, args: argparse.Namespace) -> dict[str, dict[str, float]]:
    with files(workload, 1e9, args) as folder:
        commands = {
            "gpufeed": gpufeed(workload, folder, "--shuffle", "full"),
            "limit: bare gather loop": [LIMITS, "gather", workload, folder],
            **peers([n for n in PEERS if "block" not in n], workload, folder, args.seconds),
        }
        return tabulate(
            f"{workload}, {args.scale:g} GB in the page cache", alternate(commands, args.rounds)
        )


def shapes(args: argparse.Namespace) -> None:
    if not is_installed("gpufeed"):
        raise SystemExit("the shapes are timed from Python; run `pip install .` first")
    print(
        f"\n{'cached, from Python':20}{'full: rows/s':>14}{'over NumPy':>12}{'block: rows/s':>15}{'over NumPy':>12}"
    )
    for name in args.shapes:
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            settings = [name, folder, args.seconds, args.rounds, args.scale]
            rates = process.run([sys.executable, HERE / "shapes.py", *settings])
        line = f"  {name:17}"
        for ours, theirs in (rates[shuffle].values() for shuffle in ("full", "block")):
            ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
            line += f"{chart.short(statistics.median(ours)):>15}{ratio:>11.2f}x"
        print(line, flush=True)


def cold(args: argparse.Namespace) -> dict[str, dict[str, float]]:
    def one_epoch(folder: Path, *flags: object) -> list[object]:
        return gpufeed("tabular", folder, "--shuffle", "auto", "--epochs", 1, *flags)

    with files("tabular", 6e9, args) as folder:
        commands = {
            "gpufeed": one_epoch(folder),
            "limit: bare disk reader": [LIMITS, "disk", folder / "x.npy", 256 << 10],
            "limit: bare buffered reader": [LIMITS, "buffered", folder / "x.npy", 256 << 10],
            **peers(COLD_PEERS, "tabular", folder, 5 * args.seconds, "cold"),
        }
        modes = {f"--io {io}": one_epoch(folder, "--io", io) for io in ("map", "read")}
        runs = alternate(commands | modes, args.rounds, folder, GIB)
        title = f"tabular, {6 * args.scale:g} GB cold, 1 GiB limit"
        panel = tabulate(title, {name: runs[name] for name in commands})
        for name in ["gpufeed", *modes]:
            describe_cold(name, runs[name])
        if args.beyond_ram:
            ram = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
            with files("tabular", 1.2 * ram, args) as large:
                small_runs, large_runs = [], []
                for _ in range(args.rounds):
                    small_runs += alternate({"": one_epoch(folder)}, 1, folder, GIB)[""]
                    large_runs += alternate({"": one_epoch(large)}, 1, large)[""]
            print(f"\ntabular, larger than the machine's {ram / 1e9:.0f} GB of RAM")
            describe_cold("6 GB, 1 GiB limit", small_runs)
            describe_cold(f"{1.2 * ram / 1e9:.0f} GB, no limit", large_runs)
        return panel


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benches/compare", description=__doc__)
    parts = [*BATCH_SIZES, "shapes", "cold"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--beyond-ram", action="store_true", help="also stream a file of 1.2 x RAM")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="how long a peer is timed")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes of the files")
    parser.add_argument("--folder", type=Path, default=RELEASE, help="where the files are made")
    parser.add_argument("--chart", type=Path, help="write the rates to this SVG file")
    args = parser.parse_args()

    for target in (["--bin", "gpufeed"], ["--package", "gpufeed", "--example", "limits"]):
        subprocess.run(["cargo", "build", "--release", *target], cwd=ROOT, check=True)
    panels: dict[str, dict[str, float]] = {}
    for part in args.only:
        if part == "shapes":
            shapes(args)
        else:
            panels |= cold(args) if part == "cold" else in_cache(part, args)
    if args.chart:
        caption = f"Rows a second, shuffled and transformed on the CPU with {THREADS} threads."
        args.chart.write_text(chart.svg(panels, caption))


if __name__ == "__main__":
    main()
