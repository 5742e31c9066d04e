import functools
import pickle
import tracemalloc

import gpufeed as gf
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import ROOT, numbered, rows_of

SHARDS = ROOT / "tests/fixtures/formats/shards"


def whole(data, **settings):
    return next(iter(gf.Loader(data, len(data), framework="numpy", **settings)))


def test_a_column_is_a_path_a_glob_a_list_or_an_array(tmp_path):
    x = numbered(30)["x"]
    shards = [tmp_path / f"x-{number}.npy" for number in (2, 10, 11)]
    for path, part in zip(shards, np.split(x, 3), strict=True):
        np.save(path, part)
    np.save(tmp_path / "all.npy", x)
    given = [tmp_path / "all.npy", str(tmp_path / "x-*.npy"), shards, x, x.tolist()]
    data = gf.open(dict(zip("abcde", given, strict=True)))
    assert data.schema["b"] == gf.Field("float32", (3,))
    assert all((column == x).all() for column in whole(data).values())


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">i4", "u8", "f2", ">f8", "c8", "c16"])
def test_arrays_of_any_type_and_layout_keep_their_values(dtype):
    array = np.arange(48).reshape(4, 3, 4).astype(dtype).T[::2]
    batch = whole(gf.open({"x": array}))["x"]
    assert batch.dtype.name == array.dtype.name and (batch == array).all()


def test_an_array_is_not_copied_and_outlives_its_name():
    array = np.zeros(4)
    data = gf.open({"x": array})
    array[2] = 7
    del array
    assert whole(data)["x"].tolist() == [0, 0, 7, 0]


class Store:
    shape, dtype = (100, 3), np.dtype("float32")

    def __init__(self, read=lambda rows: numbered(100)["x"][rows]):
        self.read = read

    def __getitem__(self, rows):
        return self.read(rows)


@pytest.mark.parametrize("shuffle", [False, "full", "block"])
def test_anything_that_slices_is_a_column(shuffle):
    data = gf.open({"x": Store(), "y": np.arange(100)})
    assert sorted(rows_of(gf.Loader(data, 7, shuffle=shuffle, lanes=4))) == list(range(100))


def test_a_stores_failure_reaches_the_caller():
    with pytest.raises(gf.SourceError) as caught:
        whole(gf.open({"x": Store(lambda rows: 1 / 0)}))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(gf.SourceError, match="int32"):
        whole(gf.open({"x": Store(lambda rows: np.zeros((100, 3), "int32")[rows])}))


def test_views(data):
    assert list(data.select("y").schema) == list(data.select(["y"]).schema) == ["y"]
    assert rows_of([whole(data.slice(10, 13))]) == [10, 11, 12]
    training, validation = (rows_of([whole(part)]) for part in data.split(0.2, seed=3))
    assert len(validation) == 20 and sorted(training + validation) == list(range(100))
    assert list(data.select("y").join(data.select("x")).schema) == ["y", "x"]


def test_statistics_agree_with_numpy():
    x = np.random.default_rng(0).normal(size=(50, 2, 3))
    x[3, 1, 2] = np.nan
    data, seen = gf.open({"x": x}), []
    for settings, axes in [({}, 0), ({"axis": 0}, (0, 2)), ({"pooled": True}, None)]:
        stats = data.stats("x", **settings, progress=lambda *rows: seen.append(rows))
        for ours, theirs in zip(stats, [np.nanmean, np.nanstd, np.nanmin, np.nanmax], strict=False):
            np.testing.assert_allclose(ours, theirs(x, axes))
        assert (stats.nan_count == np.isnan(x).sum(axes)).all()
    assert seen[-1] == (50, 50)


def test_files_pickle_by_path_from_any_folder(tmp_path, monkeypatch):
    folder = tmp_path / "odd [name]"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name, array in numbered(10_000).items():
        np.save(name, array)
    columns = {"x": "x*.npy", "y": np.load("y.npy", mmap_mode="r")}
    data = gf.open(columns).split(0.5)[1].slice(5, 50)
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(data)
    assert len(pickled) < 2000
    assert rows_of([whole(pickle.loads(pickled))]) == rows_of([whole(data)])


def test_a_pickle_notices_changed_files(folder):
    pickled = pickle.dumps(gf.open(folder / "y.npy"))
    np.save(folder / "y.npy", np.arange(5))
    with pytest.raises(gf.DataError, match="it had 100 rows"):
        pickle.loads(pickled)


def test_a_part_of_a_mapped_file_is_only_that_part(folder):
    mapped = np.load(folder / "y.npy", mmap_mode="r")
    assert whole(gf.open({"y": mapped[::-1]}))["y"][0] == 99


def test_each_file_of_a_dict_gets_its_own_settings(folder):
    files = {"x": folder / "x.npy", "y": folder / "y.npy"}
    data = gf.open(files, schema={"x": ("float32", (3, 1))}, fill={"y": 0})
    assert data.schema == {"x": gf.Field("float32", (3, 1)), "y": gf.Field("int64")}
    tokens = gf.open({"y": np.load(files["y"], mmap_mode="r")}, seq_len=9)
    assert (len(tokens), list(tokens.schema)) == (11, ["inputs", "targets"])


