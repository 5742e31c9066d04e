"""What a column can go through. A column's whole chain runs as one kernel."""

import os
import pathlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Literal

from ._errors import ArgumentError, DataError, os_error
from ._fields import Field
from ._values import Path, by_column, dtype_name, image_size, listed, numeric, raw

_Size = int | Sequence[int]


class Transform:
    """One link in a column's chain. Arithmetic gives float32 unless the chain has a `Cast`.

    An image is a row of two or three axes. It is taken as height, width, channels if the chain has
    `ChannelsFirst` or only its last axis is 4 or less, and otherwise as channels, height, width.
    Random choices depend on the seed, the epoch and the row's number alone.
    """

    def _settings(self) -> dict[str, Any]:
        return {
            name: _PREPARE[name](value) if name in _PREPARE else value
            for name, value in vars(self).items()
        }


# How each field of these names is handed to the native module.
_PREPARE: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["dtype", "input_dtype"], dtype_name),
    **dict.fromkeys(["shape", "arguments", "block"], listed),
    "size": image_size,
}


class _Arithmetic(Transform):
    """Arithmetic on each element. Each field but `axis` is a number or an array of constants."""

    def _settings(self) -> dict[str, Any]:
        return {name: it if name == "axis" else _array(it) for name, it in vars(self).items()}


def _array(values: Any) -> tuple[list[int], list[float]]:
    array = numeric(values, "a transform's constant")
    return list(array.shape), array.reshape(-1).tolist()


@dataclass(frozen=True)
class Normalize(_Arithmetic):
    """`(x - mean) / std`. Both broadcast against a row as in NumPy, or run along its `axis`."""

    mean: Any
    std: Any
    axis: int | None = None


@dataclass(frozen=True)
class Scale(Transform):
    """`x * factor`. `Scale(1 / 255)` lets torchvision's constants be given to `Normalize`."""

    factor: float


@dataclass(frozen=True)
class Cast(Transform):
    """Converts to any float type, or to an integer type that holds every stored value."""

    dtype: Any


@dataclass(frozen=True)
class FillNaN(_Arithmetic):
    """Puts `value`, which broadcasts against a row, in place of NaN. Other transforms keep NaN."""

    value: Any = 0.0


@dataclass(frozen=True)
class Clip(_Arithmetic):
    """Keeps values from `min` to `max`, which broadcast against a row."""

    min: Any = -float("inf")
    max: Any = float("inf")


@dataclass(frozen=True)
class Log1p(_Arithmetic):
    """`log(1 + x)`."""


@dataclass(frozen=True)
class OneHot(Transform):
    """Turns each integer code into a last axis of zeros and ones. Only a `Cast` may follow.

    With a list of sizes, a row's codes become their one-hot vectors end to end.
    """

    num_classes: int | Sequence[int]
    out_of_range: Literal["error", "zeros"] = "error"


@dataclass(frozen=True)
class Pad(Transform):
    """Pads a ragged column's rows to the batch's longest. Only a `Cast` may follow.

    Args:
        value: What the padding holds. By default that is -100 in a column named "labels", which
            losses pass over, and 0 in any other.
        multiple: Rounds the batch's width up to a multiple of this.
        side: Where the padding goes. Generating text needs it on the left.
        mask: The name of an added int64 column, with 1 for each item and 0 for padding.
        max_length: Drops the items of a row that come after so many. With an equal `multiple`,
            all batches have one width.
    """

    value: float | None = None
    _: KW_ONLY
    multiple: int = 1
    side: Literal["right", "left"] = "right"
    mask: str | None = None
    max_length: int | None = None


@dataclass(frozen=True)
class RandomCrop(Transform):
    """Pads an image with zeros on every side, and takes `size` from a random place."""

    size: _Size
    padding: int = 0


@dataclass(frozen=True)
class CenterCrop(Transform):
    """Takes `size` from an image's middle, padding a smaller image with zeros."""

    size: _Size


@dataclass(frozen=True)
class RandomHorizontalFlip(Transform):
    """Mirrors an image left to right, with probability `p`."""

    p: float = 0.5


@dataclass(frozen=True)
class RandomVerticalFlip(Transform):
    """Mirrors an image top to bottom, with probability `p`."""

    p: float = 0.5


