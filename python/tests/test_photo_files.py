"""Opening images where they lie, against torchvision's ImageFolder and the webdataset library."""

import os
import pickle
import random

import gpufeed as gf
import numpy as np
import pytest
from support import ROOT

SAVED = ROOT / "tests/fixtures/formats/images"


def tree(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def values(data, column):
    return next(iter(gf.Loader(data.select(column), len(data), framework="numpy")))[column].tolist()


def test_labels_and_order_are_those_of_image_folder(tmp_path):
    from torchvision.datasets import ImageFolder

    choose = random.Random(1)
    parts = ["a", "A", "a b", "a-b", "a.b", "a0", "10", "2", "é", "Ａ", "\U0001f408", "\udc80"]
    endings = [".jpg", ".JPEG", ".Png", ".webp", ".bmp", ".tiff", ".txt", ".jpg.bak", "jpg"]
    names = [
        "/".join(choose.choices(parts, k=choose.randint(2, 4))) + "_" + choose.choice(endings)
        for _ in range(600)
    ]
    root = tree(tmp_path / "root", names)
    (root / "linked").symlink_to(root / "a")
    (root / "A/inner").symlink_to(root / "2")
    (root / "A/nowhere.jpg").symlink_to("absent")

    theirs = ImageFolder(root)
    with pytest.warns(RuntimeWarning, match="BMP"):
        data = gf.open(root)
    assert len(data) > 400
    ours = zip(data.file_names(range(len(data))), values(data, "label"), strict=True)
    assert list(ours) == theirs.samples
    assert data.vocabulary("label") == [name.replace("\udc80", "\\x80") for name in theirs.classes]


@pytest.mark.parametrize("compress", [False, "gz"])
def test_shards_have_the_samples_that_webdataset_reads(tmp_path, compress):
    import webdataset as wds

    path, choose = tmp_path / ("0.tar.gz" if compress else "0.tar"), np.random.default_rng(1)
    with path.open("wb") as file, wds.TarWriter(file, compress=compress) as writer:
        for row in range(30):
            array = choose.normal(size=(3, 2)).astype("float32")
            sample = {
                "__key__": f"v1.0/{'long' * row}é{row}",
                "png" if row % 3 else "jpg": choose.integers(256, size=(8, 8, 3), dtype="uint8"),
                "cls": row - 5,
                "depth.npy": np.asfortranarray(array) if row % 2 else array,
                "json": {"row": row},
            }
            writer.write(sample)
    with path.open("rb") as file:
        members = wds.tariterators.tar_file_expander([{"url": str(path), "stream": file}])
        samples = list(wds.tariterators.group_by_keys(members))
    theirs = list(map(wds.autodecode.Decoder([wds.imagehandler("rgb8")]), samples))

    data = gf.open(path, index_folder=tmp_path / "index")
    assert (list(data.schema), list(data.skipped)) == (["cls", "depth.npy", "jpg"], ["json"])
    for name in ("cls", "depth.npy"):
        assert values(data, name) == np.array([sample[name] for sample in theirs]).tolist()
    images = np.array([sample.get("jpg", sample.get("png")) for sample in theirs])
    assert np.abs(np.array(values(data, "jpg")) - images).mean() < 1
    members = [f"{it['__key__']}.{'png' if 'png' in it else 'jpg'}" for it in theirs]
    assert data.file_names(range(30)) == [f"{path}/{member}" for member in members]


def test_a_folder_survives_views_pickling_and_a_change_of_directory(tmp_path, monkeypatch):
    from PIL import Image

    for row in range(8):
        (tmp_path / f"photos/{row}").mkdir(parents=True)
        Image.new("RGB", (2, 2), (row, 0, 0)).save(tmp_path / f"photos/{row}/x.png")
    monkeypatch.chdir(tmp_path)
    data = gf.open("photos").join(gf.open({"twice": 2 * np.arange(8)})).slice(1).split(0.3)[0]
    monkeypatch.chdir("/")
    for view in (data, pickle.loads(pickle.dumps(data))):
        assert [field.is_encoded for field in view.schema.values()] == [True, False, False]
        loader = gf.Loader(view, len(view), shuffle=True, index="row", framework="numpy")
        batch = next(iter(loader))
        assert batch["image"][:, 0, 0, 0].tolist() == batch["label"].tolist()
        classes = [int(name.split(os.sep)[-2]) for name in view.file_names(batch["row"])]
        assert classes == batch["label"].tolist()
    assert "'image': encoded image" in repr(data)
    with pytest.raises(gf.SettingError, match="encoded images"):
        data.stack("x", ["image", "twice"])
    with pytest.raises(gf.SettingError, match="rows: has -1"):
        data.file_names([-1])
    with pytest.raises(gf.ArgumentError, match="row numbers"):
        data.file_names(np.ones(2, bool))


def test_a_validation_set_takes_the_training_sets_classes(tmp_path):
    tree(tmp_path, ["train/a/1.jpg", "train/b/1.jpg", "val/b/1.jpg"])
    classes = gf.open(tmp_path / "train").vocabulary("label")
    assert values(gf.open(tmp_path / "val", vocabularies={"label": classes}), "label") == [1]
    with pytest.warns(RuntimeWarning, match="`vocabularies`"):
        gf.open(tmp_path / "val")
    with pytest.raises(gf.DataError, match="holds splits"):
        gf.open(tmp_path)


def test_images_in_arrow_are_asked_for():
    assert "`images`" in gf.open(SAVED).skipped["image"]
    for source in (SAVED, {"image": SAVED, "label": SAVED}):
        data = pickle.loads(pickle.dumps(gf.open(source, images="image", upright=True)))
        assert data.schema["image"].is_encoded
        assert data.file_names([0, 4]) == ["a/1.jpg", "e/5.jpg"]
    with pytest.raises(gf.SettingError, match="images: 'image' is not one"):
        gf.open({"label": SAVED}, images=["image"])
    with pytest.warns(RuntimeWarning, match="`upright` does nothing"):
        gf.open(SAVED, upright=True)


def test_a_stray_array_does_not_hide_photos_that_are_asked_for(tmp_path):
    np.save(tree(tmp_path, ["a/1.jpg", "b/1.jpg"]) / "mean.npy", np.zeros(3))
    assert list(gf.open(tmp_path).schema) == ["mean"]
    assert values(gf.open(tmp_path, columns=["image", "label"]), "label") == [0, 1]


def test_the_names_of_class_labels_are_a_vocabulary():
    data = gf.open(ROOT / "tests/fixtures/formats/shards/cat-dog.arrow")
    assert ["cat", "dog"] in [data.vocabulary(name) for name in data.schema]


def test_advice_to_convert_keeps_the_images(tmp_path):
    (tmp_path / "a.csv").write_text("photo,label\n1.jpg,2\n")
    with pytest.raises(gf.DataError, match="--images=photo --size 224"):
        gf.open(tmp_path / "a.csv", images=["photo"])
