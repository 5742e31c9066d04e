"""Runs of Hugging Face's Trainer that note their rows. As a program, the checks on two ranks."""

import warnings
from pathlib import Path
from typing import NamedTuple

import gpufeed as gf
import numpy as np
import pytest
import torch
import torch.distributed as dist
import transformers
from gpufeed.transformers import Trainer

ROWS = 23


def tokens(rows=ROWS):
    """Each row begins with its number."""
    ids = np.random.default_rng(0).integers(0, 32, (rows, 4))
    ids[:, 0] = np.arange(rows)
    return gf.open({"input_ids": ids, "labels": ids, "unused": np.zeros(rows)})


def tiny_model():
    """It has dropout, so equal weights also show that the random state was restored."""
    torch.manual_seed(0)
    sizes = {"vocab_size": 32, "n_positions": 16, "n_embd": 8, "n_layer": 1, "n_head": 2}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    model = transformers.GPT2LMHeadModel(config)
    # Without this the Trainer counts each row's first label, which the loss leaves out.
    model.loss_type = "ForCausalLM"
    return model


def arguments(folder, kind=transformers.TrainingArguments, **settings):
    usual = {"use_cpu": True, "disable_tqdm": True, "logging_steps": 1, "save_steps": 1}
    return kind(str(folder), learning_rate=0.01, **usual | settings)


def shuffled(batch_size=3, **settings):
    return gf.Loader(tokens(), batch_size, shuffle=True, seed=5, framework="torch", **settings)


def documents(first, count):
    ids = [np.full(2 + row * 5 % 7, row) for row in range(first, first + count)]
    return gf.open({"input_ids": ids, "labels": ids}, ragged=["input_ids", "labels"])


def bucketed():
    pads = {"input_ids": gf.Pad(mask="attention_mask"), "labels": gf.Pad()}
    return gf.Loader(documents(0, 23), 3, shuffle=True, transforms=pads, bucket_by="input_ids")


def mixed_packs():
    packs = [documents(first, 12).pack("input_ids", 12, cu_seq_lens=True) for first in (0, 12)]
    return gf.Loader(gf.mix(packs, weights=[3, 1], rows=23), 3, shuffle=True, framework="torch")


def order(epochs):
    loader = shuffled(ROWS, world_size=1)
    return [row for _ in range(epochs) for row in next(iter(loader))["input_ids"][:, 0].tolist()]


class Run(NamedTuple):
    #: For each update by its number, the rows of all ranks in the order of their positions.
    updates: dict[int, list[int]]
    trainer: Trainer

    def rows(self, until=1000):
        return [row for step, rows in self.updates.items() if step <= until for row in rows]

    def logged(self, name):
        return [entry[name] for entry in self.trainer.state.log_history if "loss" in entry]


def train(folder, data, checkpoint=None, kind=Trainer, callbacks=None, **settings):
    def note(_, __, inputs):
        shares = [inputs["input_ids"][:, 0].tolist()]
        if dist.is_initialized():
            dist.all_gather_object(shares := shares * dist.get_world_size(), shares[0])
        turns = range(max(map(len, shares)))
        rows = [share[turn] for turn in turns for share in shares if turn < len(share)]
        updates.setdefault(trainer.state.global_step + 1, []).extend(rows)

    updates, model = {}, tiny_model()
    model.register_forward_pre_hook(note, with_kwargs=True)
    trainer = kind(model, arguments(folder, **settings), train_dataset=data, callbacks=callbacks)
    trainer.train(checkpoint and str(checkpoint))
    trainer.accelerator.wait_for_everyone()
    return Run(updates, trainer)


def check_exact_resumes(folder, make_data, steps, **settings):
    whole = train(folder / "whole", make_data(), **settings)
    for step in steps:
        checkpoint = folder / f"whole/checkpoint-{step}"
        rest = train(folder / "rest", make_data(), checkpoint, **settings | {"save_strategy": "no"})
        assert rest.updates == {at: rows for at, rows in whole.updates.items() if at > step}
        for name in ("step", "epoch", "learning_rate", "loss"):
            assert rest.logged(name) == whole.logged(name), (step, name)
        weights = (run.trainer.model.state_dict() for run in (whole, rest))
        torch.testing.assert_close(*weights, rtol=0, atol=0)
    return whole


def check_evaluation(folder, rows, batch_size):
    data, model, seen = tokens(rows), tiny_model().eval(), []

    def metrics(results):
        seen.append(results.label_ids[:, 0].tolist())
        return {}

    loader = gf.Loader(data, batch_size, shuffle=True)
    trainer = Trainer(model, arguments(folder), eval_dataset={"a": loader}, compute_metrics=metrics)
    ids = gf.Loader(data, rows, world_size=1, framework="torch").peek()["input_ids"]
    with torch.no_grad():
        expected = model(ids, labels=ids)
    for _ in range(2):
        np.testing.assert_allclose(trainer.evaluate()["eval_a_loss"], expected.loss, rtol=1e-5)
    np.testing.assert_allclose(trainer.predict(data).predictions, expected.logits, atol=1e-5)
    assert seen == 3 * [list(range(rows))]
    assert trainer.args.average_tokens_across_devices


class Wrapped(torch.utils.data.IterableDataset):
    """What people write to get a loader past a plain Trainer."""

    def __init__(self):
        self.loader = shuffled(1, drop_last=True)

    def __iter__(self):
        return ({name: rows[0] for name, rows in batch.items()} for batch in self.loader)

    def __len__(self):
        return len(self.loader)


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    here, settings = Path.cwd(), {"num_train_epochs": 2, "gradient_accumulation_steps": 3}
    # The loaders are made before the process group, as in a user's program.
    whole = check_exact_resumes(here / "two", shuffled, (1, 2, 3), **settings)
    assert whole.rows() == order(2) and list(whole.updates) == [1, 2, 3, 4]

    rest = train(here / "rest", shuffled(), here / "one/checkpoint-1", **settings)
    # From an odd position it is the second rank that takes the first row of each step.
    assert sorted(rest.rows()[:14]) == sorted(order(1)[9:]) and rest.rows()[14:] == order(2)[ROWS:]
    assert rest.logged("epoch")[-1] == 2

    for make in (bucketed, mixed_packs):
        assert len(check_exact_resumes(here / make.__name__, make, (1,), **settings).rows()) == 46
    trainer = Trainer(tiny_model(), arguments(here / "rest"))
    assert trainer.predict(bucketed()).label_ids[:, 0].tolist() == list(range(ROWS))
    assert trainer.evaluate(mixed_packs())["eval_loss"] > 0

    # A short step, a step with no row for the second rank, and no row for it at all.
    for rows in (9, 7, 1):
        check_evaluation(here / "rest", rows, 3)

    with pytest.raises(gf.SettingError, match="as rank 0 of 1.*process . of 2"):
        train(here / "rest", shuffled(world_size=1))
    with pytest.raises(gf.SettingError, match="even_steps"):
        train(here / "rest", shuffled(even_steps=False))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        train(
            here / "rest",
            Wrapped(),
            kind=transformers.Trainer,
            max_steps=1,
            per_device_train_batch_size=2,
        )
    assert dist.get_rank() or any("most rows are never read" in str(it.message) for it in caught)
    dist.destroy_process_group()
