"""Saves inputs, and what NumPy and PyTorch make of them, in a folder for each case."""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

random = np.random.default_rng(0)
np.seterr(all="ignore")


def save(name, x, expected):
    folder = Path(sys.argv[1], name)
    folder.mkdir()
    np.save(folder / "x.npy", x)
    np.save(folder / "expected.npy", np.ascontiguousarray(expected, np.float64))


def center_crop(images, height, width):
    """As torchvision does it: pad what is too small, then round half to even."""
    lack_y, lack_x = max(height - images.shape[-2], 0), max(width - images.shape[-1], 0)
    images = F.pad(images, (lack_x // 2, (lack_x + 1) // 2, lack_y // 2, (lack_y + 1) // 2))
    top, left = round((images.shape[-2] - height) / 2), round((images.shape[-1] - width) / 2)
    return images[..., top : top + height, left : left + width]


table = (random.standard_normal((11, 7)) * 10.0 ** random.integers(-6, 4, (11, 7))).astype("f4")
table[0] = [np.nan, np.inf, -np.inf, -0.0, -1.0, 65519.0, 65520.0]
each = np.arange(7.0)
filled = np.where(np.isnan(table), 1 + each, table)
save("tabular", table, (3 * np.log1p(filled.clip(-0.5, 100 + each)) - (0.25 + each)) / (2 + each))
save("log1p", table, np.log1p(table))
save("float16", table, table.astype("f2"))
save("bfloat16", table, torch.tensor(table).bfloat16().double())

codes = random.integers(0, [2, 7, 3], (11, 3))
save("one_hot", codes, F.one_hot(torch.tensor(codes), 7))
save("features", codes, np.hstack([np.eye(n)[c] for n, c in zip([2, 7, 3], codes.T, strict=True)]))

pixels = random.integers(0, 256, (11, 9, 13, 3), dtype="u1")
images = torch.tensor(pixels).permute(0, 3, 1, 2).float()
mean, std = torch.tensor([[0.4, 0.5, 0.6], [0.2, 0.3, 0.1]])[..., None, None]
save("crop", pixels, center_crop(images.flip(-1), 12, 6).permute(0, 2, 3, 1))
save("shrink", pixels, F.interpolate(images, (4, 5), mode="bilinear").permute(0, 2, 3, 1))
grown = F.interpolate(center_crop(images, 8, 16), (21, 33), mode="bilinear")
save("grow", pixels, (center_crop(grown, 16, 32).flip(-2) / 255 - mean) / std)
