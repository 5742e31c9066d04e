"""The programs of examples/python, as a user would run them."""

import json
import os
import re
import shutil
from pathlib import Path

import gpufeed as gf
import numpy as np
import pytest
from support import ROOT, python, torchrun

EXAMPLES = ROOT / "examples/python"
pytestmark = pytest.mark.frameworks


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Shared, so that Fashion-MNIST is decoded once."""
    return tmp_path_factory.mktemp("examples")


@pytest.fixture
def fashion(home, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(home)
    import fashion

    return fashion


@pytest.mark.corpus
@pytest.mark.parametrize(("example", "least"), [("classifier.py", 0.85), ("jax_loop.py", 0.8)])
def test_a_classifier_learns(home, example, least):
    assert float(python(EXAMPLES / example, cwd=home).stdout.split()[-1]) > least


@pytest.mark.corpus
def test_two_ranks_write_the_embeddings_that_the_encoder_gives(home, fashion):
    import torch

    fashion.dataset("t10k")
    assert torchrun(2, EXAMPLES / "embeddings.py", cwd=home).stdout.count("wrote") == 1
    torch.manual_seed(0)
    images = torch.tensor(np.load("fashion-t10k/x.npy")).flatten(1)
    expected = torch.nn.Linear(784, 32)((images / 255 - 0.286) / 0.353).detach()
    np.testing.assert_allclose(np.load("embeddings.npy"), expected, atol=1e-4)


@pytest.mark.corpus
@pytest.mark.parametrize("loader", ["gpufeed", "torchvision"])
def test_two_steps_teach_the_resnet_two_classes(loader, tmp_path):
    for name in ("daisy", "tulips"):
        photos = sorted(Path(os.environ["GPUFEED_CORPUS"], "photos", name).iterdir())
        for split, share in (("train", photos[:8]), ("val", photos[8:16])):
            (folder := tmp_path / split / name).mkdir(parents=True)
            for photo in share:
                shutil.copy(photo, folder)
    printed = python(EXAMPLES / f"resnet_{loader}.py", tmp_path, "--epochs", 2).stdout
    assert json.loads(printed)["accuracy"] >= 0.75


@pytest.mark.corpus
def test_packed_fine_tuning_lowers_the_loss_on_both_manuals(tmp_path):
    small = ["--files", 8, "--length", 64, "--batch-size", 2, "--steps", 3, "--save-steps", 0]
    printed = python(EXAMPLES / "packed_fine_tuning.py", *small, cwd=tmp_path).stdout
    losses = re.findall(r"(\S+) before, (\S+) after", printed)
    assert len(losses) == 2 and all(float(after) < float(before) for before, after in losses)


def test_three_ranks_share_out_the_records(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUFEED_INDEX_DIR", str(tmp_path / "index"))
    python(EXAMPLES / "make_records.py", 4000, cwd=tmp_path)
    printed = torchrun(3, EXAMPLES / "records.py", cwd=tmp_path).stdout
    shares = re.findall(r"(\d+) rows of 920 floats in 6 steps", printed)
    assert sorted(shares) == ["1333", "1333", "1334"]


@pytest.mark.corpus
def test_block_shuffle_of_sorted_data_trains_as_well_as_a_full_shuffle(fashion):
    import classifier
    import torch
    from torch.utils.data import DataLoader

    torch.set_num_threads(1)
    fashion.dataset("train")
    x, y = np.load("fashion-train/x.npy"), np.load("fashion-train/y.npy")
    order = np.argsort(y, kind="stable")
    data, test = gf.open({"x": x[order], "y": y[order]}), classifier.loader(fashion.dataset("t10k"))
    settings = {"transforms": fashion.TRANSFORMS, "output": ("x", "y"), "framework": "torch"}
    x, y = next(iter(gf.Loader(data, len(data), **settings)))

    def ours(seed):
        # A tenth of the rows are in the window at a time.
        return gf.Loader(
            data, 256, shuffle="block", lanes=384, block_rows=16, seed=seed, **settings
        )

    def theirs(_):
        return DataLoader(range(len(y)), 256, True, collate_fn=lambda rows: (x[rows], y[rows]))

    def score(make):
        models = (classifier.train(make(seed), 235, "cpu", seed) for seed in range(3))
        return np.mean([classifier.accuracy(model, test) for model in models])

    block, full = score(ours), score(theirs)
    print(f"block {block:.2%}, DataLoader {full:.2%}")
    assert block > 0.85 and abs(block - full) < 0.005
