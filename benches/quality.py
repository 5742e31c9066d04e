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
from typing import Any

import gpufeed as gf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE / "compare"), str(HERE.parent / "examples/python")]
import classifier
import fashion
from results import row

#: The row groups, and the loader's settings.
CASES: list[tuple[int, dict[str, Any]]] = [
    (200, {"shuffle": "full"}),
    (200, {"shuffle": "block", "block_rows": 16, "lanes": 384}),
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


def loader(data: gf.Dataset, seed: int, settings: dict[str, Any]) -> gf.Loader:
    delivery: Any = {"transforms": fashion.TRANSFORMS, "output": ("x", "y"), "framework": "torch"}
    return gf.Loader(data, classifier.BATCH_SIZE, seed=seed, device="cpu", **delivery, **settings)


def accuracies(data: gf.Dataset, settings: dict[str, Any], seeds: int) -> list[float]:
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
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        files = {groups: sorted_by_label(groups) for groups in dict(CASES)}
        for groups, settings in CASES:
            data = files[groups]
            plan = loader(data, 0, settings).report().plan
            scores = accuracies(data, settings, seeds)
            is_full = plan.shuffle == "full"
            share = 1 if is_full else min(1, plan.lanes * plan.block_rows / len(data))
            row(
                {
                    "row groups": groups,
                    "settings": f"`{', '.join(f'{k}={v!r}' for k, v in settings.items())}`",
                    "lanes": "" if is_full else plan.lanes,
                    "rows open, at most": f"{share:.1%}",
                    "test accuracy": f"{statistics.mean(scores):.2f}%",
                    "lowest, highest": f"{min(scores):.2f}%, {max(scores):.2f}%",
                }
            )


if __name__ == "__main__":
    main()
