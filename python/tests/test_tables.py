import pickle
from pathlib import Path

import gpufeed as gf
import numpy as np
import pytest

pytestmark = pytest.mark.frameworks

ROWS = [[100 * row + place for place in range(row * 3 % 5)] for row in range(40)]
NAMES = ["cat", "dog", "eel"]


def values(data, name):
    return [row.tolist() for row in data.column(name)]


def delivered(data, name, **settings):
    batches = gf.Loader(data.select(name), 7, framework="numpy", **settings)
    return np.concatenate([batch[name] for batch in batches]).tolist()


@pytest.fixture
def in_memory():
    import datasets

    columns = {"ids": ROWS, "n": range(40), "label": np.arange(40) % 3, "text": ["a"] * 40}
    return datasets.Dataset.from_dict(columns).cast_column(
        "label", datasets.ClassLabel(names=NAMES)
    )


@pytest.fixture
def saved(in_memory, tmp_path):
    import datasets

    in_memory.save_to_disk(tmp_path / "saved", num_shards=3)
    return datasets.load_from_disk(tmp_path / "saved")


def changes():
    import datasets

    return [
        lambda it: it,
        lambda it: it.shuffle(seed=1),
        lambda it: it.select(range(3, 31)),
        lambda it: it.select([5, 5, 39, 0]),
        lambda it: it.filter(lambda row: row["n"] % 3).select(range(2, 9)),
        lambda it: it.train_test_split(0.25, seed=0)["test"],
        lambda it: it.remove_columns("n").rename_column("label", "n").add_column("m", ROWS),
        lambda it: it.cast_column("ids", datasets.List(datasets.Value("int16"))),
        lambda it: it.map(lambda row: {"ids": row["ids"][1:]}, writer_batch_size=6),
        lambda it: datasets.concatenate_datasets([it.select(range(9, 20)), it.shuffle(seed=2)]),
        lambda it: datasets.concatenate_datasets([it, it.map(dict, keep_in_memory=True)]),
    ]


@pytest.mark.parametrize("kind", ["in_memory", "saved"])
def test_a_hugging_face_dataset_has_the_rows_that_it_shows(kind, request):
    for change in changes():
        source = change(request.getfixturevalue(kind))
        data = gf.open(source, ragged=["ids"])
        for each in (data, pickle.loads(pickle.dumps(data))):
            assert values(each, "ids") == list(source["ids"])
            assert each.schema["ids"].dtype == source.features["ids"].feature.dtype
        for io in ("auto", "read", "direct"):
            assert delivered(data, "n", io=io) == list(source["n"])
            assert delivered(data, "ids", io=io) == [it for row in source["ids"] for it in row]
            blocks = delivered(data, "n", io=io, shuffle="block", block_rows=3, lanes=2)
            assert sorted(blocks) == sorted(source["n"])
        assert "class_encode_column" in data.skipped["text"]


def test_a_saved_folder_has_ragged_columns(saved, tmp_path):
    data = gf.open(tmp_path / "saved", ragged=["ids"])
    assert values(data, "ids") == ROWS


def test_cache_files_are_read_as_files_and_pickled_by_their_paths(saved):
    data = gf.open(saved.rename_column("n", "m"), columns=["m", "label"])
    assert data.vocabulary("label") == NAMES
    assert np.arange(8).tobytes() not in pickle.dumps(data)
    first = Path(saved.cache_files[0]["filename"])
    first.rename(first.with_suffix(".gone"))
    with pytest.raises(FileNotFoundError, match=first.name):
        delivered(data, "m", io="read")


def test_a_deleted_cache_file_is_read_through_its_mapping(saved):
    for file in saved.cache_files:
        Path(file["filename"]).unlink()
    assert delivered(gf.open(saved), "n", io="read") == list(range(40))


def test_the_columns_of_a_format_are_the_only_ones(in_memory):
    assert list(gf.open(in_memory.with_format("numpy", columns=["n"])).schema) == ["n"]


def test_images_of_a_dataset_are_decoded(tmp_path):
    import datasets
    from PIL import Image

    images = [Image.new("RGB", (5, 4), (shade, 0, 0)) for shade in range(9)]
    source = datasets.Dataset.from_dict({"image": images})
    source.save_to_disk(tmp_path / "saved")
    for each in (source, datasets.load_from_disk(tmp_path / "saved")):
        data = gf.open(each.select([7, 2, 4]), images=["image"])
        pixels = delivered(data, "image", transforms={"image": gf.CenterCrop(1)})
        assert np.ravel(pixels)[::3].tolist() == [7, 2, 4]


def test_what_is_no_one_table_of_stored_rows_is_refused_with_the_next_step(in_memory):
    for source, words in [
        (in_memory.train_test_split(0.5), r"splits\['train'\]"),
        (in_memory.to_iterable_dataset(), "without streaming"),
        (in_memory.with_transform(dict), r"with_format\(None\)"),
        (in_memory.select([]), "0 rows"),
    ]:
        with pytest.raises(gf.Error, match=words):
            gf.open(source)
    with pytest.raises(gf.DataError, match="tokenise"):
        gf.open(in_memory, ragged=["text"])


