"""Datasets, and views of them."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native, _wrappers
from ._errors import ArgumentError, DataError, SettingError
from ._fields import Field, _EncodedField, schema_of
from ._rows import packed_mask, row_numbers
from ._values import Progress, Report, check_columns, is_boolean, listed, numeric

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Stats(NamedTuple):
    """A column's figures. NaN is counted, and left out of the rest. `std` is the population's."""

    mean: "NDArray[Any]"
    std: "NDArray[Any]"
    min: "NDArray[Any]"
    max: "NDArray[Any]"
    nan_count: "NDArray[Any]"


class Dataset(_wrappers.Unindexed):
    """Named columns with the same number of rows, made by `gpufeed.open`.

    Views share the data. A pickle holds the paths of files, and the values of arrays.
    """

    def __init__(self, native: _native.Dataset, make: Callable[..., "Dataset"], *arguments: Any):
        self._native = native
        self._recipe = make, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (*self._recipe, len(self), self.schema)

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

    def join(self, other: "Dataset") -> "Dataset":
        """Puts the columns of `other` beside these."""
        if not isinstance(other, Dataset):
            raise ArgumentError(f"join: takes a Dataset, not a {type(other).__name__}")
        make, parts = self._recipe
        native = _native.Dataset.joined(self._native, [other._native])
        return Dataset(native, joined, *(parts if make is joined else [self]), other)

    def select(self, *columns: str | Iterable[str]) -> "Dataset":
        """Only these columns. The others are not read."""
        names = [name for group in columns for name in listed(group)]
        check_columns(names, self._fields)
        return _view(self, "select", names)

    def stack(self, name: str, columns: Iterable[str]) -> "Dataset":
        """Replaces these columns by one, `name`, whose rows hold their values end to end."""
        columns = listed(columns)
        check_columns(columns, self._fields)
        return _view(self, "stack", {"name": name, "columns": columns})

    def slice(self, start: int = 0, stop: int | None = None) -> "Dataset":
        """Only the rows from `start` up to `stop`."""
        stop = self.distinct_rows if stop is None else stop
        return _view(self, "slice", {"start": start, "stop": stop})

    def filter(self, mask: Any) -> "Dataset":
        """Only the rows for which `mask` is True. It has a value for each row."""
        return _view(self, "filter", *packed_mask(mask))

    def take(self, rows: Any) -> "Dataset":
        """The rows with these numbers, in this order and as often as they are named.

        Rows that are out of the stored order are read one by one, so sort them if you can.
        """
        return _view(self, "take", row_numbers(rows))

    def sample(self, weights: Any, rows: int | None = None) -> "Dataset":
        """Draws `rows` rows anew in each epoch, each in proportion to its weight."""
        drawn: Dataset = _draws().sample(self, weights, rows)
        return drawn

    def balance(self, column: str, rows: int | None = None) -> "Dataset":
        """Draws `rows` rows anew in each epoch, as many for each value of `column`."""
        drawn: Dataset = _draws().balance(self, column, rows)
        return drawn

    def split(
        self,
        fraction: float,
        seed: int = 0,
        *,
        block_rows: int | None = None,
        gap: bool | None = None,
    ) -> tuple["Dataset", "Dataset"]:
        """A training set, and a validation set with `fraction` of the rows, spread evenly.

        Blocks of `block_rows` stay on one side. That makes the validation set cheaper to read,
        but may leave classes of sorted data out of it.

        For windows, `gap=True` drops the training windows that share a step with a validation
        window. A block is then about eight times as long as a window, and otherwise one row.
        """
        settings = {"fraction": fraction, "seed": seed, "block_rows": block_rows, "gap": gap}
        sides = _view(self, "split", settings, False), _view(self, "split", settings, True)
        if gap is None and self._native.has_overlaps():
            warnings.warn(
                "these windows overlap, so validation steps will be trained on; give gap=True to "
                "keep the two sides apart, or gap=False if that is meant",
                RuntimeWarning,
                stacklevel=2,
            )
        return sides

    def apart_from(self, other: "Dataset") -> "Dataset":
        """Only the windows that share no step with one of `other`, or the rows that it lacks."""
        if not isinstance(other, Dataset):
            raise ArgumentError(f"apart_from: takes a Dataset, not a {type(other).__name__}")
        return Dataset(self._native.apart_from(other._native), Dataset.apart_from, self, other)

    def windows(
        self,
        columns: Mapping[str, tuple[str, int, int]],
        stride: int = 1,
        *,
        groups: str | None = None,
    ) -> "Dataset":
        """Takes the rows as the steps of series, and has a row for each window over them.

        `columns` is such as {"past": ("x", 0, 96), "future": ("x", 96, 120)}: for each name a
        column, and its steps from the window's first. No window goes across the end of a file, over
        rows that this view leaves out, or across a change in the column `groups`.
        """
        if not isinstance(columns, Mapping) or not all(
            isinstance(own, tuple | list) and len(own) == 3 for own in columns.values()
        ):
            raise ArgumentError(
                "windows: takes a dict with a column, a start and a stop for each name, such as "
                '{"past": ("x", 0, 96), "future": ("x", 96, 120)}'
            )
        check_columns([own[0] for own in columns.values()], self._fields)
        check_columns([] if groups is None else [groups], self._fields)
        cuts = [
            {"name": name, "column": column, "start": start, "stop": stop}
            for name, (column, start, stop) in columns.items()
        ]
        return _view(self, "windows", cuts, {"stride": stride, "groups": groups})

    def pack(
        self,
        column: str,
        length: int,
        *,
        long: Literal["split", "truncate"] = "split",
        pad: int = 0,
        cu_seq_lens: bool = False,
    ) -> "Dataset":
        """Packs the documents of a ragged column into rows of `length` tokens, filled with `pad`.

        A loader adds `position_ids`, `labels` unless the dataset has its own, and with
        `cu_seq_lens` the lengths that FlashAttention takes. Other ragged columns are packed beside
        the tokens, and `skipped` lists those that are left out. A longer document is cut into
        pieces, or with `long="truncate"` loses its end.
        """
        check_columns([column], self._fields)
        settings = {"length": length, "long": long, "pad": pad, "cu_seq_lens": cu_seq_lens}
        packed = _view(self, "pack", column, settings)
        if (counts := packed.packing) and counts.dropped_tokens:
            warnings.warn(
                f"pack drops {counts.dropped_tokens} of {counts.dropped_tokens + counts.tokens} "
                f"tokens, from the ends of {counts.truncated_documents} documents; "
                'long="split" keeps them',
                RuntimeWarning,
                stacklevel=2,
            )
        return packed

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


def _draws() -> Any:
    """That module makes datasets, so it imports this one."""
    return import_module("._draws", __package__)


def concat(datasets: Iterable[Dataset]) -> Dataset:
    """The rows of these datasets, one after another. Nothing is copied.

    They need the same columns, with the same shapes and vocabularies. Integers of different widths
    become the narrowest type that holds them all.
    """
    parts = list(datasets) if isinstance(datasets, Iterable) else None
    if parts is None or not all(isinstance(part, Dataset) for part in parts):
        raise ArgumentError("concat: takes a list of datasets, such as concat([first, second])")
    return Dataset(_native.Dataset.concat([part._native for part in parts]), concat, parts)


def mix(datasets: Iterable[Dataset], weights: Any = None, rows: int | None = None) -> Dataset:
    """Draws `rows` rows in each epoch from these datasets, in proportion to their weights."""
    drawn: Dataset = _draws().mix(datasets, weights, rows)
    return drawn


def _view(data: Dataset, method: str, *arguments: Any) -> Dataset:
    # Stored pickles name a join this way.
    if method == "join":
        return data.join(*arguments)
    return Dataset(getattr(data._native, method)(*arguments), _view, data, method, *arguments)


def joined(*parts: Dataset) -> Dataset:
    """Many datasets side by side, with a pickle that does not nest."""
    native = _native.Dataset.joined(parts[0]._native, [part._native for part in parts[1:]])
    return Dataset(native, joined, *parts)


def _reopen(
    make: Callable[..., Dataset], arguments: tuple[Any, ...], rows: int, schema: dict[str, Field]
) -> Dataset:
    data = make(*arguments)
    if (len(data), data.schema) != (rows, schema):
        raise DataError(
            f"the files have changed since the dataset was pickled: it had {rows} rows of "
            f"{schema}, and is now {data!r}; open it again"
        )
    return data
