"""Datasets that take their rows from several others."""

from collections.abc import Iterable
from typing import Any

from . import _native
from ._dataset import Dataset
from ._errors import ArgumentError
from ._rows import weights_for


def concat(datasets: Iterable[Dataset]) -> Dataset:
    """The rows of these datasets, one after another. Nothing is copied.

    They need the same columns, with the same shapes and vocabularies. Integers of different widths
    become the narrowest type that holds them all.
    """
    parts = _parts(datasets, "concat", "[first, second]")
    return Dataset(_native.Dataset.concat([part._native for part in parts]), concat, parts)


def mix(datasets: Iterable[Dataset], weights: Any = None, rows: int | None = None) -> Dataset:
    """Draws `rows` rows in each epoch from these datasets, in proportion to their weights."""
    parts, shares = _parts(datasets, "mix", "[web, code], [0.7, 0.3]"), None
    if weights is not None:
        shares = weights_for("datasets", weights).astype("float64").tolist()
    native = _native.mix([part._native for part in parts], shares, {"rows": rows})
    return Dataset(native, mix, parts, shares, rows)


def _parts(datasets: Iterable[Dataset], function: str, example: str) -> list[Dataset]:
    parts = list(datasets) if isinstance(datasets, Iterable) else None
    if parts is None or not all(isinstance(part, Dataset) for part in parts):
        raise ArgumentError(f"{function}: takes a list of datasets, such as {function}({example})")
    return parts
