"""Times `gpufeed doctor` on a folder of CUDA libraries, from the disk and from the page cache.

    pip install --target /tmp/torch torch
    python benches/doctor/folder.py target/release/gpufeed /tmp/torch [--cuobjdump PATH]

The peer is cuobjdump, listing the same libraries on every core. It is told which files hold GPU
code, while the doctor has to find them.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "compare"))

from results import row

ROUNDS = 3
PEER_SECONDS = 15


def evict(folder: Path) -> None:
    os.sync()
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpufeed")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cuobjdump")
    args = parser.parse_args()

    def doctor() -> list[str]:
        machine = ["--driver", "580", "--gpu", "sm_86"]
        command = [args.gpufeed, "doctor", "--json", args.folder, *machine]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        return [file["path"] for file in report["files"]]

    libraries = doctor()
    if not libraries:
        parser.error(f"{args.folder} holds no GPU code")

    def cuobjdump() -> None:
        def list_one(path: str) -> None:
            command = [args.cuobjdump, "--list-elf", "--list-ptx", path]
            subprocess.run(command, capture_output=True, check=False)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(list_one, libraries))

    times: dict[str, list[float]] = {"doctor, from disk": [], "doctor, cached": []}
    for _ in range(ROUNDS):
        evict(args.folder)
        times["doctor, from disk"].append(seconds(doctor))
        times["doctor, cached"].append(seconds(doctor))
        if args.cuobjdump and sum(times.setdefault("cuobjdump, cached", [])) < PEER_SECONDS:
            for library in libraries:
                Path(library).read_bytes()
            times["cuobjdump, cached"].append(seconds(cuobjdump))

    sizes = [path.stat().st_size for path in args.folder.rglob("*") if path.is_file()]
    row(
        {
            "files": f"{len(sizes):,}, {sum(sizes) / 2**30:.1f} GiB",
            "with GPU code": len(libraries),
            **{name: f"{statistics.median(runs):.2f} s" for name, runs in times.items()},
        }
    )


if __name__ == "__main__":
    main()
