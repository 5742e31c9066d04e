"""Runs the commands that docs/benchmarks.md shows, and puts what they print below each of them.

A block of the page begins with its command in backticks and the comment `<!-- measured -->`, and
ends with `<!-- end -->`. The page is written only when every command has succeeded.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/benchmarks.md"
BLOCK = re.compile(r"^(`([^`\n]+)` <!-- measured -->\n).*?^<!-- end -->$", re.MULTILINE | re.DOTALL)


def measure(command: str, output: Path) -> bool:
    print(f"== {command}", file=sys.stderr, flush=True)
    start = time.perf_counter()
    # What the last command wrote must not still be on its way to the disk.
    os.sync()
    done = subprocess.run(["bash", "-c", command], cwd=ROOT, stdout=subprocess.PIPE, check=False)
    print(f"{done.stdout.decode()}{time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)
    if done.returncode == 0:
        output.write_bytes(done.stdout)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resume", action="store_true", help="run only what failed or is missing")
    parser.add_argument("--outputs", type=Path, default=ROOT / "target/benchmarks")
    args = parser.parse_args()
    if not args.resume:
        for old in args.outputs.glob("*.out"):
            old.unlink()
    args.outputs.mkdir(parents=True, exist_ok=True)

    def output(command: str) -> Path:
        return Path(args.outputs, f"{hashlib.sha256(command.encode()).hexdigest()[:16]}.out")

    def filled(block: re.Match[str]) -> str:
        return f"{block[1]}\n{output(block[2]).read_text().strip()}\n\n<!-- end -->"

    commands = [block[2] for block in BLOCK.finditer(PAGE.read_text())]
    failed = [it for it in commands if not (output(it).exists() or measure(it, output(it)))]
    if failed:
        raise SystemExit(
            "these failed; fix them, and run again with --resume:\n" + "\n".join(failed)
        )
    PAGE.write_text(BLOCK.sub(filled, PAGE.read_text()))


if __name__ == "__main__":
    main()
