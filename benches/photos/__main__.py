"""Times gpufeed on photos in turn with torchvision and DALI, on two cores, and prints ratios.

It needs `pip install . torchvision webdataset`, and for `accuracy` what the example needs.
"""

import argparse
import dataclasses
import itertools
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples/python"
sys.path.append(str(HERE.parent / "compare"))

import make
import ours
import process
import pytorch
import stored
from job import CORES, Job
from race import Ways, race
from results import Runs, is_installed, row

#: PyTorch is slower with more: its batches would then be fresh pages from the kernel each time.
BATCH_SIZE = 32
LARGE_BATCH_SIZE = 2
WORKERS = (CORES, CORES + 1)
LIMITS = (256 << 20, 512 << 20, 1 << 30)
HUGE_KINDS: dict[str, tuple[str, dict[str, object]]] = {
    "baseline JPEG": ("jpg", {"quality": 92}),
    "progressive JPEG": ("jpg", {"quality": 92, "progressive": True, "subsampling": "4:4:4"}),
    "PNG": ("png", {"compress_level": 1}),
}


def data_loader(job: Job, decoder: pytorch.Decoder) -> Ways:
    return {
        f"{workers} workers, {'uint8' if sends_bytes else 'float32'}": partial(
            pytorch.rate, job, decoder, workers, sends_bytes
        )
        for workers, sends_bytes in itertools.product(WORKERS, (True, False))
    }


def dali(job: Job, threads: int, seconds: float) -> float:
    settings = [json.dumps(dataclasses.asdict(job)), threads, seconds]
    return float(process.run([args.dali, HERE / "dali.py", *settings])["rows_per_second"])


def recipe(case: str, job: Job, is_large: bool = False) -> None:
    contestants: dict[str, Ways] = {
        "gpufeed": {"": partial(ours.rate, job)},
        "Pillow": data_loader(job, "Pillow"),
        "decode_jpeg": data_loader(job, "decode_jpeg"),
    }
    if is_large:
        contestants["Pillow's draft"] = data_loader(job, "draft")
    if args.dali:
        contestants["DALI"] = {f"{count} threads": partial(dali, job, count) for count in WORKERS}
    race({"photos and recipe": case}, contestants, args.rounds, args.seconds)


def typical(folder: Path, is_training: bool) -> None:
    make.classes(photos, folder, make.typical, 500)
    case = f"500 pixels, {'training' if is_training else 'validation'}"
    recipe(case, Job(str(folder), is_training, False, BATCH_SIZE))


def tar(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=args.folder) as classes:
        make.classes(photos, Path(classes), make.typical, 500)
        make.shards(Path(classes), folder)
    os.environ["GPUFEED_INDEX_DIR"] = str(folder / "index")
    recipe("500 pixels in tar shards, training", Job(str(folder), True, True, BATCH_SIZE))


def small(folder: Path) -> None:
    make.classes(photos, folder, make.small, 500)
    recipe("240 pixels, training", Job(str(folder), True, False, BATCH_SIZE))


def large(folder: Path) -> None:
    make.classes(photos, folder, make.large, 4)
    job = Job(str(folder), True, False, LARGE_BATCH_SIZE)
    recipe("12 megapixels, training", job, is_large=True)


def resize(_: Path) -> None:
    for (dtype, shape), antialias in itertools.product(stored.ARRAYS, (False, True)):
        case = stored.Case(dtype, shape, antialias)
        theirs: Ways = {
            f"{callers} calling, {within}": partial(stored.theirs, case, within == "uint8", callers)
            for callers, within in itertools.product((1, CORES), sorted({dtype, "float32"}))
        }
        array = f"{dtype} {'x'.join(map(str, shape))}"
        title = {"`Resize` of": array, "antialias": "yes" if antialias else "no"}
        contestants: dict[str, Ways] = {
            "gpufeed": {"": partial(stored.ours, case)},
            "PyTorch": theirs,
        }
        race(title, contestants, args.rounds, args.seconds / 3)


def memory(folder: Path) -> None:
    image = make.mosaic(photos, make.HUGE)
    for name, (suffix, settings) in HUGE_KINDS.items():
        (home := folder / name / "class").mkdir(parents=True)
        image.save(home / f"0.{suffix}", None, **settings)
        for number in range(1, 8):
            os.link(home / f"0.{suffix}", home / f"{number}.{suffix}")
        cells = {"50 megapixels: MiB at the peak": name}
        for limit in LIMITS:
            run = process.run([sys.executable, HERE / "ours.py", home.parent, limit])
            note = ", refused" if run["refusal"] else ""
            cells[f"under a limit of {limit >> 20}"] = f"{run['grown_bytes'] >> 20}{note}"
        row(cells)


def accuracy(folder: Path) -> None:
    make.halves(args.photos, folder)
    runs: Runs = {"gpufeed": [], "torchvision": []}
    for seed, name in itertools.product(range(args.rounds), runs):
        example = [sys.executable, EXAMPLES / f"resnet_{name}.py", folder]
        runs[name].append(process.run([*example, "--seed", seed, "--epochs", args.epochs]))
    for name, own in runs.items():
        row(
            {
                f"the example, after {args.epochs} epochs": name,
                "accuracy, by seed": ", ".join(f"{run['accuracy']:.1%}" for run in own),
                "mean loss": f"{statistics.mean(run['loss'] for run in own):.3f}",
            }
        )


PARTS: dict[str, Callable[[Path], None]] = {
    "train": partial(typical, is_training=True),
    "val": partial(typical, is_training=False),
    **{part.__name__: part for part in (tar, small, large, resize, memory, accuracy)},
}

parser = argparse.ArgumentParser(prog="python benches/photos", description=__doc__)
parser.add_argument("photos", type=Path, help="a folder of classes of real photos")
parser.add_argument("--only", nargs="+", choices=PARTS, help="the default is all but accuracy")
parser.add_argument("--rounds", type=int, default=3, help="for accuracy, the seeds")
parser.add_argument("--seconds", type=float, default=1.5, help="how long each is timed")
parser.add_argument("--epochs", type=int, default=10, help="of the example")
parser.add_argument("--folder", type=Path, default=Path.cwd(), help="where the files are made")
parser.add_argument(
    "--dali",
    metavar="PYTHON",
    default=sys.executable if is_installed("nvidia.dali") else None,
    help="a Python that has DALI, if this one does not",
)
args = parser.parse_args()
photos = make.find(args.photos)
if not args.dali:
    print("not installed: DALI", file=sys.stderr)

os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
for part in args.only or [name for name in PARTS if name != "accuracy"]:
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        PARTS[part](Path(scratch))
