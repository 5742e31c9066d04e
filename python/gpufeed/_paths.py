"""Datasets of files, which pickle by their paths."""

import errno
import os
import pathlib
from typing import Any

from . import _native
from ._dataset import Dataset
from ._errors import os_error
from ._values import Progress, is_path, listed

_PATTERN_MARKS = frozenset("*?[{")


def native_settings(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"schema": list(options["schema"].values())}


def from_files(
    name: str | None, paths: Any, options: dict[str, Any], progress: Progress | None
) -> Dataset:
    native = _native.Dataset.open(name, paths, native_settings(options), progress)
    whole = [os.path.join(os.getcwd(), path) for path in listed(paths)]
    literal = {part for path in whole if (part := _literal_part(path))}
    return Dataset(
        native, _found_again, name, whole[0] if is_path(paths) else whole, options, literal
    )


def _literal_part(path: str) -> str | None:
    """The longest start of a path that exists, and would be a pattern if it did not."""
    if _PATTERN_MARKS.isdisjoint(path):
        return None
    parts = (pathlib.Path(path), *pathlib.Path(path).parents)
    odd = (part for part in parts if not _PATTERN_MARKS.isdisjoint(part.name))
    return next((str(part) for part in odd if os.path.lexists(part)), None)


def _found_again(
    name: str | None, paths: Any, options: dict[str, Any], literal: set[str]
) -> Dataset:
    """Opens a pickle's files. A name that has gone since must not match others in its place."""
    if gone := [path for path in literal if not os.path.lexists(path)]:
        message = f"{gone[0]!r} was there when the dataset was pickled, and is gone; open it again"
        raise os_error(message, errno.ENOENT, gone[0])
    return from_files(name, paths, options, None)
