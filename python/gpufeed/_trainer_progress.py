"""How a loader's place maps to the epochs and steps of Hugging Face's Trainer.

The Trainer works its place out from its count of updates, which is wrong once the number of
processes, the batch size or the accumulation has changed. Here the loader's place is what counts.
"""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple, Self

from ._errors import CheckpointError
from ._loader import Loader

STATE_FILE = "gpufeed_state.json"


def save(state: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / STATE_FILE).write_text(json.dumps(state, indent=2) + "\n")


def restore(loader: Loader, folder: Path) -> None:
    path = folder / STATE_FILE
    try:
        loader.load_state_dict(json.loads(path.read_text()))
    except (FileNotFoundError, UnicodeError, json.JSONDecodeError, CheckpointError) as cause:
        is_missing = isinstance(cause, FileNotFoundError)
        problem = "is missing, so the rows that were read are unknown" if is_missing else cause
        raise CheckpointError(
            f"{path}: {problem}. To go on from the start of an epoch instead, give the Trainer "
            "ignore_data_skip=True"
        ) from cause


class Start(NamedTuple):
    """Where a call of `train` begins. An update is one step of the optimizer."""

    updates_done: int
    epoch: int
    #: This rank's batches in the rest of that epoch, and in a whole one.
    batches_left: int
    batches: int
    accumulation: int

    @classmethod
    def of(cls, loader: Loader, updates_done: int, accumulation: int) -> Self:
        state = loader.state_dict()
        left, step = len(loader.dataset) - state["position"], loader.batch_size * loader.world_size
        batches_left = left // step if loader._settings["drop_last"] else math.ceil(left / step)
        return cls(updates_done, state["epoch"], batches_left, len(loader), accumulation)

    @property
    def updates(self) -> int:
        """The updates in a whole epoch."""
        return math.ceil(self.batches / self.accumulation)

    @property
    def updates_left(self) -> int:
        return math.ceil(self.batches_left / self.accumulation)

    @property
    def batches_done(self) -> int:
        """The batches that the Trainer is told it has had in this epoch: whole updates' worth."""
        return (self.updates - self.updates_left) * self.accumulation

    @property
    def surplus(self) -> int:
        """How many more updates were made than today's settings would have needed to get here."""
        return self.updates_done + self.updates_left - (self.epoch + 1) * self.updates
