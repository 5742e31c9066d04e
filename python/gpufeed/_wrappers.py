"""Catches a loader inside the machinery that PyTorch, Accelerate and Transformers have for datasets.

That machinery shards and skips by itself, and tells a loader nothing, so it is found on the stack.
"""

import json
import sys
import warnings
from types import FrameType
from typing import NoReturn

from . import _native
from ._errors import ArgumentError

_TRAINER = "use `from gpufeed.transformers import Trainer`, and give it the loader as train_dataset"
_SHARDERS = ("DataLoaderDispatcher.", "IterableDatasetShard.")


class Unindexed:
    """A DataLoader asks for `__getitems__` first. A `__getitem__` would make a dataset iterable."""

    def __getitems__(self, rows: object) -> NoReturn:
        raise ArgumentError(
            f"a DataLoader cannot take rows from a gpufeed.{type(self).__name__}; iterate over a "
            f"gpufeed.Loader in its place. For Hugging Face's Trainer, {_TRAINER}"
        )


def _is_in(frame: FrameType, module: str, *functions: str) -> bool:
    is_named = frame.f_code.co_qualname.startswith(functions)
    return is_named and frame.f_globals.get("__name__") == module


def refuse_skipping(caller: FrameType) -> None:
    """Is called when a loader is asked for its sampler."""
    if _is_in(caller, "accelerate.data_loader", "skip_first_batches"):
        raise ArgumentError(
            "Accelerate's skip_first_batches cannot resume a gpufeed.Loader; call loader.skip(n). "
            f"For Hugging Face's Trainer, {_TRAINER}"
        )


def check_pass(native: _native.Loader, world_size: int) -> None:
    """Warns as a pass begins if something around the loader is going to lose or repeat rows."""
    frame = sys._getframe(1) if "accelerate" in sys.modules else None
    while frame:
        if harm := _harm(frame, native, world_size):
            message = f"{harm}. For Hugging Face's Trainer, {_TRAINER}"
            return warnings.warn(message, RuntimeWarning, stacklevel=3)
        frame = frame.f_back


def _harm(frame: FrameType, native: _native.Loader, world_size: int) -> str | None:
    if world_size > 1 and _is_in(frame, "accelerate.data_loader", *_SHARDERS):
        return (
            "Accelerate shares out batches that are already one rank's share, so most rows are "
            "never read; do not wrap the loader in a dataset"
        )
    if frame.f_back and _is_in(frame, "transformers.trainer", "Trainer.get_batch_samples"):
        loop, state = frame.f_back.f_locals, json.loads(native.checkpoint())
        is_at_start = state["shuffle"] != "none" and state["epoch"] == state["position"] == 0
        if is_at_start and loop.get("resume_from_checkpoint") and loop.get("epoch"):
            return (
                f"the Trainer resumes in epoch {loop['epoch']}, but the loader begins with epoch "
                "0, and so repeats it; do not wrap the loader in a dataset"
            )
    return None
