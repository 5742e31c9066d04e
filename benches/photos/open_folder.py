"""Times opening a class folder of many empty files, and measures the memory that it takes.

python benches/photos/open_folder.py PARENT [--files 1300000] [--classes 1000]

The files are made in a new folder within PARENT, and are deleted at the end.
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

import gpufeed as gf


def memory(name: str) -> int:
    found = re.search(rf"{name}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


def fill(root: str, files: int, classes: int) -> None:
    """Names are as long as ImageNet's. Links share an inode, of which a disk may have too few."""
    for number in range(classes):
        name = f"n{number:08}"
        os.mkdir(f"{root}/{name}")
        for index, row in enumerate(range(number, files, classes)):
            path = f"{root}/{name}/{name}_{row}.JPEG"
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
        before, started, cpu = memory("VmRSS"), time.perf_counter(), time.process_time()
        data = gf.open(root)
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
        kept, peak = ((memory(name) - before) / len(data) for name in ("VmRSS", "VmHWM"))
        print(f"{len(data)} files opened in {seconds:.2f} s, with {cpu:.2f} s of CPU time")
        print(f"{kept:.0f} bytes a file are kept, and {peak:.0f} were in use at the peak")


if __name__ == "__main__":
    main()
