"""Hugging Face's `Trainer`, fed by gpufeed, with a resume that neither repeats nor loses a row.

    from gpufeed.transformers import Trainer

    Trainer(model, arguments, train_dataset=loader).train(resume_from_checkpoint=True)

For another trainer, put this one first among the bases: `class Mine(Trainer, trl.SFTTrainer)`.
"""

import contextlib
import copy
import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _trainer_progress
from ._dataset import Dataset
from ._errors import FrameworkError, SettingError
from ._loader import Loader

try:
    import transformers
    from transformers.trainer import PREFIX_CHECKPOINT_DIR, TRAINER_STATE_NAME

    from ._trainer_batches import EvaluationBatches, TrainerBatches
except ImportError as cause:
    raise FrameworkError(
        f"the Trainer cannot be imported ({cause}); run `pip install 'transformers[torch]'`"
    ) from cause

__all__ = ["Seq2SeqTrainer", "Trainer"]

_HOOKS = ("_init_training_state", "_run_epoch", "_save_checkpoint", "get_resumed_dataloader")
# A release without one of these would never call its replacement, and so resume at the wrong row.
if not all(hasattr(transformers.Trainer, hook) for hook in ("_inner_training_loop", *_HOOKS)):
    raise FrameworkError(
        f"transformers {transformers.__version__} has another training loop than the one that "
        "gpufeed can resume; run `pip install 'transformers~=5.27'`"
    )


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """Also takes a `gpufeed.Loader` or a `gpufeed.Dataset` wherever it takes a dataset.

    A loader's own batch size, shuffle, seed and `drop_last` count. A dataset gets a loader with
    those of the training arguments. Evaluation reads each row once, in the dataset's order.
    """

    args: Any
    _signature_columns: Any
    #: What the running call of `train` reads, and where it began. None for other datasets.
    _loader: Loader | None = None
    _start: _trainer_progress.Start | None = None
    #: The count of updates, and the loader's state, before the latest update took its batches.
    _before_update: tuple[int, dict[str, Any]] | None = None

    def _loader_of(self, data: Any, batch_size: int, *, trains: bool) -> Loader | None:
        args = self.args
        if not isinstance(data, Dataset):
            return data if isinstance(data, Loader) else None
        return Loader(
            data,
            batch_size,
            shuffle=trains and args.train_sampling_strategy != "sequential",
            seed=args.seed if args.data_seed is None else args.data_seed,
            drop_last=trains and args.dataloader_drop_last,
            device=args.device if args.device.type == "cuda" else "cpu",
            framework="torch",
        )

    def _wanted(self) -> list[str] | None:
        """The model's arguments. TRL's trainers list the inputs of their collators instead."""
        if not self.args.remove_unused_columns:
            return None
        probe = copy.copy(self)
        probe._signature_columns = None
        transformers.Trainer._set_signature_columns_if_needed(probe)
        return list(probe._signature_columns)

    def _check_ranks(self, loader: Loader) -> None:
        if self.get_tp_size() * self.get_cp_size() * self.get_sp_size() > 1:
            raise SettingError(
                "gpufeed's Trainer gives each process rows of its own, which tensor, context and "
                "sequence parallelism cannot use; turn those off"
            )
        rank, world_size = self.args.process_index, self.args.world_size
        if (loader.rank, loader.world_size) != (rank, world_size):
            raise SettingError(
                f"the loader reads as {loader._place}, but the Trainer is process {rank} of "
                f"{world_size}, so rows would be repeated or lost; leave the loader's rank and "
                "world_size out, and start the processes with torchrun or `accelerate launch`. "
                "Several processes with no GPU also need use_cpu=True"
            )

    def _adopt_settings(self, loader: Loader) -> None:
        """Refuses what cannot work, and warns of arguments that were given but do not count."""
        args, own = self.args, loader._settings
        if args.auto_find_batch_size:
            raise SettingError("auto_find_batch_size: cannot change a gpufeed loader; turn it off")
        if loader.world_size > 1 and not own["even_steps"]:
            raise SettingError("even_steps: is off, so training could hang at an epoch's end")
        counting = {
            "per_device_train_batch_size": math.ceil(loader.batch_size / max(1, args.n_gpu)),
            "data_seed": own["seed"],
            "dataloader_drop_last": own["drop_last"],
            "train_sampling_strategy": "sequential" if own["shuffle"] == "none" else "random",
        }
        for name, value in counting.items():
            if getattr(args, name) not in (value, getattr(transformers.TrainingArguments, name)):
                message = f"{name} is {getattr(args, name)!r}, but the loader's {value!r} counts"
                warnings.warn(message, RuntimeWarning, stacklevel=1)
        is_default = isinstance(self.data_collator, transformers.DataCollatorWithPadding)
        if not is_default and self.data_collator is not transformers.default_data_collator:
            message = "data_collator is not called on a loader's batches; use its transforms or map"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        args.per_device_train_batch_size = counting["per_device_train_batch_size"]
        self._train_batch_size = loader.batch_size

    def get_train_dataloader(self) -> Any:
        size = self._train_batch_size
        loader = self._loader or self._loader_of(self.train_dataset, size, trains=True)
        return TrainerBatches(loader, self._wanted()) if loader else super().get_train_dataloader()

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if self._loader:
            return dataloader
        return super().get_resumed_dataloader(dataloader, num_batches)

    def _inner_training_loop(self, *arguments: Any, **keywords: Any) -> Any:
        loader = self._loader_of(self.train_dataset, self._train_batch_size, trains=True)
        if loader:
            self._check_ranks(loader)
            self._adopt_settings(loader)
            self._start = self._move(loader, keywords["resume_from_checkpoint"])
        self._loader = loader
        try:
            return super()._inner_training_loop(*arguments, **keywords)
        finally:
            self._loader = self._start = self._before_update = None

    def _move(self, loader: Loader, checkpoint: str | None) -> _trainer_progress.Start | None:
        """Puts the loader where training begins. None leaves the counting to the Trainer."""
        updates_done = 0
        if checkpoint is None:
            loader.set_epoch(0)
        elif self.args.ignore_data_skip:
            return None
        else:
            _trainer_progress.restore(loader, Path(checkpoint))
            state = transformers.TrainerState.load_from_json(Path(checkpoint, TRAINER_STATE_NAME))
            updates_done = state.global_step
        accumulation = self.args.gradient_accumulation_steps
        return _trainer_progress.Start.of(loader, updates_done, accumulation)

    def set_initial_training_values(self, args: Any, dataloader: Any) -> Any:
        epochs, *others, max_steps = super().set_initial_training_values(args, dataloader)
        if self._start and args.max_steps > 0:
            epochs = math.ceil((max_steps - self._start.surplus) / self._start.updates)
        elif self._start:
            max_steps += self._start.surplus
        return epochs, *others, max_steps

    def _init_training_state(self, *arguments: Any, **keywords: Any) -> Any:
        counted = super()._init_training_state(*arguments, **keywords)
        if not self._start:
            return counted
        # The Trainer looks at max_steps only after an update, and so would make one too many.
        if self.state.global_step >= self.state.max_steps:
            return self.state.num_train_epochs, 0
        return self._start.epoch, self._start.batches_done if self.state.global_step else 0

    def _run_epoch(self, **keywords: Any) -> Any:
        if self._start and keywords["epoch"] == self._start.epoch:
            batches = keywords["steps_trained_in_current_epoch"] + self._start.batches_left
            keywords["steps_in_epoch"] = batches
            keywords["num_update_steps_per_epoch"] = math.ceil(batches / self._start.accumulation)
        return super()._run_epoch(**keywords)

    def get_batch_samples(self, *arguments: Any, **keywords: Any) -> Any:
        if self._loader:
            self._before_update = self.state.global_step, self._loader.state_dict()
        return super().get_batch_samples(*arguments, **keywords)

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        if self._loader and self.args.should_save:
            step, state = self.state.global_step, self._loader.state_dict()
            # A checkpoint within an update, as on a signal, has not learnt from that one's batches.
            if self._before_update and self._before_update[0] == step:
                state = self._before_update[1]
            folder = Path(self._get_output_dir(trial), f"{PREFIX_CHECKPOINT_DIR}-{step}")
            # It goes first, so that it is there whenever the Trainer's own state is.
            _trainer_progress.save(state, folder)
        super()._save_checkpoint(model, trial)

    def _for_evaluation(self, data: Any) -> EvaluationBatches | None:
        loader = self._loader_of(data, self.args.eval_batch_size, trains=False)
        return EvaluationBatches(loader, self._wanted(), self.accelerator) if loader else None

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        batches = self._for_evaluation(self.eval_dataset[data] if isinstance(data, str) else data)
        return super().get_eval_dataloader(eval_dataset) if batches is None else batches

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        batches = self._for_evaluation(test_dataset)
        return super().get_test_dataloader(test_dataset) if batches is None else batches

    def evaluation_loop(self, dataloader: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(dataloader, EvaluationBatches):
            return super().evaluation_loop(dataloader, *arguments, **keywords)
        args, self.gather_function = self.args, dataloader.gather
        with dataloader.loader as loader:
            self._check_ranks(loader)
            args.per_device_eval_batch_size = math.ceil(loader.batch_size / max(1, args.n_gpu))
            # Each rank's loss is weighted by its rows, so it must be the mean over just those.
            args.average_tokens_across_devices = False
            return super().evaluation_loop(dataloader, *arguments, **keywords)

    @contextlib.contextmanager
    def _keeping_arguments(self) -> Iterator[None]:
        """Puts back what `evaluation_loop` sets, which its callers still need for their rates."""
        args = self.args
        kept = args.per_device_eval_batch_size, args.average_tokens_across_devices
        try:
            yield
        finally:
            args.per_device_eval_batch_size, args.average_tokens_across_devices = kept

    def evaluate(self, *arguments: Any, **keywords: Any) -> Any:
        with self._keeping_arguments():
            return super().evaluate(*arguments, **keywords)

    def predict(self, *arguments: Any, **keywords: Any) -> Any:
        with self._keeping_arguments():
            return super().predict(*arguments, **keywords)


class Seq2SeqTrainer(Trainer, transformers.Seq2SeqTrainer):  # type: ignore[misc]
    """The same for models that generate their predictions."""
