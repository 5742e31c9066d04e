"""Parquet's types and nulls, against the values that pyarrow reads."""

import datetime
import decimal
import os
import pickle
from itertools import pairwise
from pathlib import Path

import gpufeed as gf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import numbered, parquet, rows_of

NAN = float("nan")
WRITERS = [
    {},
    {"compression": "zstd", "data_page_version": "2.0", "dictionary_pagesize_limit": 64},
    {"compression": "gzip", "use_dictionary": False, "write_statistics": False},
    {"compression": "brotli", "store_decimal_as_integer": True, "write_page_checksum": True},
]


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("nulls", [0, 0.3])
def test_numbers_keep_their_types_and_nulls_take_the_fill(tmp_path, writer, nulls):
    random, rows = np.random.default_rng(0), 1500
    names = [f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)]
    names.remove("float8")
    noise = random.bytes(8 * rows)
    arrays = {name: np.frombuffer(noise, name, rows) for name in names}
    arrays["bool"] = arrays["int8"] > 0
    mask = random.random(rows) < nulls
    columns = {name: pa.array(array, mask=mask) for name, array in arrays.items()}
    for width in (4, 5):
        arrays[f"bytes{width}"] = np.frombuffer(noise, "uint8", width * rows).reshape(rows, width)
        strings = [bytes(row) for row in arrays[f"bytes{width}"]]
        columns[f"bytes{width}"] = pa.array(strings, pa.binary(width), mask=mask)
    path = parquet(tmp_path / "a", columns, row_group_size=900, write_batch_size=50, **writer)
    data = gf.open(path, fill=1)
    assert list(data.schema) == list(arrays)
    for name, array in arrays.items():
        expected = array.copy()
        expected[mask] = 1
        assert_same(data.column(name), expected)


@pytest.mark.parametrize("writer", [WRITERS[0], WRITERS[3]])
@pytest.mark.filterwarnings("ignore:.*decimals past")
def test_times_and_decimals_are_what_convert_makes_of_them(tmp_path, writer):
    counts = [0, 3, 86_399]
    kinds = [pa.date32(), pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.duration("s")]
    kinds += [pa.timestamp(unit) for unit in ("s", "us", "ns")] + [pa.timestamp("ms", "UTC")]
    columns = {f"t{at}": pa.array(counts, kind) for at, kind in enumerate(kinds)}
    columns["date64"] = pa.array([datetime.date(1969, 1, 2)] * 3, pa.date64())
    for digits in (9, 18, 38):
        values = ["0.1", "-12345.678", "9" * (digits - 3) + ".001"]
        columns[f"d{digits}"] = pa.array(map(decimal.Decimal, values), pa.decimal128(digits, 3))
    path = parquet(tmp_path / "a.parquet", columns, **writer)
    gf.convert(path, tmp_path / "converted")
    data, converted = gf.open(path), gf.open(tmp_path / "converted")
    assert data.schema == converted.schema and len(data.schema) == len(columns)
    for name in columns:
        assert_same(data.column(name), converted.column(name))
    assert data.column("d38").tolist() == [float(value) for value in columns["d38"].to_pylist()]
    assert data.column("t0").tolist() == counts


def test_a_nan_fill_makes_floats_of_the_integers_that_need_it(tmp_path):
    columns = {
        "whole": pa.array([1, 2, 3], pa.int8()),
        "count": pa.array([1, None, 3], pa.int8()),
        "flag": [True, None, False],
        "day": pa.array([1, None, 3], pa.date32()),
        "real": pa.array([1, None, 3], pa.float32()),
        "id": [2**53 + 1, None, 0],
    }
    path = parquet(tmp_path / "a", columns)
    assert list(gf.open(path).schema) == ["whole"]
    assert "has nulls; give it a `fill`" in gf.open(path).skipped["count"]
    data = gf.open(path, fill=NAN)
    assert_same(data.column("whole"), np.int8([1, 2, 3]))
    assert_same(data.column("real"), np.float32([1, NAN, 3]))
    for name, values in [("count", [1, NAN, 3]), ("flag", [1, NAN, 0]), ("day", [1, NAN, 3])]:
        assert_same(data.column(name), np.float64(values))
    with pytest.raises(gf.DataError, match="9007199254740993, which float64 would round"):
        data.column("id")
    assert gf.open(path, fill={"whole": NAN}).column("whole").dtype == "float64"


