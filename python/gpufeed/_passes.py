"""Passes over a loader, which yield its batches or fill the caller's arrays with them."""

import json
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from . import _native, _targets
from ._errors import ArgumentError, SettingError
from ._startup import Deferred


class _Pass(_native.Pass):
    _loader: Deferred
    _feed: "Feed | None"

    def _begin(self) -> tuple[_native.Loader, _native.Delivery, int, Callable[[], None] | None]:
        native, number, self._check = self._loader._begin_pass()
        delivery = self._loader._delivery
        if self._feed is not None:
            self._feed._check_steps(json.loads(native.checkpoint())["position"])
            delivery = self._feed._delivery
        # The collector cannot see what the native pass holds, and the check holds the dataset.
        return native, delivery, number, self._check and weakref.proxy(self._check)


def new_pass(loader: Deferred, repeats: bool, feed: "Feed | None" = None) -> Iterator[Any]:
    batches = _Pass(repeats)
    batches._loader, batches._feed = loader, feed
    return batches


class Feed:
    """What `Loader.into` returns. Each pass over it is the loader's next epoch.

    Each step of a pass writes a batch into the arrays, and yields them in the form of a batch.
    For a short batch it yields views of their first rows.
    """

    def __init__(self, loader: Deferred, tensors: Any, pad: bool, stream: Any) -> None:
        if not isinstance(pad, bool):
            raise ArgumentError(f"pad: is {pad!r}; give True to fill a short batch up with zeros")
        loader._started()
        labels = loader._dataset.schema.get("labels")
        are_lists = loader._dataset.packing is not None or (labels and labels.is_ragged)
        if pad and are_lists and "labels" in loader._form.wanted() and loader._form.left_over():
            raise SettingError(
                "pad: would fill a short batch's labels with 0, which a loss takes for a class; "
                "give the loader drop_last=True instead"
            )
        self._loader, self._pad = loader, pad
        self._delivery = _targets.delivery(loader._form, tensors, pad, stream)
        self._check_steps(0)

    def _check_steps(self, position: int) -> None:
        """Refuses a short step before the epoch and not at its end, and on all ranks alike."""
        form = self._loader._form
        if not self._pad and (left := form.left_over(position)):
            raise SettingError(
                f"the epoch ends with {left} of a step's {form.batch_size * form.world_size} rows, "
                "which would leave old rows in the arrays; give the loader drop_last=True, or give "
                "into() pad=True for zeros"
            )

    def __iter__(self) -> Iterator[Any]:
        """The next epoch, or the rest of one that was resumed. It begins at its first `next`."""
        return new_pass(self._loader, False, self)

    def repeat(self) -> Iterator[Any]:
        """Epoch after epoch with no end, for training that counts steps."""
        return new_pass(self._loader, True, self)

    def peek(self) -> Any:
        """Writes the batch at the loader's place, which does not move, and returns it.

        It gives a step real values to warm up on, before the step is captured.
        """
        return self._loader._started().peek(self._delivery)

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return self._loader._started().batches()
