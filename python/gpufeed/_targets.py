"""The caller's arrays that `Loader.into` fills, checked against the batches."""

import functools
import itertools
import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

from . import _foreign, _native
from ._delivery import Form
from ._errors import ArgumentError, ExchangeError, SettingError, StateError
from ._fields import Field
from ._values import check_columns

#: The kernels store this many bytes at a time.
_GPU_ALIGNMENT = 16


def delivery(form: Form, tensors: Any, pad: bool, stream: Any) -> _native.Delivery:
    """Writes each batch into `tensors`, and gives them in the form of a batch."""
    form.check_fixed("into")
    arrays = _by_name(form, tensors)
    targets = _Targets(form, arrays, stream)
    for name, array in arrays.items():
        if pad and not hasattr(array, "__getitem__"):
            raise ArgumentError(
                f"tensors: the array for {name!r} cannot be sliced, as a short batch needs; give "
                "the loader drop_last=True in place of pad=True"
            )
    addresses = [targets.addresses.get(name) for name in form.schema]
    batch = functools.partial(_batch, form, {name: arrays[name] for name in form.wanted()})
    return _native.Delivery.fixed(addresses, form.batch_size, pad, targets.prepare, batch)


def _batch(form: Form, arrays: dict[str, Any], rows: int) -> Any:
    """The arrays themselves, or views of their first rows if the batch is short."""
    if rows < form.batch_size:
        arrays = {name: array[:rows] for name, array in arrays.items()}
    if form.output is None:
        return dict(arrays)
    if isinstance(form.output, str):
        return arrays[form.output]
    return tuple(arrays[name] for name in form.output)


def _by_name(form: Form, tensors: Any) -> dict[str, Any]:
    wanted, output = form.wanted(), form.output
    if isinstance(tensors, Mapping):
        check_columns(tensors, wanted)
        if missing := [name for name in wanted if name not in tensors]:
            raise SettingError(
                f"tensors: has none for column {missing[0]!r}; add one, or leave the column out "
                "with the loader's `output`"
            )
        return dict(tensors)
    if isinstance(output, str):
        return {output: tensors}
    if output is None or not isinstance(tensors, tuple | list):
        forms = "a dict by column" if output is None else "a tuple or a dict by column"
        raise ArgumentError(f"tensors: is a {type(tensors).__name__}; give {forms}, as a batch is")
    if len(tensors) != len(output):
        raise SettingError(f"tensors: has {len(tensors)} arrays; give one for each of {output}")
    if len(wanted) != len(output):
        raise SettingError(
            f"tensors: a column is written once, but `output` is {output}; give a dict"
        )
    return dict(zip(output, tensors, strict=True))


def _check(memory: _foreign.Memory, what: str, field: Field, form: Form) -> None:
    shape = (form.batch_size, *field.shape)
    if memory.device != form.device:
        raise SettingError(
            f"{what} is on {memory.device}, but the loader delivers to {form.device}; make it "
            "there, or give the loader another `device`"
        )
    if memory.dtype != field.dtype:
        raise SettingError(
            f"{what} holds {memory.dtype}, but the column is {field.dtype}; make it of that type, "
            "or add a Cast to the column"
        )
    if memory.shape != shape:
        raise SettingError(f"{what} has shape {memory.shape}; make it {shape}, as a batch is")
    if not memory.is_c_order:
        raise ExchangeError(f"{what} is not in C order; make it contiguous")
    if not memory.is_writable:
        raise ExchangeError(f"{what} is read-only; give an array that may be written")
    if not memory.address:
        raise ExchangeError(f"{what} has no memory; give an array that holds its values")
    if form.device != "cpu" and memory.address % _GPU_ALIGNMENT:
        raise ExchangeError(
            f"{what} does not begin at a multiple of {_GPU_ALIGNMENT} bytes; give a whole array, "
            "and not a slice of one"
        )


def _byte_len(memory: _foreign.Memory) -> int:
    return math.prod(memory.shape) * _native.item_bytes(memory.dtype)


class _Targets:
    """Keeps the arrays alive for as long as a native delivery has their addresses."""

    def __init__(self, form: Form, arrays: dict[str, Any], stream: Any) -> None:
        if form.device == "cpu" and stream is not None:
            raise SettingError(
                "stream: the loader delivers to the CPU, which has none; leave it out"
            )
        given = None if stream is None else _foreign.stream_handle(stream)
        self._memories, self._given_stream = {}, stream
        for name, field in form.wanted().items():
            what = f"tensors: the array for {name!r}"
            self._memories[name] = _foreign.memory_of(arrays[name], what, given)
            _check(self._memories[name], what, field, form)
        self._check_apart()
        self.addresses = {name: memory.address for name, memory in self._memories.items()}
        self._tensors = {name: it for name, it in arrays.items() if _foreign.is_tensor(it)}
        self._versioned = [it for it in self._tensors.values() if not it.is_inference()]
        self._stream: Callable[[], int] = lambda: given or 0
        if form.device != "cpu" and given is None and arrays:
            streams = dict(_foreign.own_stream(array, form.device) for array in arrays.values())
            if len(streams) > 1:
                raise SettingError(
                    f"stream: the arrays are used on {' and on '.join(map(str, streams))}, and a "
                    "batch is written on one; give that one"
                )
            (self._stream,) = streams.values()

    def _check_apart(self) -> None:
        in_order = sorted(self._memories.items(), key=lambda item: item[1].address)
        for (first, low), (second, high) in itertools.pairwise(in_order):
            if low.address + _byte_len(low) > high.address:
                raise ExchangeError(
                    f"tensors: the arrays for {first!r} and {second!r} overlap; give each its own"
                )

    def prepare(self) -> int:
        """Is called before each batch is written. Returns the stream to write it on."""
        # Holding a tensor does not hold its memory, which `resize_` or `tensor.data = ...` frees.
        for name, tensor in self._tensors.items():
            memory = self._memories[name]
            if tensor.data_ptr() != memory.address or tensor.shape != memory.shape:
                raise StateError(
                    f"the tensor for {name!r} has been resized or given other memory; call into() "
                    "again, and capture again any graph that reads it"
                )
        # Autograd then refuses a backward pass that needs the batch that is being overwritten.
        for tensor in self._versioned:
            sys.modules["torch"].autograd.graph.increment_version(tensor)
        return self._stream()
