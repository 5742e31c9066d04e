"""Fashion-MNIST for the examples: `apt install dataset-fashion-mnist`, or set GPUFEED_FASHION_MNIST."""

import os
from pathlib import Path

import gpufeed as gf

SOURCE = Path(os.environ.get("GPUFEED_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
TRANSFORMS = {"x": [gf.Scale(1 / 255), gf.Normalize(0.286, 0.353)], "y": [gf.Cast("int64")]}


def dataset(part: str) -> gf.Dataset:
    """The part "train" or "t10k". The gzipped files are decoded once, into the working directory."""
    folder = Path(f"fashion-{part}")
    if not folder.exists():
        images, labels = f"{part}-images-idx3-ubyte.gz", f"{part}-labels-idx1-ubyte.gz"
        gf.convert({"x": SOURCE / images, "y": SOURCE / labels}, folder)
    return gf.open(folder)
