"""Rows that identify themselves, and ways to run a program."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"


def numbered(rows, width=3):
    """`y` is the row's number, and `x` counts up from ten times that."""
    y = np.arange(rows)
    return {"x": (10 * y[:, None] + np.arange(width)).astype(np.float32), "y": y}


def rows_of(batches):
    """The rows of numbered batches, after checking that `x` belongs to them."""
    rows = []
    for batch in batches:
        x, y = np.asarray(batch["x"]), np.asarray(batch["y"])
        assert (x == 10 * y[:, None] + np.arange(x.shape[1])).all()
        rows += y.tolist()
    return rows


def parquet(path, columns, **options):
    """Writes a table, or a dict of columns, as pyarrow does."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(columns), path, **options)
    return path


def threads():
    """The names of gpufeed's threads in this process, but for the network's, which stay."""
    names = []
    for task in Path("/proc/self/task").iterdir():
        try:
            names.append((task / "comm").read_text().strip())
        except (FileNotFoundError, ProcessLookupError):
            continue
    return [name for name in names if name.startswith("gpufeed-") and name != "gpufeed-net"]


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def python(*arguments, cwd=None, status=0, timeout=300):
    """Runs Python, and fails if it hangs or ends in another way than expected."""
    command = [sys.executable, *map(str, arguments)]
    path = os.pathsep.join(filter(None, [str(PROGRAMS.parent), os.environ.get("PYTHONPATH")]))
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": path},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        try:
            output, errors = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGTERM)
            raise
    assert child.returncode == status, output + errors
    return subprocess.CompletedProcess(command, status, output, errors)


def script(code, **keywords):
    prelude = "import os, sys, time, numpy as np, gpufeed as gf\nfrom support import *\n"
    return python("-c", prelude + textwrap.dedent(code), **keywords)


def torchrun(processes, *arguments, **keywords):
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    launcher = ["-m", "torch.distributed.run", *meeting, f"--nproc-per-node={processes}"]
    return python(*launcher, *arguments, **keywords)
