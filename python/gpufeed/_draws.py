"""Views that draw their rows anew in each epoch."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _native
from ._dataset import Dataset
from ._errors import ArgumentError
from ._values import check_columns, numeric, raw

if TYPE_CHECKING:
    from numpy.typing import NDArray


def _weights(weights: Any, things: str) -> "NDArray[Any]":
    """A copy, so that a pickle has the weights as they were given."""
    array = numeric(weights, "weights:")
    if array.ndim != 1 or array.dtype.kind == "c":
        raise ArgumentError(
            f"weights: is {array.dtype} of shape {array.shape}; "
            f"give a list with a real number for each of the {things}"
        )
    copy: NDArray[Any] = array.copy()
    return copy


def mix(datasets: Iterable[Dataset], weights: Any = None, rows: int | None = None) -> Dataset:
    parts = list(datasets) if isinstance(datasets, Iterable) else None
    if parts is None or not all(isinstance(part, Dataset) for part in parts):
        raise ArgumentError("mix: takes a list of datasets, such as mix([web, code], [0.7, 0.3])")
    shares = None if weights is None else _weights(weights, "datasets").astype("float64").tolist()
    native = _native.mix([part._native for part in parts], shares, {"rows": rows})
    return Dataset(native, mix, parts, shares, rows)


def sample(data: Dataset, weights: Any, rows: int | None = None) -> Dataset:
    kept = _weights(weights, "rows")
    native = _native.sample(data._native, raw(kept.astype("float64", copy=False)), {"rows": rows})
    return Dataset(native, sample, data, kept, rows)


def balance(data: Dataset, column: str, rows: int | None = None) -> Dataset:
    check_columns([column], data._fields)
    native = _native.balance(data._native, column, {"rows": rows})
    return Dataset(native, balance, data, column, rows)
