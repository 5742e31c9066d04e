"""The chunk shuffle of h5py and Zarr arrays, and opening those by their paths."""

import functools
import gc
import http.server
import pickle
import shutil
import sys
import threading
from unittest import mock

import gpufeed as gf
import numpy as np
import pytest
from support import numbered, rows_of, script

pytestmark = pytest.mark.frameworks
ENDINGS = pytest.mark.parametrize("ending", [".h5", ".zarr"])


def save(path, arrays, chunk_rows=10):
    """An HDF5 file or a Zarr store, whose arrays' names may have groups in them."""
    import h5py
    import zarr

    is_zarr = path.suffix == ".zarr"
    root = zarr.open_group(path, mode="w") if is_zarr else h5py.File(path, "w")
    for name, array in arrays.items():
        chunks = {"chunks": (min(chunk_rows, len(array)), *array.shape[1:])} if array.shape else {}
        (root.create_array if is_zarr else root.create_dataset)(name, data=array, **chunks)
    if not is_zarr:
        root.close()
    return path


def part(rows):
    return {name: array[rows.start :] for name, array in numbered(rows.stop).items()}


def shuffle_of(data):
    return gf.Loader(data, 8, shuffle=True).report().plan.shuffle


@ENDINGS
def test_arrays_are_read_in_whole_chunks_and_true_keeps_its_old_meaning(ending, tmp_path):
    import h5py
    import zarr

    path = save(tmp_path / f"data{ending}", numbered(4000), 50)
    array = (zarr.open(path, mode="r") if ending == ".zarr" else h5py.File(path))["x"]
    reads = []

    class Watched:
        shape, dtype, chunks = array.shape, array.dtype, array.chunks

        def __getitem__(self, rows):
            reads.append(rows)
            return array[rows]

    def waste(shuffle, **settings):
        reads.clear()
        rows = []
        for rank in range(2):
            place = {"rank": rank, "world_size": 2}
            with gf.Loader(data, 100, shuffle=shuffle, **place, **settings) as loader:
                rows += rows_of(loader)
        assert sorted(rows) == list(range(4000))
        decoded = sum(-(-it.stop // 50) - it.start // 50 for it in reads)
        return 50 * decoded / sum(it.stop - it.start for it in reads)

    data = gf.open({"x": Watched(), "y": np.arange(4000)})
    assert waste("chunk", block_rows=150) == 1
    assert waste("block", lanes=8, block_rows=20) > 2.5
    assert shuffle_of(gf.open({"x": array})) == "full"


@ENDINGS
def test_a_path_opens_the_arrays_of_a_group_and_names_what_it_leaves_out(ending, tmp_path):
    others = {"mean": np.ones(3), "version": np.array(2), "test/x": np.ones((5, 3), ">f4")}
    path = save(tmp_path / f"data{ending}", numbered(100) | others)
    data = gf.open(path)
    assert list(data.schema) == ["x", "y"] and shuffle_of(data.split(0.1)[0]) == "chunk"
    assert "has 3 rows, and not 100" in data.skipped["mean"]
    assert sorted(data.skipped) == ["mean", "test", "version"]
    rows = rows_of(gf.Loader(data, 16, shuffle=True))
    assert rows != sorted(rows) == list(range(100))

    assert list(gf.open(path, columns=["y"]).schema) == ["y"]
    assert len(gf.open(path, columns=["mean"])) == 3
    for inner in ("test", "test/x"):
        assert gf.open(path / inner).column("x").tolist() == [[1, 1, 1]] * 5
    named = gf.open({"x": path, "label": path / "y", "y": np.arange(100)})
    assert rows_of(gf.Loader(named, 16, shuffle=True)) == rows
    assert named.column("label").tolist() == list(range(100))


@ENDINGS
def test_shards_come_in_natural_order_and_pickle_by_their_paths(ending, tmp_path, monkeypatch):
    for number, rows in [(2, range(30)), (10, range(30, 95))]:
        arrays = {f"train/{name}": array for name, array in part(rows).items()}
        save(tmp_path / f"part-{number}{ending}", arrays)
    monkeypatch.chdir(tmp_path)
    listed = [f"part-2{ending}/train", f"part-10{ending}/train"]
    opened = [
        gf.open(it) for it in (f"part-*{ending}/train", f"part-{{2,10}}{ending}/train", listed)
    ]
    monkeypatch.chdir("/")
    for data in (*opened, pickle.loads(pickle.dumps(opened[0]))):
        gc.collect()
        assert rows_of(gf.Loader(data, 16)) == list(range(95))


@ENDINGS
def test_refusals_name_the_store_and_the_cure(ending, tmp_path, monkeypatch):
    path = save(tmp_path / f"a{ending}", {f"train/{k}": v for k, v in numbered(20).items()})
    uneven = save(tmp_path / f"b{ending}", {"x": np.ones(4), "y": np.ones(5), "n": np.array(1)})
    np.save(tmp_path / "plain.npy", np.ones(3))
    for source, settings, words in [
        (path, {}, r"no array of numbers among its members, \['train'\]; add the name of a group"),
        (path / "train", {"columns": ["z"]}, r"has no 'z'; it has \['x', 'y'\]"),
        (path / "test", {}, r"has no 'test'; it has \['train'\]"),
        (path / "train/x", {"columns": ["y"]}, "is the one array 'x'"),
        (path / "train", {"ragged": ["x"]}, "ragged: is not for HDF5 or Zarr"),
        (path / "train", {"dtype": "uint8"}, "dtype"),
        (uneven, {"columns": ["x", "y"]}, f"b{ending}: .* has 5 rows"),
        (uneven, {"columns": ["n"]}, "'n' is a single number"),
        ([path / "train", tmp_path / "plain.npy"], {}, "plain.npy' is not; open them separately"),
    ]:
        with pytest.raises(gf.Error, match=words):
            gf.open(source, **settings)
    library = "zarr" if ending == ".zarr" else "h5py"
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(gf.FrameworkError, match=f"pip install {library}"):
        gf.open(path)


def test_the_contents_decide_and_damage_is_named(tmp_path):
    import h5py

    with h5py.File(tmp_path / "matlab.mat", "w", userblock_size=512) as file:
        file.update(numbered(20))
    store = save(tmp_path / "data.zarr", numbered(20))
    for path in (tmp_path / "matlab.mat", shutil.make_archive(tmp_path / "zipped", "zip", store)):
        assert sorted(rows_of(gf.Loader(gf.open(path), 8, shuffle=True))) == list(range(20))
    whole = save(tmp_path / "cut.h5", numbered(20))
    whole.write_bytes(whole.read_bytes()[:600])
    with pytest.raises(gf.DataError, match=r"cut\.h5: h5py cannot open it"):
        gf.open(whole)


def test_many_shards_need_few_descriptors(tmp_path):
    first = save(tmp_path / "0.h5", {"y": np.arange(4)})
    for number in range(1, 300):
        shutil.copy(first, tmp_path / f"{number}.h5")
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        print(sum(np.asarray(it["y"]).sum() for it in gf.Loader(gf.open("*.h5"), 50, shuffle=True)))
    """
    assert script(code, cwd=tmp_path).stdout.split() == ["1800"]


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_zarr_address_goes_to_zarr_with_the_storage_options(tmp_path, monkeypatch):
    import zarr

    zarr.consolidate_metadata(save(tmp_path / "data.zarr", numbered(40)))
    monkeypatch.setattr(zarr, "open", mock.Mock(wraps=zarr.open))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address, options = (
            f"http://127.0.0.1:{server.server_port}/data.zarr",
            {"simple_links": False},
        )
        try:
            data = pickle.loads(pickle.dumps(gf.open(address, storage_options=options)))
            with gf.Loader(data, 8, shuffle=True) as loader:
                assert sorted(rows_of(loader)) == list(range(40))
            zarr.open.assert_called_with(address, mode="r", storage_options=options)
            with pytest.raises(gf.SettingError, match="password or a query") as refusal:
                gf.open(address.replace("//", "//me:dummy@"))
            assert "dummy" not in str(refusal.value)
        finally:
            server.shutdown()
