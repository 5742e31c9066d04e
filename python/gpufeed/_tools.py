"""What the command does, as functions."""

import os
import pathlib
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._errors import ArgumentError
from ._values import Path, Progress, Report, image_size, listed

# -P keeps a folder named gpufeed in the working directory from being imported instead.
COMMAND = [sys.executable, "-P", "-m", "gpufeed"]
# At most this many warnings of each kind are given. A wide table can have thousands.
_MOST_WARNINGS = 20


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
    header_rows: int | None = None,
    quotes: bool | None = None,
    skip_lines: int | None = None,
    encoding: str | None = None,
    missing: Sequence[str | float] = (),
    categories: Sequence[str] = (),
    images: Sequence[str] = (),
    size: int | tuple[int, int] | None = None,
    stretch: bool = False,
    gray: bool = False,
    upright: bool = False,
    skip_damaged: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Decodes Parquet, CSV, images or compressed files once, into a folder of .npy files.

    The folder appears whole or not at all. The result lists its columns. Whatever was left out or
    guessed is a `RuntimeWarning`, and is in the result's `left_out` and `notes`.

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
        header_rows: CSV: the header's rows. All but the first, such as units, are passed over.
        quotes: CSV: whether a `"` at the start of a cell quotes it, or is text.
        skip_lines: CSV: the lines before the table, instead of those found.
        encoding: CSV: the encoding of a file that is not UTF-8.
        missing: More words or numbers that stand for a missing value.
        categories: Columns to read as categories even where they hold numbers.
        images: The columns of TFRecord, Arrow or Parquet that hold encoded images.
        size: Images: the height and width to scale each to cover. The centre is kept.
        stretch: Images: stretches each to the size instead.
        gray: Images: keeps one channel of brightness.
        upright: Images: turns each as its EXIF orientation says.
        skip_damaged: Images: leaves out and lists those that cannot be decoded.
        threads: Images: how many threads decode.
        progress: Called with the bytes done and the bytes in all.
    """
    settings = dict(locals())
    settings["missing"] = missing if isinstance(missing, Mapping) else listed(missing)
    _check_types(settings)
    named = source.items() if isinstance(source, Mapping) else [(None, source)]
    by_column = fill if isinstance(fill, Mapping) else {}
    settings |= {
        "source": [(name, path) for name, paths in named for path in listed(paths)],
        "fill": {column: str(value) for column, value in by_column.items()},
        "default_fill": None if fill is None or fill is by_column else str(fill),
        "columns": None if columns is None else listed(columns),
        "missing": [str(mark) for mark in settings["missing"]],
        "categories": listed(categories),
        "images": listed(images),
        "size": None if size is None else image_size(size),
    }
    summary = Report.parse(_native.convert(settings))
    _warn(summary)
    return summary


def _check_types(settings: Mapping[str, Any]) -> None:
    """Refuses the values that Python would let pass for something else."""

    def values(name: str) -> list[Any]:
        given = settings[name]
        return list(given.values()) if isinstance(given, Mapping) else listed(given)

    for name in (
        "pad",
        "max_categories",
        "header_rows",
        "skip_lines",
        "size",
        "threads",
        "missing",
    ):
        if any(isinstance(value, bool) for value in values(name)):
            example = ', such as {"tokens": 512}' if name == "pad" else ""
            raise ArgumentError(f"{name}: is {settings[name]!r}; give a number{example}")
    for name in ("columns", "missing", "categories"):
        if isinstance(settings[name], Mapping):
            raise ArgumentError(f"{name}: is a dict, whose values would be ignored; give a list")
    for name in ("missing", "fill") if settings["fill"] is not None else ("missing",):
        if any(value is None for value in values(name)):
            raise ArgumentError(f"{name}: has None, which is no value; give a number or a word")


def _warn(summary: Report) -> None:
    """Tells the caller of `convert` what was left out or guessed."""
    left_out = [f"left out: {item.name!r} {item.reason}" for item in summary.left_out]
    for key, messages in (("left_out", left_out), ("notes", summary.notes)):
        more = len(messages) - _MOST_WARNINGS
        rest = [f"and {more} more, which the result's {key} lists"] if more > 0 else []
        for message in [*messages[:_MOST_WARNINGS], *rest]:
            # A name from a file must not drive the terminal.
            shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
            warnings.warn(shown, RuntimeWarning, stacklevel=3)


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
