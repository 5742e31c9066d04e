"""Views of datasets, against what NumPy gives."""

import itertools
import pickle

import gpufeed as gf
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import ROOT, numbered, rows_of

FORECAST = {"past": ("x", 0, 4), "future": ("x", 4, 6)}


def random_view(data, random, depth):
    """A stack of views of the hundred numbered rows, and the rows that it should have."""
    if depth == 0:
        return data, np.arange(100)
    view, rows = random_view(data, random, depth - 1)
    match random.integers(5):
        case 0:
            start = int(random.integers((len(rows) + 1) // 2))
            return view.slice(start), rows[start:]
        case 1:
            mask = random.random(len(rows)) < 0.6
            mask[random.integers(len(rows))] = True
            return view.filter(mask), rows[mask]
        case 2:
            chosen = random.integers(len(rows), size=80)
            return view.take(chosen), rows[chosen]
        case 3 if len(rows) >= 10:
            side = random.integers(2)
            chosen = gf.open(numbered(len(rows))).split(0.4, 3)[side].column("y")
            return view.split(0.4, 3)[side], rows[chosen]
    other, more = random_view(data, random, depth - 1)
    return gf.concat([view, other]), np.concatenate([rows, more])


@pytest.mark.parametrize("seed", range(24))
def test_stacked_views_give_numpys_rows_once_across_a_pickle_and_a_resume(folder, seed):
    random = np.random.default_rng(seed)
    view, rows = random_view(gf.open(folder), random, 4)
    copy = pickle.loads(pickle.dumps(view))
    for own in (view, copy):
        assert (own.source_rows() == rows).all()
        assert (own.column("x") == numbered(100)["x"][rows]).all()

    settings = {
        "shuffle": ["none", "full", "block"][seed % 3],
        "io": ["auto", "map", "read", "direct"][seed % 4],
        "lanes": 4,
        "block_rows": 5,
        "index": "row",
        "even_steps": False,
    }
    batches, state = [], None
    cut = random.integers((len(rows) - 1) // 6 + 1)
    for data, world_size, steps in [(view, 2, cut), (copy, 3, None)]:
        start = state
        for rank in range(world_size):
            with gf.Loader(data, 3, rank=rank, world_size=world_size, **settings) as loader:
                if start:
                    loader.load_state_dict(start)
                running = iter(loader)
                batches += itertools.islice(running, steps)
                state = loader.state_dict()
    numbers = np.concatenate([batch["row"] for batch in batches])
    assert sorted(numbers) == list(range(len(rows)))
    assert rows_of(batches) == rows[numbers].tolist() == view.source_rows(numbers).tolist()


def test_separately_opened_datasets_are_numbered_one_after_another(data):
    other = gf.open(numbered(10))
    both = gf.concat([data.take([7]), other.take([2]), data.take([9])])
    assert both.source_rows().tolist() == [7, 102, 9]
    assert both.source_rows().dtype == np.int64


def test_a_view_keeps_its_own_copy_of_a_mask_or_a_list(data):
    mask, rows = np.arange(100) < 2, np.array([5, 3], np.uint64)
    views = [data.filter(mask), data.take(rows)]
    mask[:], rows[:] = ~mask, 0
    for own in (views, pickle.loads(pickle.dumps(views))):
        assert [view.column("y").tolist() for view in own] == [[0, 1], [5, 3]]


def test_masks_and_rows_come_as_lists_ranges_and_generators(data):
    assert data.filter([True, True] + [False] * 98).column("y").tolist() == [0, 1]
    assert data.filter(row == 9 for row in range(100)).column("y").tolist() == [9]
    assert data.take(range(99, 0, -50)).column("y").tolist() == [99, 49]
    assert data.take(np.arange(10, dtype=">i2")[::-4]).column("y").tolist() == [9, 5, 1]


@pytest.mark.frameworks
def test_masks_and_rows_come_from_torch_jax_pandas_and_arrow(data):
    import jax.numpy as jnp
    import pandas as pd
    import pyarrow as pa
    import torch

    mask = np.arange(100) % 40 == 1
    chunked = lambda values: pa.chunked_array([values, pa.array(values)[:0]])
    nullable = lambda values: pd.Series(values).convert_dtypes()
    for make in (torch.tensor, jnp.array, pd.Series, nullable, pa.array, chunked):
        assert data.filter(make(mask)).column("y").tolist() == [1, 41, 81]
        assert data.take(make(np.array([8, 2]))).column("y").tolist() == [8, 2]
    for make in (nullable, pa.array, chunked):
        with pytest.raises(gf.ArgumentError, match="missing values"):
            data.filter(make([None] + [True] * 99))
        with pytest.raises(gf.ArgumentError, match="missing values"):
            data.take(make([1, None]))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda it: it.filter([True] * 99), gf.SettingError, "99 values.*100 rows"),
        (lambda it: it.filter([0, 1] * 50), gf.ArgumentError, "int64, not True and False"),
        (lambda it: it.filter([False] * 100), gf.SettingError, "false for all"),
        (lambda it: it.filter([None] + [True] * 99), gf.ArgumentError, "missing values"),
        (lambda it: it.filter(np.ones((100, 1), bool)), gf.ArgumentError, r"shape \(100, 1\)"),
        (lambda it: it.filter(lambda row: True), gf.ArgumentError, "is a function"),
        (lambda it: it.take([3, -1]), gf.SettingError, "has -1"),
        (lambda it: it.take([100]), gf.SettingError, "has 100.*100 rows"),
        (lambda it: it.take([]), gf.SettingError, "is empty"),
        (lambda it: it.take([1.0]), gf.ArgumentError, "float64"),
        (lambda it: it.take([True]), gf.ArgumentError, "`filter`"),
        (lambda it: it.take(5), gf.ArgumentError, "one axis"),
        (lambda it: it.column("z"), gf.ColumnError, "no column 'z'"),
        (lambda it: it.lengths("y"), gf.DataError, "not ragged"),
        (lambda it: gf.concat(it), gf.ArgumentError, "list of datasets"),
        (lambda it: gf.concat([it, it.select("y")]), gf.DataError, "dataset 1 does not"),
        (lambda it: it.windows({"a": ("x", 0, 101)}), gf.SettingError, "101 steps.*has 100"),
        (lambda it: it.windows({"a": ("x", -3, 0)}), gf.SettingError, "start: -3"),
        (lambda it: it.windows({"a": (0, 3)}), gf.ArgumentError, "a start and a stop"),
        (lambda it: it.windows(FORECAST, groups="id"), gf.ColumnError, "no column 'id'"),
        (lambda it: it.split(0.5, gap=True), gf.SettingError, "for windows"),
        (lambda it: it.pack("y", 8), gf.DataError, "not ragged"),
    ],
)
def test_bad_input_is_refused_with_the_cause(data, make, error, message):
    with pytest.raises(error, match=message):
        make(data)


