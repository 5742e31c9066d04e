import gc
import pickle
import threading
import time
import traceback
import weakref

import gpufeed as gf
import numpy as np
import pytest
from support import rows_of


def noisy(batch, rng):
    return batch | {"noise": rng.random(len(batch["y"]))}


def noise(batches):
    return [batch["noise"].tolist() for batch in batches]


def test_it_runs_on_prefetch_threads_before_the_transforms(data):
    callers = set()

    def add(batch):
        callers.add(threading.get_ident())
        batch["y"] += 0
        return batch | {"sum": batch["x"].sum(1), "odd": [row % 2 == 1 for row in batch["y"]]}

    settings = {"shuffle": True, "framework": "numpy"}
    batches = list(gf.Loader(data, 8, map=add, transforms={"sum": gf.Scale(2)}, **settings))
    assert rows_of(batches) == rows_of(gf.Loader(data, 8, **settings))
    assert all((batch["sum"] == 2 * batch["x"].sum(1)).all() for batch in batches)
    assert all((batch["odd"] == batch["y"] % 2).all() for batch in batches)
    assert callers - {threading.get_ident()}


def test_its_generator_is_the_same_after_a_pickle_and_new_each_epoch(data):
    loader = gf.Loader(data, 10, map=noisy, framework="numpy")
    batches = iter(loader)
    early, copy = noise([next(batches)]), pickle.loads(pickle.dumps(loader))
    later = noise(batches)
    assert noise(copy) == later
    assert len(set(np.ravel(early + later + noise(loader)))) == 200


@pytest.mark.parametrize(
    ("raised", "arrives"), [(KeyError, KeyError), (StopIteration, RuntimeError)]
)
def test_its_exception_arrives_with_its_traceback_in_its_batchs_place(data, raised, arrives):
    def fragile(batch):
        if 25 in batch["y"]:
            raise raised("row 25")
        return batch

    batches = iter(gf.Loader(data, 10, map=fragile))
    assert rows_of([next(batches), next(batches)]) == list(range(20))
    with pytest.raises(arrives) as caught:
        next(batches)
    assert "in fragile" in "".join(traceback.format_exception(caught.value))


def test_the_report_has_its_time(data):
    loader = gf.Loader(data, 10, map=lambda batch: time.sleep(0.01) or batch, threads=1)
    list(loader)
    report = loader.report()
    assert report.scalars()["map_seconds"] >= 0.1
    assert report.bottleneck == "map"
    assert "Your map limits the run" in report.verdict


def test_arrays_that_it_keeps_are_not_overwritten(data):
    kept = []
    list(gf.Loader(data, 10, map=lambda batch: kept.append(batch) or batch, threads=1))
    assert set(rows_of(kept[:])) == set(range(100))


def test_a_loader_that_its_map_refers_to_is_collected(data):
    class Owner:
        def same(self, batch):
            return batch

    owner = Owner()
    owner.loader = gf.Loader(data, 100, map=owner.same, prefetch=1)
    owner.loader.peek()
    alive = weakref.ref(owner)
    del owner
    # A prefetch thread may have the function in hand for a moment.
    for _ in range(500):
        gc.collect()
        if alive() is None:
            break
        time.sleep(0.01)
    assert alive() is None


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda batch: None, "returned a NoneType; return a dict"),
        (lambda batch: {}, "returned no columns"),
        (lambda batch: {1: batch["x"]}, "the key 1"),
        (lambda batch: {"z": ["a"] * 10}, "'z' holds <U1"),
        (lambda batch: {"z": [[1], [1, 2]]}, "'z' is no array"),
        (lambda batch: {"z": 1.0}, "for a batch of 10 rows"),
        (lambda batch: {"z": batch["x"][:5]}, "for a batch of 10 rows"),
    ],
)
def test_what_is_no_batch_is_refused(data, function, message):
    with pytest.raises(gf.Error, match=message):
        gf.Loader(data, 10, map=function).peek()


def test_it_must_be_a_function_and_output_names_what_it_returns(data):
    with pytest.raises(gf.ArgumentError, match="map: is a str"):
        gf.Loader(data, 10, map="f")
    assert len(gf.Loader(data, 10, map=noisy, output="noise").peek()) == 10
    with pytest.raises(gf.ColumnError, match="noise"):
        gf.Loader(data, 10, map=noisy, output="nose").peek()


@pytest.mark.parametrize("rows", [[[1, 2], [], [3], [4, 5]], [[1], [2]] * 20 + [[3, 4], [5]]])
def test_flat_items_are_not_taken_for_rows_when_there_are_as_many(rows):
    docs = gf.open({"t": rows}, ragged=["t"])
    loader = gf.Loader(docs, 2, map=lambda batch: {"n": 2 * batch["t"]}, framework="numpy")
    assert np.concatenate([it["n"] for it in loader]).tolist() == [2 * n for r in rows for n in r]


def test_a_padded_batch_may_come_back_with_no_width():
    docs, pad = gf.open({"t": [[1, 2, 3], [7]]}, ragged=["t"]), {"t": gf.Pad()}
    loader = gf.Loader(docs, 1, transforms=pad, map=lambda batch: {"x": batch["t"][:, :-1]})
    assert [np.asarray(batch["x"]).tolist() for batch in loader] == [[[1, 2]], [[]]]
