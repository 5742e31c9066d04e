"""Masks, row numbers and weights, from whichever library a user has them in."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ._errors import ArgumentError, SettingError
from ._values import numeric

if TYPE_CHECKING:
    from numpy.typing import NDArray


def _flat(values: Any, name: str) -> "NDArray[Any]":
    import numpy as np

    if type(values).__module__.partition(".")[0] == "torch":
        values = values.detach().cpu()
    elif isinstance(values, Iterator):
        values = list(values)
    # Polars counts its nulls with a method, and Arrow with an attribute.
    nulls = getattr(values, "null_count", 0)
    nulls = nulls() if callable(nulls) else nulls
    has_gaps = np.ma.is_masked(values) or getattr(values, "hasnans", False)
    if has_gaps or (isinstance(nulls, int) and nulls):
        raise ArgumentError(f"{name}: has missing values; fill them in, or leave them out")
    try:
        array = np.asarray(values)
        if array.dtype == object:
            array = np.asarray(array.tolist())
    except (TypeError, ValueError, RuntimeError) as cause:
        raise ArgumentError(f"{name}: cannot be made a NumPy array: {cause}") from cause
    if array.dtype == object and any(value is None for value in array.flat):
        raise ArgumentError(f"{name}: has missing values; fill them in, or leave them out")
    if array.ndim != 1:
        given = f"has the shape {array.shape}" if array.ndim else f"is a {type(values).__name__}"
        raise ArgumentError(f"{name}: {given}; give a list or an array with one axis")
    return array


def packed_mask(mask: Any) -> tuple[bytes, int]:
    """A mask's bits, which are all that a pickle keeps of it, and their number."""
    import numpy as np

    array = _flat(mask, "mask")
    if array.dtype != bool and array.size:
        raise ArgumentError(
            f"mask: holds {array.dtype}, not True and False; give a comparison such as "
            "`values != 0`, or use `take` for row numbers"
        )
    return np.packbits(array.astype(bool, copy=False), bitorder="little").tobytes(), len(array)


def row_numbers(rows: Any) -> "NDArray[Any]":
    """A copy of these row numbers, as uint64."""
    import numpy as np

    array = _flat(rows, "rows")
    if array.size and array.dtype.kind not in "iu":
        cure = "use `filter` for a mask" if array.dtype == bool else "give integers"
        raise ArgumentError(f"rows: holds {array.dtype}, not row numbers; {cure}")
    if array.size and array.min() < 0:
        raise SettingError(f"rows: has {array.min()}; rows count from 0, and not from the end")
    return array.astype(np.uint64)


def weights_for(things: str, weights: Any) -> "NDArray[Any]":
    """A copy of the weights, so that a pickle has them as they were given."""
    array = numeric(weights, "weights:")
    if array.ndim != 1 or array.dtype.kind == "c":
        raise ArgumentError(
            f"weights: is {array.dtype} of shape {array.shape}; "
            f"give a list with a real number for each of the {things}"
        )
    copy: NDArray[Any] = array.copy()
    return copy
