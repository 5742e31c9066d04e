"""The recipes for photos, against Pillow's pixels and the distribution of torchvision's crops."""

import os
from pathlib import Path

import gpufeed as gf
import numpy as np
import pytest

pytestmark = pytest.mark.frameworks

CROPS = 4000
#: Two samples of one distribution are further apart than this once in 10,000 times.
MOST_DISTANCE = np.sqrt(np.log(2 / 1e-4) / CROPS)
#: Height and width. In the flat and the thin one, about a third of the crops fall back on the centre.
SQUARE, WIDE, FLAT, THIN = (64, 64), (48, 64), (10, 80), (80, 10)
#: No less than any side, so that a crop's first and last pixels are delivered unchanged.
SIZE = 80


@pytest.mark.corpus
@pytest.mark.parametrize("enlarged", [1, 3], ids=["as they are", "as large as a camera's"])
def test_validation_pixels_are_within_1_of_pillows_for_each_photo(enlarged, tmp_path):
    from PIL import Image
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import v2

    root = Path(os.environ["GPUFEED_CORPUS"], "photos")
    if enlarged > 1:
        # These are also upright, of odd sizes and with subsampled colour, which the corpus is not.
        for number, path in enumerate(sorted(root.glob("*/*.jpg"))[::10]):
            photo = Image.open(path).transpose(Image.Transpose.ROTATE_90)
            size = [(enlarged + number % 4) * side + 1 for side in photo.size]
            (tmp_path / "class").mkdir(exist_ok=True)
            photo.resize(size).save(tmp_path / "class" / path.name, quality=90, subsampling="4:2:0")
        root = tmp_path
    theirs = ImageFolder(root, v2.Compose([v2.Resize(256), v2.CenterCrop(224)]))
    chain = [gf.Resize(shorter=256, antialias=True), gf.CenterCrop(224)]
    ours = gf.Loader(gf.open(root), 1, transforms={"image": chain}, framework="numpy")

    errors = {}
    for batch, (image, label), (path, _) in zip(ours, theirs, theirs.samples, strict=True):
        assert batch["label"] == label
        errors[path] = np.abs(batch["image"][0] - np.asarray(image, np.float32)).mean()
    worst = max(errors, key=errors.get)
    mean = np.mean(list(errors.values()))
    print(f"{len(errors)} photos differ by {mean:.3f} of 255, and {worst} by {errors[worst]:.3f}")
    assert errors[worst] < 1


def our_crops(kind, shape, folder, **settings):
    """Top, left, height and width, read from the corners of images that hold their coordinates."""
    from PIL import Image

    image = np.dstack([*np.indices(shape), np.zeros(shape)]).astype(np.uint8)
    rows = 200
    if kind == "stored":
        data = gf.open({"image": np.tile(image, (rows, 1, 1, 1))})
    else:
        (folder / "class").mkdir()
        for row in range(rows):
            Image.fromarray(image).save(folder / f"class/{row}.png")
        data = gf.open(folder)
    crop = gf.RandomResizedCrop(SIZE, **settings)
    loader = gf.Loader(data, 50, transforms={"image": crop}, seed=1, framework="numpy")
    batches = (batch["image"] for _ in range(CROPS // rows) for batch in loader)
    corners = np.concatenate([batch[:, [0, -1], [0, -1], :2] for batch in batches]).astype(int)
    return np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0] + 1])


def their_crops(shape, **settings):
    import torch
    from torchvision.transforms import v2

    torch.manual_seed(0)
    crop, image = v2.RandomResizedCrop(SIZE, **settings), torch.empty(3, *shape)
    drawn = (crop.make_params([image]) for _ in range(CROPS))
    return np.array([[box[name] for name in ("top", "left", "height", "width")] for box in drawn])


def features(crops, shape):
    top, left, height, width = crops.T
    # Each is a share of the room that the crop leaves, so that its place does not follow its size.
    down = (top + 0.5) / (shape[0] - height + 1)
    across = (left + 0.5) / (shape[1] - width + 1)
    return {
        "height": height,
        "width": width,
        "area": height * width,
        "ratio": width / height,
        "down": down,
        "across": across,
        "diagonal": down - across,
    }


def unlike(ours, theirs, shape):
    """The features whose distributions differ, each with its Kolmogorov-Smirnov distance."""
    distances = {}
    for (name, a), b in zip(
        features(ours, shape).items(), features(theirs, shape).values(), strict=True
    ):
        shares = [np.searchsorted(np.sort(own), np.r_[a, b], "right") / CROPS for own in (a, b)]
        distances[name] = np.abs(shares[0] - shares[1]).max()
    print(f"the greatest distance is {max(distances.values()):.3f}, of {MOST_DISTANCE:.3f} allowed")
    return {name: distance for name, distance in distances.items() if distance > MOST_DISTANCE}


@pytest.mark.parametrize("kind", ["stored", "encoded"])
@pytest.mark.parametrize(
    ("shape", "settings"),
    [(WIDE, {}), (FLAT, {}), (THIN, {}), (SQUARE, {"scale": (0.2, 0.6), "ratio": (0.25, 3)})],
)
def test_crops_are_distributed_as_torchvisions(kind, shape, settings, tmp_path):
    ours = our_crops(kind, shape, tmp_path, **settings)
    assert not unlike(ours, their_crops(shape, **settings), shape)


@pytest.mark.parametrize("kind", ["stored", "encoded"])
@pytest.mark.parametrize("shape", [(5, 80), (79, 5)])
def test_a_shape_that_no_crop_fits_gives_torchvisions_centre(kind, shape, tmp_path):
    ours = our_crops(kind, shape, tmp_path, scale=(0.5, 1))
    (centre,) = np.unique(their_crops(shape, scale=(0.5, 1)), axis=0)
    assert (ours == centre).all()


def test_the_comparison_notices_crops_that_are_a_little_off(tmp_path):
    theirs = their_crops(WIDE)
    assert "area" in unlike(our_crops("stored", WIDE, tmp_path, scale=(0.16, 1)), theirs, WIDE)
    assert "ratio" in unlike(our_crops("stored", WIDE, tmp_path, ratio=(0.8, 4 / 3)), theirs, WIDE)

    one_row_up = our_crops("stored", WIDE, tmp_path)
    one_row_up[:, 0] -= one_row_up[:, 0] > 0
    assert "down" in unlike(one_row_up, theirs, WIDE)
