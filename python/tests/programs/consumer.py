"""A DLPack consumer for the simulated driver, whose copies run only when something waits for them.

`python consumer.py NAME` runs one of the scenes at the end.
"""

import ctypes as c
import json
import sys
import threading
from types import SimpleNamespace

import gpufeed as gf
import numpy as np
from support import numbered, rows_of

ROWS, BATCH = 160, 8
cuda = c.CDLL("libcuda.so")
cuda.gpufeed_sim_ask.restype = c.c_char_p
c.pythonapi.PyCapsule_GetPointer.restype = c.c_void_p
TAKEN = {False: b"used_dltensor", True: b"used_dltensor_versioned"}


def call(function, *arguments):
    words = [c.c_uint64(value) if isinstance(value, int) else value for value in arguments]
    assert getattr(cuda, function)(*words) == 0, function


def make(function, *arguments):
    call(function, c.byref(made := c.c_uint64()), *arguments)
    return made.value


def record(request="Record"):
    return json.loads(cuda.gpufeed_sim_ask(json.dumps(request).encode()))


def take(capsule, versioned=False):
    """The tensor's address, and a function that gives it back."""
    name = TAKEN[versioned].removeprefix(b"used_")
    managed = c.pythonapi.PyCapsule_GetPointer(c.py_object(capsule), name)
    c.pythonapi.PyCapsule_SetName(c.py_object(capsule), TAKEN[versioned])
    words = (c.c_uint64 * 8).from_address(managed)
    address, deleter = (words[4], words[2]) if versioned else (words[0], words[7])
    # A call through CFUNCTYPE lets go of the GIL.
    return address, lambda: c.CFUNCTYPE(None, c.c_void_p)(deleter)(managed)


class Consumer:
    def __init__(self):
        call("cuInit", 0)
        call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", 0))
        self.handed, self.compute = make("cuStreamCreate", 1), make("cuStreamCreate", 1)
        self.event = make("cuEventCreate", 2)
        self.seen, self.rows = make("cuMemAlloc_v2", 8 * ROWS), 0

    def read(self, address, stream):
        call("cuMemcpyDtoDAsync_v2", self.seen + 8 * self.rows, address, 8 * BATCH, stream)
        self.rows += BATCH

    def check(self):
        call("cuCtxSynchronize")
        seen = np.zeros(ROWS, np.int64)
        call("cuMemcpyDtoH_v2", seen.ctypes.data, self.seen, seen.nbytes)
        assert seen.tolist() == list(range(ROWS))
        live = record()["live"]
        assert (live["device_allocations"], live["pinned_allocations"]) == (1, 0), live


def loader(**settings):
    return gf.Loader(gf.open(numbered(ROWS)), BATCH, threads=2, prefetch=2, **settings)


def another_stream(export=gf.Array.__dlpack__, versions=2):
    """As JAX does: hands over one stream, computes on another, and lets go at once."""
    consumer = Consumer()
    for step, y in enumerate(loader(output="y")):
        versioned = step % versions == 1
        capsule = export(y, stream=consumer.handed, max_version=(1, 0) if versioned else None)
        address, give_back = take(capsule, versioned)
        call("cuEventRecord", consumer.event, consumer.handed)
        call("cuStreamWaitEvent", consumer.compute, consumer.event, 0)
        consumer.read(address, consumer.compute)
        del y
        thread = threading.Thread(target=give_back)
        thread.start()
        thread.join()
    consumer.check()


def after_the_loader():
    """Reads every batch once the loader is gone, on each of the default streams."""
    consumer = Consumer()
    for step, y in enumerate(list(loader(output="y"))):
        stream = [None, 1, 2][step % 3]
        assert y.__dlpack_device__() == (2, 0)
        address, give_back = take(y.__dlpack__(stream=stream))
        consumer.read(address, stream or 1)
        del y
        give_back()
    consumer.check()


def unfenced():
    """The same consumer, with only the stream that it handed over guarding the batch."""
    another_stream(lambda y, stream, max_version: y._lend(stream), versions=1)


def as_torch():
    """PyTorch's path copies on the current stream, and never waits for the whole GPU."""
    consumer = Consumer()

    def from_dlpack(capsule):
        address, give_back = take(capsule)
        return SimpleNamespace(
            clone=lambda: (consumer.read(address, consumer.compute), give_back())
        )

    sys.modules["torch"] = SimpleNamespace(
        device=str,
        utils=SimpleNamespace(dlpack=SimpleNamespace(from_dlpack=from_dlpack)),
        cuda=SimpleNamespace(
            is_available=lambda: True,
            is_initialized=lambda: False,
            current_stream=lambda _: SimpleNamespace(cuda_stream=consumer.compute),
        ),
    )
    with loader(output="y", framework="torch") as batches:
        assert len(list(batches)) == ROWS // BATCH and record()["device_syncs"] == []
    consumer.check()


def as_jax():
    """JAX's path copies on a stream that it is not told of, and never waits for the whole GPU."""
    consumer = Consumer()

    def from_dlpack(array):
        address, give_back = take(array.__dlpack__(stream=consumer.handed, max_version=(1, 0)))
        call("cuEventRecord", consumer.event, consumer.handed)
        call("cuStreamWaitEvent", consumer.compute, consumer.event, 0)
        copy = SimpleNamespace(
            block_until_ready=lambda: call("cuStreamSynchronize", consumer.compute)
        )
        return SimpleNamespace(
            copy=lambda: (consumer.read(address, consumer.compute), give_back(), copy)[2]
        )

    sys.modules["jax.dlpack"] = SimpleNamespace(from_dlpack=from_dlpack)
    sys.modules["jax"] = SimpleNamespace(
        default_backend=lambda: "gpu",
        config=SimpleNamespace(jax_enable_x64=True),
        distributed=SimpleNamespace(is_initialized=lambda: False),
    )
    with loader(output="y", framework="jax", device="cuda:0") as batches:
        assert len(list(batches)) == ROWS // BATCH and record()["device_syncs"] == []
    consumer.check()


def written():
    """The writer takes arrays on the GPU through DLPack."""
    with gf.Writer("out.npy", ROWS) as writer:
        for batch in loader(shuffle=True, transforms={"x": gf.Scale(2)}):
            writer.write(batch["x"], batch["y"])
    assert (np.load("out.npy") == 2 * numbered(ROWS)["x"]).all()
    assert record()["pageable_copies"] <= 2


def own_gpu():
    batches = loader()
    assert batches.device == "cuda:1" and rows_of(batches) == list(range(ROWS))
    assert loader(framework="numpy").device == "cpu"
    assert loader(device="cuda:0").device == "cuda:0"
    assert make("cuCtxGetCurrent") == 0


globals()[sys.argv[1]]()
assert record("Finish")["violations"] == []
