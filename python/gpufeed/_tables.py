"""The tables of Hugging Face's datasets, pandas and pyarrow, each as an Arrow table."""

from typing import Any

from ._arrow import from_table, pyarrow, wanted
from ._dataset import Dataset
from ._errors import ArgumentError, DataError
from ._lists import flattened
from ._values import is_of

_DICTIONARY_ADVICE = "encode them with pyarrow.compute.dictionary_encode"


def open_table(source: Any, options: dict[str, Any]) -> Dataset | None:
    """`None` unless `source` is a table."""
    if is_of(source, "datasets", "IterableDataset", "IterableDatasetDict"):
        raise ArgumentError(
            "open: a streamed dataset cannot be read at random; load it without streaming=True, "
            "or save its rows with datasets.Dataset.from_generator"
        )
    if is_of(source, "datasets", "DatasetDict"):
        raise ArgumentError(
            f"open: this is a dict of the splits {list(source)}; open one of them, "
            f"as in open(splits[{next(iter(source), 'train')!r}])"
        )
    if is_of(source, "datasets", "Dataset"):
        return _from_hugging_face(source, options)
    if is_of(source, "pandas", "DataFrame"):
        return _from_frame(source, options)
    if is_of(source, "pyarrow", "Table", "RecordBatch"):
        return from_table(pyarrow().table(source), options, _DICTIONARY_ADVICE, [])
    return None


def from_arrow_lists(name: str, array: Any, options: dict[str, Any]) -> Dataset:
    """A ragged column of a dict, whose other settings are for its files."""
    own = dict.fromkeys(options) | {"schema": {}, "fill": {}, "ragged": [name]}
    return from_table(pyarrow().table({name: array}), own, _DICTIONARY_ADVICE, [])


def _from_hugging_face(source: Any, options: dict[str, Any]) -> Dataset:
    shown = source.format
    if shown["type"] == "custom":
        raise ArgumentError(
            "open: this dataset has a transform, which would not be applied; store its results "
            "with dataset.map, or open dataset.with_format(None) and give the Loader a `map`"
        )
    if not len(source):
        raise DataError("the dataset has 0 rows; give at least one")
    # The table is as renames, casts and slices left it. Its buffers are mapped from the cache files,
    # which the native reader finds by their addresses.
    table = source.data.table.replace_schema_metadata(source.features.arrow_schema.metadata)
    if not shown["output_all_columns"]:
        table = table.select([name for name in table.column_names if name in shown["columns"]])
    rows = None if source._indices is None else source._indices.column(0).to_numpy()
    if rows is not None and options["seq_len"] is not None:
        table, rows = table.take(rows), None
    data = from_table(table, options, "encode them with dataset.class_encode_column", [])
    native = data._native if rows is None else data.take(rows)._native.as_opened()
    # Such a dataset pickles by its files' paths, where its table would by its values.
    return Dataset(native, _from_hugging_face, source, options)


def _from_frame(frame: Any, options: dict[str, Any]) -> Dataset:
    try:
        pa = pyarrow()
    except ImportError as cause:
        raise ArgumentError(
            "open: a DataFrame is read through pyarrow; install that, or give a dict of its columns"
        ) from cause
    all_names = [str(name) for name in frame.columns]
    chosen, names, arrays, left_out = wanted(all_names, options), [], [], []
    for name, (_, series) in zip(all_names, frame.items(), strict=True):
        try:
            if name in chosen:
                arrays.append(_as_arrow(name, series))
                names.append(name)
        except (pa.ArrowException, TypeError, ValueError, OverflowError) as cause:
            left_out.append((name, f"has no type in Arrow ({cause}); convert it with astype"))
    table = pa.Table.from_arrays(arrays, names)
    return from_table(table, options, 'convert them with astype("category")', left_out)


def _as_arrow(name: str, series: Any) -> Any:
    """NaN among floats stays a number, as it does in files. pyarrow would make it a null."""
    import numpy as np

    pa = pyarrow()
    if not isinstance(series.dtype, np.dtype):
        return pa.array(series)
    cells = series.to_numpy()
    if cells.dtype != object:
        return pa.array(cells)
    gaps = series.isna().to_numpy()
    if not len(cells) or not getattr(cells[gaps.argmin()], "ndim", 0):
        return pa.array(np.where(gaps, None, cells))
    # pyarrow takes only arrays of one axis, and of one type even where they are empty.
    values, offsets = flattened(
        name, ([] if gap else it for it, gap in zip(cells, gaps, strict=True))
    )
    items = pa.array(values.reshape(-1))
    for length in reversed(values.shape[1:]):
        items = pa.FixedSizeListArray.from_arrays(items, length)
    return pa.LargeListArray.from_arrays(offsets.view(np.int64), items, mask=pa.array(gaps))
