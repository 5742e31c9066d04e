"""`python planning.py FILE LENGTH` prints the time and the memory that planning its packs takes."""

import json
import re
import struct
import sys
import time
from pathlib import Path
from typing import Any

import gpufeed as gf
import numpy as np

UINT16 = 8


def write(lengths: Any, folder: str) -> Path:
    """A Megatron pair. Planning reads no token, so theirs is a sparse file."""
    path, count = Path(folder, "documents.idx"), len(lengths)
    ends = 2 * np.cumsum(lengths, dtype="<i8")
    with path.open("wb") as index:
        index.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, UINT16, count, count + 1))
        for part in (lengths.astype("<i4"), ends - 2 * lengths, np.arange(count + 1, dtype="<i8")):
            index.write(part.data)
    with path.with_suffix(".bin").open("wb") as tokens:
        tokens.truncate(ends[-1])
    return path


def memory() -> dict[str, int]:
    found = re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/self/status").read_text())
    return {name: int(kibibytes) << 10 for name, kibibytes in found}


def main(path: str, length: str) -> None:
    documents = gf.open(path, ragged=["tokens"])
    # This makes the peak start again from what is resident now.
    Path("/proc/self/clear_refs").write_text("5")
    before, started = memory(), time.perf_counter()
    packs = documents.pack("tokens", int(length))
    seconds, after = time.perf_counter() - started, memory()
    assert len(packs) * int(length) >= documents.lengths("tokens").sum()
    # The index's own pages belong to the page cache.
    mapped = max(0, after["RssFile"] - before["RssFile"])
    grown = after["VmHWM"] - before["VmRSS"] - mapped
    kept = after["RssAnon"] - before["RssAnon"]
    print(json.dumps({"seconds": seconds, "kept_bytes": kept, "grown_bytes": grown}))


if __name__ == "__main__":
    main(*sys.argv[1:])
