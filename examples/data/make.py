"""Writes the made-up files that the manual's examples open. Needs NumPy, Pillow, TensorFlow."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

HERE = Path(__file__).parent

np.save(HERE / "images.npy", np.random.default_rng(0).integers(0, 256, (100, 3, 8, 8), np.uint8))
np.save(HERE / "labels.npy", np.arange(100) % 10)

for number in range(12):
    y, x = np.mgrid[: 40 + 4 * number, : 72 - 2 * number]
    name, wave = [("rings", np.hypot(y - 20, x - 30)), ("stripes", x + y)][number % 2]
    pixels = np.stack([128 + 100 * np.sin(wave / 3 + number * band) for band in range(3)], axis=-1)
    (folder := HERE.parent / "photos" / name).mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number:02}.jpg", quality=60)

with tf.io.TFRecordWriter(str(HERE / "visits.tfrecord")) as writer:
    for row in range(6):
        example = tf.train.Example()
        features = example.features.feature
        if row != 2:
            features["age"].float_list.value.append(20 + 7 * row)
        features["minutes"].float_list.value.append(1.5 * row)
        features["browser"].bytes_list.value.append([b"firefox", b"safari", b"other"][row % 3])
        features["clicks"].int64_list.value.extend(range(1, row + 2))
        writer.write(example.SerializeToString(deterministic=True))