def test_the_fields_of_structures_are_columns_and_the_rest_is_left_out_with_a_cause(tmp_path):
    columns = {
        "point": [{"x": 1.5, "at": {"y": 2}}, None],
        "boxes": [[{"area": 1}, {"area": 2}], [{"area": 3}, {"area": 4}]],
        "tags": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        "nothing": [None, None],
        "text": ["a", "b"],
        "blob": [b"a", b"bc"],
        "__index_level_0__": [7, 9],
        "last": [5, 6],
    }
    data = gf.open(parquet(tmp_path / "a", columns), fill=-1)
    assert {name: data.column(name).tolist() for name in data.schema} == {
        "point.x": [1.5, -1],
        "point.at.y": [2, -1],
        "boxes.area": [[1, 2], [3, 4]],
        "last": [5, 6],
    }
    causes = {"tags": "Map", "nothing": "only nulls", "text": "`vocabularies`", "blob": "`images`"}
    causes["__index_level_0__"] = "pandas"
    assert data.skipped.keys() == causes.keys()
    assert all(cause in data.skipped[name] for name, cause in causes.items())
    twins = pa.table([[1], [2], [3]], names=["a", "a", "b"])
    assert "shares its name" in gf.open(parquet(tmp_path / "b", twins)).skipped["a"]


STRING_WRITERS = [*WRITERS[:3], {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}]


@pytest.mark.parametrize("writer", STRING_WRITERS)
def test_strings_are_codes_through_a_vocabulary(tmp_path, writer):
    words = [f"word {number}" for number in range(40)]
    codes = np.random.default_rng(0).integers(-1, 40, 600)
    strings = [words[code] if code >= 0 else None for code in codes]
    columns = {"v": strings, "pair": [[word, words[0]] for word in strings]}
    path = parquet(tmp_path / "a", columns, row_group_size=400, write_batch_size=20, **writer)
    data = gf.open(path, vocabularies={"v": words, "pair": words}, fill=-1)
    assert_same(data.column("v"), codes)
    assert_same(data.column("pair"), np.stack([codes, 0 * codes], 1))

    learned = gf.open(path, learn_vocabularies=40, fill=-1)
    assert learned.vocabulary("v") == sorted(words)
    assert [[*sorted(words), None][code] for code in learned.column("v")] == strings
    with pytest.raises(gf.DataError, match="limit of 39 learned words"):
        gf.open(path, learn_vocabularies=39, fill=-1)

    fewer = {"columns": ["v"], "vocabularies": {"v": words[:-1]}}
    with pytest.raises(gf.DataError, match='"word 39", which its vocabulary lacks'):
        gf.open(path, fill=-1, **fewer).column("v")
    assert_same(gf.open(path, fill={"v": 39}, **fewer).column("v"), codes % 40)
    # One fill for all columns never stands for a word.
    with pytest.raises(gf.DataError, match="has nulls"):
        gf.open(path, fill=0, columns=["v"], vocabularies={"v": words}).column("v")


def test_a_category_that_no_row_has_need_not_be_in_the_vocabulary(tmp_path):
    column = pa.DictionaryArray.from_arrays([2, 0, 2], ["b", "unused", "a"])
    data = gf.open(parquet(tmp_path / "a", {"v": column}), vocabularies={"v": ["a", "b"]})
    assert data.column("v").tolist() == [0, 1, 0]


def shards(folder, *tables):
    return [parquet(folder / f"{at}.parquet", table) for at, table in enumerate(tables)]


