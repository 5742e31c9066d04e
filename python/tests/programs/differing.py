"""Rank 0 gets into each pass first, so rank 1 finds any difference."""

import warnings
from pathlib import Path

import gpufeed as gf
import numpy as np
import torch.distributed as dist
from support import numbered

dist.init_process_group("gloo")
rank, data = dist.get_rank(), gf.open(numbered(100))
warnings.simplefilter("error")


def make(data, batch_size=10, **settings):
    return gf.Loader(data, batch_size, **settings)


def expect(words, loader, has_collective=False):
    batches, said = iter(loader), ""
    next(batches)
    if has_collective:
        dist.barrier()
    # These messages order the ranks without being collectives.
    if rank == 1:
        signals.get(f"turn {next(turns)}")
    try:
        list(batches)
    except (gf.SettingError, RuntimeWarning) as error:
        said = str(error)
    if rank == 0:
        signals.set(f"turn {next(turns)}", "over")
    dist.barrier()
    assert words in said if words and rank else not said, said


signals, turns = dist.FileStore("signals", 2), iter(range(100))
for alone in [1, None][rank:]:
    loader = make(data.slice(7) if alone else data, world_size=alone)
    list(loader)
if rank == 0:
    list(make(data.slice(7)))
dist.barrier()

expect(None, make(data, 4 + 2 * rank, shuffle=True, seed=42))
expect(None, make(data, seed=rank))
expect(None, make(data, shuffle=True, seed=rank, world_size=1))
expect("seed is 43 on rank 1 but 42 on rank 0", make(data, shuffle=True, seed=42 + rank))
expect("seed is 1", make(data, shuffle="block", seed=rank, rank=rank, world_size=2))
expect("shuffle is full", make(data, shuffle=rank == 1))
expect("rows is 101", make(gf.open(numbered(100 + rank))))
expect("split or slice", make(data.split(0.2, seed=rank)[0]))
swapped = np.r_[0:10, 30:40, 20:30, 10:20, 40:100] if rank else np.arange(100)
expect("other values", make(gf.open({"x": swapped})))
tasks = [make(data.slice(rows), shuffle=True) for rows in (1, 2)]
expect(None, tasks[rank], has_collective=True)
if rank == 0:
    loader = make(data, shuffle=True)
else:
    loader = make(data, shuffle=True, seed=5)
expect("seed is 5", loader, has_collective=True)

loader = make(data, shuffle=True)
if rank == 0:
    next(iter(loader))
expect("row 0 of epoch 0 on rank 1 but row 0 of epoch 1", loader)
loader.set_epoch(3)
expect(None, loader)

state, loader = loader.state_dict() | {"position": 40}, make(data, shuffle=True, seed=rank)
loader.load_state_dict(state)
expect(None, loader)
if rank == 0:
    loader.load_state_dict(state)
expect("but row 40 of epoch 4 on rank 0", loader)
Path("passed").touch()
dist.destroy_process_group()
