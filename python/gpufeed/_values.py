"""Users' arguments on their way to the native module, and plain data on its way back."""

import json
import mmap
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _native
from ._errors import ArgumentError, ColumnError, SettingError

Path = str | os.PathLike[str]
Progress = Callable[[int, int], object]


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_of(value: object, module: str, *classes: str) -> bool:
    """Whether `value` has one of a module's classes. It imports nothing, since whoever has such a
    value has imported its module.
    """
    known = (getattr(sys.modules.get(module), name, None) for name in classes)
    return any(isinstance(kind, type) and isinstance(value, kind) for kind in known)


def listed(value: Any) -> list[Any]:
    """The items of a collection, or else the one value."""
    return list(value) if isinstance(value, Iterable) and not is_path(value) else [value]


def image_size(size: Any) -> list[Any]:
    """A height and a width, from both or from the side of a square."""
    sides = listed(size)
    return sides * 2 if len(sides) == 1 else sides


def dtype_name(dtype: Any) -> str:
    """NumPy's name for a type of NumPy, PyTorch or JAX."""
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    import numpy as np

    try:
        return str(np.dtype(dtype).name)
    except TypeError as cause:
        raise ArgumentError(f'dtype: is {dtype!r}; give a name such as "float32"') from cause


def stored_dtype(setting: str, dtype: Any) -> str:
    """The name of a type that describes bytes in a file, where the name alone must say it all."""
    is_swapped = dtype.startswith(">") if isinstance(dtype, str) else _is_big_endian(dtype)
    if is_swapped:
        raise SettingError(
            f"{setting}: {dtype} is big-endian, and such bytes are read as little-endian; "
            "give an np.memmap of that type as the column"
        )
    return dtype_name(dtype)


def _is_big_endian(dtype: Any) -> bool:
    return getattr(dtype, "byteorder", None) == ">"


def is_boolean(value: object) -> bool:
    return isinstance(value, bool) or str(getattr(value, "dtype", "")) == "bool"


def is_costly_to_copy(array: Any) -> bool:
    """Whether `raw` would copy an array that is not in memory now, or whose copy would not fit."""
    if array.flags.c_contiguous and not _is_big_endian(array.dtype):
        return False
    owner = array
    while owner is not None and not isinstance(owner, mmap.mmap):
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    # Sliding windows and broadcasts show the same bytes many times. A copy is faster if it fits.
    return owner is not None or array.nbytes > _native.available_memory() // 2


def raw(array: Any) -> Any:
    """An array's little-endian bytes in C order, with no copy if they are stored so."""
    import numpy as np

    dtype = array.dtype.newbyteorder("<") if _is_big_endian(array.dtype) else array.dtype
    return np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)


def numeric(array: Any, what: str) -> Any:
    """An array of numbers in host memory."""
    import numpy as np

    if np.ma.is_masked(array):
        raise ArgumentError(f"{what} has masked values; give array.filled(value)")
    try:
        array = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as cause:
        raise ArgumentError(f"{what} cannot be made a NumPy array: {cause}") from cause
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        raise ArgumentError(f"{what} holds {array.dtype}, not numbers; convert it with astype")
    return array


def by_column(name: str, value: object) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise ArgumentError(f'{name}: give a dict by column, such as {{"x": {value!r}}}')
    return value or {}


def per_column(name: str, value: object, default: str) -> dict[str, object]:
    """A setting that is a dict by column, or else one value for all, which goes by `default`."""
    return {name: dict(value)} if isinstance(value, Mapping) else {default: value}


def check_columns(names: Iterable[object], known: Iterable[str]) -> None:
    columns = known if isinstance(known, Mapping) else dict.fromkeys(known)
    for name in names:
        if not isinstance(name, str) or name not in columns:
            shown = ", ".join([*map(repr, list(columns)[:20]), *["and more"][: len(columns) > 20]])
            error = ColumnError(f"there is no column {name!r}; the columns are {shown}")
            error.column = str(name)
            raise error


class Report(dict[str, Any]):
    """Plain data whose keys can also be read as attributes. Printing it gives a summary."""

    _text = ""

    @classmethod
    def parse(cls, data: str, text: str = "") -> "Report":
        """Reads JSON from the native module."""
        report: Report = json.loads(data, object_hook=cls)
        report._text = text
        return report

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"a report has no {name!r}; it has {', '.join(self)}")
        return self[name]

    def __str__(self) -> str:
        return self._text or repr(self)
