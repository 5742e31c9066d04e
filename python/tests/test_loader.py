import itertools
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import gpufeed as gf
import numpy as np
import pytest
from support import numbered, rows_of


def shuffled(data, batch_size=16, **settings):
    return gf.Loader(data, batch_size, shuffle=True, framework="numpy", **settings)


def test_each_pass_is_a_new_epoch_of_every_row(data):
    loader = shuffled(data)
    first, second = rows_of(loader), rows_of(loader)
    assert first != second and sorted(first) == sorted(second) == list(range(100))
    assert len(loader) == 7 and len(shuffled(data, drop_last=True)) == 6
    loader.sampler.set_epoch(0)
    assert rows_of(loader) == first
    assert rows_of(itertools.islice(shuffled(data).repeat(), 14)) == first + second
    assert rows_of(shuffled(data, seed=1)) != first


def test_a_pass_begins_at_its_first_next(data):
    loader, reference = shuffled(data), shuffled(data)
    iter(loader)
    assert rows_of(loader) == rows_of(reference)
    next(iter(loader))
    rows_of(reference)
    assert rows_of(loader) == rows_of(reference)


def test_a_pass_that_was_overtaken_says_so(data):
    loader = shuffled(data)
    with pytest.raises(gf.StateError, match="another pass"):
        for _ in loader:
            next(iter(loader))


def test_the_forms_of_a_batch(data):
    batch = next(iter(shuffled(data.slice(50), index="row")))
    assert type(batch) is dict and list(batch) == ["x", "y", "row"]
    assert (batch["row"] + 50 == batch["y"]).all()
    x, same, y = next(iter(shuffled(data, output=("x", "x", "y"))))
    assert x is same and y.shape == (16,)
    assert next(iter(shuffled(data, output="y"))).shape == (16,)


def test_batches_stay_valid_after_the_loader_is_gone(data):
    assert rows_of(list(gf.Loader(data, 3))) == list(range(100))


def test_keeping_labels_works_and_keeping_everything_explains_itself():
    data = gf.open(numbered(4000, 1000))
    loader = gf.Loader(data, 50, framework="numpy", memory_limit="8MiB", threads=2)
    assert np.concatenate([batch["y"] for batch in loader]).tolist() == list(range(4000))
    with pytest.raises(MemoryError, match=r'batches are still held.*column "x".*memory_limit'):
        list(loader)


@pytest.mark.parametrize("steps", [0, 3, 7])
def test_a_state_is_plain_data_that_resumes_anywhere(data, steps):
    expected = rows_of(itertools.islice(shuffled(data, seed=5).repeat(), 14))
    loader = shuffled(data, seed=5)
    seen = rows_of(itertools.islice(loader, steps))
    state = json.loads(json.dumps(loader.state_dict()))
    resumed = gf.Loader(data, 10)
    resumed.load_state_dict(state | {"position": np.array(state["position"])})
    resumed.set_epoch(state["epoch"])
    rest = rows_of(resumed)
    assert seen + rest == expected[: 200 if steps == 7 else 100]
    assert rows_of(pickle.loads(pickle.dumps(loader))) == rest


def test_a_state_of_other_data_is_refused(data):
    with pytest.raises(gf.CheckpointError, match="100 rows"):
        shuffled(data.slice(1)).load_state_dict(shuffled(data).state_dict())


def test_skip(data):
    loader = gf.Loader(data, 16)
    loader.skip(7 + 2)
    assert rows_of(loader) == list(range(32, 100)) and loader.state_dict()["epoch"] == 2


def test_threads_can_share_a_pass():
    batches = iter(gf.Loader(gf.open(numbered(5000)), 5))
    first = rows_of([next(batches)])
    with ThreadPoolExecutor(3) as pool:
        shares = pool.map(lambda _: rows_of(itertools.islice(batches, 333)), range(3))
    assert sorted(itertools.chain(first, *shares)) == list(range(5000))


def test_the_report(data):
    loader = shuffled(data, transforms={"x": gf.Cast(np.float16)})
    kept = list(loader)
    report = loader.report()
    assert (report.rows, report["batches"], report.batches_held) == (100, 7, len(kept))
    assert json.loads(json.dumps(report))["plan"]["shuffle"] == report.plan.shuffle == "full"
    assert report.verdict in str(report)
    assert (loader.device, loader.schema["x"]) == ("cpu", ("float16", (3,)))


def test_scalars_count_from_the_last_reset(data):
    loader = gf.Loader(data, 16)
    for _ in range(2):
        list(loader)
        report = loader.report(reset=True)
        scalars = report.scalars()
        assert (scalars["rows"], scalars["step_seconds"]) == (100, report.busy_seconds.step)
        assert {type(value) for value in scalars.values()} == {float}
    assert pickle.loads(pickle.dumps(report)).scalars() == scalars


def test_dlpack_objects(data):
    x = next(iter(gf.Loader(data, 4)))["x"]
    assert (x.shape, x.dtype, x.device, len(x)) == ((4, 3), "float32", "cpu", 4)
    assert '"dltensor"' in repr(x.__dlpack__())
    assert '"dltensor_versioned"' in repr(x.__dlpack__(max_version=(1, 0)))
    assert np.shares_memory(np.from_dlpack(x), np.asarray(x))
    copy = np.from_dlpack(x, copy=True)
    assert (copy == np.asarray(x)).all() and not np.shares_memory(copy, np.asarray(x))
    for request in [{"stream": 1}, {"dl_device": (2, 0)}]:
        with pytest.raises(BufferError):
            x.__dlpack__(**request)


def test_a_capsule_holds_its_batch_until_it_is_dropped(data):
    loader = gf.Loader(data, 4)
    capsules = [next(iter(loader))["x"].__dlpack__(max_version=v) for v in (None, (1, 0))]
    assert loader.report().batches_held == 2
    capsules.clear()
    assert loader.report().batches_held == 0
