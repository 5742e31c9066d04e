"""Saves Fashion-MNIST's training set as .npy files, with NumPy's normalisation of it."""

import gzip
import sys
from pathlib import Path

import numpy as np

source, target = map(Path, sys.argv[1:])


def idx(name, header_bytes):
    return np.frombuffer(
        gzip.decompress((source / name).read_bytes()), np.uint8, offset=header_bytes
    )


images = idx("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
np.save(target / "images.npy", images)
np.save(target / "labels.npy", idx("train-labels-idx1-ubyte.gz", 8).astype(np.int64))
np.save(target / "expected.npy", ((images / 255 - 0.286) / 0.353).astype(np.float32))
