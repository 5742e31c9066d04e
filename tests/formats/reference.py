"""Prints, as JSON, the arrays of numbers that each file's own library reads in a folder of files.

A file that has none, or that needs decoding, has no columns.
"""

import json
import struct
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.numpy
import tensorflow as tf


def rectangular(rows, dtype):
    """The rows as one array, unless one is missing or they differ in shape."""
    try:
        cells = np.array(rows, object)
        return None if any(cell is None for cell in cells.flat) else np.array(rows, dtype)
    except ValueError:
        return None


def arrow_column(column):
    kind = column.type
    while (
        pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    ):
        kind = kind.value_type
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_fixed_size_binary(kind):
        rows = (
            pa.chunked_array(
                getattr(chunk, "storage", chunk) for chunk in column.chunks
            ).to_pylist()
            if len(column)
            else []
        )
        return rectangular([row and list(row) for row in rows], "u1")
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return rectangular(column.to_pylist(), kind.to_pandas_dtype())
    return None


def arrow(path):
    table = (pa.ipc.open_file if path.suffix == ".arrow_file" else pa.ipc.open_stream)(
        path
    ).read_all()
    names = table.column_names
    return {name: arrow_column(table[name]) for name in names if names.count(name) == 1}


def tfrecord(path):
    rows = [
        tf.train.Example.FromString(record.numpy()).features.feature
        for record in tf.data.TFRecordDataset(str(path), "GZIP" if path.suffix == ".gz" else "")
    ]
    columns = {}
    for name in rows[0]:
        kind = rows[0][name].WhichOneof("kind")
        if kind is None:
            continue
        values = [list(getattr(row[name], kind).value) for row in rows]
        if kind == "bytes_list":
            values = [[list(string) for string in row] for row in values]
        array = rectangular(
            values, {"bytes_list": "u1", "float_list": "f4", "int64_list": "i8"}[kind]
        )
        columns[name] = array[:, 0] if array is not None and array.shape[1] == 1 else array
    return columns


def numpy(path):
    def load(name, get):
        try:
            array = get()
        except ValueError:
            return {}
        return (
            {field: array[field] for field in array.dtype.names}
            if array.dtype.names
            else {name: array}
        )

    if path.suffix == ".npy":
        return load(path.stem, lambda: np.load(path))
    archive = np.load(path)
    if "format" in archive or any(member.compress_type for member in archive.zip.infolist()):
        return {}
    return {
        key: array
        for name in archive
        for key, array in load(name, lambda name=name: archive[name]).items()
    }


def tokens(path):
    """With a seq_len of 64, sliced as nanoGPT does. Megatron's type is in its index."""
    index = path.with_suffix(".idx")
    dtype = {4: "i4", 8: "u2"}[index.read_bytes()[17]] if index.exists() else "u2"
    stream = np.fromfile(path.with_suffix(".bin"), dtype)
    rows = np.array([stream[at : at + 65] for at in range(0, len(stream) - 64, 64)])
    return {"inputs": rows[:, :-1], "targets": rows[:, 1:]}


def columns(path):
    if path.suffix in (".npy", ".npz"):
        return numpy(path)
    if path.suffix in (".arrow", ".arrow_file", ".stream"):
        return arrow(path)
    if path.suffix == ".safetensors":
        return safetensors.numpy.load_file(path)
    if path.parent.name == "tfrecord":
        return tfrecord(path)
    if path.suffix in (".bin", ".idx"):
        return tokens(path)
    if path.name.endswith("idx1-ubyte"):
        (count,) = struct.unpack(">I", path.read_bytes()[4:8])
        return {path.name: np.fromfile(path, "u1", count, offset=8)}
    return {}


def described(path):
    return {
        name: [
            array.dtype.name,
            array.shape[1:],
            array.astype(array.dtype.newbyteorder("<")).tobytes().hex(),
        ]
        for name, array in columns(path).items()
        if array is not None and array.ndim and array.size and array.dtype.kind in "biufc"
    }


files = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.is_file())
# The Python package's tests compare Parquet, with fills and vocabularies.
files = [path for path in files if path.suffix != ".parquet"]
json.dump({str(path): described(path) for path in files}, sys.stdout)
