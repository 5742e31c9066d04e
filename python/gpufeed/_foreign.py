"""Where somebody else's array lies in memory, whichever library it belongs to."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _native, _torch
from ._errors import ArgumentError, ExchangeError
from ._frameworks import DLPACK_GPUS, LEGACY_STREAM
from ._values import dtype_name, is_of


class Memory(NamedTuple):
    address: int
    dtype: str
    shape: tuple[int, ...]
    is_c_order: bool
    #: "cpu", "cuda:N", or words for some other device.
    device: str
    is_writable: bool
    #: Keeps the memory alive.
    owner: Any


def is_tensor(array: Any) -> bool:
    return is_of(array, "torch", "Tensor")


def memory_of(array: Any, what: str, stream: int | None) -> Memory:
    """`stream` will write the array, if that is on a GPU."""
    if is_tensor(array):
        return _of_tensor(array, what)
    if is_of(array, "jax", "Array"):
        raise ArgumentError(f"{what} is a JAX array, which cannot change; iterate over the loader")
    if is_of(array, "numpy", "ndarray"):
        memory = _of_interface(array, array.__array_interface__, "cpu")
        return memory._replace(dtype=array.dtype.name if array.dtype.isnative else array.dtype.str)
    if hasattr(array, "__dlpack__"):
        return _of_dlpack(array, what, stream)
    if interface := getattr(array, "__cuda_array_interface__", None):
        if interface.get("mask") is not None:
            raise ExchangeError(f"{what} has a mask; give a plain array")
        return _of_interface(array, interface, _native.device_of(interface["data"][0]))
    raise ArgumentError(
        f"{what} is a {type(array).__name__}; give an array of PyTorch, CuPy or NumPy, or one "
        "that has __dlpack__ or __cuda_array_interface__"
    )


def _of_tensor(tensor: Any, what: str) -> Memory:
    # `__dlpack__` would refuse a tensor that is not on the current device.
    if tensor.requires_grad:
        raise ExchangeError(
            f"{what} requires a gradient; give its detach(), which shares its memory"
        )
    if tensor.layout != sys.modules["torch"].strided or tensor.is_conj() or tensor.is_neg():
        raise ExchangeError(f"{what} is sparse or a lazy view; make it with torch.empty")
    layout = dtype_name(str(tensor.dtype)), tuple(tensor.shape), tensor.is_contiguous()
    return Memory(tensor.data_ptr(), *layout, str(tensor.device), True, tensor)


def _of_interface(array: Any, interface: dict[str, Any], device: str) -> Memory:
    import numpy as np

    dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    is_c_order = all(
        shape[axis] == 1 or stride == dtype.itemsize * math.prod(shape[axis + 1 :])
        for axis, stride in enumerate(interface.get("strides") or ())
    )
    address, is_read_only = interface["data"]
    name = dtype.name if dtype.isnative else dtype.str
    return Memory(address, name, shape, is_c_order, device, not is_read_only, array)


def _of_dlpack(array: Any, what: str, stream: int | None) -> Memory:
    is_on_gpu = array.__dlpack_device__()[0] in DLPACK_GPUS
    order = {"stream": stream or LEGACY_STREAM} if is_on_gpu else {}
    try:
        try:
            # Only this version can say that an array is read-only.
            capsule = array.__dlpack__(max_version=(1, 0), copy=False, **order)
        except TypeError:
            capsule = array.__dlpack__(**order)
        address, dtype, shape, is_c_order, device, is_writable = _native.describe(capsule)
    except BufferError as cause:
        raise ExchangeError(f"{what} cannot be shared through DLPack: {cause}") from cause
    return Memory(address, dtype, tuple(shape), is_c_order, device, is_writable, capsule)


def own_stream(array: Any, device: str) -> tuple[object, Callable[[], int]]:
    """The stream on which an array's library works: a name for it, and what gives its handle."""
    if is_tensor(array):
        return "PyTorch's current stream", _torch.current_stream(sys.modules["torch"], device)
    if is_of(array, "cupy", "ndarray"):
        cupy, ordinal = sys.modules["cupy"], array.device.id
        return "CuPy's current stream", lambda: int(cupy.cuda.get_current_stream(ordinal).ptr)
    named = getattr(array, "__cuda_array_interface__", {}).get("stream") or LEGACY_STREAM
    return "the default stream" if named == LEGACY_STREAM else f"stream {named:#x}", lambda: named


def stream_handle(stream: Any) -> int:
    """The driver's handle for a stream of PyTorch, CuPy or cuda-python, or for a number."""
    protocol = getattr(stream, "__cuda_stream__", None)
    if protocol is not None:
        handle = (protocol() if callable(protocol) else protocol)[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if type(handle) is not int or not 0 <= handle < 2**64:
        raise ArgumentError(
            f"stream: is {stream!r}; give a stream of PyTorch or CuPy, or its handle"
        )
    return handle
