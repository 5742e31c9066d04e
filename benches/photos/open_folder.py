"""Times opening a class folder of many empty files, and measures the memory that it takes.

python benches/photos/open_folder.py PARENT [--files 1300000] [--classes 1000]

The files are made in a new folder within PARENT, and are deleted at the end.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "compare"))

import gpufeed as gf
from results import row


def memory(name: str) -> int:
    found = re.search(rf"{name}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


def fill(root: str, files: int, classes: int) -> None:
    """Names are as long as ImageNet's. Links share an inode, of which a disk may have too few."""
    for number in range(classes):
        name = f"n{number:08}"
        os.mkdir(f"{root}/{name}")
        for index, photo in enumerate(range(number, files, classes)):
            path = f"{root}/{name}/{name}_{photo}.JPEG"
            if index % 50_000 == 0:
                Path(original := path).touch()
            else:
                os.link(original, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parent")
    parser.add_argument("--files", type=int, default=1_300_000)
    parser.add_argument("--classes", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.parent) as root:
        fill(root, options.files, options.classes)
        # This makes the peak start again from what is resident now.
        Path("/proc/self/clear_refs").write_text("5")
        before, started = memory("VmRSS"), time.perf_counter()
        data = gf.open(root)
        seconds = time.perf_counter() - started
        kept, peak = ((memory(name) - before) / len(data) for name in ("VmRSS", "VmHWM"))
        row(
            {
                "files in class folders": f"{len(data):,}",
                "opened in": f"{seconds:.2f} s",
                "bytes for each: kept, at the peak": f"{kept:.0f}, {peak:.0f}",
            }
        )


if __name__ == "__main__":
    main()
