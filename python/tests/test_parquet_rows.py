"""Parquet's lists, images and partitions."""

import datetime
import io
import pickle

import gpufeed as gf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import parquet


def test_lists_of_one_length_are_rows_of_that_shape(tmp_path):
    cubes = np.arange(3000 * 24, dtype="float32").reshape(-1, 2, 3, 4)
    pairs = (cubes[:, 0, 0, :2] / 8).astype("float16")
    columns = {
        "nested": pa.array(cubes.tolist(), pa.list_(pa.list_(pa.list_(pa.float32())))),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(cubes),
        "large": pa.array(list(cubes[:, 0, 0]), pa.large_list(pa.float32())),
        "fixed": pa.FixedSizeListArray.from_arrays(pairs.ravel(), 2),
        "single": [[row] for row in range(3000)],
    }
    data = gf.open(parquet(tmp_path / "a", columns, row_group_size=1300, data_page_size=3000))
    expected = [cubes, cubes, cubes[:, 0, 0], pairs, np.arange(3000)[:, None]]
    for name, array in zip(columns, expected, strict=True):
        np.testing.assert_array_equal(data.column(name), array, strict=True)
        np.testing.assert_array_equal(data.slice(2500, 3000).column(name), array[2500:])


@pytest.mark.parametrize("statistics", [True, False])
def test_null_rows_and_null_items_take_the_fill(tmp_path, statistics):
    columns = {"rows": [[1, 2, 3], None, [4, 5, 6]], "items": [[1, None], [3, 4], [None, 6]]}
    path = parquet(tmp_path / "a", columns, write_statistics=statistics)
    assert gf.open(path, fill=0).column("items").tolist() == [[1, 0], [3, 4], [0, 6]]
    padded = gf.open(path, fill=9, pad={"rows": 3})
    assert padded.column("rows").tolist() == [[1, 2, 3], [9, 9, 9], [4, 5, 6]]
    if statistics:
        assert gf.open(path, fill=9).column("rows").tolist() == padded.column("rows").tolist()
    for settings in ({}, {"ragged": ["items"]}, {"pad": {"items": 4}}):
        with pytest.raises(gf.DataError, match="has nulls; give it a `fill`"):
            list(gf.Loader(gf.open(path, columns=["items"], **settings), 3, framework="numpy"))


@pytest.mark.parametrize(
    "odd", [[[1], [2, 3, 4]], [[1, 2, 3, 4]], [[1, 2], None], [[], [1, 2]], [[1], [2]]]
)
@pytest.mark.parametrize("statistics", [True, False])
def test_inner_lists_that_vary_are_refused_wherever_they_lie(tmp_path, odd, statistics):
    rows = [[[1, 2], [3, 4]]] * 6
    for column in ([odd, *rows], [*rows, odd]):
        path = parquet(tmp_path / "a", {"v": column}, row_group_size=2, write_statistics=statistics)
        with pytest.raises(gf.DataError, match="has inner lists"):
            gf.open(path, ragged=["v"]).lengths("v")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_lists_that_vary_are_padded_ragged_packed_or_bucketed(tmp_path, version):
    lengths = np.random.default_rng(0).integers(0, 60, 3000).tolist()
    lists = [list(range(100 * row, 100 * row + length)) for row, length in enumerate(lengths)]
    stored = [None if not ids and row % 2 else ids for row, ids in enumerate(lists)]
    columns = {"ids": pa.array(stored, pa.list_(pa.int32())), "row": range(3000)}
    writer = {"row_group_size": 1100, "data_page_size": 5000, "data_page_version": version}
    path = parquet(tmp_path / "a", columns, **writer)
    assert "`pad`" in gf.open(path).skipped["ids"]

    padded = gf.open(path, pad=40, fill=-1)
    assert padded.column("ids").tolist() == [(ids + [-1] * 40)[:40] for ids in lists]
    assert padded.column("ids_length").tolist() == lengths

    docs = gf.open(path, ragged=["ids"])
    assert docs.lengths("ids").tolist() == lengths
    settings = {"shuffle": True, "framework": "numpy"}
    found = {}
    for batch in gf.Loader(docs, 64, transforms={"ids": gf.Pad(-1)}, bucket_by="ids", **settings):
        for row, ids in zip(batch["row"].tolist(), batch["ids"], strict=True):
            assert row not in found
            found[row] = ids[ids >= 0].tolist()
    assert found == dict(enumerate(lists))

    twin = gf.open({"ids": [np.int32(ids) for ids in lists]}, ragged=["ids"])
    packs = [
        gf.Loader(it.select(["ids"]).pack("ids", 50), 99, framework="numpy") for it in (docs, twin)
    ]
    for ours, theirs in zip(*packs, strict=True):
        np.testing.assert_equal(dict(ours), dict(theirs))


