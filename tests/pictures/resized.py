"""Saves photos beside Pillow's resize of each, by about the factors at which the decoder shrinks.

resized.py FOLDER PHOTOS

The photos were scaled down once, so they have more fine detail than a camera's own files do.
"""

import sys
from pathlib import Path

from PIL import Image

FACTORS = [1, 1.3, 4, 5, 6, 8, 10, 12, 16, 20, 24]

folder, photos = sys.argv[1:]
for number, photo in enumerate(sorted(Path(photos).glob("*/*.jpg"))):
    image = Image.open(photo).convert("RGB")
    for factor in FACTORS:
        path = Path(folder, f"{number}-by-{factor}.jpg")
        path.symlink_to(photo.resolve())
        size = [int(side / factor) for side in image.size]
        image.resize(size, Image.Resampling.BILINEAR).save(f"{path}.ppm")
