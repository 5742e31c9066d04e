"""From paths, arrays and tables to a dataset."""

import mmap
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from . import _native
from ._chunked import from_paths
from ._dataset import Dataset, joined
from ._errors import ArgumentError, DataError, SettingError
from ._lists import from_rows
from ._paths import as_typed, from_files, native_settings, storage_settings
from ._slicing import described, sliced
from ._tables import from_arrow_lists, open_table
from ._values import (
    Path,
    Progress,
    by_column,
    is_boolean,
    is_costly_to_copy,
    is_of,
    is_path,
    listed,
    numeric,
    per_column,
    raw,
    stored_dtype,
)

_BY_COLUMN = ("schema", "vocabularies", "fill", "pad")
_BY_NAME = ("images", "ragged")
_HARMLESS = ("index_folder", "storage_options", "ragged")
# Stored pickles name these two functions in this module.
_files, _sliced = from_files, sliced


class SupportsTable(Protocol):
    """A datasets.Dataset, a DataFrame or an Arrow table, none of whose packages need be there."""

    @property
    def shape(self) -> Any: ...


def open(
    source: Path | Sequence[Path] | Mapping[str, Any] | SupportsTable,
    *,
    dtype: Any = None,
    shape: int | Sequence[int] | None = None,
    seq_len: int | None = None,
    columns: Sequence[str] | None = None,
    schema: Mapping[str, Any] | None = None,
    ragged: Sequence[str] | None = None,
    images: Sequence[str] | None = None,
    upright: bool = False,
    vocabularies: Mapping[str, Sequence[str]] | None = None,
    learn_vocabularies: int | None = None,
    fill: float | Mapping[str, float] | None = None,
    pad: int | Mapping[str, int] | None = None,
    index_folder: Path | None = None,
    storage_options: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Opens data where it lies. Do not change a file or an array while it is open.

    Args:
        source: A file, a folder, a glob, a range such as "x-{00..15}.npy", or a list of those as
            shards. Or a dict with one of those for each column, or an array, or anything else that
            has `shape` and `dtype` and can be sliced, such as an h5py or Zarr array. Or a table:
            a `datasets.Dataset`, a pandas DataFrame, or a pyarrow Table or RecordBatch.
            HDF5 files and Zarr stores need h5py or zarr, and their paths may go on to a member.
            A path may be an address that begins with s3://, gs://, az://, http:// or https://.
        dtype: The type of the elements, for files with no header. It converts nothing.
        shape: The shape of one row of raw binary.
        seq_len: Cuts tokens into the columns "inputs" and "targets", each of this length.
        columns: Opens only these. A dict as `source` makes that choice itself.
        schema: Opens only these columns, each as a type or as `(type, shape)`. With a dict as
            `source`, its other columns are opened as they are stored.
        ragged: The columns whose rows are lists of any length, such as tokenised documents. In a
            dict, such a column may be a list of arrays or of lists.
        images: The Parquet, TFRecord, Arrow or Hugging Face columns that hold encoded images.
        upright: Turns encoded images as their EXIF tags say.
        vocabularies: For strings in Parquet or TFRecord, the words that become codes. For "label"
            in a folder of images, the classes, such as those of the training set.
        learn_vocabularies: Finds the words of each such column that has at most this many.
        fill: What stands for a missing value: one number, or a dict by column.
        pad: The length to pad or cut rows of varying length to: one, or a dict by column.
        index_folder: Where the indexes of TFRecord files and tar shards are kept. Machines can
            share a folder in a bucket.
        storage_options: Settings for addresses, such as "endpoint", "region" and keys, by the names
            of fsspec or object_store. They go before the environment's. A pickle holds them.
        progress: Called with the bytes done and the bytes in all, while files are indexed.
            While a folder of images is listed, the numbers count its classes.
    """
    lists = [] if ragged is None else listed(ragged)
    # The fields of another dataset's schema say so themselves.
    declared = by_column("schema", schema).items()
    lists += [
        name for name, it in declared if getattr(it, "is_ragged", False) and name not in lists
    ]
    options = {
        "dtype": None if dtype is None else stored_dtype("dtype", dtype),
        "shape": None if shape is None else listed(shape),
        "seq_len": seq_len,
        "columns": None if columns is None else listed(columns),
        "schema": {
            name: _declared(name, kind) for name, kind in by_column("schema", schema).items()
        },
        "ragged": lists or None,
        "images": None if images is None else listed(images) or None,
        "upright": upright or None,
        "vocabularies": dict(by_column("vocabularies", vocabularies)),
        "learn_vocabularies": learn_vocabularies,
        "index_folder": as_typed(index_folder),
        "storage_options": storage_settings(storage_options),
        **per_column("fill", fill, "default_fill"),
        **per_column("pad", pad, "default_pad"),
    }
    if (table := open_table(source, options)) is not None:
        return _reviewed(table, options)
    if not isinstance(source, Mapping):
        if not _names_files(source):
            raise ArgumentError(
                f"open: takes paths, a table or a dict of columns, not a {type(source).__name__}; "
                'name an array, as in open({"x": array})'
            )
        return _reviewed(from_paths(None, source, options, progress), options)
    if not source:
        raise DataError("a dataset needs at least one column")
    given = {name: it if name in lists else _file_behind(it) for name, it in source.items()}
    files = [name for name, value in given.items() if _names_files(value)]
    _check_ragged(options, given)
    _check_used(options, files)
    parts = {name: _column(name, value, options, progress) for name, value in given.items()}
    data = joined(*parts.values())
    if files:
        _reviewed(joined(*(parts[name] for name in files)), options)
    return data


def _reviewed(data: Dataset, options: dict[str, Any]) -> Dataset:
    """Refuses, or warns of, a setting that did nothing or something else to all of these files."""
    fill, dtypes = options.get("default_fill"), {field.dtype for field in data._fields.values()}
    if is_boolean(fill) and "bool" not in dtypes:
        raise ArgumentError(f"fill: takes numbers, since no column holds booleans, and is {fill}")
    for name, value in options.get("fill", {}).items():
        if is_boolean(value) and name in data._fields and data._fields[name].dtype != "bool":
            raise ArgumentError(f"fill: is {value} for {name!r}, which holds numbers; give one")
    for note in data._native.review(native_settings(options)):
        warnings.warn(note, RuntimeWarning, stacklevel=3)
    return data


def _check_ragged(options: dict[str, Any], columns: Mapping[str, Any]) -> None:
    for name in options["ragged"] or ():
        if not isinstance(name, str) or name not in columns:
            raise SettingError(f"ragged: {name!r} is not one of the columns, {list(columns)}")
        if name in options.get("pad", ()):
            raise SettingError(
                f"ragged: {name!r} is in `pad` too, which gives its rows one length; choose one"
            )


def _check_used(options: dict[str, Any], files: list[str]) -> None:
    """Refuses a setting that would do nothing to a dict whose columns `files` are in files."""
    if options["columns"] is not None:
        raise SettingError("columns: a dict chooses its own; leave the others out of it")
    known = set(files)
    for key, value in options.items():
        setting = key.removeprefix("default_")
        named = value if key in _BY_COLUMN or (key == "images" and value) else ()
        if strays := [name for name in named if name not in known]:
            raise SettingError(
                f"{setting}: {strays[0]!r} is not one of the columns given as files, {files}"
            )
        if not files and key not in _HARMLESS and value not in (None, {}):
            raise SettingError(
                f"{setting}: applies only to files; np.save the array, and open that"
            )


def _declared(name: str, kind: Any) -> tuple[str, str, list[int]]:
    dtype, shape = kind if isinstance(kind, tuple | list) and len(kind) == 2 else (kind, ())
    axes = listed(shape)
    if any(map(is_boolean, axes)):
        raise ArgumentError(f"schema: the shape of {name!r} is {shape}; give numbers")
    return name, stored_dtype("schema", dtype), axes


def _names_files(value: Any) -> bool:
    return is_path(value) or (isinstance(value, list | tuple) and all(map(is_path, value)))


def _column(name: str, given: Any, options: dict[str, Any], progress: Progress | None) -> Dataset:
    if not isinstance(name, str):
        raise ArgumentError(f"open: a column's name is {name!r}; give a string")
    if _names_files(given):
        own = {
            key: {name: options[key][name]} if name in options.get(key, ()) else {}
            for key in _BY_COLUMN
        }
        named = {key: [name] if name in (options[key] or ()) else None for key in _BY_NAME}
        return from_paths(name, given, options | own | named, progress)
    if name in (options["ragged"] or ()):
        is_arrow = is_of(given, "pyarrow", "Array", "ChunkedArray")
        return from_arrow_lists(name, given, options) if is_arrow else from_rows(name, given)
    if _has_lists_of_several_lengths(given):
        raise ArgumentError(
            f"column {name!r} has rows of several lengths; open it with ragged=[{name!r}]"
        )
    lazy = all(hasattr(given, attribute) for attribute in ("shape", "dtype", "__getitem__"))
    in_memory = hasattr(given, "__dlpack__") or hasattr(given, "to_numpy")
    return sliced(name, given) if lazy and not in_memory else _array(name, given)


def _has_lists_of_several_lengths(given: Any) -> bool:
    is_of_objects = str(getattr(given, "dtype", "")) == "object" and getattr(given, "ndim", 0) == 1
    if not (isinstance(given, list | tuple) or is_of_objects):
        return False
    lists = (row for row in given if isinstance(row, list | tuple) or getattr(row, "shape", None))
    return len(set(map(len, lists))) > 1


def _file_behind(given: Any) -> Any:
    """The file of np.load(mmap_mode="r"), which is better read directly, or else `given`."""
    if _names_files(given):
        return given
    import numpy as np

    if isinstance(given, np.memmap) and isinstance(given.base, mmap.mmap) and given.mode == "r":
        path = str(given.filename)
        if path.endswith(".npy") and os.path.isfile(path) and _is_all_of(given, path):
            return path
    return given


def _is_all_of(array: Any, path: str) -> bool:
    import numpy as np

    try:
        whole = np.load(path, mmap_mode="r")
    except ValueError:
        return False
    layout = ("shape", "dtype", "strides", "offset")
    return all(getattr(array, name) == getattr(whole, name) for name in layout)


def _array(name: str, given: Any) -> Dataset:
    array = numeric(given, f"column {name!r}")
    if is_costly_to_copy(array):
        return sliced(name, array)
    native = _native.Dataset.from_bytes(described(name, array), raw(array))
    return Dataset(native, _array, name, array)
