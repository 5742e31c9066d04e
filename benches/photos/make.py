"""Makes the sets of photos that are timed from a folder of real ones."""

import itertools
import os
import shutil
import tarfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from PIL import Image

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
CLASSES, SHARDS = 10, 4
#: The longer side of most of ImageNet's photos.
TYPICAL_SIDE = 500
#: Each is (width, height).
LARGE, HUGE = (4000, 3000), (8660, 5774)


def find(folder: Path) -> list[Path]:
    photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    if not photos:
        raise SystemExit(f"{folder} has no photos; give a folder of classes, such as ImageNet's")
    return photos


def shrunk(photo: Path, longer: int) -> Image.Image:
    image = Image.open(photo).convert("RGB")
    width, height = (max(1, round(side * longer / max(image.size))) for side in image.size)
    return image.resize((width, height), Image.Resampling.LANCZOS)


def mosaic(photos: list[Path], size: tuple[int, int]) -> Image.Image:
    """Photos side by side. One enlarged photo would have too little detail, and decode too fast."""
    image, step = Image.new("RGB", size), TYPICAL_SIDE // 2
    tiles = itertools.cycle([shrunk(photo, TYPICAL_SIDE) for photo in photos[:40]])
    for place in itertools.product(range(0, size[0], 2 * step), range(0, size[1], step)):
        image.paste(next(tiles), place)
    return image


def typical(photos: list[Path], path: Path) -> None:
    with Image.open(photos[0]) as image:
        is_typical = image.format == "JPEG" and max(image.size) == TYPICAL_SIDE
    if is_typical:
        shutil.copyfile(photos[0], path)
    else:
        shrunk(photos[0], TYPICAL_SIDE).save(path, quality=95, subsampling="4:4:4")


def small(photos: list[Path], path: Path) -> None:
    shrunk(photos[0], 240).save(path, quality=90, subsampling="4:2:0")


def large(photos: list[Path], path: Path) -> None:
    mosaic(photos, LARGE).save(path, quality=92, subsampling="4:2:0")


def classes(
    photos: list[Path], root: Path, write: Callable[[list[Path], Path], None], distinct: int
) -> None:
    """A folder of classes with 4,000 files. They repeat, so that an epoch outlasts a timing."""
    distinct = min(distinct, len(photos))
    paths = [root / f"{number % CLASSES}/{number:04}.jpg" for number in range(4000)]
    for number, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        if number < distinct:
            write(photos[number:] + photos[:number], path)
        else:
            os.link(paths[number % distinct], path)


def shards(root: Path, folder: Path) -> None:
    """Half of a folder of classes, as WebDataset shards."""
    paths = find(root)[::2]
    for shard in range(SHARDS):
        with tarfile.open(folder / f"{shard}.tar", "w") as tar:
            for path in paths[shard::SHARDS]:
                for suffix, data in (
                    ("cls", path.parent.name.encode()),
                    ("jpg", path.read_bytes()),
                ):
                    member = tarfile.TarInfo(f"{path.stem}.{suffix}")
                    member.size = len(data)
                    tar.addfile(member, BytesIO(data))


def halves(root: Path, folder: Path) -> None:
    """Links every other photo of each class into train/, and the rest into val/."""
    for number, path in enumerate(find(root)):
        home = folder / ("val" if number % 2 else "train") / path.relative_to(root).parts[0]
        home.mkdir(parents=True, exist_ok=True)
        (home / f"{number}{path.suffix}").symlink_to(path.resolve())
