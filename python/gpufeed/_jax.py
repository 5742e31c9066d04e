"""Batches as JAX's arrays, on one device or sharded over several."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _frameworks
from ._dataset import Dataset
from ._errors import ArgumentError, DataError, SettingError
from ._fields import Field
from ._native import Array
from ._values import check_columns

_NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}
_WITHIN_INT32 = ("bool", "int8", "int16", "int32", "uint8", "uint16")


def narrow_columns(data: Dataset, settings: dict[str, Any], delivered: Iterable[str]) -> set[str]:
    """The columns that fit in 32 bits if they are delivered as integers, as most tokens do.

    No built-in transform makes an integer larger.
    """
    if settings.get("map"):
        return set()
    names = {name for name, field in data.schema.items() if field.dtype in _WITHIN_INT32}
    if settings["index"] is not None and data.distinct_rows <= 2**31:
        names.add(settings["index"])
    if ragged := {name for name, field in data.schema.items() if field.is_ragged}:
        views = [view for _, own in settings.get("views", ()) for view in own]
        # Offsets, masks and positions count within a batch, and a pack's labels are its tokens.
        made = set(delivered) - {*data.schema, *views, settings["index"]}
        names |= made if ragged <= names else made - {"labels"}
    custom = {column for column, kind, _ in settings["transforms"] if kind == "CustomKernel"}
    names -= custom
    names.update(view for name, own in settings.get("views", ()) if name in names for view in own)
    return names - custom


def _shardings(sharding: Any) -> list[Any]:
    return list(sharding.values()) if isinstance(sharding, Mapping) else [sharding]


def check_sharding(sharding: Any, framework: str | None, columns: list[str]) -> None:
    """Finds what is wrong with `sharding` whatever the batches' shapes."""
    if framework != "jax":
        raise SettingError(f'sharding: needs framework="jax", but that is {framework!r}')
    for one in _shardings(sharding):
        if not isinstance(one, _frameworks.load("jax").sharding.Sharding):
            raise ArgumentError(
                f"sharding: is a {type(one).__name__}; give a jax.sharding.Sharding, such as "
                'NamedSharding(mesh, PartitionSpec("data")), or a dict of them by column'
            )
    if isinstance(sharding, Mapping):
        check_columns(sharding, columns)
        if missing := [name for name in columns if name not in sharding]:
            raise SettingError(f"sharding: has none for column {missing[0]!r}; give one for each")


def first_gpu(sharding: Any) -> int:
    """The ordinal of this process's first GPU, among those of `sharding` if it has any."""
    shardings = [] if sharding is None else _shardings(sharding)
    gpus = [it for one in shardings for it in one.addressable_devices if it.platform == "gpu"]
    devices = gpus or _frameworks.load("jax").local_devices()[:1]
    return min(int(device.local_hardware_id or 0) for device in devices)


def _own_rows(sharding: Any, shape: tuple[int, ...]) -> int:
    """How many different rows of an array lie on this process's devices."""
    parts = sharding.addressable_devices_indices_map(shape).values()
    return sum(map(len, {range(shape[0])[part[0]] for part in parts}))


