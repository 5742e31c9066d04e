import pickle

import gpufeed as gf
import numpy as np
import pytest
from support import script

ROWS = [[1, 2, 3], [], [4], [5, 6]]


@pytest.fixture
def docs():
    return gf.open({"x": [np.array(row, np.int32) for row in ROWS]}, ragged=["x"])


def first(data, framework="numpy", **settings):
    batch = gf.Loader(data, 4, framework=framework, **settings).peek()
    return {name: np.asarray(value).tolist() for name, value in batch.items()}


@pytest.mark.parametrize(
    "framework",
    [None, "numpy", *(pytest.param(it, marks=pytest.mark.frameworks) for it in ("torch", "jax"))],
)
def test_lists_come_flat_or_padded(docs, framework):
    assert first(docs, framework) == {"x": [1, 2, 3, 4, 5, 6], "x_offsets": [0, 3, 3, 4]}
    assert first(docs.slice(1, 2), framework) == {"x": [], "x_offsets": [0]}
    pad = gf.Pad(9, side="left", max_length=2, mask="mask")
    assert first(docs, framework, transforms={"x": pad}) == {
        "x": [[1, 2], [9, 9], [9, 4], [5, 6]],
        "mask": [[1, 1], [0, 0], [0, 1], [1, 1]],
    }


@pytest.mark.frameworks
def test_an_embedding_bag_takes_a_batch_as_it_is(docs):
    import torch

    bag = torch.nn.EmbeddingBag.from_pretrained(torch.arange(7.0)[:, None], mode="sum")
    batch = gf.Loader(docs, 4, framework="torch", output=("x", "x_offsets")).peek()
    assert bag(*batch).flatten().tolist() == [sum(row) for row in ROWS]


def test_packs_have_what_flash_attention_takes(docs):
    batch = gf.Loader(docs.pack("x", 8, cu_seq_lens=True), 1, framework="numpy").peek()
    assert batch.pop("max_length_q") == batch.pop("max_length_k") == 3
    assert batch["cu_seq_lens_q"].dtype == np.int32
    starts = np.flatnonzero(batch["position_ids"] == 0).tolist()
    assert batch["cu_seq_lens_q"].tolist() == batch["cu_seq_lens_k"].tolist() == [*starts, 8]
    assert list(first(docs.pack("x", 8))) == ["x", "labels", "position_ids"]


def test_into_takes_one_width_and_refuses_others(docs):
    target = np.zeros((4, 4), np.int64)
    fixed = gf.Loader(docs, 4, transforms={"x": gf.Pad(multiple=4, max_length=4)}, output="x")
    assert fixed.into(target).peek()[:, 0].tolist() == [1, 0, 4, 5]
    with pytest.raises(gf.SettingError, match=r"into: needs batches of one shape.*'x' varies"):
        gf.Loader(docs, 4, transforms={"x": gf.Pad()}, output="x").into(target)


def test_bad_padding_and_names_are_refused(docs):
    with pytest.raises(gf.SettingError, match='side: "up" is not one of right, left'):
        gf.Loader(docs, 4, transforms={"x": gf.Pad(side="up")})
    with pytest.raises(gf.ColumnError, match="x_offsets"):
        gf.Loader(docs, 4, output="offsets").peek()


def test_a_padded_loader_pickles(docs):
    loader = gf.Loader(docs, 2, transforms={"x": gf.Pad(7)}, output="x", framework="numpy")
    next(iter(loader))
    assert [x.tolist() for x in pickle.loads(pickle.dumps(loader))] == [[[4, 7], [5, 6]]]


@pytest.mark.simulated
@pytest.mark.usefixtures("simulated")
def test_a_gpu_gives_the_cpus_batches():
    script("""
        docs = gf.open({"x": [np.arange(row % 5) for row in range(12)]}, ragged=["x"])
        doubled = lambda batch: batch | {"twice": 2 * batch["x"]}
        for data, settings in [
            (docs, {}),
            (docs, {"transforms": {"x": gf.Pad(mask="mask")}, "map": doubled}),
            (docs.pack("x", 6, cu_seq_lens=True), {}),
        ]:
            cpu, gpu = (
                [{name: np.asarray(it).tolist() for name, it in batch.items()} for batch in loader]
                for loader in (gf.Loader(data, 2, device=it, **settings) for it in ("cpu", "cuda"))
            )
            assert cpu == gpu
    """)


def test_labels_are_never_padded_with_a_class(docs):
    labels = gf.open({"labels": [np.array(row, np.uint8) for row in ROWS]}, ragged=["labels"])
    settings = {"views": {"labels": ["a", "b"]}, "transforms": {"labels": gf.Pad()}}
    assert first(labels, **settings)["b"][2] == [4, -100, -100]
    with pytest.raises(gf.SettingError, match="short batch's labels with 0"):
        gf.Loader(docs.pack("x", 2), 2, output="labels").into(np.zeros((2, 2), np.int64), pad=True)


def test_the_schema_says_which_shapes_vary(docs):
    schema = gf.Loader(docs, 2).schema
    assert [field.is_ragged for field in schema.values()] == [True, False]


@pytest.mark.frameworks
@pytest.mark.parametrize("labels", [[[-100, 2, 3], [-100, 5]], [[-100, 2], [-100, 5]]])
def test_a_datasets_own_labels_are_not_lost_or_padded_unnoticed(labels):
    import pyarrow as pa

    table = pa.table({"x": [np.abs(row) for row in labels], "labels": labels})
    with pytest.raises(gf.SettingError, match='its own "labels", which would be lost'):
        gf.open(table, ragged=["x"]).pack("x", 8)
    assert len(gf.open(table, ragged=["x"], columns=["x"]).pack("x", 8)) == 1
    own = first(gf.open(table, ragged=["x", "labels"]).pack("x", 8))["labels"][0]
    assert [it for it in own if it >= 0] == [it for row in labels for it in row if it >= 0]
    with pytest.warns(Warning, match='fills "labels" up with 0'):
        gf.open(table, columns=["labels"], pad={"labels": 4})
