"""What a column can go through. A column's whole chain runs as one kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._errors import ArgumentError
from ._values import dtype_name, listed, numeric


class Transform:
    """One link in a column's chain. Arithmetic gives float32 unless the chain has a `Cast`."""

    def _settings(self) -> dict[str, Any]:
        return dict(vars(self))


def _array(values: Any, name: str) -> tuple[list[int], list[float]]:
    array = numeric(values, name)
    return list(array.shape), array.reshape(-1).tolist()


@dataclass(frozen=True)
class Normalize(Transform):
    """`(x - mean) / std`. Both broadcast against a row as in NumPy, or run along its `axis`."""

    mean: Any
    std: Any
    axis: int | None = None

    def _settings(self) -> dict[str, Any]:
        return {
            "mean": _array(self.mean, "mean"),
            "std": _array(self.std, "std"),
            "axis": self.axis,
        }


@dataclass(frozen=True)
class Scale(Transform):
    """`x * factor`. `Scale(1 / 255)` lets torchvision's constants be given to `Normalize`."""

    factor: float


@dataclass(frozen=True)
class Cast(Transform):
    """Converts to any float type, or to an integer type that holds every stored value."""

    dtype: Any

    def _settings(self) -> dict[str, Any]:
        return {"dtype": dtype_name(self.dtype)}


def chains(transforms: object) -> list[tuple[str, str, dict[str, Any]]]:
    """Each link as the native module takes it: its column, its kind and its settings."""
    if not isinstance(transforms, Mapping):
        raise ArgumentError('transforms: give a dict by column, such as {"x": [Scale(1 / 255)]}')
    links = [(column, link) for column, chain in transforms.items() for link in listed(chain)]
    for column, link in links:
        if not isinstance(link, Transform):
            raise ArgumentError(
                f"transforms: column {column!r} has {link!r}, which cannot run in a kernel; use "
                "gpufeed's transforms, or call it on each batch in the training loop"
            )
    return [(column, type(link).__name__, link._settings()) for column, link in links]