def test_a_column_has_its_type_and_shape_and_only_it_is_read():
    class Unreadable:
        shape, dtype = (4,), np.dtype("int8")

        def __len__(self):
            return 4

        def __getitem__(self, rows):
            raise AssertionError("this column was not asked for")

    columns = {
        "flag": np.array([True, False, False, True]),
        "half": np.arange(24, dtype=np.float16).reshape(4, 2, 3),
        "wave": np.arange(4) * 1j,
    }
    data = gf.open(columns | {"other": Unreadable()}).take([3, 1])
    for name, values in columns.items():
        np.testing.assert_array_equal(data.column(name), values[[3, 1]], strict=True)


def test_windows_are_numpys_within_each_group():
    ids = np.repeat([7, 3, 7], [20, 5, 15])
    series = gf.open(numbered(40) | {"id": ids})
    data = pickle.loads(pickle.dumps(series.windows(FORECAST, 3, groups="id")))
    firsts = [*range(0, 15, 3), *range(25, 35, 3)]
    expected = sliding_window_view(numbered(40)["x"], 6, axis=0).transpose(0, 2, 1)[firsts]
    (batch,) = gf.Loader(data, 100)
    assert data.source_rows().tolist() == firsts
    assert np.array_equal(batch["past"], expected[:, :4])
    assert np.array_equal(batch["future"], expected[:, 4:])


@pytest.mark.frameworks
def test_the_record_batches_of_one_file_are_one_series(tmp_path):
    import pyarrow as pa

    for shard in range(2):
        table = pa.table({"x": np.arange(10) + 10 * shard, "z": np.arange(10) / 2})
        with pa.ipc.new_file(tmp_path / f"{shard}.arrow", table.schema) as writer:
            writer.write_table(table, max_chunksize=4)
    series = gf.open(tmp_path / "*.arrow")
    firsts = [*range(5), *range(10, 15)]
    assert series.windows(FORECAST).column("future")[:, 1].tolist() == [it + 5 for it in firsts]
    stacked = series.stack("x", ["z", "x"]).windows(FORECAST)
    assert stacked.column("past")[:, 0].tolist() == [[it % 10 / 2, it] for it in firsts]


