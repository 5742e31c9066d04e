"""HDF5 files and Zarr stores by their paths. Their own libraries read them."""

import functools
import math
import os
import pathlib
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from . import _native
from ._combine import concat
from ._dataset import Dataset, joined
from ._errors import ColumnError, DataError, Error, FileError, FrameworkError, SettingError
from ._paths import as_typed, from_files, is_address
from ._slicing import sliced
from ._values import Progress, listed

_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_ZARR_MARKS = (".zarray", ".zgroup", "zarr.json")
_ZARR_NAME = re.compile(r"\.zarr(/|$)")
_NOT_FOR_STORES = ("seq_len", "schema", "ragged", "images", "vocabularies", "fill", "pad")
# Each open array has a file descriptor and a cache of chunks.
_OPEN_ARRAYS = 128


class _Store(NamedTuple):
    library: str
    path: str
    #: The group or array within an HDF5 file. Zarr's are folders, and so are part of the path.
    inner: str = ""

    def __str__(self) -> str:
        return f"{self.path}/{self.inner}" if self.inner else self.path


class _StoredArray:
    """Stands for an array, which is open only while it is among those that were read last."""

    def __init__(self, array: Any, reopen: Callable[[], Any]) -> None:
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunks
        self._reopen = reopen

    def __getitem__(self, rows: slice) -> Any:
        return self._reopen()[rows]


def from_paths(
    name: str | None, paths: Any, options: dict[str, Any], progress: Progress | None
) -> Dataset:
    """As `from_files`. Only what that refuses is looked at, so no other format pays for this."""
    typed = [os.fspath(as_typed(path)) for path in listed(paths)]
    if typed and all(is_address(path) and _ZARR_NAME.search(path) for path in typed):
        return _from_stores(name, [_Store("zarr", path.rstrip("/")) for path in typed], options)
    try:
        return from_files(name, paths, options, progress)
    except (DataError, FileError):
        if not typed or not _stores_of(typed[0]):
            raise
    found = [(path, _stores_of(path)) for path in typed]
    if others := [path for path, stores in found if not stores]:
        shown = "an address" if is_address(others[0]) else repr(others[0])
        raise DataError(f"{typed[0]!r} is HDF5 or Zarr, and {shown} is not; open them separately")
    return _from_stores(name, [store for _, stores in found for store in stores], options)


def _stores_of(typed: str) -> list[_Store]:
    """What a path or a pattern stands for, if that is HDF5 or Zarr."""
    if is_address(typed):
        return []
    whole = pathlib.Path(typed)
    for outer in (whole, *whole.parents):
        try:
            paths = [os.path.abspath(path) for path in _native.expand(outer)]
        except FileError:
            continue
        if not os.path.exists(paths[0]):
            continue
        library, inner = _library_of(paths[0]), "/".join(whole.relative_to(outer).parts)
        return [_Store(library, path, inner) for path in paths] if library else []
    return []


def _library_of(path: str) -> str | None:
    if os.path.isdir(path):
        return "zarr" if any(os.path.isfile(f"{path}/{mark}") for mark in _ZARR_MARKS) else None
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            # HDF5 lets a file begin with a block of its writer's own, of 512 bytes times a power of two.
            for start in (0, *(1 << it for it in range(9, os.path.getsize(path).bit_length()))):
                if os.pread(file.fileno(), len(_HDF5_MAGIC), start) == _HDF5_MAGIC:
                    return "h5py"
        with zipfile.ZipFile(path) as archive:
            return "zarr" if set(archive.namelist()).intersection(_ZARR_MARKS) else None
    except (OSError, zipfile.BadZipFile):
        return None


def _node(store: _Store, options: dict[str, Any]) -> Any:
    """Opens the group or the array."""
    if store.path.lower().startswith("http") and not {"?", "@"}.isdisjoint(store.path):
        raise SettingError("a Zarr address cannot have a password or a query; use storage_options")
    try:
        library = import_module(store.library)
    except ImportError as cause:
        raise FrameworkError(
            f"{store.path!r} is read by {store.library}, which is not installed; "
            f"run `pip install {store.library}`"
        ) from cause
    try:
        if store.library == "h5py":
            root = library.File(store.path, "r")
        elif is_address(store.path):
            given = getattr(options["storage_options"], "given", None)
            root = library.open(store.path, mode="r", storage_options=given)
        elif os.path.isfile(store.path):
            root = library.open(library.storage.ZipStore(store.path, mode="r"), mode="r")
        else:
            root = library.open(store.path, mode="r")
    except Exception as cause:
        raise DataError(f"{store.path}: {store.library} cannot open it: {cause}") from cause
    return _member(root, store.inner, store._replace(inner="")) if store.inner else root


