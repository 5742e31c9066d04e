"""Describes the machine, the commit and the peers that a run of the benchmarks had."""

import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE / "compare"))

from results import row

PEERS = "numpy torch torchvision pillow nvidia-dali-cuda120 tensorflow-cpu grain tensordict"
PEERS += " pyarrow datasets transformers duckdb"


def printed(*command: str) -> str:
    return subprocess.run(command, cwd=HERE, check=True, capture_output=True, text=True).stdout


processor = dict(
    re.findall(r"^(\w[\w ]*\w)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
)
flags = processor.get("flags", "").split()
vectors = [name for flag, name in (("avx2", "AVX2"), ("avx512f", "AVX-512")) if flag in flags]
memory_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
facts = {
    "processor": ", ".join(
        [processor.get("model name", os.uname().machine), f"{os.cpu_count()} cores", *vectors]
    ),
    "memory": f"{memory_bytes / 1e9:.0f} GB",
    "file system": printed("findmnt", "--noheadings", "--output=FSTYPE", "--target=."),
    "gpufeed": f"{printed('git', 'rev-parse', '--short', 'HEAD').strip()}, by "
    + " ".join(printed("rustc", "--version").split()[:2]),
    "peers": ", ".join(f"{name} {version(name)}" for name in PEERS.split()),
}
for name, fact in facts.items():
    row({"this run's": name, "is": fact.strip()})
