"""Ragged columns of arrays or lists in memory."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._dataset import Dataset
from ._errors import ArgumentError, DataError
from ._values import dtype_name, numeric, raw


def from_rows(name: str, given: Any) -> Dataset:
    return from_flat(name, *flattened(name, given))


def flattened(name: str, given: Any) -> tuple[Any, Any]:
    """The rows end to end, which is the only copy that is made of them, and their offsets."""
    import numpy as np

    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise ArgumentError(
            f"ragged: column {name!r} is a {type(given).__name__}; give a list of arrays"
        )
    rows = [_items(name, number, row) for number, row in enumerate(given)]
    if not rows:
        raise DataError(f"column {name!r} has no rows; give at least one")
    # NumPy takes [] for floats with no shape, so an empty row has no say in either.
    filled = [row for row in rows if len(row)] or rows[:1]
    shape = filled[0].shape[1:]
    for number, row in enumerate(rows):
        if len(row) and row.shape[1:] != shape:
            raise DataError(
                f"column {name!r} has items of shape {list(shape)}, but {list(row.shape[1:])} in "
                f"row {number}; only a row's first axis may vary, so transpose or pad the rows"
            )
    values = np.concatenate(filled)
    if values.dtype.kind == "f" and all(row.dtype.kind in "biu" for row in filled):
        raise DataError(
            f"column {name!r} has rows of uint64 and of signed integers, and no type holds both; "
            "convert them to one with astype"
        )
    return values, np.cumsum([0, *map(len, rows)], dtype=np.uint64)


def from_flat(name: str, values: Any, offsets: Any) -> Dataset:
    column = name, dtype_name(values.dtype), list(values.shape[1:])
    native = _native.from_lists(column, raw(values), raw(offsets))
    return Dataset(native, from_flat, name, values, offsets)


def _items(name: str, number: int, row: Any) -> Any:
    what = f"row {number} of column {name!r}"
    if isinstance(row, str) or (isinstance(row, list) and row and isinstance(row[0], str)):
        raise DataError(f"{what} is text; tokenise it, and give the numbers")
    if row is None:
        raise DataError(f"{what} is None; give [] for a row with no items")
    items = numeric(row, what)
    if not items.shape:
        raise DataError(f"{what} is a single number, and no list; leave it out of `ragged`")
    return items