def _is_array(node: Any) -> bool:
    return hasattr(node, "shape")


def _member(group: Any, name: str, store: _Store) -> Any:
    if _is_array(group):
        raise ColumnError(f"{store} is one array, and has no {name!r}; open it by its own path")
    try:
        return group[name]
    except KeyError:
        raise ColumnError(f"{store} has no {name!r}; it has {sorted(group)[:20]}") from None


def _problem(node: Any) -> str | None:
    if not _is_array(node):
        return "is not an array; to open a group, add its name to the path"
    if node.dtype.kind not in "biufc":
        return f"holds {node.dtype}, not numbers; save it as an array of numbers"
    return None if node.shape else "is a single number, with no axis of rows"


def _chosen(group: Any, store: _Store) -> tuple[list[str], list[tuple[str, str]]]:
    """The arrays that make a table, and the other members, each with the cause."""
    # A link that leads nowhere gives None.
    members = {name: group.get(name) for name in sorted(group)}
    problems = {name: _problem(node) for name, node in members.items()}
    sizes: Counter[int] = Counter()
    for node in (members[name] for name, problem in problems.items() if not problem):
        sizes[node.shape[0]] += math.prod(node.shape) * node.dtype.itemsize
    if not sizes:
        raise DataError(
            f"{store} has no array of numbers among its members, {list(members)[:20]}; "
            "add the name of a group to the path"
        )
    rows = sizes.most_common(1)[0][0]
    for name, node in members.items():
        if not problems[name] and node.shape[0] != rows:
            problems[name] = f"has {node.shape[0]} rows, and not {rows}; name it in `columns`"
    skipped = [(name, problem) for name, problem in problems.items() if problem]
    return [name for name, problem in problems.items() if not problem], skipped


def _from_stores(name: str | None, stores: list[_Store], options: dict[str, Any]) -> Dataset:
    """The first store decides the columns."""
    if strays := [setting for setting in _NOT_FOR_STORES if options.get(setting)]:
        raise SettingError(
            f"{strays[0]}: is not for HDF5 or Zarr, such as {stores[0]}; leave it out"
        )
    first = _node(stores[0], options)
    skipped: list[tuple[str, str]] = []
    names = options["columns"] if name is None else [name]
    if _is_array(first):
        own = name or pathlib.PurePath(str(stores[0])).name.removesuffix(".zarr")
        if names not in (None, [own]):
            raise ColumnError(f"{stores[0]} is the one array {own!r}; leave `columns` out")
        names = [own]
    elif names is None:
        names, skipped = _chosen(first, stores[0])

    def array_of(node: Any, column: str, store: _Store) -> Any:
        return node if _is_array(node) and len(names) == 1 else _member(node, column, store)

    @functools.lru_cache(_OPEN_ARRAYS)
    def reopen(store: _Store, column: str) -> Any:
        return array_of(_node(store, options), column, store)

    def shard(store: _Store) -> Dataset:
        node, columns = first if store == stores[0] else _node(store, options), []
        for column in names:
            array = array_of(node, column, store)
            if problem := _problem(array):
                raise DataError(f"{store}: {column!r} {problem}")
            columns.append((column, _StoredArray(array, functools.partial(reopen, store, column))))
        try:
            return joined(*(sliced(*column) for column in columns))
        except Error as cause:
            raise DataError(f"{store}: {cause}") from None

    if not names:
        raise DataError("a dataset needs at least one column")
    shards = [shard(store) for store in stores]
    whole = shards[0] if len(shards) == 1 else concat(shards)
    native = _native.as_stores(whole._native, stores[0].path, skipped)
    data = Dataset(native, _from_stores, name, stores, options)
    # The native dataset holds its readers weakly. They belong to `whole`, which must live as long.
    vars(data)["_whole"] = whole
    return data
