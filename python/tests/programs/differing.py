"""Rank 0 reads each loader first, so rank 1 finds any difference."""

import warnings
from pathlib import Path

import gpufeed as gf
import numpy as np
import torch.distributed as dist
from support import numbered

dist.init_process_group("gloo")
rank, data = dist.get_rank(), gf.open(numbered(100))
warnings.simplefilter("error")


def expect(words, data, state=None, **settings):
    loader, said = gf.Loader(data, 10, **settings), ""
    if state:
        loader.load_state_dict(state)
    for turn in range(2):
        try:
            if turn == rank:
                list(loader)
        except (gf.SettingError, RuntimeWarning) as error:
            said = str(error)
        dist.barrier()
    assert words in said if words and rank else not said, said


if rank == 0:
    list(gf.Loader(data.slice(7), 10))
expect(None, data, shuffle=True, seed=42)
expect(None, data, seed=rank)
expect(None, data, shuffle=True, seed=rank, world_size=1)
expect(None, data, gf.Loader(data, 10, shuffle=True).state_dict(), shuffle=True, seed=rank)
expect("seed is 43 on rank 1 but 42 on rank 0", data, shuffle=True, seed=42 + rank)
expect("seed is 1", data, shuffle="block", seed=rank, rank=rank, world_size=2)
expect("shuffle is full", data, shuffle=rank == 1)
expect("rows is 101", gf.open(numbered(100 + rank)))
expect("split or slice", data.split(0.2, seed=rank)[0])
expect("other values", gf.open({"x": np.roll(np.arange(100), 50 * rank)}))
Path("passed").touch()
dist.destroy_process_group()
