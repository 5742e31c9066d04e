"""The loader on photos, as Python has it."""

import gpufeed as gf
import numpy as np
import pytest
from PIL import Image
from support import PROGRAMS, ROOT, python, torchrun

PHOTOS = ROOT / "examples/photos"
CROP = {"image": gf.RandomResizedCrop(8)}


def test_one_number_is_refused_for_photos_of_varying_size():
    with pytest.raises(gf.SettingError, match=r"shorter=256.*\(256, 256\)"):
        gf.Loader(gf.open(PHOTOS), 2, transforms={"image": gf.Resize(256)})
    with pytest.raises(gf.ArgumentError, match="one of size and shorter"):
        gf.Loader(gf.open(PHOTOS), 2, transforms={"image": gf.Resize(256, shorter=256)})
    squeezed = gf.Loader(gf.open(PHOTOS), 2, transforms={"image": gf.Resize((256, 256))})
    assert squeezed.peek()["image"].shape == (2, 256, 256, 3)


def test_views_take_their_columns_place_in_the_output():
    settings = {"transforms": CROP, "views": {"image": ["a", "b"]}}
    b, label = gf.Loader(gf.open(PHOTOS), 3, output=("b", "label"), **settings).peek()
    assert (b.shape, label.shape) == ((3, 8, 8, 3), (3,))
    with pytest.raises(gf.ColumnError, match="'a', 'b', 'label'"):
        gf.Loader(gf.open(PHOTOS), 3, output="image", **settings)


@pytest.mark.frameworks
def test_ranks_of_a_process_group_share_photos_in_views(tmp_path):
    torchrun(2, PROGRAMS / "photo_ranks.py", cwd=tmp_path)
    assert (tmp_path / "passed").exists()


def test_many_threads_on_large_photos_stay_within_the_limit(tmp_path):
    Image.effect_noise((4000, 3000), 8).convert("RGB").save(tmp_path / "0.jpg", quality=85)
    for number in range(1, 200):
        (tmp_path / f"{number}.jpg").hardlink_to(tmp_path / "0.jpg")
    (tmp_path / "run.py").write_text("""
import re, gpufeed as gf
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
chain = {"image": gf.RandomResizedCrop(224)}
loader = gf.Loader(gf.open("."), 8, transforms=chain, threads=8, memory_limit=300 << 20)
before = peak()
print(sum(1 for _ in loader), peak() - before)
""")
    batches, grown = map(int, python("run.py", cwd=tmp_path).stdout.split())
    assert batches == 25 and 20 << 20 < grown < 300 << 20


def test_a_large_sharp_drawing_is_validated_with_pillows_pixels(tmp_path):
    y, x = np.mgrid[:2048, :2048] // 13
    Image.fromarray(((y + x) % 2 * 255).astype(np.uint8)).convert("RGB").save(tmp_path / "0.jpg")
    loader = gf.Loader(gf.open(tmp_path), transforms={"image": gf.Resize(shorter=256)})
    expected = Image.open(tmp_path / "0.jpg").resize((256, 256), Image.Resampling.BILINEAR)
    assert np.abs(np.asarray(loader.peek()["image"])[0].astype(int) - expected).mean() < 0.5
