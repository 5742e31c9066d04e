"""Saves one picture in every way that the decoder reads, each beside what Pillow makes of it.

    variants.py FOLDER [PHOTOS]

Without photos, it makes the small files of tests/fixtures/pictures. NAME.ppm has the upright RGB
pixels of NAME. GPUFEED_CJPEG is libjpeg-turbo's cjpeg, for the kinds that Pillow cannot write.
"""

import io
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps

ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


def drawn():
    rows, columns = np.mgrid[:19, :35]
    waves = [np.sin(rows / 3 + turn) + np.cos(columns / (2 + turn)) for turn in range(3)]
    noise = np.random.default_rng(0).normal(0, 12, (19, 35, 3))
    return Image.fromarray((128 + 70 * np.dstack(waves) + noise).clip(0, 255).astype(np.uint8))


def mosaic(photos):
    """Large enough that a codec's memory is mostly what grows with the image."""
    image = Image.new("RGB", (1203, 904))
    for at, photo in enumerate(sorted(Path(photos).glob("*/*.jpg"))[::10]):
        image.paste(Image.open(photo).resize((401, 226)), (at % 3 * 401, at // 3 * 226))
    return image


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def cjpeg(image, options, scans=None):
    command = [os.environ["GPUFEED_CJPEG"], *options.split()]
    reader, writer = os.pipe()
    os.write(writer, (scans or "").encode())
    os.close(writer)
    command += ["-scans", f"/dev/fd/{reader}"] if scans else []
    pixels = saved(image, "ppm")
    done = subprocess.run(command, input=pixels, capture_output=True, check=True, pass_fds=[reader])
    os.close(reader)
    return done.stdout


def edited(jpeg, edit):
    """Puts `edit(marker, segment)` in place of each segment before the first scan."""
    parts, at = [jpeg[:2]], 2
    while jpeg[at + 1] != 0xDA:
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
        parts.append(edit(jpeg[at + 1], jpeg[at:end]))
        at = end
    return b"".join(parts) + jpeg[at:]


def without(jpeg, unwanted):
    return edited(jpeg, lambda marker, segment: b"" if marker == unwanted else segment)


def exif(orientation, endian=">"):
    tags = Image.Exif()
    tags.endian = endian
    tags[0x10F], tags[0x112] = "a camera", orientation
    return tags.tobytes()


def jpegs(image):
    plain, cmyk = saved(image, "jpeg"), image.convert("CMYK")
    cmyk = Image.merge("CMYK", [*cmyk.split()[:3], image.convert("L").point(lambda v: v // 3)])
    for name, options in [("baseline", {}), ("progressive", {"progressive": True})]:
        yield f"{name}-420", saved(image, "jpeg", **options)
        yield f"{name}-444", saved(image, "jpeg", subsampling=0, quality=100, **options)
        yield f"{name}-grey", saved(image.convert("L"), "jpeg", optimize=True, **options)
        yield f"{name}-cmyk", saved(cmyk, "jpeg", **options)
        yield f"{name}-restarts", saved(image, "jpeg", restart_marker_blocks=1, **options)
        whole = saved(image, "jpeg", **options)
        stray = edited(whole, lambda _, segment: segment + b"stray\xff\0\xff\xff")
        yield f"{name}-stray-bytes", stray[:-2] + b"more\xff\xff\xd9"
    for factors in ["2x1", "1x2", "4x1", "1x4", "4x2", "3x1", "2x2,2x1,1x2", "1x1,2x2,1x1"]:
        yield "sampled-" + factors.replace(",", "-"), cjpeg(image, f"-sample {factors}")
    yield "progressive-2x1", cjpeg(image, "-sample 2x1 -progressive -restart 1")
    yield (
        "progressive-unfinished",
        cjpeg(image, "", "0 1 2:0 0 0 0;0:1 63 0 1;1:1 9 0 0;2:1 9 0 0;"),
    )
    yield "scan-each", cjpeg(image, "", "0;1;2;")
    yield "arithmetic", cjpeg(image, "-arithmetic")
    yield "arithmetic-progressive", cjpeg(image, "-arithmetic -progressive")
    yield "grey-2x2", cjpeg(image, "-grayscale -sample 2x2")
    yield "coarse", cjpeg(image, "-quality 3")
    yield "rgb", cjpeg(image, "-rgb")
    yield "rgb-by-names", without(cjpeg(image, "-rgb"), 0xEE)
    yield "unmarked", without(plain, 0xE0)
    inks = saved(cmyk, "jpeg")
    yield "cmyk-unmarked", without(inks, 0xEE)
    yield "ycck", edited(inks, lambda marker, it: it[:-1] + b"\2" if marker == 0xEE else it)
    yield "no-huffman-tables", without(plain, 0xC4)
    yield "narrow", saved(image.crop((0, 0, 3, 17)), "jpeg")
    yield "one-pixel", saved(image.crop((0, 0, 1, 1)), "jpeg")
    yield "thumbnail", saved(image, "jpeg", exif=exif(1) + saved(image.resize((8, 8)), "jpeg"))
    yield "mpo", saved(image, "mpo", save_all=True, append_images=[image.rotate(180)])
    yield "trailing", plain + b"\0\0a video\xff\xd8\xff"
    for code in range(2, 9):
        yield f"turned-{code}", saved(image, "jpeg", exif=exif(code, "<>"[code % 2]))


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(samples, bits, colour, interlaced=False, before=b"", after=b""):
    def packed(row):
        digits = np.unpackbits(row.astype(">u2").view(np.uint8)).reshape(-1, 16)[:, -bits:]
        return b"\0" + np.packbits(digits).tobytes()

    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    rows = [row for y, x, down, across in passes for row in samples[y::down, x::across] if row.size]
    data = zlib.compress(b"".join(packed(row.ravel()) for row in rows))
    header = struct.pack(">IIBBBBB", *samples.shape[1::-1], bits, colour, 0, 0, interlaced)
    pixels = chunk(b"IDAT", data[:50]) + chunk(b"IDAT", data[50:])
    chunks = [chunk(b"IHDR", header), before, pixels, after, chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def pngs(image, clear):
    rgba = np.asarray(clear).astype(np.uint16)
    grey, rgb = rgba[..., 0], rgba[..., :3]
    yield "rgb", saved(image, "png")
    yield "rgba", saved(clear, "png")
    yield "grey-alpha", saved(clear.convert("LA"), "png")
    yield "palette", saved(image.quantize(40), "png", transparency=3)
    yield "short-palette", png(grey >> 6, 2, 3, before=chunk(b"PLTE", bytes(range(50, 59))))
    for bits in [1, 2, 4, 8]:
        yield f"grey-{bits}", png(grey >> (8 - bits), bits, 0, interlaced=bits == 2)
    yield "grey-16", png(grey * 2, 16, 0)
    yield "grey-16-keyed", png(grey * 2, 16, 0, before=chunk(b"tRNS", b"\0\x80"))
    yield "grey-alpha-16", png(rgba[..., 2:] * 251, 16, 4)
    yield "rgb-16", png(rgb * 251, 16, 2)
    yield "rgba-16-interlaced", png(rgba * 251, 16, 6, interlaced=True)
    yield "narrow-interlaced", png(rgb[:3, :2], 8, 2, interlaced=True)
    yield "turned-late", png(rgb, 8, 2, True, after=chunk(b"eXIf", exif(7)[6:]))
    frames = {"save_all": True, "append_images": [clear.rotate(180)]}
    yield "animated", saved(clear, "png", **frames)
    yield "animated-with-still", saved(clear, "png", default_image=True, **frames)
    whole = png(rgb, 8, 2)
    yield "no-end", whole[:-12]
    yield "wrong-sum", whole[:-16] + b"oops" + whole[-12:]


def webps(image, clear):
    inset = Image.new("RGBA", image.size)
    inset.paste(image.crop((0, 0, 20, 9)), (6, 4))
    for name, options in [("lossy", {}), ("lossless", {"lossless": True})]:
        yield name, saved(image, "webp", **options)
        yield f"{name}-alpha", saved(clear, "webp", exact=True, **options)
        yield (
            f"{name}-animated",
            saved(inset, "webp", save_all=True, append_images=[clear], **options),
        )
    yield "lossy-turned", saved(image, "webp", exif=exif(6))
    yield "lossy-plain", saved(Image.new("RGB", image.size, "white"), "webp", method=0)


def main(folder, photos=None):
    # Pillow reads arithmetic codes only if it has them all at once.
    ImageFile.MAXBLOCK = 1 << 24
    image = mosaic(photos) if photos else drawn()
    clear = Image.merge("RGBA", [*image.split(), image.convert("L").point(lambda v: v // 64 * 85)])
    kinds = {"jpg": jpegs(image), "png": pngs(image, clear), "webp": webps(image, clear)}
    for extension, files in kinds.items():
        for name, file in files:
            Path(folder, f"{name}.{extension}").write_bytes(file)
            upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
            upright.convert("RGB").save(Path(folder, f"{name}.{extension}.ppm"))


if __name__ == "__main__":
    main(*sys.argv[1:])
