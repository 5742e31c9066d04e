"""A tabular autoencoder with one-hot columns and gradient accumulation, on any number of ranks.

torchrun --standalone --nproc-per-node 2 autoencoder.py
"""

from contextlib import nullcontext

import gpufeed as gf
import numpy as np
import torch
import torch.distributed as dist
from torch import nn

ROWS, NUMBERS, CATEGORIES = 20_003, 20, [3, 12, 40]
ACCUMULATE = 4

# Made-up rows with a few hidden factors. For your own: gf.open("train-*.tfrecord").
random = np.random.default_rng(0)
factors = random.normal(size=(ROWS, 4))
codes = [(factors @ random.normal(size=(4, size))).argmax(1) for size in CATEGORIES]
data = gf.open(
    {
        "numbers": (50 + factors @ random.normal(size=(4, NUMBERS))).astype(np.float32),
        "codes": np.stack(codes, 1).astype(np.uint8),
    }
)

# Three bytes of codes cross the bus for each row, and become 55 of its 75 floats on the device.
stats = data.stats("numbers")
loader = gf.Loader(
    data,
    64,
    shuffle=True,
    transforms={"numbers": [gf.Normalize(stats.mean, stats.std)], "codes": [gf.OneHot(CATEGORIES)]},
    concat={"x": ["numbers", "codes"]},
    output=("x", "x"),
    framework="torch",
)

on_gpu = loader.device != "cpu"
if on_gpu:
    torch.cuda.set_device(loader.device)
dist.init_process_group("nccl" if on_gpu else "gloo")
(width,) = loader.schema["x"].shape
layers = nn.Sequential(nn.Linear(width, 8), nn.Linear(8, 64), nn.ReLU(), nn.Linear(64, width))
model = nn.parallel.DistributedDataParallel(layers.to(loader.device))
optimizer = torch.optim.Adam(model.parameters(), 0.01)

# All ranks take the same number of steps, so none is left waiting in an all-reduce.
steps = len(loader)
for epoch in range(3):
    total = torch.zeros((), device=loader.device)
    for step, (x, target) in enumerate(loader):
        group = min(ACCUMULATE, steps - step // ACCUMULATE * ACCUMULATE)
        updates = step % ACCUMULATE == group - 1
        with nullcontext() if updates else model.no_sync():
            loss = nn.functional.mse_loss(model(x), target)
            (loss / group).backward()
        total += loss.detach()
        if updates:
            optimizer.step()
            optimizer.zero_grad()
    if loader.rank == 0:
        print(f"epoch {epoch}: loss {total / steps:.4f}")
dist.destroy_process_group()
