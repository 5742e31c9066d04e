"""Which of a job's processes this is, and which GPU is its own."""

import os
import sys
from typing import Any, NamedTuple

from ._errors import SettingError


class Place(NamedTuple):
    rank: int
    world_size: int
    source: str

    def __str__(self) -> str:
        return f"rank {self.rank} of {self.world_size} ({self.source})"


def _group() -> Any:
    """torch.distributed, if it has a process group."""
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


_grouped_at_fork = False


def _note_fork() -> None:
    global _grouped_at_fork
    _grouped_at_fork = _group() is not None


os.register_at_fork(before=_note_fork)


def is_forked_rank() -> bool:
    """Whether this forked child has joined a process group itself, as Lightning's ddp_fork does."""
    return not _grouped_at_fork and _group() is not None


def _number(variable: str) -> int:
    text = os.environ[variable]
    if not text.isdecimal():
        raise SettingError(f"{variable}: is {text!r}; set it to a whole number, or unset it")
    return int(text)


def _from_variables(rank: str, world_size: str) -> Place | None:
    present = [variable for variable in (rank, world_size) if variable in os.environ]
    if len(present) == 2:
        return Place(_number(rank), _number(world_size), f"from {rank} and {world_size}")
    if not present or (present == [world_size] and _number(world_size) == 1):
        return None
    missing = world_size if present == [rank] else rank
    raise SettingError(
        f"{present[0]} is set but {missing} is not, so this process's share of the rows is "
        "unknown; set both, start the process group before first use, or give rank and world_size"
    )


def _from_slurm() -> Place | None:
    if "SLURM_STEP_NUM_TASKS" in os.environ:
        return _from_variables("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
    # A batch script has the other variables too, but is one process until it calls srun.
    return None if "SLURM_JOB_ID" in os.environ else _from_variables("SLURM_PROCID", "SLURM_NTASKS")


def _detect() -> Place:
    if group := _group():
        return Place(group.get_rank(), group.get_world_size(), "from torch.distributed")
    jax = sys.modules.get("jax")
    if jax and jax.distributed.is_initialized():
        return Place(jax.process_index(), jax.process_count(), "from JAX")
    found = _from_variables("RANK", "WORLD_SIZE") or _from_slurm()
    return found or Place(0, 1, "no process group or launcher")


def locate(rank: int | None, world_size: int | None) -> Place:
    """The arguments, completed from a framework or a launcher."""
    if world_size is not None and (rank is not None or world_size == 1):
        return Place(rank or 0, world_size, "as given")
    found = _detect()
    if world_size not in (None, found.world_size):
        raise SettingError(f"world_size: is {world_size}, but this is {found}; give rank as well")
    return found if rank is None else found._replace(rank=rank)


def confirm(settled: Place, rank: int | None, world_size: int | None, noun: str) -> None:
    """Refuses to go on as `settled` if the job has since turned out to be another."""
    now = locate(rank, world_size)
    # A process group that has been shut down says nothing against what it said before.
    if now[:2] != settled[:2] and now.source != "no process group or launcher":
        raise SettingError(
            f"the {noun} began as {settled}, but this process is now {now}, so ranks would share "
            f"rows; start the process group before the {noun}'s first use, which len() is too, "
            "or give rank and world_size"
        )


def local_gpu(framework: str | None) -> int:
    """The ordinal of the GPU that this process computes on."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized() and (chosen := torch.cuda.current_device()):
        return int(chosen)
    if framework == "jax":
        return int(sys.modules["jax"].local_devices()[0].local_hardware_id or 0)
    # A launcher that shows each process one GPU has numbered it 0.
    if "," not in os.environ.get("CUDA_VISIBLE_DEVICES", ","):
        return 0
    return next(
        (_number(name) for name in ("LOCAL_RANK", "SLURM_LOCALID") if name in os.environ), 0
    )


def run_name() -> str:
    """A name that all ranks of this job share, and that an earlier job probably lacks."""
    # "none" is torchrun's default.
    torchrun = os.environ.get("TORCHELASTIC_RUN_ID", "none")
    return (os.environ.get("SLURM_JOB_ID", "") if torchrun == "none" else torchrun)[-24:]
