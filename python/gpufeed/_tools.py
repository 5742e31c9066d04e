"""What the command does, as functions."""

import sys
from collections.abc import Sequence

from . import _native
from ._values import Path, Report, listed

# -P keeps a folder named gpufeed in the working directory from being imported instead.
COMMAND = [sys.executable, "-P", "-m", "gpufeed"]


def doctor(
    files: Path | Sequence[Path] = (),
    *,
    log: str | None = None,
    driver: str | Sequence[str] = (),
    gpu: str | Sequence[str] = (),
    environments: Path | Sequence[Path] = (),
    timeout: float | None = None,
) -> Report:
    """Checks this machine, and GPU code against it. The result's `findings` has the likeliest first.

    Args:
        files: PTX, cubins, libraries, wheels, and folders of those.
        log: The text of an error message to explain.
        driver: Drivers to check against instead of this machine's, such as "535.129.03".
        gpu: GPUs to check against instead, such as "sm_86".
        environments: Python or conda environments to search for compilers, besides this one.
        timeout: The seconds that each library or program gets to answer.
    """
    settings = {
        "files": listed(files),
        "log": log,
        "drivers": listed(driver),
        "gpus": listed(gpu),
        "environments": [sys.prefix, *listed(environments)],
        "command": COMMAND,
        "timeout": timeout,
    }
    return Report.parse(*_native.doctor(settings))
