import pickle

import gpufeed as gf
import numpy as np
import pytest
from support import numbered, rows_of, torchrun

SHUFFLES = [False, "full", "block"]


@pytest.fixture
def whole():
    label = np.where(np.arange(1000) % 10 == 3, 1, np.where(np.arange(1000) % 100 == 4, -2, 7))
    return gf.open(numbered(1000) | {"label": label.astype(np.int8)})


def halves(whole):
    return [whole.slice(0, 900), whole.slice(900)]


def epoch(data, **settings):
    return np.array(rows_of(gf.Loader(data, 64, **settings)))


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_a_mix_has_its_proportions_and_covers_a_large_dataset_over_epochs(whole, shuffle):
    mixed = gf.mix(halves(whole), weights=[0.3, 0.7], rows=1000)
    loader = gf.Loader(mixed, 64, shuffle=shuffle, index="row")
    assert (len(mixed), len(loader)) == (1000, 16)
    rows = [row for _ in range(3) for row in rows_of(loader)]
    assert np.bincount(rows).tolist() == [1] * 900 + [21] * 100
    batch = loader.peek()
    assert np.asarray(batch["row"]).tolist() == rows_of([batch])


@pytest.mark.parametrize("dtype", [np.float64, np.float32, ">f8", np.int32, list])
def test_a_sample_takes_weights_of_any_real_type(whole, dtype):
    weights = np.arange(1000) % 4
    given = weights.tolist() if dtype is list else weights.astype(dtype)
    rows = epoch(whole.sample(given, rows=1500), shuffle=True)
    assert (np.bincount(rows, minlength=1000) == weights).all()


def test_balanced_classes_have_equal_counts(whole):
    rows = epoch(whole.balance("label"), shuffle=True, resident=True)
    _, counts = np.unique(whole.column("label")[rows], return_counts=True)
    assert sorted(counts) == [333, 333, 334]


def test_pickles_draw_the_same_rows_though_the_weights_have_changed_since(whole):
    weights = np.random.default_rng(0).random(1000)
    parts = [whole.sample(weights), whole.balance("label", rows=10), whole]
    data = gf.mix(iter(parts), np.array([1, 2, 3]), rows=777).filter(np.arange(3000) % 7 > 0)
    weights[:500] = 0
    copy = pickle.loads(pickle.dumps(data))
    assert epoch(copy, shuffle=True).tolist() == epoch(data, shuffle=True).tolist()


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_buckets_of_a_mix_resume_on_another_world_size(whole, shuffle):
    mixed = gf.mix(halves(whole), [1, 1], rows=960)
    settings = {"shuffle": shuffle, "bucket_by": "y"}
    expected = rows_of(gf.Loader(mixed, 24, **settings))
    assert np.ptp(np.reshape(expected, (40, 24)), axis=1).mean() < 60
    first = gf.Loader(mixed, 12, rank=0, world_size=2, **settings)
    first.skip(10)
    state = first.state_dict()
    assert (state["version"], state["bucket_rows"]) == (2, 24)
    for rank in range(3):
        loader = gf.Loader(mixed, 5, rank=rank, world_size=3, bucket_by="y")
        loader.load_state_dict(state)
        assert rows_of(loader) == expected[240 + rank :: 3]
    with pytest.raises(gf.CheckpointError, match=r"weights \[0.5, 0.5\]"):
        gf.Loader(gf.mix(halves(whole), [1, 3], rows=960), 5, **settings).load_state_dict(state)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda it: gf.mix(it), gf.ArgumentError, "list of datasets"),
        (lambda it: gf.mix([it, "web"]), gf.ArgumentError, "list of datasets"),
        (lambda it: gf.mix([]), gf.SettingError, "is empty"),
        (lambda it: gf.mix([it, it], [1, -1]), gf.SettingError, "-1 at place 1"),
        (lambda it: gf.mix([it, it], 0.5), gf.ArgumentError, "each of the datasets"),
        (lambda it: gf.mix([it, it], ["a", "b"]), gf.ArgumentError, "not numbers"),
        (lambda it: gf.mix([it], rows=0), gf.SettingError, "rows: is 0"),
        (lambda it: gf.mix([it], rows=-1), gf.SettingError, "rows: -1"),
        (lambda it: gf.mix([it], rows=True), gf.ArgumentError, "rows: takes numbers"),
        (lambda it: gf.mix([it, it.select("x")]), gf.DataError, "dataset 1 does not"),
        (lambda it: it.sample(np.ones(999)), gf.SettingError, "has 999"),
        (lambda it: it.sample([]), gf.SettingError, "has 0"),
        (lambda it: it.sample(np.ones((1000, 1))), gf.ArgumentError, r"shape \(1000, 1\)"),
        (lambda it: it.sample(np.full(1000, np.nan)), gf.SettingError, "NaN at place 0"),
        (lambda it: it.balance("x"), gf.SettingError, "has floats"),
        (lambda it: it.balance("lable"), gf.ColumnError, "no column 'lable'"),
        (lambda it: gf.Loader(it, 2, bucket_by="x"), gf.SettingError, "bucket_by"),
    ],
)
def test_bad_input_is_refused_with_the_cause(whole, make, error, words):
    with pytest.raises(error, match=words):
        make(whole)


RANKS = """
import numpy as np, gpufeed as gf, torch.distributed as dist
dist.init_process_group("gloo")
rank, data = dist.get_rank(), gf.open({"y": np.arange(100)})
cases = {
    "nothing": (gf.mix([data, data], [1, 2]), {"bucket_by": "y"}),
    "the mix, sample or balance": (gf.mix([data, data], [1, 2 + rank]), {}),
    "seed": (data.sample(np.arange(100)), {"seed": rank}),
    "bucket_by": (data, {"bucket_by": "y" if rank else None}),
}
for what, (view, settings) in cases.items():
    dist.barrier()
    try:
        for _ in gf.Loader(view, 10, device="cpu", **settings):
            pass
    except gf.SettingError as error:
        print(f"<{what}: {str(error).startswith(what)}>", flush=True)
dist.barrier()
"""


@pytest.mark.frameworks
def test_ranks_that_draw_differently_are_caught(tmp_path):
    (tmp_path / "ranks.py").write_text(RANKS)
    output = torchrun(2, tmp_path / "ranks.py").stdout
    for what in ["the mix, sample or balance", "seed", "bucket_by"]:
        assert f"<{what}: True>" in output
    assert "nothing" not in output
