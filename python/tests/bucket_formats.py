"""Numbered rows in every format, as two shards where a format has them."""

import gzip
import io
import struct
import tarfile

import gpufeed as gf
import numpy as np
from support import numbered

ROWS, WIDTH = 600, 64


def halves():
    columns = numbered(ROWS, WIDTH)
    return enumerate(
        {name: it[part] for name, it in columns.items()} for part in (np.s_[:250], np.s_[250:])
    )


def table(columns):
    import pyarrow as pa

    x = pa.FixedSizeListArray.from_arrays(columns["x"].ravel(), WIDTH)
    lists = [list(range(row % 5 + 1)) for row in columns["y"]]
    return pa.table({"x": x, "y": columns["y"], "ids": lists})


def write_tar(path, columns):
    with tarfile.open(path, "w") as archive:
        for x, y in zip(columns["x"], columns["y"], strict=True):
            np.save(array := io.BytesIO(), x)
            for ending, content in ("npy", array.getvalue()), ("cls", b"%d" % y):
                member = tarfile.TarInfo(f"{y}.{ending}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def write_all(root):
    import pyarrow.parquet as pq
    import safetensors.numpy
    from PIL import Image
    from pyarrow import feather
    from tfrecord import TFRecordWriter

    for number, columns in halves():
        stem, x, y = root / str(number), columns["x"], columns["y"]
        np.save(f"{stem}.npy", x)
        np.save(f"{stem}.fortran", np.asfortranarray(x))
        np.savez(f"{stem}.npz", **columns)
        x.tofile(f"{stem}.raw")
        y.astype(np.uint16).repeat(8).tofile(f"{stem}.tokens")
        stem.with_suffix(".idx1").write_bytes(
            struct.pack(">II", 0xC01, len(y)) + y.astype(">i4").tobytes()
        )
        safetensors.numpy.save_file(columns, f"{stem}.safetensors")
        feather.write_feather(table(columns), f"{stem}.arrow", "uncompressed", chunksize=100)
        feather.write_feather(table(columns), f"{stem}.feather", "zstd", chunksize=100)
        pq.write_table(table(columns), f"{stem}.parquet", row_group_size=100)
        write_tar(f"{stem}.tar", columns)
        writer = TFRecordWriter(f"{stem}.tfrecord")
        for row in range(len(y)):
            writer.write({"x": (x[row].tolist(), "float"), "y": (int(y[row]), "int")})
        writer.close()
        for plain in stem.with_suffix(".tar"), stem.with_suffix(".tfrecord"):
            (root / f"{plain.name}.gz").write_bytes(gzip.compress(plain.read_bytes()))
    gf.convert(root / "[01].npz", root / "converted")
    for row in range(60):
        (root / f"photos/{row % 3}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), (row, 0, 0)).save(root / f"photos/{row % 3}/{row}.png")


LISTS = {"columns": ["y", "ids"], "ragged": ["ids"]}
NUMBERS = {"columns": ["x", "y"]}
# The pattern of each, and how it is opened.
FORMATS = {
    "npy": ("[01].npy", {}),
    "fortran": ("*.fortran.npy", {}),
    "npz": ("*.npz", {}),
    "raw": ("*.raw", {"dtype": "float32", "shape": WIDTH}),
    "tokens": ("*.tokens", {"dtype": "uint16", "seq_len": 8}),
    "idx": ("*.idx1", {}),
    "safetensors": ("*.safetensors", {}),
    "arrow": ("*.arrow", NUMBERS),
    "arrow lists": ("*.arrow", LISTS),
    "compressed arrow": ("*.feather", NUMBERS),
    "parquet": ("*.parquet", NUMBERS),
    "parquet lists": ("*.parquet", LISTS),
    "tar": ("*.tar", {}),
    "gzipped tar": ("*.tar.gz", {}),
    "tfrecord": ("*.tfrecord", {}),
    "gzipped tfrecord": ("*.tfrecord.gz", {}),
    "converted": ("converted", {}),
    "photos": ("photos", {}),
    "megatron": ("documents.bin", {"ragged": ["tokens"]}),
}
