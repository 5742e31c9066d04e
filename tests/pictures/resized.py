"""Saves photos beside Pillow's resize of each, by factors with and without the decoder's help.

resized.py FOLDER PHOTOS

The photos were scaled down once, so they have more fine detail than a camera's own files do.
"""

import sys
from pathlib import Path

from PIL import Image

FACTORS = [1.3, 7, 8]

folder, photos = sys.argv[1:]
for number, photo in enumerate(sorted(Path(photos).glob("*/*.jpg"))):
    # DSLRs subsample colour along the rows only, and the photos have it subsampled both ways.
    along_rows = Path(folder, "source", f"{number}.jpg")
    along_rows.parent.mkdir(exist_ok=True)
    Image.open(photo).save(along_rows, quality=95, subsampling="4:2:2")
    for kind, source in [("420", photo), ("422", along_rows)]:
        image = Image.open(source).convert("RGB")
        for factor in FACTORS:
            path = Path(folder, f"{number}-{kind}-by-{factor}.jpg")
            path.symlink_to(source.resolve())
            size = [int(side / factor) for side in image.size]
            image.resize(size, Image.Resampling.BILINEAR).save(f"{path}.ppm")
