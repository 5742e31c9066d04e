"""What the command does, as functions."""

import os
import pathlib
import sys
import warnings
from collections.abc import Mapping, Sequence

from . import _native
from ._values import Path, Progress, Report, image_size, listed

# -P keeps a folder named gpufeed in the working directory from being imported instead.
COMMAND = [sys.executable, "-P", "-m", "gpufeed"]


def convert(
    source: Path | Sequence[Path] | Mapping[str, Path | Sequence[Path]],
    output: Path,
    *,
    overwrite: bool = False,
    columns: Sequence[str] | None = None,
    fill: float | Mapping[str, float | str] | None = None,
    pad: Mapping[str, int] | None = None,
    max_categories: int | None = None,
    vocabularies: Path | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    encoding: str | None = None,
    missing: Sequence[str] = (),
    categories: Sequence[str] = (),
    size: int | tuple[int, int] | None = None,
    stretch: bool = False,
    gray: bool = False,
    skip_damaged: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Decodes Parquet, CSV, images or compressed files once, into a folder of .npy files.

    The folder appears whole or not at all. The result lists its columns, and what was left out.

    Args:
        source: Files, globs or folders. A dict names the column that each becomes.
        output: The folder, which `open` then takes.
        overwrite: Replaces the folder if an earlier conversion made it.
        columns: Converts only these.
        fill: What stands for a missing value: one number, or a dict by column.
        pad: By column, the length to pad or cut lists to.
        max_categories: Leaves out a column of text with more distinct values than this.
        vocabularies: A converted folder whose codes are kept, as a test set keeps a training set's.
        delimiter: CSV: the character between cells, instead of the one found.
        decimal: CSV: the decimal mark, likewise.
        header: CSV: whether the first row names the columns, likewise.
        skip_lines: CSV: the lines before the table, likewise.
        encoding: CSV: the encoding of a file that is not UTF-8.
        missing: CSV: more words that stand for a missing value.
        categories: CSV: columns to read as categories even where they hold numbers.
        size: Images: the height and width to scale each to cover. The centre is kept.
        stretch: Images: stretches each to the size instead.
        gray: Images: keeps one channel of brightness.
        skip_damaged: Images: leaves out and lists those that cannot be decoded.
        threads: Images: how many threads decode.
        progress: Called with the bytes done and the bytes in all.
    """
    settings = dict(locals())
    named = source.items() if isinstance(source, Mapping) else [(None, source)]
    by_column = fill if isinstance(fill, Mapping) else {}
    settings |= {
        "source": [(name, path) for name, paths in named for path in listed(paths)],
        "fill": {column: str(value) for column, value in by_column.items()},
        "default_fill": None if fill is None or fill is by_column else str(fill),
        "columns": None if columns is None else listed(columns),
        "missing": listed(missing),
        "categories": listed(categories),
        "size": None if size is None else image_size(size),
    }
    summary = Report.parse(_native.convert(settings))
    if names := [item.name for item in summary.left_out]:
        message = f"{len(names)} left out, such as {names[:5]}; the result's left_out says why"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return summary


def doctor(
    files: Path | Sequence[Path] = (),
    *,
    log: Path | None = None,
    driver: str | Sequence[str] = (),
    gpu: str | Sequence[str] = (),
    environments: Path | Sequence[Path] = (),
    timeout: float | None = None,
) -> Report:
    """Checks this machine, and GPU code against it. The result's `findings` has the likeliest first.

    Args:
        files: PTX, cubins, libraries, wheels, and folders of those.
        log: The text of an error message to explain, or the `pathlib.Path` of a file of it.
        driver: Drivers to check against instead of this machine's, such as "535.129.03".
        gpu: GPUs to check against instead, such as "sm_86".
        environments: Python or conda environments to search for compilers, besides this one.
        timeout: The seconds that each library or program gets to answer.
    """
    if isinstance(log, os.PathLike):
        log = pathlib.Path(log).read_text("utf-8", "replace")
    settings = {
        "files": listed(files),
        "log": log,
        "drivers": [str(version) for version in listed(driver)],
        "gpus": [str(target) for target in listed(gpu)],
        "environments": [sys.prefix, *listed(environments)],
        "command": COMMAND,
        "timeout": timeout,
    }
    return Report.parse(*_native.doctor(settings))
