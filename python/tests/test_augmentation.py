"""Colour, erasing and mixing have torchvision's values and distributions."""

import itertools
import pickle

import gpufeed as gf
import numpy as np
import pytest
import torch
from PIL import Image
from support import script
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as tv

ADJUSTMENTS = {
    "brightness": tv.adjust_brightness,
    "contrast": tv.adjust_contrast,
    "saturation": tv.adjust_saturation,
    "hue": tv.adjust_hue,
}
# Two samples of this size from one distribution differ by more than the bound once in 100,000 times.
SAMPLES, BOUND = 4000, 0.055


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def noise(rows, shape, dtype=np.uint8):
    values = np.random.default_rng(0).random((rows, *shape))
    is_whole = np.issubdtype(dtype, np.integer)
    return (values * (np.iinfo(dtype).max + 1) if is_whole else values).astype(dtype)


def batches(columns, chain, batch_size=64, **keywords):
    loader = gf.Loader(gf.open(columns), batch_size, transforms={"image": chain}, **keywords)
    return [{name: np.array(column) for name, column in batch.items()} for batch in loader]


def through(images, *chain):
    return np.concatenate([batch["image"] for batch in batches({"image": images}, chain)])


def assert_one_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test, for each column."""
    assert len(ours) == len(theirs) == SAMPLES
    for left, right in zip(
        *(np.reshape(it, (SAMPLES, -1)).T for it in (ours, theirs)), strict=True
    ):
        left, right = np.sort(left.round(5)), np.sort(right.round(5))
        both = np.concatenate([left, right])
        gap = np.searchsorted(left, both, "right") - np.searchsorted(right, both, "right")
        assert np.abs(gap).max() / SAMPLES < BOUND


def rectangle(mask):
    """The top, left, height and width of the rectangle that is set."""
    lines, columns = mask.any(1), mask.any(0)
    assert mask.sum() == lines.sum() * columns.sum()
    return lines.argmax(), columns.argmax(), lines.sum(), columns.sum()


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("name", ADJUSTMENTS)
def test_each_adjustment_is_torchvisions(name, dtype, channels):
    images = noise(4, (channels, 40, 50), dtype)
    images[0, :, :10] = images[0, :1, :10]
    for factor in [-0.5, -0.13, 0.31] if name == "hue" else [0.0, 0.637, 1.391]:
        found = through(images, gf.ColorJitter(**{name: (factor, factor)}))
        expected = ADJUSTMENTS[name](torch.from_numpy(images), factor).numpy()
        assert found.dtype == expected.dtype
        apart = np.abs(found.astype(float) - expected)
        # A result that is an integer but for its last bit may be rounded down on one side only.
        assert apart.max() <= (1 if dtype == np.uint8 else 3e-6)
        assert apart.mean() < 0.01


@pytest.mark.parametrize("is_scaled", [False, True])
def test_a_jitter_is_torchvisions_in_each_order_equally_often(is_scaled):
    factors = dict(zip(ADJUSTMENTS, [1.31, 1.43, 1.57, -0.21], strict=True))
    jitter = gf.ColorJitter(*((factor, factor) for factor in factors.values()))
    image = noise(1, (3, 16, 16))
    found = through(image.repeat(2400, 0), *[gf.Scale(1 / 255)] * is_scaled, jitter).astype(float)
    counts = []
    for order in itertools.permutations(factors):
        expected = torch.from_numpy(image) / 255 if is_scaled else torch.from_numpy(image)
        for name in order:
            expected = ADJUSTMENTS[name](expected, factors[name])
        apart = np.abs(found - expected.numpy()).mean((1, 2, 3))
        counts.append((apart < (1e-6 if is_scaled else 0.05)).sum())
    assert sum(counts) == 2400
    assert 60 < min(counts) <= max(counts) < 145


def test_a_jitters_factors_and_probability_are_torchvisions():
    image = noise(1, (3, 2, 2), np.float32)
    for arguments in [(0.4, 0.4, 0.4, 0.1), (1.5, None, (0.2, 0.9), (-0.4, 0.1))]:
        theirs = v2.RandomApply([v2.ColorJitter(*arguments)], 0.8)
        assert_one_distribution(
            through(image.repeat(SAMPLES, 0), gf.ColorJitter(*arguments, p=0.8)),
            [theirs(torch.from_numpy(image[0])).numpy() for _ in range(SAMPLES)],
        )


def test_greyscale_is_torchvisions():
    images = noise(SAMPLES, (3, 5, 5))
    found = through(images, gf.RandomGrayscale())
    is_grey = (found != images).any((1, 2, 3))
    assert abs(is_grey.mean() - v2.RandomGrayscale().p) < 0.02
    expected = tv.rgb_to_grayscale(torch.from_numpy(images[is_grey]), 3).numpy()
    apart = np.abs(found[is_grey].astype(int) - expected)
    assert apart.max() <= 1
    assert apart.mean() < 0.001


@pytest.mark.parametrize("arguments", [{}, {"p": 0.9, "scale": (0.4, 0.9), "ratio": (0.1, 2.0)}])
def test_erased_rectangles_are_torchvisions(arguments):
    images, theirs = np.ones((SAMPLES, 1, 24, 36), np.uint8), v2.RandomErasing(**arguments)
    assert_one_distribution(
        [rectangle(image[0] == 0) for image in through(images, gf.RandomErasing(**arguments))],
        [rectangle(theirs(image)[0].numpy() == 0) for image in torch.from_numpy(images)],
    )


def test_random_values_are_standard_normal_and_independent():
    images = np.full((400, 32, 32, 3), 100, np.float32)
    erasing = gf.RandomErasing(1.0, value="random")
    last, first = through(images, erasing), through(images, erasing, gf.ChannelsFirst())
    assert (last.transpose(0, 3, 1, 2) == first).all()
    drawn = last[last[..., 0] != 100]
    assert_one_distribution(drawn[:SAMPLES], torch.randn(SAMPLES, 3).numpy())
    assert np.allclose(np.cov(np.hstack([drawn[1:], drawn[:-1]]).T), np.eye(6), atol=0.02)


@pytest.mark.parametrize("alpha", [0.2, 1.0, 8.0])
@pytest.mark.parametrize("kind", ["MixUp", "CutMix"])
def test_mixing_has_torchvisions_distribution(kind, alpha):
    labels = np.arange(2 * SAMPLES) % 2
    images = np.zeros((2 * SAMPLES, 1, 12, 20), np.float32) + labels.reshape(-1, 1, 1, 1).astype(
        "f"
    )
    ours = batches({"image": images, "label": labels}, [getattr(gf, kind)(alpha, num_classes=2)], 2)
    mix = getattr(v2, kind)(alpha=alpha, num_classes=2)
    theirs = [mix(torch.from_numpy(images[:2]), torch.arange(2)) for _ in range(SAMPLES)]

    def described(images, labels):
        assert np.allclose(images.mean((1, 2, 3)), labels[:, 1], atol=1e-5)
        return labels[0, 0], *(rectangle(images[0, 0] == 1) if kind == "CutMix" else ())

    assert_one_distribution(
        [described(batch["image"], batch["label"]) for batch in ours],
        [described(images.numpy(), labels.numpy()) for images, labels in theirs],
    )


def test_rows_and_soft_labels_are_paired_as_torchvision_pairs_them():
    images, labels = noise(5, (3, 6, 6), np.float32), np.eye(5)
    [batch] = batches({"image": images, "y": labels}, [gf.MixUp(labels="y")])
    mix = v2.MixUp()
    mix.make_params = lambda _: {"lam": float(batch["y"][0, 0])}
    expected = mix(torch.from_numpy(images), torch.from_numpy(labels))
    assert batch["y"].dtype == np.float32
    for found, wanted in zip(batch.values(), expected, strict=True):
        assert np.allclose(found, wanted, atol=1e-6)


def test_random_choice_takes_one_for_each_batch():
    columns = {"image": noise(2000, (4, 4)), "label": np.arange(2000) % 2}
    choice = gf.RandomChoice([gf.CutMix(num_classes=2), gf.MixUp(num_classes=2)], p=[1, 3])
    is_blended = [(batch["image"] % 1).any() for batch in batches(columns, [choice], 2)]
    assert 0.7 < np.mean(is_blended) < 0.8


def test_photos_are_mixed_and_their_vocabulary_gives_the_classes(tmp_path):
    for number, name in enumerate(["cat", "dog", "eel"]):
        (tmp_path / name).mkdir()
        Image.new("L", (9 + number, 20), 100 * number).save(tmp_path / name / "0.png")
    chain = [gf.RandomResizedCrop(6), gf.ColorJitter(hue=0.5), gf.ChannelsFirst(), gf.MixUp()]
    [batch] = gf.Loader(gf.open(tmp_path), 3, shuffle=True, transforms={"image": chain})
    greys = np.array(batch["label"]) @ [0, 100, 200]
    assert np.allclose(np.array(batch["image"]), greys.reshape(3, 1, 1, 1), atol=1e-3)
    assert greys.max() < 200


@pytest.mark.parametrize(
    ("link", "words"),
    [
        (gf.ColorJitter(hue=0.6), "hue is 0.6"),
        (gf.ColorJitter((1, 2, 3)), r"brightness: .* \(min, max\)"),
        (gf.ColorJitter("much"), "brightness holds"),
        (gf.RandomErasing(value="noise"), '"random"'),
        (gf.RandomErasing(scale=0.2), r"scale: .* \(min, max\)"),
        (gf.MixUp(), "give num_classes"),
        (gf.CutMix(labels="cls"), "cls"),
        (gf.RandomChoice([gf.MixUp(), gf.RandomGrayscale()]), "between MixUp and CutMix"),
        (gf.RandomChoice([gf.MixUp(), gf.CutMix()], p=[1]), "one for each"),
    ],
)
def test_bad_arguments_are_refused(link, words):
    assert pickle.loads(pickle.dumps(link)) == link
    data = gf.open({"image": noise(4, (3, 8, 8)), "label": np.arange(4)})
    with pytest.raises(gf.Error, match=words):
        gf.Loader(data, 2, transforms={"image": [link]})


def test_a_gpu_gives_the_cpus_bits(simulated):
    script("""
        images = np.random.default_rng(0).integers(0, 256, (11, 9, 9, 3), np.uint8)
        data = gf.open({"image": images, "label": np.arange(11)})
        chain = [
            gf.RandomHorizontalFlip(), gf.ColorJitter(0.4, 0.4, 0.4, 0.1), gf.RandomGrayscale(0.2),
            gf.ChannelsFirst(), gf.Scale(1 / 255), gf.RandomErasing(value="random"),
            gf.RandomChoice([gf.MixUp(0.2, num_classes=11), gf.CutMix()]), gf.Cast("float16"),
        ]
        def epoch(**keywords):
            loader = gf.Loader(data, 4, shuffle=True, transforms={"image": chain}, **keywords)
            return [column.tobytes() for batch in loader for column in batch.values()]
        assert epoch(device="cpu") == epoch(device="cuda") == epoch(device="cuda", resident=True)
    """)