@pytest.fixture
def frame():
    import pandas as pd

    columns = {
        "x": [0.5, np.nan, 2.5],
        7: np.array([1, 2, 3], np.uint8),
        "flag": [True, False, True],
        "nullable": pd.array([1, None, 3], "Int32"),
        "kind": pd.Categorical(["b", None, "a"]),
        "lists": [[1, 2], None, [3]],
        "frames": [np.ones((2, 3), np.float32), np.nan, np.zeros((1, 3), np.float32)],
        "pairs": [np.array([1, 2]), np.array([3, 4]), np.array([5, 6])],
        "text": ["a", "b", "c"],
        "mixed": [1, "a", None],
        "when": pd.date_range("2020-01-01", periods=3),
    }
    return pd.DataFrame(columns, index=[30, 10, 20])


def test_a_frame_gives_its_numbers_and_says_why_not_the_rest(frame):
    data = gf.open(frame, ragged=["lists", "frames"], fill={"nullable": -1})
    for each in (data, pickle.loads(pickle.dumps(data))):
        np.testing.assert_equal(values(each, "x"), [0.5, np.nan, 2.5])
        assert (values(each, "7"), values(each, "flag")) == ([1, 2, 3], [True, False, True])
        assert (each.schema["nullable"].dtype, values(each, "nullable")) == ("int32", [1, -1, 3])
        assert [each.vocabulary("kind")[code] for code in values(each, "kind")] == ["b", None, "a"]
        assert values(each, "lists") == [[1, 2], [], [3]]
        assert values(each, "frames") == [[[1] * 3] * 2, [], [[0] * 3]]
        assert values(each, "pairs") == [[1, 2], [3, 4], [5, 6]]
        assert each.skipped.keys() == {"text", "mixed", "when"}
    assert 'astype("category")' in data.skipped["text"]
    assert "`fill`" in gf.open(frame).skipped["nullable"]
    assert "`ragged`" in gf.open(frame).skipped["lists"]


def test_a_frame_takes_the_options_of_files(frame):
    data = gf.open(frame, columns=["lists", "kind"], pad=3, fill={"lists": 9, "kind": -1})
    assert values(data, "lists") == [[1, 2, 9], [9, 9, 9], [3, 9, 9]]
    assert (values(data, "lists_length"), values(data, "kind")) == ([2, 0, 1], [1, -1, 0])
    with pytest.raises(gf.DataError, match='"mixed" has no type in Arrow'):
        gf.open(frame, columns=["mixed"])


def test_a_table_is_not_copied():
    import pyarrow as pa

    numbers = np.arange(600)
    lists = pa.ListArray.from_arrays(pa.array(range(0, 601, 2), pa.int32()), numbers)
    batch = pa.record_batch({"n": numbers[:300], "ids": lists})
    table = pa.Table.from_batches([batch[3:100], batch[100:]])
    opened = [gf.open(it, ragged=["ids"]) for it in (table, batch[3:])]
    numbers *= -1
    for data in opened:
        assert delivered(data, "n") == numbers[3:300].tolist()
        assert values(data, "ids") == numbers[6:].reshape(-1, 2).tolist()
    column = gf.open({"ids": table["ids"]}, ragged=["ids"])
    assert values(column, "ids") == table["ids"].to_pylist()


def test_chunks_of_a_table_share_one_vocabulary_and_one_stream_of_tokens():
    import pyarrow as pa

    words = pa.chunked_array(pa.array(it).dictionary_encode() for it in (["b", "a"], ["c", "b"]))
    data = gf.open(pa.table({"word": words}))
    assert [data.vocabulary("word")[code] for code in values(data, "word")] == list("bacb")
    tokens = gf.open(pa.table({"t": pa.chunked_array([[0, 1, 2, 3], [4, 5, 6]])}), seq_len=2)
    assert values(tokens, "inputs") == [[0, 1], [2, 3], [4, 5]]


@pytest.mark.frameworks
def test_a_datasets_indices_decide_its_source_rows_and_its_series():
    import datasets

    source = datasets.Dataset.from_dict({"x": range(100, 140), "g": ([0] * 10 + [1] * 10) * 2})
    for chosen in (source.shuffle(seed=0), source.select([30, 31, 33, 31, 5])):
        view = gf.open(chosen).split(0.4)[1]
        assert list(chosen.select(view.source_rows())["x"]) == view.column("x").tolist()
    cut = {"past": ("x", 0, 5)}
    with pytest.raises(gf.SettingError, match=r"another order.*flatten_indices"):
        gf.open(source.sort("g")).windows(cut, groups="g")
    assert len(gf.open(source.sort("g").flatten_indices()).windows(cut, groups="g")) == 32
