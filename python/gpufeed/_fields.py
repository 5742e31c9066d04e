"""What a column's rows are like."""

from collections.abc import Iterable
from typing import NamedTuple


class Field(NamedTuple):
    """A column's type, by NumPy's name for it, and the shape of one of its rows."""

    dtype: str
    shape: tuple[int, ...] = ()

    @property
    def is_encoded(self) -> bool:
        """Whether each row is an encoded image of any size, which a loader decodes."""
        return False

    @property
    def is_ragged(self) -> bool:
        """Whether each row is a list of any length. The shape is then that of one item."""
        return False


class _EncodedField(Field):
    """A class of its own, so that a field stays the pair that programs unpack and compare."""

    __slots__ = ()

    @property
    def is_encoded(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Field(dtype={self.dtype!r}, shape={self.shape}, is_encoded=True)"


class _RaggedField(Field):
    __slots__ = ()

    @property
    def is_ragged(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Field(dtype={self.dtype!r}, shape={self.shape}, is_ragged=True)"


def schema_of(fields: Iterable[tuple[str, str, list[int]]], ragged: list[str]) -> dict[str, Field]:
    schema = {name: Field(dtype, tuple(shape)) for name, dtype, shape in fields}
    return schema | {name: _RaggedField(*schema[name]) for name in ragged}