def test_shards_may_differ_in_order_in_width_and_in_having_only_nulls(tmp_path):
    first = {"n": pa.array([1], pa.uint8()), "t": pa.array([1], pa.timestamp("ms")), "l": [None]}
    second = {"l": [[1, 2]], "t": pa.array([5], pa.timestamp("us")), "n": pa.array([-2], "int16")}
    third = {"n": [None], "t": [None], "l": [[3.5, 4]], "note": ["only here"]}
    data = gf.open(shards(tmp_path, first, pa.table({"other": [1]})[:0], second, third), fill=0)
    assert_same(data.column("n"), np.int16([1, -2, 0]))
    assert_same(data.column("t"), np.int64([1000, 5, 0]))
    assert_same(data.column("l"), np.float64([[0, 0], [1, 2], [3.5, 4]]))


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ({"k": [1]}, 'lacks the column "v"'),
        ({"k": [1], "v": [1], "w": [1]}, 'has the column "w"'),
        ({"k": [1], "v": ["a"]}, "holds strings"),
        ({"k": [1], "v": [[1]]}, "holds lists of int64"),
        ({"k": [1], "v": pa.array([1], pa.timestamp("s"))}, "holds timestamps"),
        ({"k": [1], "v": pa.array([1], pa.uint64())}, "no shard's type holds"),
    ],
)
def test_shards_that_disagree_are_both_named(tmp_path, odd, cause):
    paths = shards(tmp_path, {"k": [0], "v": [0]}, odd)
    with pytest.raises(gf.DataError, match=cause) as caught:
        gf.open(paths)
    assert all(str(path) in str(caught.value) for path in paths)
    assert gf.open(paths, columns=["k"]).column("k").tolist() == [0, 1]


def test_a_page_that_fails_its_checksum_is_an_error(tmp_path):
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    path = parquet(tmp_path / "a", {"v": [0x41414141]}, write_page_checksum=True, **options)
    path.write_bytes(path.read_bytes().replace(b"AAAA", b"AAAB", 1))
    with pytest.raises(gf.DataError, match=r'row group 0 of column "v".*checksum'):
        gf.open(path).column("v")


def test_a_shuffled_epoch_resumes_from_a_pickled_dataset(tmp_path):
    rows = numbered(5000)
    columns = {"x": list(rows["x"]), "y": rows["y"]}
    data = gf.open(parquet(tmp_path / "a.parquet", columns, row_group_size=300))
    settings = {"shuffle": True, "seed": 3, "framework": "numpy"}
    whole = rows_of(gf.Loader(data, 100, **settings))
    assert sorted(whole) == list(range(5000)) != whole
    assert whole == rows_of(gf.Loader(data, 100, **settings | {"shuffle": "chunk"}))
    loader = gf.Loader(data, 100, **settings)
    start = rows_of(batch for _, batch in zip(range(17), loader, strict=False))
    resumed = gf.Loader(pickle.loads(pickle.dumps(data)), 100, **settings)
    resumed.load_state_dict(loader.state_dict())
    assert start + rows_of(resumed) == whole


def expected_values(column, words):
    """What pyarrow reads, with 1 for each null number, -1 for each null word, and times as counts."""

    def plain(value, kind):
        if pa.types.is_list(kind):
            return [plain(item, kind.value_type) for item in value or []]
        if pa.types.is_fixed_size_binary(kind):
            return [1] * kind.byte_width if value is None else list(value)
        if words is not None:
            text = value.decode() if isinstance(value, bytes) else value
            return -1 if value is None else words[text]
        return 1 if value is None else value

    column = column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column
    return [plain(value, column.type) for value in column.to_pylist()]


@pytest.mark.corpus
def test_files_of_other_writers_give_pyarrows_values_or_a_cause():
    paths, refused = sorted(Path(os.environ["GPUFEED_CORPUS"], "files/parquet").iterdir()), {}
    assert len(paths) >= 16
    for path in paths:
        table = pq.read_table(path).flatten()
        for name, column in zip(table.column_names, table.columns, strict=True):
            ragged = [name] if pa.types.is_list(column.type) else []
            is_text = any(word in str(column.type) for word in ("string", "binary"))
            fill = -1 if is_text and "fixed" not in str(column.type) else 1
            settings = {"ragged": ragged, "fill": {name: fill}, "learn_vocabularies": 1000}
            try:
                data = gf.open(path, columns=[name], **settings)
                batch = next(iter(gf.Loader(data, len(data), framework="numpy")))
            except gf.DataError as error:
                refused[path.name, name] = str(error)
                continue
            found = batch[name].tolist()
            if ragged:
                bounds = pairwise([*batch[f"{name}_offsets"].tolist(), len(found)])
                found = [found[start:end] for start, end in bounds]
            words = data.vocabulary(name) if fill == -1 else None
            words = words and {word: code for code, word in enumerate(words)}
            assert found == expected_values(column, words), (path.name, name)
    assert list(refused) == [("nested_lists.snappy.parquet", "a")]
    assert "has inner lists" in refused["nested_lists.snappy.parquet", "a"]
