"""The wheel's checks on a real GPU, for scripts/gpu-check: `python on_gpu.py CHECK`.

Each consumer queues slow work before it reads a batch and lets go at once, so a buffer that is
refilled too soon shows as wrong rows.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gpufeed as gf
import numpy as np

ROWS, WIDTH = 4096, 256
EXPECTED = np.arange(ROWS * WIDTH, dtype=np.float32).reshape(ROWS, WIDTH)
SLOW_CYCLES = 5_000_000


def loader(framework: Any, **settings: Any) -> gf.Loader:
    data = gf.open({"x": EXPECTED / 2})
    settings = {"output": "x", "transforms": {"x": gf.Scale(2)}} | settings
    return gf.Loader(data, 64, device="cuda", framework=framework, prefetch=2, **settings)


def same(batches: Any) -> None:
    np.testing.assert_array_equal(np.concatenate(batches), EXPECTED)


def slowly(x: Any) -> Any:
    import torch

    torch.cuda._sleep(SLOW_CYCLES)
    return x.clone()


def dlpack() -> None:
    """Needs no framework."""
    same([np.asarray(x) for x in loader(None)])
    with tempfile.TemporaryDirectory() as folder:
        with gf.Writer(path := Path(folder, "out.npy"), ROWS) as writer:
            for x, rows in loader(None, shuffle=True, index="row", output=("x", "row")):
                writer.write(x, rows)
        same([np.load(path)])


def torch_default_stream() -> None:
    import torch

    for batches in (loader("torch"), map(torch.from_dlpack, loader(None))):
        same([x.cpu() for x in [slowly(x) for x in batches]])


def torch_side_stream() -> None:
    import torch

    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        same([x.cpu() for x in [slowly(x) for x in loader("torch")]])
    copies = []
    for x in map(torch.from_dlpack, loader(None)):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            copies.append(slowly(x))
    torch.cuda.synchronize()
    same([x.cpu() for x in copies])


def torch_graph() -> None:
    """Captures while the prefetch threads work, and writes out a tensor that each replay reuses."""
    import torch

    graph, static = torch.cuda.CUDAGraph(), torch.zeros(64, WIDTH, device="cuda")
    with tempfile.TemporaryDirectory() as folder:
        with gf.Writer(path := Path(folder, "out.npy"), ROWS) as writer:
            for step, (x, rows) in enumerate(loader("torch", index="row", output=("x", "row"))):
                if step == 0:
                    with torch.cuda.graph(graph):
                        result = slowly(static)
                static.copy_(x)
                graph.replay()
                writer.write(result, rows)
        same([np.load(path)])


def jax_jit() -> None:
    import jax

    @jax.jit
    def slow(x: Any, ballast: Any) -> Any:
        delay = jax.lax.fori_loop(0, 8, lambda _, matrix: matrix @ matrix, ballast)
        return x + delay[0, 0]

    ballast = jax.numpy.zeros((2048, 2048))
    same([slow(x, ballast) for x in loader("jax")])


def race() -> None:
    """Shuffled, normalised images on the GPU, against the DataLoader with workers and pinning."""
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    images = np.random.default_rng(0).integers(0, 256, (50_000, 3, 32, 32), np.uint8)
    ours = gf.Loader(
        gf.open({"x": images}),
        512,
        shuffle=True,
        transforms={"x": gf.Normalize(127.5, 64)},
        device="cuda",
        framework="torch",
    )
    theirs = DataLoader(
        TensorDataset(torch.from_numpy(images)),
        512,
        shuffle=True,
        num_workers=ours.report().plan.threads,
        pin_memory=True,
        persistent_workers=True,
    )
    epochs = {
        "gpufeed": lambda: [batch["x"].sum() for batch in ours],
        "DataLoader": lambda: [
            x.cuda(non_blocking=True).float().sub_(127.5).div_(64).sum() for (x,) in theirs
        ],
    }
    seconds: dict[str, list[float]] = {name: [] for name in epochs}
    for _ in range(4):
        for name, epoch in epochs.items():
            start = time.perf_counter()
            epoch()
            torch.cuda.synchronize()
            seconds[name].append(time.perf_counter() - start)
    for name, own in seconds.items():
        print(f"{name}: {len(images) / np.median(own[1:]):,.0f} rows/s")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