class Spread:
    """Lays each column of a batch out over the devices of its sharding."""

    def __init__(self, sharding: Any, fields: Mapping[str, Field], world_size: int) -> None:
        self._jax, self._fields, self._world_size = _frameworks.load("jax"), fields, world_size
        by_column = sharding if isinstance(sharding, Mapping) else dict.fromkeys(fields, sharding)
        self._shardings = [by_column[name] for name in fields]
        #: Whether the ranks' batches are the parts of one array.
        self.spans_processes = not all(it.is_fully_addressable for it in self._shardings)
        self._checked: set[int] = set()

    def _whole(self, sharding: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape if sharding.is_fully_addressable else (shape[0] * self._world_size, *shape[1:])

    def check(self, rows: int, advice: str) -> None:
        """Refuses batches of this many rows if they cannot be laid out."""
        for (name, field), sharding in zip(self._fields.items(), self._shardings, strict=True):
            shape = self._whole(sharding, (rows, *field.shape))
            try:
                sharding.check_compatible_aval(shape)
                sharding.shard_shape(shape)
            except (ValueError, IndexError) as cause:
                raise SettingError(
                    f"sharding: does not fit column {name!r} in a batch of shape {shape}; {advice}. "
                    f"JAX says: {cause}"
                ) from cause
            if shape[0] != rows and (own := _own_rows(sharding, shape)) != rows:
                raise SettingError(
                    f"sharding: gives this process {own} rows of column {name!r}, but its batch has "
                    f"{rows}; split the first axis over all processes, or give world_size=1 for all "
                    "to read the same rows"
                )
        self._checked.add(rows)

    def __call__(self, arrays: list[Any]) -> list[Any]:
        if (rows := len(arrays[0])) not in self._checked:
            self.check(rows, "give the loader drop_last=True")
        if not self.spans_processes:
            return list(self._jax.device_put(arrays, self._shardings))
        assemble = self._jax.make_array_from_process_local_data
        return [
            self._jax.device_put(array, sharding)
            if sharding.is_fully_addressable
            else assemble(sharding, array, self._whole(sharding, array.shape))
            for array, sharding in zip(arrays, self._shardings, strict=True)
        ]


class _Lent:
    """A column on a GPU, which is filled again once the stream that JAX names has got past it."""

    stream = _frameworks.LEGACY_STREAM

    def __init__(self, array: Array):
        self._array = array

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **_: Any) -> Any:
        self.stream = stream or self.stream
        return self._array._lend(self.stream)


@functools.cache
def _copier() -> Callable[[list[Any]], list[Any]]:
    """Copies all columns in one computation, since JAX lets only so many be under way."""

    def copy_batch(arrays: list[Any]) -> list[Any]:
        return [array.copy() for array in arrays]

    return _frameworks.load("jax").jit(copy_batch)  # type: ignore[no-any-return]


class Importer:
    """From the columns of a batch to JAX's arrays."""

    def __init__(
        self, device: str, fields: Mapping[str, Field], narrow: set[str], spread: Spread | None
    ) -> None:
        """`narrow` names the columns whose integers are known to fit in 32 bits."""
        self._jax, self._spread, self._is_on_gpu = _frameworks.load("jax"), spread, device != "cpu"
        self._from_dlpack = importlib.import_module("jax.dlpack").from_dlpack
        self._wide = [
            (at, name, _NARROWED[field.dtype])
            for at, (name, field) in enumerate(fields.items())
            if field.dtype in _NARROWED and not (name in narrow and "int" in field.dtype)
        ]

    def __call__(self, columns: list[Array]) -> list[Any]:
        for at, name, narrowed in self._wide:
            if not self._jax.config.jax_enable_x64 and (value := columns[at]._too_wide()):
                raise DataError(
                    f"column {name!r} holds {value}, which JAX would corrupt by narrowing it to "
                    f'{narrowed}; call jax.config.update("jax_enable_x64", True), '
                    "or leave the column out"
                )
        with self._no_mesh():
            arrays = (
                self._copied(columns) if self._is_on_gpu else [*map(self._from_dlpack, columns)]
            )
            return self._spread(arrays) if self._spread else arrays

    def _no_mesh(self) -> Any:
        """Under `jax.set_mesh`, JAX refuses to compute with an array that is on one device."""
        jax = self._jax
        has_mesh = hasattr(jax, "set_mesh") and not jax.sharding.get_abstract_mesh().empty
        return jax.set_mesh(None) if has_mesh else contextlib.nullcontext()

    def _copied(self, columns: list[Array]) -> list[Any]:
        """Copies in JAX's own memory, which a step may be given as a donation.

        JAX does not say which stream it computes on. But exporting a copy makes any stream wait for
        it, and the host does not. So the stream that a column was lent to comes to follow its copy.
        """
        lent = [_Lent(column) for column in columns]
        copies = _copier()([self._from_dlpack(column) for column in lent])
        for copy, column in zip(copies, lent, strict=True):
            copy.__dlpack__(stream=column.stream)
        return copies
