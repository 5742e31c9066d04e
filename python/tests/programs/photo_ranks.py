"""Two ranks share out photos of varying size, of which one is damaged, in two views."""

import shutil
from pathlib import Path

import gpufeed as gf
import numpy as np
import torch.distributed as dist
from support import ROOT

dist.init_process_group("gloo")
own = Path(shutil.copytree(ROOT / "examples/photos", f"rank-{dist.get_rank()}"))
(own / "rings/00.jpg").write_bytes(b"")
data = gf.open(own).join(gf.open({"mask": np.arange(12 * 81, dtype=np.uint8).reshape(12, 9, 9)}))
loader = gf.Loader(
    data,
    2,
    shuffle=True,
    transforms={"image": gf.RandomResizedCrop(8), "mask": gf.RandomCrop(4)},
    views={"image": ["a", "b"], "mask": ["c", "d"]},
    on_damaged="zeros",
    index="row",
    output=("row", "a", "d"),
    framework="numpy",
)
shares = [None, None]
dist.all_gather_object(shares, [row for rows, _, _ in loader for row in rows.tolist()])
assert sorted(shares[0] + shares[1]) == list(range(12)), shares
Path("passed").touch()
dist.destroy_process_group()