def test_a_split_of_windows_leaves_a_gap_or_warns():
    data = gf.open(numbered(2000)).windows(FORECAST)

    def shared_steps(sides):
        train, validation = (set((it.source_rows()[:, None] + np.arange(6)).flat) for it in sides)
        return train & validation

    sides = pickle.loads(pickle.dumps(data.split(0.1, 1, gap=True)))
    assert not shared_steps(sides)
    assert abs(len(sides[1]) - 200) < 10 and len(sides[0]) > 1700
    with pytest.warns(RuntimeWarning, match="gap=True"):
        assert shared_steps(data.split(0.1))

    late = data.slice(1500)
    early = pickle.loads(pickle.dumps(data.apart_from(late)))
    assert early.source_rows().tolist() == list(range(1495))


def test_packs_hold_each_token_once_and_say_what_they_drop():
    lengths = [5, 0, 3, 19, 2, 8]
    tokens = [np.arange(length) + 100 * row for row, length in enumerate(lengths)]
    columns = {"ids": tokens, "labels": [-own for own in tokens], "score": np.zeros(6)}
    documents = gf.open(columns, ragged=["ids", "labels"])
    assert documents.lengths("ids").tolist() == lengths
    assert documents.schema["ids"].is_ragged and "list of int64" in repr(documents)

    packed = pickle.loads(pickle.dumps(documents.pack("ids", 8)))
    packs = packed.column("ids")
    assert sorted(np.concatenate(packs)) == sorted(np.concatenate(tokens))
    for row, (ids, labels) in enumerate(zip(packs, packed.column("labels"), strict=True)):
        pieces = [tokens[source][start:stop] for source, start, stop in packed.documents(row)]
        assert ids.tolist() == (-labels).tolist() == np.concatenate(pieces).tolist()
    counts = packed.packing
    assert (counts.packs, counts.split_documents, counts.fill) == (5, 1, 37 / 40)
    assert list(packed.skipped) == ["score"] and documents.packing is None

    with pytest.warns(RuntimeWarning, match="drops 11 of 37 tokens"):
        assert documents.pack("ids", 8, long="truncate").packing.dropped_tokens == 11
    with pytest.raises(gf.SettingError, match="split, truncate"):
        documents.pack("ids", 8, long="drop")


def test_a_checkpoint_names_another_mask(data):
    first, second = (gf.Loader(data.filter(data.column("y") % 2 == it), 5) for it in (0, 1))
    with pytest.raises(gf.CheckpointError, match="a filter whose mask"):
        second.load_state_dict(first.state_dict())


def test_windows_and_packs_are_made_before_rows_are_drawn(data):
    documents = gf.open({"ids": [np.arange(3), np.arange(1)]}, ragged=["ids"])
    with pytest.raises(gf.SettingError, match="`pack` on each dataset first"):
        gf.mix([documents, documents]).pack("ids", 4)
    with pytest.raises(gf.SettingError, match="`windows` on each dataset first"):
        data.sample(np.ones(100)).windows(FORECAST)
    with pytest.raises(gf.DataError, match="join them first"):
        data.select("x").sample(np.ones(100)).join(data.select("y").sample(np.arange(100)))

    halves = [data.slice(0, 50).windows(FORECAST), data.slice(50).windows(FORECAST)]
    mixed = gf.mix(halves, [3, 1], rows=40)
    (batch,) = gf.Loader(mixed, 40, shuffle=True, index="row", framework="numpy")
    firsts = mixed.source_rows(batch["row"])
    assert (batch["past"][:, 0, 0] == 10 * firsts).all() and (firsts < 50).sum() == 30
    assert len(mixed.column("past")) == mixed.distinct_rows == 90
    assert mixed.stats("past", pooled=True).max == mixed.column("past").max()


@pytest.mark.parametrize("io", ["auto", "read", "direct"])
def test_a_loader_gives_the_packs_of_stacked_views(io):
    ragged = ROOT / "tests/fixtures/formats/ragged"
    parts = [gf.open(ragged / it, ragged=["ids"]) for it in ("shard-*.arrow", "shard-*.tfrecord")]
    parts = [parts[0].select("ids").take([9, 3, 1, 3]), parts[1].select("ids").slice(2)]
    packed = gf.concat(parts).pack("ids", 3, pad=-1).slice(1)
    packs = packed.column("ids")
    (batch,) = gf.Loader(packed, 100, shuffle=True, io=io, index="row", framework="numpy")
    for ids, row in zip(batch["ids"], batch["row"], strict=True):
        assert ids.tolist() == [*packs[row], -1, -1][:3]
    assert sorted(batch["row"]) == list(range(len(packs)))
