"""Results, from either device to a .npy file."""

import warnings
from collections.abc import Sized
from typing import Any, Self

from . import _cluster, _lifetime, _native, _results
from ._values import Path


class Writer:
    """Fills a .npy file with a row of results for each row of a dataset, in any order.

    Copying and writing happen on another thread. The file gets its name only when every row has
    arrived, and then replaces any earlier one. Leaving a `with` block calls `close`, or discards
    this rank's rows if there was an exception.

    Args:
        path: The file, which one writer may have at a time. With several ranks, its folder must be
            one that they share.
        rows: The dataset, or its length.
        rank: Found as the loader's is if None, as is `world_size`.
        run: Names this attempt, alike on all ranks, so that the parts of a failed one are never
            merged into it. The default comes from the launcher, and changes with a restart. It is
            needed only for torchrun on several nodes with no process group, or with no launcher.
    """

    _open = False

    def __init__(
        self,
        path: Path,
        rows: int | Sized,
        *,
        rank: int | None = None,
        world_size: int | None = None,
        run: str | None = None,
    ) -> None:
        self._given, self._place = (rank, world_size), _cluster.locate(rank, world_size)
        settings = {
            "path": path,
            "rows": len(rows) if isinstance(rows, Sized) else rows,
            "rank": self._place.rank,
            "world_size": self._place.world_size,
            "run": _cluster.run_name(self._place) if run is None else run,
            "age": _cluster.attempt_seconds(self._place),
        }
        self._native, self._path = _native.Writer(settings), path
        self._open, self._confirmed, self._named = True, False, False
        _lifetime.running.add(self)

    def write(self, values: Any, rows: Any) -> None:
        """Queues a batch of results, with the batch's `index` column as their row numbers.

        Both are arrays of PyTorch, JAX, CuPy or NumPy, on either device, and may be changed as
        soon as this returns. A tensor is detached. bfloat16 is stored as float32.
        """
        if not self._confirmed:
            _cluster.confirm(self._place, *self._given, "writer")
            self._confirmed = True
        self._native.write(_results.output(values, "values"), _results.output(rows, "rows"))

    def close(self) -> bool:
        """Waits until this rank's rows are on the disk, and says whether it gave the file its name.

        The last rank to close does that, and raises an error if a row is missing. The others do
        not wait for it, so put a barrier before reading the file.
        """
        if self._open:
            self._open = False
            self._named = self._native.finish()
        return self._named

    def _discard(self) -> None:
        self._open = False
        self._native.close()

    def _stop(self) -> None:
        if self._open:
            self._discard()
            message = f"{self._path!r} was not written, because its Writer was never closed"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    __del__ = _stop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self.close()
        else:
            self._discard()
