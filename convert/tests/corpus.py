"""Converts each public test file, and compares the result with what the file's own library reads.

Usage: corpus.py GPUFEED FILES
"""

import gzip
import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from tfrecord.example_pb2 import Example
from tfrecord.reader import tfrecord_iterator

# The words that each refusal must have. Every other file must convert.
REFUSED = {
    "1.0.0-bigendian/": ["big-endian", "pyarrow"],
    "no_batches": ["no rows"],
    "zerolength": ["no rows"],
    "list_columns": ["--pad int64_list="],
    "nested_large_offsets": ["--pad large_list_nullable="],
    "sparse-csr": ["sparse matrix", "toarray"],
    "objarr": ["pickle"],
}
# Columns that the peer library does not see, and a word from our reason for leaving each out.
UNSEEN = {"tfx-sequence-eval.gz": {"s": "SequenceExample"}}
PATTERNS = ["parquet/*", "csv/*", "idx/*", "npz/*", "tfrecord/*.gz", "arrow/*/*.arrow_file"]
PATTERNS += ["arrow/*/*.stream", "arrow/hf/*"]


def arrow_columns(table):
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if isinstance(column.type, pa.BaseExtensionType):
            column = column.cast(column.type.storage_type)
        if pa.types.is_temporal(column.type) and not pa.types.is_interval(column.type):
            column = column.cast(f"int{column.type.bit_width}")
        columns[f"{name}.1" if name in columns else name] = column.to_pylist()
    return columns


def feature_values(feature):
    kind = feature.WhichOneof("kind")
    values = list(getattr(feature, kind).value) if kind else []
    return values[0] if len(values) == 1 else values or None


def expected(path):
    """The file's columns, as lists with None for what is missing."""
    kind = path.parent.name
    if path.is_dir():
        return arrow_columns(pa.ipc.open_stream(next(path.glob("data-*"))).read_all())
    if path.suffix == ".arrow_file":
        return arrow_columns(pa.ipc.open_file(path).read_all())
    if path.suffix == ".stream":
        return arrow_columns(pa.ipc.open_stream(path).read_all())
    if kind == "parquet":
        return arrow_columns(pq.read_table(path))
    if kind == "csv":
        frame = pd.read_csv(path)
        return {name: [None if pd.isna(v) else v for v in frame[name]] for name in frame}
    if kind == "npz":
        return dict(np.load(path))
    if kind == "idx":
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        shape = struct.unpack_from(f">{data[3]}I", data, 4)
        return {path.stem: np.frombuffer(data, "u1", offset=4 + 4 * data[3]).reshape(shape)}
    records = tfrecord_iterator(str(path), compression_type="gzip")
    rows = [Example.FromString(bytes(record)).features.feature for record in records]
    return {name: [feature_values(row[name]) for row in rows] for name in rows[0]}


def same(ours, theirs, words):
    if isinstance(theirs, np.ndarray):
        return ours.shape == theirs.shape and np.array_equal(ours, theirs, equal_nan=True)
    if np.ndim(ours) > 0:
        theirs = [None] * len(ours) if theirs is None else theirs
        pairs = zip(ours, theirs, strict=True)
        return all(same(a, b, words) for a, b in pairs)
    if words is not None:
        return words[ours] == (theirs.decode() if isinstance(theirs, bytes) else theirs)
    return np.isnan(ours) or ours == 1 if theirs is None else ours.item() == theirs


def convert(command, source, folder, *options):
    call = [command, "convert", source, "-o", folder, "--overwrite", "--json", *options]
    return json.loads(subprocess.run(call, capture_output=True, check=False).stdout)


def check(command, path, folder):
    summary = convert(command, path, folder, "--fill", "1")
    refusal = next((words for part, words in REFUSED.items() if part in str(path)), None)
    if refusal or "error" in summary:
        assert refusal and all(word in summary.get("error", "") for word in refusal), summary
        return summary["error"]
    theirs = expected(path)
    for column in summary["columns"]:
        file = column["vocabulary"]
        words = json.loads((folder / file).read_text()) if file else None
        ours = np.load(folder / f"{column['name']}.npy")
        assert same(ours, theirs[column["source_name"]], words), column
    left_out = {left["name"]: left["reason"] for left in summary["left_out"]}
    converted = [column["source_name"] for column in summary["columns"]]
    assert set(theirs) <= {*left_out, *converted}, summary
    for name, word in UNSEEN.get(path.name, {}).items():
        assert word in left_out.get(name, ""), summary
    return f"{len(converted)} columns agree, and {len(left_out)} are left out"


def check_images(command, scratch):
    """Pillow decodes and resizes in other steps, so pixels may differ a little."""
    (scratch / "images/a").mkdir(parents=True)
    noise = np.random.default_rng(0).integers(0, 256, (9, 12, 3), dtype="u1")
    picture = Image.fromarray(noise).resize((240, 180), Image.Resampling.BICUBIC)
    names = ["a/1.jpg", "a/2.png"]
    for name in names:
        picture.save(scratch / "images" / name)
    convert(command, scratch / "images", scratch / "out", "--size", "48")
    for ours, name in zip(np.load(scratch / "out/image.npy"), names, strict=True):
        with Image.open(scratch / "images" / name) as image:
            theirs = image.resize((48, 48), Image.Resampling.BILINEAR, box=(30, 0, 210, 180))
        assert np.abs(ours.astype(int) - np.asarray(theirs)).max() <= 3, name


def main(command, files):
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        check_images(command, Path(scratch))
        for pattern in PATTERNS:
            paths = sorted(Path(files).glob(pattern))
            assert paths, f"nothing in {files} matches {pattern}"
            for path in paths:
                try:
                    outcome = check(command, path, Path(scratch, "out"))
                except AssertionError as error:
                    outcome, failures = f"FAILED: {error}", failures + 1
                print(f"{path.relative_to(files)}: {outcome}")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
