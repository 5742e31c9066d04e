"""Two epochs with a collective in each step. On three ranks, one is killed in the second."""

import json
import os
import signal
from pathlib import Path

import gpufeed as gf
import torch.distributed as dist
from support import numbered, rows_of

loader = gf.Loader(gf.open(numbered(1003)), 50, shuffle="block", lanes=8, framework="torch")
dist.init_process_group("gloo")
path, rows = Path("saved.json"), []
if path.exists():
    saved = json.loads(path.read_text())
    rows = saved["rows"]
    loader.load_state_dict(saved["loader"])

for epoch in range(loader.state_dict()["epoch"], 2):
    loader.set_epoch(epoch)
    for step, batch in enumerate(loader):
        if (epoch, step, loader.rank) == (1, 3, 2):
            os.kill(os.getpid(), signal.SIGKILL)
        shares = [None] * loader.world_size
        dist.all_gather_object(shares, rows_of([batch]))
        rows += [row for share in shares for row in share]
        if loader.rank == 0:
            path.write_text(json.dumps({"rows": rows, "loader": loader.state_dict()}))
        dist.barrier()
dist.destroy_process_group()
