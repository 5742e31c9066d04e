"""Datasets, their views, and how they are pickled.

Stored pickles name `Stats`, `Field`, `_view`, `joined` and `_reopen` in this module, so those stay.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from . import _native
from ._contents import Contents, Stats  # noqa: F401
from ._errors import ArgumentError, DataError
from ._fields import Field
from ._rows import packed_mask, row_numbers, weights_for
from ._values import check_columns, listed, raw


class Dataset(Contents):
    """Named columns with the same number of rows, made by `gpufeed.open`.

    Views share the data. A pickle holds the paths of files, and the values of arrays.
    """

    def __init__(self, native: _native.Dataset, make: Callable[..., "Dataset"], *arguments: Any):
        # A pickle does not hold `native`, but calls `make(*arguments)` to open the data again.
        self._native = native
        self._recipe = make, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (*self._recipe, len(self), self.schema)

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
        kept = weights_for("rows", weights)
        native = _native.sample(
            self._native, raw(kept.astype("float64", copy=False)), {"rows": rows}
        )
        return Dataset(native, Dataset.sample, self, kept, rows)

    def balance(self, column: str, rows: int | None = None) -> "Dataset":
        """Draws `rows` rows anew in each epoch, as many for each value of `column`."""
        check_columns([column], self._fields)
        native = _native.balance(self._native, column, {"rows": rows})
        return Dataset(native, Dataset.balance, self, column, rows)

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
