"""What Lightning's fit loop means by the epoch that it sets.

Lightning counts an epoch that `max_steps` cut as finished, but resumes it under the next number. It
sets the same number after an epoch that `limit_train_batches` cut, which is over. Only the loop's
own counters tell the two apart, and a loader is not given them, so they are found on the stack.
"""

import warnings
from types import FrameType
from typing import Any


def fit_loop(caller: FrameType) -> Any:
    """The fit loop on whose behalf `caller` sets the epoch, if there is one."""
    loop = caller.f_back.f_locals.get("self") if caller.f_back else None
    return loop if type(loop).__name__ == "_FitLoop" else None


def _taken(loop: Any) -> int:
    return int(loop.epoch_loop.batch_progress.current.ready)


def load_late(loop: Any) -> None:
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


def resumes_an_epoch(loop: Any) -> bool:
    """Whether the coming epoch is the rest of one that was cut."""
    return bool(loop.restarting and 0 < _taken(loop) < loop.max_batches)


def ends_at_once(loop: Any) -> bool:
    """Whether the loop takes the coming epoch for finished, and ends it after at most a batch.

    It does when it resumes under `max_steps` from the end of an epoch, whose counters it keeps.
    """
    is_counted = not getattr(loop, "restarted_mid_epoch", True)
    is_full = _taken(loop) >= loop.max_batches
    return bool(loop.restarting and is_counted and is_full and loop.epoch_loop.restarted_on_last)
