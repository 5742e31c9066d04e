"""What Lightning's fit loop means by the epoch that it sets.

Lightning counts an epoch that `max_steps` cut as finished, but resumes it under the next number. It
sets the same number after an epoch that `limit_train_batches` cut, which is over. Only the loop's
own counters tell the two apart, and a loader is not given them, so they are found on the stack.
"""

import json
import warnings
import weakref
from types import FrameType
from typing import Any

from . import _native

#: Each fit loop's offset is kept here too, for the new loaders that the loop gets under
#: `reload_dataloaders_every_n_epochs`.
_offsets: "weakref.WeakKeyDictionary[Any, int]" = weakref.WeakKeyDictionary()


def fit_loop(caller: FrameType) -> Any:
    """The fit loop on whose behalf `caller` sets the epoch, if there is one."""
    loop = caller.f_back.f_locals.get("self") if caller.f_back else None
    return loop if type(loop).__name__ == "_FitLoop" else None


def _taken(loop: Any) -> int:
    return int(loop.epoch_loop.batch_progress.current.ready)


def _load_late(loop: Any) -> None:
    """Loads the checkpoint's places, which `estimated_stepping_batches` makes Lightning forget."""
    if not getattr(loop, "_combined_loader_states_to_load", None):
        return
    if loop.restarting:
        loop._load_combined_loader_states()
    elif 0 < _taken(loop) < loop.max_batches:
        message = (
            f"the checkpoint's epoch was cut after {_taken(loop)} of {loop.max_batches} batches, "
            "and Lightning skips the others; give the Trainer max_steps, and it goes on with them"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=1)


def _ends_at_once(loop: Any) -> bool:
    """Whether the loop takes the coming epoch for finished, and ends it after at most a batch.

    It does when it resumes under `max_steps` from the end of an epoch, whose counters it keeps.
    """
    is_counted = not getattr(loop, "restarted_mid_epoch", True)
    is_full = _taken(loop) >= loop.max_batches
    return bool(loop.restarting and is_counted and is_full and loop.epoch_loop.restarted_on_last)


class Count:
    """How Lightning's count of epochs stands to a loader's."""

    #: How far Lightning's count is ahead. It is None until Lightning or a loaded state has said.
    offset: int | None = None
    #: Whether the coming pass must be empty, since Lightning would cut it short.
    sits_out = False

    def set_epoch(self, loop: Any, native: _native.Loader, epoch: int) -> None:
        _load_late(loop)
        offset = _offsets.get(loop, 0) if self.offset is None else self.offset
        # A loader that was used in an earlier fit starts anew with this one.
        offset = offset if epoch >= offset else 0
        if loop.restarting and 0 < _taken(loop) < loop.max_batches:
            state = json.loads(native.checkpoint())
            offset = epoch - state["epoch"] if state["position"] else offset
        native.set_epoch({"epoch": epoch - offset})
        self.sits_out = _ends_at_once(loop)
        self.offset = _offsets[loop] = offset + self.sits_out
