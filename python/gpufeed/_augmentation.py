"""Colour, erasing and mixing, with the arguments and the arithmetic of torchvision's transforms.v2.

A chain may have one of each, in the order here, and after its crops and resizing.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ._errors import ArgumentError, SettingError
from ._transforms import Transform
from ._values import listed, numeric

_Amount = float | Sequence[float] | None


@dataclass(frozen=True)
class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order.

    Each is a range `(min, max)`, or a number `x`. That means a factor from `max(0, 1 - x)` to
    `1 + x`, and for the hue a turn by up to `x` of the circle, at most 0.5. An image is jittered
    with probability `p`. White is 255 for uint8, and 1 for floats and after a `Scale`.
    """

    brightness: _Amount = None
    contrast: _Amount = None
    saturation: _Amount = None
    hue: _Amount = None
    p: float = 1.0

    def _settings(self) -> dict[str, Any]:
        return {name: _numbers(name, value) for name, value in vars(self).items()} | {"p": self.p}


@dataclass(frozen=True)
class RandomGrayscale(Transform):
    """Puts an image's grey in all of its channels, with probability `p`."""

    p: float = 0.1


@dataclass(frozen=True)
class RandomErasing(Transform):
    """Fills a random rectangle of an image, with probability `p`.

    Args:
        p: The probability.
        scale: The range of the rectangle's share of the image.
        ratio: The range of its height over its width.
        value: A number, one for each channel, or "random" for standard normal noise. Later
            arithmetic applies to it too.
    """

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | Literal["random"] = 0.0

    def _settings(self) -> dict[str, Any]:
        ranges = {"scale": _numbers("scale", self.scale), "ratio": _numbers("ratio", self.ratio)}
        if not isinstance(self.value, str):
            return {"p": self.p, **ranges, "value": _numbers("value", self.value), "noise": False}
        if self.value != "random":
            raise SettingError(f'value: {self.value!r} is neither numbers nor "random"')
        return {"p": self.p, **ranges, "noise": True}


@dataclass(frozen=True)
class MixUp(Transform):
    """Blends each image of a batch with the one before it, by one weight from Beta(alpha, alpha).

    The column `labels` is blended likewise, into float32 soft labels. If it holds codes, and has
    neither a vocabulary nor a `OneHot`, it needs `num_classes`.
    """

    alpha: float = 1.0
    _: KW_ONLY
    labels: str = "label"
    num_classes: int | None = None


@dataclass(frozen=True)
class CutMix(Transform):
    """As `MixUp`, but pastes a rectangle of the other image, and weighs the labels by its area."""

    alpha: float = 1.0
    _: KW_ONLY
    labels: str = "label"
    num_classes: int | None = None


@dataclass(frozen=True)
class RandomChoice(Transform):
    """Gives each batch either a `MixUp` or a `CutMix`: equally often, or in proportion to `p`."""

    transforms: Sequence[MixUp | CutMix]
    p: Sequence[float] | None = None

    def _settings(self) -> dict[str, Any]:
        choices = listed(self.transforms)
        weights = [1.0] * len(choices) if self.p is None else _numbers("p", self.p) or []
        if len(weights) != len(choices):
            raise SettingError(
                f"p: has {len(weights)} numbers for {len(choices)} transforms; give one for each"
            )
        for choice in choices:
            if not isinstance(choice, MixUp | CutMix):
                raise ArgumentError(
                    f"transforms: RandomChoice chooses between MixUp and CutMix, and has {choice!r}; "
                    "give other transforms a `p` of their own"
                )
        return {
            "transforms": [(type(choice).__name__, choice._settings()) for choice in choices],
            "p": weights,
        }


def _numbers(name: str, value: Any) -> list[float] | None:
    return None if value is None else numeric(value, name).reshape(-1).tolist()
