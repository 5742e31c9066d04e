"""A loader's batches as Hugging Face's Trainer takes them, for training and for evaluation."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.data_loader import DataLoaderStateMixin
from accelerate.utils import recursively_apply

from ._errors import SettingError
from ._loader import Loader

#: Models take these through `**kwargs`, so their signatures do not name them.
_ATTENTION_ARGUMENTS = ("cu_seq_lens_q", "cu_seq_lens_k", "max_length_q", "max_length_k")


class TrainerBatches:
    """Yields the model's arguments. `wanted` names those that it takes, or is None for all."""

    def __init__(self, loader: Loader, wanted: Collection[str] | None) -> None:
        if loader._output is not None:
            raise SettingError("output: the Trainer takes batches as dicts; leave output out")
        self.loader, self.dataset, self.batch_size = loader, loader.dataset, loader.batch_size
        self._wanted = None if wanted is None else {*wanted, *_ATTENTION_ARGUMENTS}

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self._inputs, self.loader)

    def set_epoch(self, epoch: int) -> None:
        self.loader.set_epoch(epoch)

    def _inputs(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        wanted = batch if self._wanted is None else self._wanted
        inputs = {name: _tensor(values) for name, values in batch.items() if name in wanted}
        if not inputs:
            raise SettingError(
                f"the model takes none of the columns {', '.join(batch)}; name them as its "
                "arguments, or give the Trainer remove_unused_columns=False"
            )
        for name in inputs:
            if f"{name}_offsets" in batch and f"{name}_offsets" not in inputs:
                raise SettingError(
                    f"{name!r} has rows of varying length, which the model would take for one "
                    f"row; give the loader transforms={{{name!r}: gpufeed.Pad(...)}}, or pack it"
                )
        # The Trainer's default collator does the same.
        if "label" in inputs and "labels" not in inputs:
            label = inputs.pop("label")
            inputs["labels"] = label.float() if label.is_floating_point() else label.long()
        return inputs


def _tensor(values: Any) -> Any:
    is_foreign = hasattr(values, "__dlpack__") and not torch.is_tensor(values)
    return torch.from_dlpack(values) if is_foreign else values


def _variant(loader: Loader, **settings: Any) -> Loader:
    """A new loader, at its start, that differs from this one in some settings."""
    variant = Loader.__new__(Loader)
    changes = {"_settings": loader._settings | settings, "_framework": "torch", "_resume": None}
    variant.__setstate__(loader.__getstate__() | changes)
    return variant


class EvaluationBatches(TrainerBatches, DataLoaderStateMixin):  # type: ignore[misc]
    """Each row once, in the dataset's order, whatever order the given loader has.

    Every step of an evaluation holds collectives, so a rank that has run out of rows goes through
    the last step with a spare row, whose results `gather` leaves out.
    """

    def __init__(
        self, loader: Loader, wanted: Collection[str] | None, accelerator: Accelerator
    ) -> None:
        in_order = {"shuffle": "none", "block_rows": None, "lanes": None, "bucket_by": None}
        once = {"drop_last": False, "even_steps": False, "resident": False}
        super().__init__(_variant(loader, **in_order, **once), wanted)
        self._accelerator, self.gradient_state = accelerator, accelerator.gradient_state
        #: The rows of all ranks in the step that is under way.
        self._step_rows = 0

    def __len__(self) -> int:
        return math.ceil(len(self.dataset) / (self.batch_size * self.loader.world_size))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        rows, whole_step = len(self.dataset), self.batch_size * self.loader.world_size
        self.set_epoch(0)
        batches = iter(self.loader)
        self.begin()
        try:
            for first in range(0, rows, whole_step):
                self._step_rows = min(whole_step, rows - first)
                self.end_of_dataloader = first + whole_step >= rows
                has_rows = self.loader.rank < self._step_rows
                yield self._inputs(next(batches) if has_rows else self._spare())
        finally:
            self.end()

    def _spare(self) -> Any:
        with _variant(self.loader, batch_size=1, rank=0, world_size=1) as alone:
            return alone.peek()

    def gather(self, results: Any) -> Any:
        """The results of all ranks for the step that is under way, in the order of its rows."""
        return recursively_apply(self._gather, results, error_on_other_type=True)

    def _gather(self, own: torch.Tensor) -> torch.Tensor:
        accelerator, ranks = self._accelerator, self.loader.world_size
        own = accelerator.pad_across_processes(torch.atleast_1d(own), dim=0)
        gathered = accelerator.gather(own)
        # The Trainer repeats a batch's loss `batch_size` times, also in a short batch.
        if len(own) not in (self.batch_size, math.ceil(self._step_rows / ranks)):
            return gathered
        # Ranks take rows in turn.
        return gathered.unflatten(0, (ranks, -1)).transpose(0, 1).flatten(0, 1)[: self._step_rows]