@dataclass(frozen=True)
class Resize(Transform):
    """Resizes bilinearly.

    Args:
        size: `(height, width)`. One number means a square, and is refused for images of varying
            size, where torchvision would take it for `shorter`.
        shorter: The length of the shorter side, in place of `size`. The image keeps its shape.
        antialias: Averages all the pixels that shrink into one, as Pillow does, and keeps uint8.
            It is on by default, except for a `size` on stored arrays.
    """

    size: _Size | None = None
    _: KW_ONLY
    shorter: int | None = None
    antialias: bool | None = None

    def _settings(self) -> dict[str, Any]:
        if (self.size is None) == (self.shorter is None):
            raise ArgumentError(f"transforms: {self!r} needs one of size and shorter")
        return {**super()._settings(), "is_square": len(listed(self.size)) == 1}


@dataclass(frozen=True)
class RandomResizedCrop(Transform):
    """Resizes a random box to `size`, with torchvision's distribution. It keeps uint8.

    `scale` bounds the box's share of the image's area, and `ratio` its width over its height.
    """

    size: _Size
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)
    _: KW_ONLY
    antialias: bool = True


@dataclass(frozen=True)
class ChannelsFirst(Transform):
    """Turns height, width, channels into channels, height, width."""


@dataclass(frozen=True)
class CustomKernel(Transform):
    """A kernel of your own, as the last link of a column's chain.

    Unless `block` and `grid` say otherwise, it is launched in blocks of 256 threads, one for each
    delivered element, and must ignore the threads past the end. Nothing can check that it stays
    within its two buffers.

    Args:
        ptx: The PTX as text, or its file as a `pathlib.Path`.
        entry: The kernel's name.
        input_dtype: The type that it reads: the column's, or that which the links before it give.
        dtype: The type that it writes.
        shape: The shape of a row that it writes.
        arguments: What its parameters get: "input", "input_slice", "output", "output_slice",
            "rows", or a number.
        input_shape: The shape of a row that it reads. A column of another is then refused.
        threads_per_row: Launches this many threads for each row instead.
        cpu_twin: Maps one NumPy row to another, for the CPU device. It runs under the GIL.
        block: The threads of a block, along one to three axes.
        grid: The blocks along one to three axes: each a number, or "rows" for one for each row of
            the batch. It takes the place of `threads_per_row`.
        shared_bytes: The dynamic shared memory of each block.
    """

    ptx: Path = field(repr=False)
    entry: str
    _: KW_ONLY
    input_dtype: Any
    dtype: Any
    shape: _Size
    arguments: Sequence[str | int | float] = ("input", "output", "rows")
    input_shape: Sequence[int] | None = None
    threads_per_row: int | None = None
    cpu_twin: Callable[[Any], Any] | None = None
    block: _Size = 256
    grid: int | Literal["rows"] | Sequence[int | Literal["rows"]] | None = None
    shared_bytes: int = 0

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if isinstance(self.ptx, os.PathLike):
            try:
                settings["ptx"] = pathlib.Path(self.ptx).read_text(errors="replace")
            except OSError as cause:
                raise os_error(f"ptx: {cause}", cause.errno, os.fspath(self.ptx)) from cause
        if self.grid is not None:
            settings["grid"] = listed(self.grid)
        if self.cpu_twin:
            delivered = Field(settings["dtype"], tuple(settings["shape"]))
            settings["cpu_twin"] = partial(
                _on_bytes, self.cpu_twin, settings["input_dtype"], delivered
            )
        return settings


def _on_bytes(
    twin: Callable[[Any], Any], dtype: str, delivered: Field, row: bytes, shape: list[int]
) -> Any:
    import numpy as np

    result = np.asarray(twin(np.frombuffer(row, dtype).reshape(shape)))
    if result.shape != delivered.shape:
        raise DataError(f"it returned a row of shape {result.shape}, not {delivered.shape}")
    return raw(result.astype(delivered.dtype, copy=False))


def chains(transforms: object) -> list[tuple[str, str, Any]]:
    """Each link as the native module takes it: its column, its kind and its settings."""
    links = []
    for column, chain in by_column("transforms", transforms).items():
        for link in listed(chain):
            if not isinstance(link, Transform):
                raise ArgumentError(
                    f"transforms: column {column!r} has {link!r}, which cannot run in a kernel; "
                    "use gpufeed's transforms, or call it on each batch in the training loop"
                )
            links.append((column, type(link).__name__, link._settings()))
    return links