@pytest.mark.parametrize("setting", [{"seq_len": 2}, {"pad": {"x": 2}}, {"columns": ["x"]}])
def test_a_setting_that_would_do_nothing_is_refused(setting):
    with pytest.raises(gf.SettingError, match=next(iter(setting))):
        gf.open({"x": np.arange(9)}, **setting)


@pytest.mark.parametrize("source", ["x*.npy", "x-{0..0}.npy", ["x-0.npy"], "x-0.npy"])
def test_a_pickle_never_reads_the_folder_that_its_own_matches(tmp_path, monkeypatch, source):
    for value, name in enumerate(["run1", "run[1]"]):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        np.save("x-0.npy", [value])
    pickled = pickle.dumps(gf.open({"x": source}))
    monkeypatch.chdir(tmp_path)
    assert whole(pickle.loads(pickled))["x"].tolist() == [1]
    (tmp_path / "run[1]").rename(tmp_path / "moved")
    with pytest.raises(FileNotFoundError, match=r"run\[1\]"):
        pickle.loads(pickled)


def test_a_long_chain_of_joins_pickles():
    parts = (gf.open({f"c{number}": [number]}) for number in range(1500))
    data = pickle.loads(pickle.dumps(functools.reduce(gf.Dataset.join, parts)))
    assert whole(data.stack("x", data.schema))["x"].tolist() == [list(range(1500))]


VIEWS = {
    "rows": lambda mapped: mapped[::2],
    "columns": lambda mapped: np.asarray(mapped)[:, :500],
    "turned": lambda mapped: mapped.T,
    "swapped": lambda mapped: mapped.view(">u4"),
    "windows": lambda mapped: sliding_window_view(mapped.ravel()[:30_000], 1000),
    "vast": lambda _: np.broadcast_to(np.arange(1000, dtype="u4"), (10**11, 1000)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_that_would_be_a_large_copy_is_read_as_it_is_needed(tmp_path, view):
    np.save(tmp_path / "x.npy", np.arange(2_000_000, dtype="u4").reshape(2000, 1000))
    array = view(np.load(tmp_path / "x.npy", mmap_mode="r"))
    tracemalloc.start()
    try:
        data = gf.open({"x": array})
        assert tracemalloc.get_traced_memory()[1] < array.nbytes / 10
    finally:
        tracemalloc.stop()
    assert (whole(data.slice(700, 900))["x"] == array[700:900]).all()


def test_windows_that_fit_in_memory_are_copied_since_that_is_faster():
    windows = sliding_window_view(np.arange(30_000, dtype="u4"), 1000)
    assert gf.Loader(gf.open({"x": windows})).report().plan.columns[0].access != "source"


def test_a_boolean_fills_a_file_that_has_booleans():
    assert "gaps" in gf.open(SHARDS.parent / "files/table.arrow", fill=False).schema


def test_partitions_that_are_left_out_are_mentioned(tmp_path):
    for year in (2023, 2024):
        (folder := tmp_path / f"run=1/year={year}").mkdir(parents=True)
        np.save(folder / "x.npy", [year])
    with pytest.warns(RuntimeWarning, match='"year".*convert'):
        assert len(gf.open(tmp_path / "run=1/*/x.npy")) == 2


def test_a_dtype_is_for_those_files_of_a_dict_that_have_no_header(folder):
    np.arange(100, dtype="int16").tofile(folder / "raw.npy")
    files = {"y": folder / "y.npy", "raw": folder / "raw.npy"}
    batch = whole(gf.open(files, dtype="int16"))
    assert batch["y"].tolist() == batch["raw"].tolist() == list(range(100))
    with pytest.raises(gf.SettingError, match="dtype: is int16.*y.npy"):
        gf.open({"y": files["y"], "z": np.zeros(100, "int16")}, dtype="int16")


@pytest.mark.parametrize("value", [2**63 - 1, np.uint64(2**53 + 1)])
def test_a_fill_keeps_every_digit(value):
    for fill in (value, {"v": value}):
        assert whole(gf.open(SHARDS / "integers.arrow", fill=fill))["v"].tolist() == [7, int(value)]


def test_a_setting_that_the_files_have_no_use_for_is_warned_of(folder):
    with pytest.warns(RuntimeWarning, match="`pad` does nothing") as caught:
        gf.open({"x": folder / "x.npy"}, pad=2)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_converted_folders_keep_their_words_as_shards(tmp_path):
    for name, rows in [("a", "cat,1\n,2"), ("b", "ant,3\ncat,4")]:
        table = "kind,n,text\n" + rows.replace("\n", ",\n") + "," + "x" * 2000
        (tmp_path / f"{name}.csv").write_text(table)
        gf.convert(tmp_path / f"{name}.csv", tmp_path / name, header=True)
    data = gf.open([tmp_path / "a", tmp_path / "b"])
    words = data.vocabulary("kind")
    assert [words[code] for code in whole(data)["kind"]] == ["cat", None, "ant", "cat"]
    assert list(data.skipped) == ["text"]
