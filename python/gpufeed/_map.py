"""A user's function on whole batches, as the prefetch threads call it."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import ArgumentError, DataError
from ._values import raw

#: A column's name, type and shape, and its bytes.
_Returned = tuple[str, str, tuple[int, ...], Any]


def _asks_for_generator(function: Callable[..., Any]) -> bool:
    try:
        return "rng" in inspect.signature(function).parameters
    except ValueError:
        # Some built-in callables have no signature.
        return False


class Mapper:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise ArgumentError(
                f"map: is a {type(function).__name__}; give a function from a dict of arrays to a dict"
            )
        self._function, self._is_random = function, _asks_for_generator(function)

    def __call__(self, batch: dict[str, Any], seed: int) -> list[_Returned]:
        import numpy as np

        options = {"rng": np.random.default_rng(seed)} if self._is_random else {}
        try:
            result = self._function(batch, **options)
        except StopIteration as cause:
            # It would end the user's epoch early, and silently.
            raise RuntimeError("map raised StopIteration") from cause
        except Exception as error:
            error.add_note("It was raised by the loader's map.")
            raise
        if not isinstance(result, Mapping):
            raise DataError(f"map: returned a {type(result).__name__}; return a dict of arrays")
        return [_returned(name, value) for name, value in result.items()]


def _returned(name: object, value: Any) -> _Returned:
    import numpy as np

    if not isinstance(name, str):
        raise DataError(f"map: returned the key {name!r}; name each column with a string")
    if str(getattr(value, "dtype", "")) == "bfloat16" and hasattr(value, "tobytes"):
        return name, "bfloat16", value.shape, value.tobytes()
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as cause:
        raise DataError(f"map: column {name!r} is no array ({cause}); give it one shape") from cause
    if array.dtype.kind not in "biufc":
        raise DataError(
            f"map: column {name!r} holds {array.dtype}; return numbers, or leave it out"
        )
    return name, array.dtype.name, array.shape, raw(array)
