"""The loader."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from . import _agreement, _frameworks, _lightning, _wrappers
from ._dataset import Dataset
from ._errors import ArgumentError, CheckpointError, SettingError
from ._fields import Field
from ._map import Mapper
from ._passes import Feed, new_pass
from ._report import LoaderReport
from ._startup import Deferred
from ._transforms import Transform, chains
from ._values import Path, Report, by_column, listed


class Loader(Deferred, _wrappers.Unindexed):
    """Yields a dataset's rows in batches. Each pass over it is a new epoch, counted from 0.

    A batch stays valid for as long as it is held. Rank and device are settled at first use, so a
    loader can be built before the process group.

    Args:
        data: From `gpufeed.open`.
        batch_size: The rows in each of this rank's batches.
        shuffle: "full", "block", "chunk", or True to choose: "chunk" for Parquet, compressed data
            and paths of HDF5 and Zarr, and otherwise by the size of the data.
        block_rows: The rows in a block, or the most that a lane of a chunk shuffle has open.
        lanes: How many blocks it draws from at once, over all ranks.
        seed: Of the order and of random transforms. It must be the same on all ranks.
        bucket_by: Puts rows of similar length in each step, so that little of a batch is padding.
            It names a ragged column, or one that has each row's length as an integer.
        drop_last: Leaves out an epoch's last step if it is short.
        transforms: For each column, a transform or a list of them.
        concat: Names a matrix of several columns side by side, each after its own transforms. It
            takes their place, and is float32 unless `transforms` gives its name a `Cast`.
        views: For a column, the names under which it is delivered, each with random choices of its
            own. An image is decoded once for all. A view with no `transforms` takes its column's.
        map: A function from a dict of NumPy arrays to another, with the same rows. The prefetch
            threads call it on each batch before the transforms, and once more at the start. If it
            has a parameter `rng`, that is a NumPy generator which is seeded for the batch.
        on_damaged: "zeros" puts a black image in place of one that cannot be decoded, and lists it
            in the report.
        index: The name of an added int64 column, which holds each row's number within `data`.
        output: Column names, to yield tuples instead of dicts. One name yields that column alone.
        device: "auto", "cpu", "cuda" or "cuda:N". Without a number, the GPU is this rank's own.
        framework: "torch", "jax" or "numpy". None yields `Array`s, which speak DLPack.
        sharding: For JAX, a `jax.sharding.Sharding` to lay each batch out by, or a dict by column.
        resident: Puts the dataset in the device's memory once, and makes the same batches there.
        rank: From torch.distributed, JAX, torchrun, mpirun or srun if None, as is `world_size`.
        even_steps: Gives all ranks the same number of steps. Turn it off for evaluation.
        io: "auto", "map", "read" or "direct". It never changes the order.
        threads: The threads that decode and gather rows.
        prefetch: How many batches are prepared ahead.
        memory_limit: Host memory, including the batches you hold, as bytes or as "2GiB".
        device_memory_limit: GPU memory for batches, likewise.
    """

    #: Lightning reads this of any loader that has a `sampler`.
    batch_sampler = None

    def __init__(
        self,
        data: Dataset,
        batch_size: int = 1,
        *,
        shuffle: bool | Literal["full", "block", "chunk"] = False,
        block_rows: int | None = None,
        lanes: int | None = None,
        seed: int = 0,
        bucket_by: str | None = None,
        drop_last: bool = False,
        transforms: Mapping[str, Transform | Sequence[Transform]] | None = None,
        concat: Mapping[str, Sequence[str]] | None = None,
        views: Mapping[str, Sequence[str]] | None = None,
        map: Callable[..., Mapping[str, Any]] | None = None,
        on_damaged: Literal["error", "zeros"] = "error",
        index: str | None = None,
        output: str | Sequence[str] | None = None,
        device: Any = "auto",
        framework: Literal["torch", "jax", "numpy"] | None = None,
        sharding: Any = None,
        resident: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        even_steps: bool = True,
        io: Literal["auto", "map", "read", "direct"] = "auto",
        threads: int | None = None,
        prefetch: int | None = None,
        memory_limit: int | str | None = None,
        device_memory_limit: int | str | None = None,
    ) -> None:
        if not isinstance(data, Dataset):
            raise ArgumentError(f"data: is a {type(data).__name__}; give what gpufeed.open returns")
        if framework not in _frameworks.NAMES:
            raise SettingError(f"framework: {framework!r} is not one of torch, jax, numpy, None")
        self._dataset = data
        self._framework, self._sharding = framework, sharding
        self._output = output if output is None or isinstance(output, str) else listed(output)
        self._settings = {
            "batch_size": batch_size,
            "shuffle": ("auto" if shuffle else "none") if shuffle in (True, False) else shuffle,
            "block_rows": block_rows,
            "lanes": lanes,
            "seed": seed,
            "bucket_by": bucket_by,
            "drop_last": drop_last,
            "transforms": chains(transforms),
            "concat": [
                (name, listed(parts)) for name, parts in by_column("concat", concat).items()
            ],
            "views": [(name, listed(own)) for name, own in by_column("views", views).items()],
            "map": None if map is None else Mapper(map),
            "on_damaged": on_damaged,
            "index": index,
            "device": str(device),
            "resident": resident,
            "rank": rank,
            "world_size": world_size,
            "even_steps": even_steps,
            "io": io,
            "threads": threads,
            "prefetch": prefetch,
            "memory_limit": memory_limit,
            "device_memory_limit": device_memory_limit,
        }
        self.__setstate__({"_site": _agreement.site_of(sys._getframe(1))})
        self._check()

    @property
    def dataset(self) -> Dataset:
        """The data that the batches come from."""
        return self._dataset

    @property
    def batch_size(self) -> int:
        """The rows in each of this rank's batches."""
        return int(self._settings["batch_size"])

    def __iter__(self) -> Iterator[Any]:
        """The next epoch, or the rest of one that was resumed. It begins at its first `next`."""
        return new_pass(self, repeats=False)

    def repeat(self) -> Iterator[Any]:
        """Epoch after epoch with no end, for training that counts steps."""
        # A generator, since Keras accepts no other iterator.
        yield from new_pass(self, repeats=True)

    def into(self, tensors: Any, *, pad: bool = False, stream: Any = None) -> Feed:
        """Passes that write each batch into the same arrays, as a captured CUDA graph needs.

        Iterate over the result in place of the loader. Its batches are these arrays.

        Args:
            tensors: In the form of a batch, an array for each column, on the loader's device: of
                PyTorch, CuPy or NumPy, or with DLPack or the CUDA array interface.
            pad: Lets an epoch end in a short batch, whose missing rows are then zeros. That
                batch has views of the rows before them.
            stream: The stream that writes, or its handle. By default it is the one that is current
                for the arrays' library at each step. Work queued there afterwards sees the batch.
        """
        return Feed(self, tensors, pad, stream)

    def peek(self) -> Any:
        """The batch at the loader's place, which does not move. None if this rank gets no rows.

        Use it instead of `next(iter(loader))`, which begins a pass and so uses up an epoch.
        """
        return self._started().peek(self._delivery)

    def preview(self, path: Path) -> Report:
        """Draws the batch that `peek` gives as a PNG, with each row's number and class.

        Scaling and normalisation are undone for display. A file at `path` is replaced, unless it is
        part of the data. Printing the result says how each column was drawn.
        """
        return Report.parse(*self._started().preview({"path": path}))

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return self._started().batches()

    def __bool__(self) -> bool:
        # Without this, `if loader:` would call `__len__` and settle the rank.
        return True

    @property
    def rank(self) -> int:
        """Which of the job's processes this is."""
        self._started()
        return self._place.rank

    @property
    def world_size(self) -> int:
        """How many processes share each epoch."""
        self._started()
        return self._place.world_size

    @property
    def device(self) -> str:
        """Where batches are delivered: "cpu" or "cuda:N"."""
        return self._started().device()

    @property
    def schema(self) -> dict[str, Field]:
        """The columns of a batch, after their transforms. Those whose shape varies are ragged."""
        self._started()
        return dict(self._form.schema)

    @property
    def sampler(self) -> "_Sampler":
        """Has `set_epoch`, which is where Lightning and DistributedSampler's users look for it."""
        _wrappers.refuse_skipping(sys._getframe(1))
        return _Sampler(self)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. A place in it that was loaded or skipped to is kept."""
        self._warn_of_loss(epoch, stacklevel=2)
        self._started().set_epoch({"epoch": epoch})

    def skip(self, batches: int) -> None:
        """Passes over this many steps without reading them, into later epochs if need be."""
        self._started().skip({"batches": batches})

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was yielded, as plain data. All ranks agree on it."""
        state: dict[str, Any] = json.loads(self._started().checkpoint())
        return state | {"epoch_offset": self._count.offset} if self._count.offset else state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from there. World size, batch size and device may differ."""
        try:
            # Some checkpoint libraries give numbers back as arrays.
            text = json.dumps(dict(state), default=lambda array: array.tolist())
        except (AttributeError, TypeError, ValueError) as cause:
            raise CheckpointError(f"cannot resume: this is not a state_dict ({cause})") from cause
        self._started().restore(text)
        self._count.offset = int(state.get("epoch_offset", 0))

    def report(self, *, reset: bool = False) -> LoaderReport:
        """Where the time and memory have gone, and which stage limits the run.

        With `reset`, the next report counts from now. Its `scalars()` are flat, for a logger.
        """
        return LoaderReport(self._started(), reset)

    def close(self) -> None:
        """Stops the threads and frees the memory. Batches that are held stay valid."""
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Sampler:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        if (loop := _lightning.fit_loop(sys._getframe(1))) is None:
            self._loader.set_epoch(epoch)
        else:
            self._loader._count.set_epoch(loop, self._loader._started(), epoch)
