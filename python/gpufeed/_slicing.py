"""Columns that are read by slicing an object, such as an h5py or Zarr array."""

import weakref
from numbers import Integral
from typing import Any

from . import _native
from ._dataset import Dataset
from ._errors import DataError
from ._values import dtype_name, numeric, raw


def _chunk_rows(store: Any) -> int | None:
    """h5py and Zarr give the shape of a chunk. What other libraries mean by `chunks` is ignored."""
    shape = getattr(store, "chunks", None)
    rows = shape[0] if isinstance(shape, tuple) and shape else None
    return max(int(rows), 1) if isinstance(rows, Integral) else None


def described(name: str, array: Any) -> tuple[str, str, list[int]]:
    if not array.shape:
        raise DataError(f"column {name!r} is a single number; give an array with an axis of rows")
    return name, dtype_name(array.dtype), list(array.shape[1:])


def sliced(name: str, store: Any) -> Dataset:
    column = described(name, store)

    def read(start: int, stop: int) -> Any:
        rows = numeric(store[start:stop], f"column {name!r}")
        if described(name, rows) != column:
            raise DataError(
                f"column {name!r} gave {rows.dtype}{list(rows.shape)}, not {column[1:]}"
            )
        return raw(rows)

    # The collector cannot see into the native dataset, so a store that keeps its own loader would
    # never be freed if that held the reader.
    native = _native.Dataset.from_reader(
        column, store.shape[0], weakref.proxy(read), _chunk_rows(store)
    )
    data = Dataset(native, sliced, name, store)
    vars(data)["_reader"] = read
    return data