def png(shade):
    from PIL import Image

    Image.new("RGB", (4, 4), (shade, 0, 0)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def shades(data, **settings):
    transforms = {"image": gf.CenterCrop(2)}
    loader = gf.Loader(data, 7, transforms=transforms, framework="numpy", **settings)
    return [
        pair
        for batch in loader
        for pair in zip(batch["label"].tolist(), batch["image"][:, 0, 0, 0].tolist(), strict=True)
    ]


def test_a_binary_column_holds_images_when_it_is_named(tmp_path):
    columns = {"image": [png(row) for row in range(50)] + [None], "label": range(51)}
    path = parquet(tmp_path / "a.parquet", columns, row_group_size=20)
    data = gf.open(path, images=["image"])
    assert sorted(shades(data.slice(0, 50), shuffle=True)) == [(row, row) for row in range(50)]
    with pytest.raises(gf.DataError, match="a.parquet: row 50 .*null"):
        shades(data)
    with pytest.raises(gf.SettingError, match='"label" holds int64'):
        gf.open(path, images=["label"])


@pytest.mark.frameworks
def test_hugging_faces_images_and_classes_are_read(tmp_path):
    import datasets

    (tmp_path / "beside.png").write_bytes(png(9))
    images = [{"bytes": png(5), "path": "a/5.png"}, {"bytes": None, "path": "beside.png"}]
    names = ["cat", "dog"]
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=names))
    table = pa.table({"image": images, "label": [1, 0]}, features.arrow_schema)
    path = parquet(tmp_path / "a.parquet", table)
    assert list(gf.open(path).skipped) == ["image"]
    data = gf.open(path, images=["image"])
    assert shades(data) == [(1, 5), (0, 9)]
    assert data.vocabulary("label") == names
    assert data.file_names([0, 1]) == ["a/5.png", "beside.png"]


@pytest.fixture
def sales(tmp_path):
    days = [datetime.date(2024, 2, 29), datetime.date(1969, 12, 31), datetime.date(2100, 3, 1)]
    columns = {"row": [0, 1, 2], "year": [2023, 2024, 2024], "day": days}
    columns |= {"shop": ["b/c d", None, "a"], "floor": [1, None, 3]}
    root = tmp_path / "lr=0.1" / "sales"
    pq.write_to_dataset(pa.table(columns), root, partition_cols=list(columns)[1:])
    return root


def test_partitions_are_columns(sales):
    data = pickle.loads(pickle.dumps(gf.open(sales, fill=float("nan"))))
    assert list(data.schema) == ["row", "year", "day", "shop", "floor"]
    assert data.column("row").tolist() == [0, 1, 2]
    assert data.column("year").tolist() == [2023, 2024, 2024]
    days = data.column("day").astype("datetime64[D]").astype(str).tolist()
    assert days == ["2024-02-29", "1969-12-31", "2100-03-01"]
    assert data.vocabulary("shop") == ["a", "b/c d", None]
    assert data.column("shop").tolist() == [1, 2, 0]
    np.testing.assert_array_equal(data.column("floor"), [1, np.nan, 3])
    batch = next(iter(gf.Loader(data, 3, shuffle=True, framework="numpy")))
    assert batch["shop"].tolist() == [[1, 2, 0][row] for row in batch["row"]]


def test_partitions_follow_the_options_and_what_was_typed(sales):
    everything = sales / "**/*.parquet"
    assert "`fill`" in gf.open(everything).skipped["floor"]
    assert "year" not in gf.open(sales / "year=2024/**/*.parquet").schema
    assert gf.open(sales / "year=2023*/**/*.parquet").column("year").tolist() == [2023]
    years = gf.open(everything, columns=["year"], vocabularies={"year": ["2024", "2023"]})
    assert next(iter(gf.Loader(years, 3, framework="numpy")))["year"].tolist() == [1, 0, 0]
    shops = gf.open(everything, vocabularies={"shop": ["a"]}, fill={"shop": 7})
    assert shops.column("shop").tolist() == [7, 7, 0]
    with pytest.raises(gf.DataError, match='"b/c d", which its vocabulary lacks'):
        gf.open(everything, vocabularies={"shop": ["a"]}, fill=-1)


@pytest.mark.filterwarnings("error")
def test_a_column_in_the_files_goes_before_a_partition(tmp_path):
    for number in (1, 2):
        (tmp_path / f"k={number}").mkdir()
        parquet(tmp_path / f"k={number}/a.parquet", {"k": [10 * number], "v": [0]})
    assert gf.open(tmp_path / "*/*.parquet").column("k").tolist() == [10, 20]
    assert list(gf.open(tmp_path / "*/*.parquet", columns=["v"]).schema) == ["v"]
