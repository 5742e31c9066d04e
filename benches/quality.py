"""How well a model learns from label-sorted Fashion-MNIST in Parquet, under each shuffle.

    python benches/quality.py [--seeds 5]

It needs PyTorch and pyarrow, trains the classifier of examples/python, and prints a table.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
from pathlib import Path

import gpufeed as gf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples/python"))
import classifier
import fashion

#: The row groups, and the loader's settings.
CASES = [
    (200, {"shuffle": "full"}),
    (200, {"shuffle": "chunk"}),
    (200, {"shuffle": "chunk", "block_rows": 32}),
    (200, {"shuffle": "chunk", "block_rows": 32, "lanes": 32}),
    (200, {"shuffle": "chunk", "block_rows": 32, "lanes": 8}),
    (1000, {"shuffle": "chunk", "block_rows": 16}),
    (20, {"shuffle": "chunk", "block_rows": 32}),
    (4, {"shuffle": "chunk"}),
    (4, {"shuffle": "chunk", "block_rows": 32, "lanes": 32}),
]


def sorted_by_label(row_groups: int) -> gf.Dataset:
    data = fashion.dataset("train")
    order = np.argsort(data.column("y"), kind="stable")
    x, y = data.column("x")[order], data.column("y")[order]
    images = pa.FixedSizeListArray.from_arrays(x.reshape(-1), x[0].size)
    path = f"sorted-{row_groups}.parquet"
    pq.write_table(pa.table({"x": images, "y": y}), path, row_group_size=len(y) // row_groups)
    return gf.open(path)


def loader(data: gf.Dataset, seed: int, settings: dict) -> gf.Loader:
    delivery = {"transforms": fashion.TRANSFORMS, "output": ("x", "y"), "framework": "torch"}
    return gf.Loader(data, classifier.BATCH_SIZE, seed=seed, device="cpu", **delivery, **settings)


def accuracies(data: gf.Dataset, settings: dict, seeds: int) -> list[float]:
    """On the test set, in percent."""
    test, scores = loader(fashion.dataset("t10k"), 0, {}), []
    for seed in range(seeds):
        training = loader(data, seed, settings)
        model = classifier.train(training, len(training), "cpu", seed)
        scores.append(100 * classifier.accuracy(model, test))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    seeds = parser.parse_args().seeds
    torch.set_num_threads(1)
    print("| row groups | settings | lanes | rows open | accuracy | lowest | highest |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        files = {groups: sorted_by_label(groups) for groups in dict(CASES)}
        for groups, settings in CASES:
            data = files[groups]
            plan, scores = (
                loader(data, 0, settings).report().plan,
                accuracies(data, settings, seeds),
            )
            share = min(1, plan.lanes * plan.block_rows / len(data))
            lanes = f"{plan.lanes} | up to {share:.1%}" if plan.shuffle == "chunk" else " | all"
            words = ", ".join(f"{name}={value!r}" for name, value in settings.items())
            figures = (f"{it(scores):.2f}%" for it in (statistics.mean, min, max))
            print(f"| {groups} | `{words}` | {lanes} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
