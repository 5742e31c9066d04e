import gpufeed as gf
import numpy as np
import pytest
from PIL import Image


def tiles(path, column, side):
    """The images of a column, cut back out of the sheet."""
    sheet = np.asarray(Image.open(path))
    return np.stack(
        [
            sheet[top : top + height : height // side, left : left + width : width // side]
            for top, left, height, width in column.boxes
        ]
    )


def test_the_sheet_has_the_next_batch_with_its_normalisation_undone(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (20, 16, 16, 3), dtype=np.uint8)
    chain = [
        gf.RandomCrop(16, padding=2),
        gf.ChannelsFirst(),
        gf.Normalize([120, 110, 100], [60, 50, 40], axis=0),
    ]
    data = gf.open({"x": x, "y": np.arange(20) % 3})
    loader = gf.Loader(data, 6, shuffle=True, transforms={"x": chain}, index="row")
    state = loader.state_dict()
    drawn = loader.preview(tmp_path / "sheet.png")
    assert loader.state_dict() == state
    assert "6 of a batch's 6 rows" in str(drawn)

    batch = {name: np.asarray(column) for name, column in next(iter(loader)).items()}
    assert drawn.rows == batch["row"].tolist()
    assert drawn.captions == [[f"y {y}"] for y in batch["y"]]
    levels = batch["x"].transpose(0, 2, 3, 1) * [60, 50, 40] + [120, 110, 100]
    assert (tiles(drawn.path, drawn.columns[0], 16) == levels.round()).all()


def test_mixed_photos_are_captioned_with_both_classes(tmp_path):
    levels = {"dark": 40, "light": 240}
    for name, level in levels.items():
        (tmp_path / "photos" / name).mkdir(parents=True)
        Image.new("L", (30, 20), level).save(tmp_path / "photos" / name / "0.png")
    chain = [gf.RandomResizedCrop(8), gf.MixUp(alpha=20.0, labels="label")]
    loader = gf.Loader(gf.open(tmp_path / "photos"), 2, transforms={"image": chain})
    drawn = loader.preview(str(tmp_path / "sheet.png"))
    for tile, lines in zip(tiles(drawn.path, drawn.columns[0], 8), drawn.captions, strict=True):
        weights = {name: float(weight) for weight, name in map(str.split, lines)}
        assert weights.keys() == levels.keys()
        assert np.abs(tile - sum(weights[name] * levels[name] for name in levels)).max() < 2.5


def test_what_cannot_be_drawn_or_written_is_refused(data, tmp_path):
    with pytest.raises(gf.DataError, match="no images"):
        gf.Loader(data).preview(tmp_path / "sheet.png")
    loader = gf.Loader(gf.open({"x": np.zeros((2, 8, 8), np.uint8)}))
    with pytest.raises(gf.SettingError, match=r"ends in \.png"):
        loader.preview(tmp_path / "sheet.jpg")
    with pytest.raises(FileNotFoundError):
        loader.preview(tmp_path / "absent" / "sheet.png")
    with pytest.raises(gf.ArgumentError, match="path"):
        loader.preview(3)
    assert not list(tmp_path.iterdir())
