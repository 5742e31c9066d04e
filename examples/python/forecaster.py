"""Forecasts the next day of an hourly series from its last week, and compares with a naive guess."""

import gpufeed as gf
import numpy as np
import torch
from torch import nn

HOURS, METERS, PAST, FUTURE = 20_000, 4, 7 * 24, 24

# Made-up readings that follow the day and the week, with noise. For your own: gf.open("load.npy").
random, hours = np.random.default_rng(0), np.arange(HOURS)[:, None]
days, weeks = (np.sin(2 * np.pi * (hours / it + random.random(METERS))) for it in (24, 7 * 24))
load = 100 + 20 * days + 10 * weeks + random.normal(0, 4, (HOURS, METERS))
series = gf.open({"load": load.astype(np.float32)})

# The series is cut before the windows are made, so no hour is on both sides.
earlier, later = series.slice(0, HOURS * 4 // 5), series.slice(HOURS * 4 // 5)
stats = earlier.stats("load")
spans = {"past": ("load", 0, PAST), "future": ("load", PAST, PAST + FUTURE)}
transforms = {name: gf.Normalize(stats.mean, stats.std, axis=1) for name in spans}
common = {"transforms": transforms, "output": ("past", "future"), "framework": "torch"}
training = gf.Loader(earlier.windows(spans), 128, shuffle=True, **common)
validation = gf.Loader(later.windows(spans, stride=FUTURE), 128, **common)

torch.manual_seed(0)
layer = nn.Linear(PAST, FUTURE).to(training.device)
optimizer = torch.optim.Adam(layer.parameters(), 1e-3)


def model(past: torch.Tensor) -> torch.Tensor:
    """One linear map over time serves all meters."""
    return layer(past.mT).mT


def yesterday(past: torch.Tensor) -> torch.Tensor:
    return past[:, -FUTURE:]


for _ in range(3):
    for past, future in training:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(past), future).backward()
        optimizer.step()

with torch.no_grad():
    for forecast in (yesterday, model):
        errors = torch.cat([(forecast(past) - future) ** 2 for past, future in validation])
        print(f"{forecast.__name__}: mean squared error {errors.mean():.4f}")
