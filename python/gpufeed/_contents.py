"""What a dataset says of its own columns and rows. `_dataset` adds the views."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native, _wrappers
from ._errors import ArgumentError, DataError, SettingError
from ._fields import Field, _EncodedField, schema_of
from ._rows import row_numbers
from ._values import Progress, Report, check_columns, is_boolean, numeric

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Stats(NamedTuple):
    """A column's figures. NaN is counted, and left out of the rest. `std` is the population's."""

    mean: "NDArray[Any]"
    std: "NDArray[Any]"
    min: "NDArray[Any]"
    max: "NDArray[Any]"
    nan_count: "NDArray[Any]"


class Contents(_wrappers.Unindexed):
    """The methods of a dataset that make no new one."""

    _native: _native.Dataset

    def __len__(self) -> int:
        return self._native.rows()

    def __repr__(self) -> str:
        def kind(field: Field) -> str:
            item = f"{'list of ' * field.is_ragged}{field.dtype}{[*field.shape] or ''}"
            return "encoded image" if field.is_encoded else item

        columns = [f"{name!r}: {kind(field)}" for name, field in self.schema.items()]
        more = [f"and {len(columns) - 20} more"] if len(columns) > 20 else []
        return f"gpufeed.Dataset({len(self)} rows, {', '.join(columns[:20] + more)})"

    @cached_property
    def _fields(self) -> dict[str, Field]:
        fields = schema_of(self._native.fields(), self._native.ragged())
        return fields | {name: _EncodedField(*fields[name]) for name in self._native.encoded()}

    @property
    def schema(self) -> dict[str, Field]:
        """The columns, as they are stored."""
        return dict(self._fields)

    @property
    def distinct_rows(self) -> int:
        """The rows that have numbers: those that a mix or a sample draws from, or else `len`."""
        return self._native.distinct_rows()

    @property
    def skipped(self) -> dict[str, str]:
        """The files' columns that could not be used or converted, each with the reason."""
        return dict(self._native.skipped())

    def vocabulary(self, column: str) -> list[Any] | None:
        """The words behind a column of codes, if it has any.

        Each is a string, but for the None that a conversion lists for missing values.
        """
        check_columns([column], self._fields)
        return self._native.vocabulary(column)

    def column(self, name: str) -> Any:
        """All of one column as a NumPy array, or of a ragged one as a list of arrays.

        No other column is read.
        """
        check_columns([name], self._fields)
        field = self._fields[name]
        if field.dtype == "bfloat16":
            raise DataError(f"column {name!r} holds bfloat16, which NumPy lacks; use a loader")
        if not field.is_ragged:
            values: NDArray[Any] = self._native.column(name).view(field.dtype)
            return values.reshape(-1, *field.shape)
        flat, offsets = self._native.lists(name)
        values = flat.view(field.dtype).reshape(-1, *field.shape)
        return [values[start:stop] for start, stop in pairwise(offsets.tolist())]

    def lengths(self, column: str) -> "NDArray[Any]":
        """The number of items in each row of a ragged column, as int64."""
        check_columns([column], self._fields)
        return self._native.lengths(column).astype("int64")

    def source_rows(self, rows: Any = None) -> "NDArray[Any]":
        """The numbers that the rows have in the data as it was opened, as int64.

        `rows` asks for only some, such as a batch's `index` column. Through a concat or a mix, the
        opened datasets are numbered one after another, and views of one share its numbers.
        """
        return self._native.source_rows(None if rows is None else row_numbers(rows)).view("int64")

    def file_names(self, rows: Any) -> list[str]:
        """The file behind each of these row numbers, such as a batch's `index` column.

        A member of a tar shard is named as "shard.tar/member". Hugging Face's images have their
        stored path, and a converted folder's rows the names of the files that they were made from.
        """
        if hasattr(rows, "tolist"):
            rows = rows.tolist()
        elif hasattr(rows, "__dlpack__"):
            rows = numeric(rows, "rows").tolist()
        numbers = list(rows) if isinstance(rows, Iterable) else [rows]
        count = self.distinct_rows
        for row in numbers:
            if is_boolean(row) or not hasattr(row, "__index__"):
                raise ArgumentError(f"rows: takes row numbers, and has {row!r}")
            if not 0 <= row < count:
                raise SettingError(f"rows: has {row}, but the dataset has {count} rows")
        return self._native.file_names(numbers)

    @property
    def packing(self) -> Report | None:
        """The figures of the `pack` behind this view, such as `fill` and `dropped_tokens`."""
        counts = self._native.packing()
        return None if counts is None else Report.parse(counts)

    def documents(self, row: int) -> list[tuple[int, int, int]]:
        """What a pack holds: each document's source row, and the start and stop of its tokens."""
        return self._native.documents({"row": row})

    def stats(
        self,
        column: str,
        *,
        axis: int | None = None,
        pooled: bool = False,
        progress: Progress | None = None,
    ) -> Stats:
        """Reads a column once, in bounded memory, and gives figures for each element of a row.

        With `axis` there is a figure for each index of that axis of a row, such as a channel, and
        with `pooled` one in all. `progress` is called with the rows done and the rows in all.
        """
        import numpy as np

        check_columns([column], self._fields)
        if pooled and axis is not None:
            raise SettingError("axis: cannot be given with pooled=True; choose one")
        settings = {"axis": axis, "pooled": pooled, "progress": progress}
        shape, figures, nans = self._native.stats(column, settings)
        mean, std, least, most = np.reshape(figures, [4, *shape])
        return Stats(mean, std, least, most, np.reshape(nans, shape))
