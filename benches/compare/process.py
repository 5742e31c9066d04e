"""Runs one contestant in a process of its own, optionally cold and under a memory limit."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any


def evict(folder: Path) -> None:
    """Drops the files from the page cache, so that they are read again and charged to the reader."""
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def memory_group(limit: int) -> Iterator[Path]:
    """A new child of this process's cgroup. No existing group is changed."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    mount, setting = (
        ("memory", "memory.limit_in_bytes") if "memory" in groups else ("", "memory.max")
    )
    group = Path("/sys/fs/cgroup", mount, groups[mount].lstrip("/"), f"gpufeed-{os.getpid()}")
    try:
        group.mkdir()
        (group / setting).write_text(str(limit))
    except OSError as error:
        if group.exists():
            group.rmdir()
        raise SystemExit(
            f"cannot limit memory in {group}: {error}; run as root, "
            "or in a cgroup that delegates the memory controller"
        ) from error
    try:
        yield group
    finally:
        group.rmdir()


def run(command: Sequence[object], limit: int | None = None) -> dict[str, Any]:
    """The JSON that the command prints, with what the kernel says it read and held."""
    with memory_group(limit) if limit else nullcontext() as group, tempfile.TemporaryFile() as log:
        join = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"] if group else []
        words = [str(word) for word in [*join, *command]]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log) as child:
            assert child.stdout
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            raise SystemExit(f"{words} failed:\n{log.read().decode(errors='replace')}")
    return {
        **json.loads(output),
        "disk_bytes": usage.ru_inblock * 512,
        "peak_bytes": usage.ru_maxrss * 1024,
    }
