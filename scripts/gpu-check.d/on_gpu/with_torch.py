"""Batches to PyTorch, and its results back."""

import os
from collections.abc import Iterable
from typing import Any

import gpufeed as gf
import numpy as np
import rehearsal
import torch
from shared import (
    BATCH,
    DEVICE,
    EXPECTED,
    REHEARSING,
    SLOW_CYCLES,
    WIDTH,
    both_loaders,
    checked_writer,
    loader,
    same,
)
from torch.utils.dlpack import from_dlpack

Pair = tuple[torch.Tensor, ...]

if REHEARSING:
    rehearsal.stand_in_for_cuda()


def prepare() -> str | None:
    if not REHEARSING and not torch.cuda.is_available():
        return f"PyTorch {torch.__version__} sees no GPU"
    return None


def slowly(batch: Iterable[torch.Tensor]) -> Pair:
    torch.cuda._sleep(SLOW_CYCLES)
    return tuple(column.clone() for column in batch)


def same_tensors(batches: Iterable[Iterable[torch.Tensor]]) -> None:
    # All the work is queued before any is waited for.
    queued = list(batches)
    torch.cuda.synchronize()
    same([column.cpu().numpy() for column in batch] for batch in queued)


def empty_batch() -> Pair:
    x = torch.zeros(BATCH, WIDTH, device=DEVICE)
    return x, torch.zeros(BATCH, dtype=torch.int32, device=DEVICE)


def on_the_default_stream() -> None:
    for batches in both_loaders("torch"):
        same_tensors(map(slowly, batches))


def on_a_side_stream() -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        for batches in both_loaders("torch"):
            same_tensors(map(slowly, batches))
        tensors = empty_batch()
        same_tensors(slowly(tensors) for _ in loader("torch").into(tensors))


def through_dlpack() -> None:
    same_tensors(slowly(map(from_dlpack, batch)) for batch in loader(None))

    def on_another_stream(batch: Any) -> Pair:
        tensors = [from_dlpack(column) for column in batch]
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            return slowly(tensors)

    def with_no_stream(batch: Any) -> Pair:
        capsules = [column.__dlpack__(stream=None if REHEARSING else -1) for column in batch]
        with torch.cuda.stream(side):
            return slowly([from_dlpack(capsule) for capsule in capsules])

    side = torch.cuda.Stream()
    same_tensors(map(on_another_stream, loader(None)))
    same_tensors(map(with_no_stream, loader(None)))


def from_its_own_allocator_on_its_own_device() -> None:
    os.environ["LOCAL_RANK"] = "1"
    torch.cuda.set_device(0)
    before = torch.cuda.memory_allocated()
    held = list(loader("torch", rank=0, world_size=1))
    grown = torch.cuda.memory_allocated() - before
    assert REHEARSING or grown >= sum(x.nbytes for x, _ in held), f"only {grown} bytes are its own"
    assert REHEARSING or held[0][0].device == torch.device("cuda:0"), held[0][0].device
    same_tensors(held)


def results_may_be_overwritten_at_once() -> None:
    with checked_writer() as writer:
        for x, y in map(slowly, loader("torch")):
            writer.write(x, y)
            x.zero_()


def lists_packs_draws_and_maps_are_the_cpus() -> None:
    random = np.random.default_rng(0)
    rows = [random.integers(1, 50_000, length, np.int32) for length in random.geometric(0.01, 400)]
    docs = gf.open({"x": [*rows[:8], *(row[:0] for row in rows[:8]), *rows[8:]]}, ragged=["x"])
    padded = {"transforms": {"x": gf.Pad(0, multiple=8, mask="mask")}, "bucket_by": "x"}
    table = gf.open({"x": EXPECTED})
    cases: list[tuple[gf.Dataset, dict[str, Any]]] = [
        (docs, {"shuffle": False}),
        (docs, padded),
        (docs, padded | {"map": lambda batch: batch | {"twice": 2 * batch["x"]}}),
        (docs.pack("x", 256, cu_seq_lens=True), {}),
        (table.sample(random.random(len(table)), rows=256), {"resident": True}),
    ]
    for data, settings in cases:
        usual: dict[str, Any] = {"shuffle": True, "framework": "torch"}
        ours, expected = (
            gf.Loader(data, 8, device=device, **usual | settings) for device in (DEVICE, "cpu")
        )
        queued = []
        for batch in ours:
            torch.cuda._sleep(SLOW_CYCLES // 8)
            queued.append(batch)
        torch.testing.assert_close(queued, list(expected), rtol=0, atol=0, check_device=False)


SCENES = [
    on_the_default_stream,
    on_a_side_stream,
    through_dlpack,
    from_its_own_allocator_on_its_own_device,
    results_may_be_overwritten_at_once,
    lists_packs_draws_and_maps_are_the_cpus,
]
