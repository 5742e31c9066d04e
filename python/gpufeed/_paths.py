"""Datasets of files, which pickle by their paths."""

import errno
import json
import os
import pathlib
import re
from collections.abc import Mapping
from typing import Any

from . import _native
from ._dataset import Dataset
from ._errors import ArgumentError, os_error
from ._values import Progress, is_path, listed

_PATTERN_MARKS = frozenset("*?[{")
_ADDRESS = re.compile(r"(s3a?|gc?s|az|abfss?|https?)://?", re.IGNORECASE)
# fsspec passes these dicts on to other libraries, whose names are known too.
_NESTED = ("client_kwargs", "config_kwargs")


class _Hidden(dict[str, str]):
    """Settings that a traceback with its variables does not show."""

    #: As the user gave them, which is how zarr takes them.
    given: Mapping[str, Any]

    def __repr__(self) -> str:
        return repr(dict.fromkeys(self, "..."))


def storage_settings(given: Mapping[str, Any] | None) -> dict[str, str] | None:
    """`storage_options` as text. No message has one of their values, which may be secret."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise ArgumentError(f"storage_options: takes a dict, not a {type(given).__name__}")
    flat = _Hidden()
    flat.given = dict(given)
    for key, value in given.items():
        if not isinstance(key, str):
            raise ArgumentError(f"storage_options: a name is a {type(key).__name__}; give strings")
        if key in _NESTED and isinstance(value, Mapping):
            flat.update((storage_settings(value) or {}) | flat)
        elif isinstance(value, bool | int | float):
            flat[key] = json.dumps(value)
        elif is_path(value):
            flat[key] = os.fspath(value)
        elif value is not None:
            raise ArgumentError(
                f"storage_options: {key!r} is a {type(value).__name__}; "
                "give a string, a number, True or False"
            )
    return flat


def as_typed(path: Any) -> Any:
    """Gives an address back the slash that pathlib has taken from it."""
    text = os.fspath(path) if is_path(path) else None
    found = _ADDRESS.match(text) if isinstance(text, str) else None
    if not found or (not found[0].endswith("//") and os.path.lexists(found[0])):
        return path
    return f"{found[1]}://{found.string[found.end() :]}"


def is_address(path: Any) -> bool:
    return isinstance(path, str) and "://" in path and bool(_ADDRESS.match(path))


def native_settings(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"schema": list(options["schema"].values())}


def from_files(
    name: str | None, paths: Any, options: dict[str, Any], progress: Progress | None
) -> Dataset:
    paths = as_typed(paths) if is_path(paths) else [as_typed(path) for path in paths]
    native = _native.Dataset.open(name, paths, native_settings(options), progress)
    whole = [it if is_address(it) else os.path.join(os.getcwd(), it) for it in listed(paths)]
    literal = {part for path in whole if (part := _literal_part(path))}
    return Dataset(
        native, _found_again, name, whole[0] if is_path(paths) else whole, options, literal
    )


def _literal_part(path: str) -> str | None:
    """The longest start of a path that exists, and would be a pattern if it did not."""
    if _PATTERN_MARKS.isdisjoint(path) or is_address(path):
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
