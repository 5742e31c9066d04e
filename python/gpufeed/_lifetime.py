"""Stops every thread before the interpreter begins to take itself apart."""

import atexit
import weakref
from typing import Protocol

from . import _native


class Stoppable(Protocol):
    def _stop(self) -> None: ...


running: "weakref.WeakSet[Stoppable]" = weakref.WeakSet()


@atexit.register
def _stop_all() -> None:
    for owner in list(running):
        owner._stop()
    _native.wait_for_closing()
