"""Views of data that is decoded forwards have the rows that the same views of plain data have."""

import gpufeed as gf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS, GROUP_ROWS = 60_000, 25_000


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("chunked"), np.random.default_rng(0)
    offsets = np.r_[0, random.integers(1, 40, ROWS).cumsum()].astype("int32")
    table = pa.table(
        {
            "x": pa.FixedSizeListArray.from_arrays(np.arange(ROWS * 8, dtype="float32"), 8),
            "y": np.arange(ROWS),
            "ids": pa.ListArray.from_arrays(offsets, np.arange(offsets[-1], dtype="int32")),
        }
    )
    pq.write_table(table, folder / "parquet", row_group_size=GROUP_ROWS)
    for name in ("lz4", None):
        options = pa.ipc.IpcWriteOptions(compression=name)
        with pa.ipc.new_file(folder / (name or "plain"), table.schema, options=options) as writer:
            writer.write_table(table, GROUP_ROWS)
    return {path.name: gf.open(path, ragged=["ids"]) for path in folder.iterdir()}


VIEWS = {
    "whole": lambda data: data,
    "split": lambda data: data.split(0.1, seed=1)[0],
    "sparse filter": lambda data: data.filter(np.arange(ROWS) % 97 == 0),
    "take": lambda data: data.take(np.random.default_rng(0).permutation(ROWS)[:5000]),
    "concat": lambda data: gf.concat([data.slice(30_000, 55_000), data.slice(0, 7000)]),
    "mix": lambda data: gf.mix([data.slice(0, 40_000), data.slice(40_000, 41_000)], [0.7, 0.3]),
    "stack": lambda data: data.stack("both", ["x", "y"]),
    "windows": lambda data: data.select("x").windows({"past": ("x", 0, 5), "next": ("x", 5, 7)}),
    "pack": lambda data: data.select("ids").pack("ids", 128),
}


def batches(data, **settings):
    padded = {"ids": gf.Pad(0, multiple=40)} if "ids" in data.schema and not data.packing else {}
    settings = {"transforms": padded, "index": "row", "device": "cpu", **settings}
    with gf.Loader(data, 500, framework="numpy", **settings) as loader:
        parts = [{name: np.array(column) for name, column in it.items()} for it in loader]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("source", ["parquet", "lz4"])
def test_each_row_of_a_view_has_the_values_of_the_plain_data(sources, source, view):
    data, plain = VIEWS[view](sources[source]), VIEWS[view](sources["plain"])
    expected = batches(plain)
    places = np.zeros(expected["row"].max() + 1, int)
    places[expected["row"]] = np.arange(len(expected["row"]))
    for shuffle in ("none", "chunk", "block", "full"):
        settings = {"shuffle": shuffle, "block_rows": 700, "world_size": 2, "threads": 3}
        ranks = [batches(data, rank=rank, **settings) for rank in (0, 1)]
        found = {name: np.concatenate([rank[name] for rank in ranks]) for name in expected}
        assert len(found["row"]) == len(plain)
        if view == "mix":
            assert (found["y"] == found["row"]).all()
            assert (found["x"][:, 0] == 8 * found["row"]).all()
            continue
        assert len(np.unique(found["row"])) == len(plain)
        for name, values in found.items():
            assert (values == expected[name][places[found["row"]]]).all(), (shuffle, name)
