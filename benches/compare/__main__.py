"""Runs gpufeed in turn with the hardware's limits and the installed peers, and prints ratios."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import chart
import process
from peers import PEERS
from results import RATE, Run, Runs, alternate, is_installed, median, ratio, row, times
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
#: The chart's panels by title, each with its contestants' rates.
Panels = dict[str, dict[str, float]]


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


def once(command: list[object], cold: Path | None = None, limit: int | None = None) -> Run:
    if cold:
        process.evict(cold)
    run = process.run(command, limit)
    if RATE not in run:
        run[RATE] = run["bytes_per_second"] / TABULAR_ROW_BYTES
    return run


def panel(title: str, runs: Runs) -> Panels:
    return {title: {name: median(own) for name, own in runs.items()}}


def in_cache(workloads: list[str], args: argparse.Namespace) -> Panels:
    """The table has a column for each workload, since there are more peers than would fit across."""
    races: dict[str, Runs] = {}
    panels: Panels = {}
    for workload in workloads:
        with files(workload, 1e9, args) as folder:
            commands = {
                "gpufeed": gpufeed(workload, folder, "--shuffle", "full"),
                "limit: bare gather loop": [LIMITS, "gather", workload, folder],
                **peers([n for n in PEERS if "block" not in n], workload, folder, args.seconds),
            }
            runs = alternate({n: partial(once, it) for n, it in commands.items()}, args.rounds)
        races[workload] = runs
        panels |= panel(f"{workload}, {args.scale:g} GB in the page cache", runs)
    title = f"{args.scale:g} GB cached, full shuffle"
    row({title: "rows/s"} | {w: chart.short(median(it["gpufeed"])) for w, it in races.items()})
    for name in list(runs)[1:]:
        ratios = {w: times(ratio(it["gpufeed"], it[name])) for w, it in races.items()}
        row({title: f"over {name.removeprefix('limit: ')}", **ratios})
    return panels


def shapes(args: argparse.Namespace) -> None:
    if not is_installed("gpufeed"):
        raise SystemExit("the shapes are timed from Python; run `pip install .` first")
    for name in args.shapes:
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            settings = [name, folder, args.seconds, args.rounds, args.scale]
            races = process.run([sys.executable, HERE / "shapes.py", *settings])
        shape, both = SHAPES[name], [races[shuffle] for shuffle in ("full", "block")]
        row(
            {
                "shape": name,
                "a row": shape.described(),
                "rows": chart.short(shape.rows * args.scale),
                "batch": f"{shape.batch_size:,}",
                "rows/s: full, block": ", ".join(chart.short(median(it["gpufeed"])) for it in both),
                "over NumPy: full, block": ", ".join(times(ratio(*it.values())) for it in both),
            }
        )


def describe_cold(label: str, runs: list[Run]) -> None:
    read = median(runs, "disk_bytes") / (runs[0]["rows"] * TABULAR_ROW_BYTES)
    row(
        {
            "tabular, cold": label,
            "rows/s": chart.short(median(runs)),
            "bytes read over the data": f"{read:.3f}",
            "first batch": f"{median(runs, 'first_batch_seconds'):.2f} s",
            "peak memory": f"{median(runs, 'peak_bytes') / 2**20:.0f} MiB",
        }
    )


def cold(args: argparse.Namespace) -> Panels:
    def one_epoch(folder: Path, *flags: object) -> list[object]:
        return gpufeed("tabular", folder, "--shuffle", "auto", "--epochs", 1, *flags)

    with files("tabular", 6e9, args) as folder, ExitStack() as stack:
        commands = {
            "gpufeed": one_epoch(folder),
            "limit: bare disk reader": [LIMITS, "disk", folder / "x.npy", 256 << 10],
            "limit: bare buffered reader": [LIMITS, "buffered", folder / "x.npy", 256 << 10],
            **peers(COLD_PEERS, "tabular", folder, 5 * args.seconds, "cold"),
        }
        modes = {f"with `--io {io}`": one_epoch(folder, "--io", io) for io in ("map", "read")}
        contestants = {n: partial(once, it, folder, GIB) for n, it in (commands | modes).items()}
        if args.beyond_ram:
            size = 1.2 * os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
            large = stack.enter_context(files("tabular", size, args))
            label = f"{size * args.scale / 1e9:.0f} GB, no limit"
            contestants[label] = partial(once, one_epoch(large), large)
        runs = alternate(contestants, args.rounds)
    case = f"{6 * args.scale:g} GB, 1 GiB limit"
    race = {name: runs.pop(name) for name in commands}
    for label, own in {case: race["gpufeed"], **runs}.items():
        describe_cold(label, own)
    for name in list(race)[1:]:
        over = times(ratio(race["gpufeed"], race[name]))
        row({case: f"over {name.removeprefix('limit: ')}", "gpufeed's rate": over})
    return panel(f"tabular, cold, {case}", race)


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
    workloads = [part for part in args.only if part in BATCH_SIZES]
    panels = in_cache(workloads, args) if workloads else {}
    if "cold" in args.only:
        panels |= cold(args)
    if "shapes" in args.only:
        shapes(args)
    if args.chart:
        caption = f"Rows a second, shuffled and transformed on the CPU with {THREADS} threads."
        args.chart.write_text(chart.svg(panels, caption))


if __name__ == "__main__":
    main()
