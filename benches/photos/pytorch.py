"""The DataLoader with torchvision's v2 transforms, in each way that may be its fastest."""

import math
import warnings
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import torch
from job import MEAN, SHORTER, SIZE, STD, Job
from PIL import Image
from torch.utils.data import DataLoader, RandomSampler
from torchvision.datasets import ImageFolder
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms import v2
from torchvision.transforms.v2.functional import pil_to_tensor

Decoder = Literal["Pillow", "decode_jpeg", "draft"]

# A worker more than there are cores is often faster, so it is tried.
warnings.filterwarnings("ignore", "This DataLoader will create")


def drafted(data: bytes, is_training: bool, crop: Any) -> Any:
    """Chooses the crop first, so that libjpeg can decode at a half, a quarter or an eighth."""
    image = Image.open(BytesIO(data))
    width, height = image.size
    if is_training:
        top, left, rows, columns = crop.make_params([image]).values()
    else:
        rows = columns = min(image.size) * SIZE / SHORTER
        top, left = (height - rows) / 2, (width - columns) / 2
    image.draft("RGB", (math.ceil(width * SIZE / columns), math.ceil(height * SIZE / rows)))
    x, y = image.width / width, image.height / height
    right, bottom = min((left + columns) * x, image.width), min((top + rows) * y, image.height)
    return rgb(image).resize(
        (SIZE, SIZE), Image.Resampling.BILINEAR, (left * x, top * y, right, bottom)
    )


def rgb(image: Image.Image) -> Image.Image:
    """Without the copy that `convert` makes even of an RGB image."""
    return image if image.mode == "RGB" else image.convert("RGB")


def pixels(decoder: Decoder, is_training: bool) -> Callable[[bytes], Any]:
    """From a file's bytes to a uint8 tensor."""
    crop, flip = v2.RandomResizedCrop(SIZE), [v2.RandomHorizontalFlip()] if is_training else []
    cut = [crop] if is_training else [v2.Resize(SHORTER), v2.CenterCrop(SIZE)]
    steps: dict[Decoder, list[Any]] = {
        "Pillow": [lambda data: rgb(Image.open(BytesIO(data))), *cut, *flip, pil_to_tensor],
        "draft": [lambda data: drafted(data, is_training, crop), *flip, pil_to_tensor],
        "decode_jpeg": [
            lambda data: torch.frombuffer(bytearray(data), dtype=torch.uint8),
            lambda data: decode_jpeg(data, ImageReadMode.RGB),
            *cut,
            *flip,
        ],
    }
    return v2.Compose(steps[decoder])  # type: ignore[no-any-return]


def finish(images: Any) -> Any:
    """ToDtype and Normalize in fewer passes, for one image or a batch."""
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (MEAN, STD))
    return images.float().sub_(255 * mean).mul_(1 / (255 * std))


def batches(job: Job, prepare: Callable[[bytes], Any], workers: int) -> Iterator[Any]:
    """One epoch with no end, so that the workers never drain."""
    if job.is_tar:
        import webdataset

        shards = webdataset.WebDataset(job.shards, resampled=True, shardshuffle=False)
        data = shards.shuffle(200).to_tuple("jpg", "cls").map_tuple(prepare, int)
        sampler = None
    else:
        data = ImageFolder(job.folder, prepare, loader=lambda path: Path(path).read_bytes())
        sampler = RandomSampler(data, num_samples=1 << 40)
    loader = DataLoader(
        data, job.batch_size, sampler=sampler, num_workers=workers, persistent_workers=True
    )
    return (images for images, _ in loader)


def rate(job: Job, decoder: Decoder, workers: int, sends_bytes: bool, seconds: float) -> float:
    """With `sends_bytes`, workers send uint8, and this process normalises whole batches."""
    # More threads here would spin on the cores that the workers need.
    torch.set_num_threads(1)
    prepare = pixels(decoder, job.is_training)
    if sends_bytes:
        return job.time(map(finish, batches(job, prepare, workers)), workers, seconds)
    return job.time(batches(job, lambda data: finish(prepare(data)), workers), workers, seconds)
