"""Hugging Face's Trainer, on a tiny model."""

import json

import gpufeed as gf
import numpy as np
import pytest
from support import PROGRAMS, script, torchrun

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("error::RuntimeWarning")]


@pytest.fixture
def runs(monkeypatch):
    monkeypatch.syspath_prepend(PROGRAMS)
    import trainers

    return trainers


@pytest.mark.parametrize(
    ("settings", "steps", "updates", "rows"),
    [
        ({"num_train_epochs": 2, "gradient_accumulation_steps": 3}, (1, 2, 3, 4, 6), 6, 46),
        ({"max_steps": 11, "warmup_steps": 0.3}, (7, 8, 9, 11), 11, 32),
        ({"num_train_epochs": 1.5, "gradient_accumulation_steps": 2}, (3, 5, 6), 6, 35),
        ({"num_train_epochs": 3, "save_strategy": "epoch"}, (8, 16), 24, 69),
    ],
)
def test_a_resumed_run_has_the_rows_logs_and_weights_of_a_whole_one(
    runs, tmp_path, settings, steps, updates, rows
):
    whole = runs.check_exact_resumes(tmp_path, runs.shuffled, steps, **settings)
    assert len(whole.updates) == updates and whole.rows() == runs.order(3)[:rows]


def test_the_counts_are_those_of_a_plain_trainer(runs, tmp_path):
    settings = {"num_train_epochs": 2, "gradient_accumulation_steps": 3, "save_strategy": "no"}
    listed = [{"input_ids": [row] * 4, "labels": [row] * 4} for row in range(runs.ROWS)]
    plain = runs.train(tmp_path, listed, per_device_train_batch_size=3, **settings)
    ours = runs.train(tmp_path, runs.shuffled(), **settings)
    assert sorted(plain.rows()) == sorted(ours.rows())
    for name in ("step", "epoch", "learning_rate"):
        assert ours.logged(name) == plain.logged(name)


def test_a_dataset_takes_its_settings_from_the_arguments(runs, tmp_path):
    settings = {"per_device_train_batch_size": 3, "data_seed": 5, "dataloader_drop_last": True}
    whole = runs.check_exact_resumes(tmp_path, runs.tokens, (6, 7), num_train_epochs=2, **settings)
    assert whole.rows() == runs.order(2)[:21] + runs.order(2)[23:44]


@pytest.mark.parametrize("loader", ["bucketed", "mixed_packs"])
def test_documents_resume_exactly_too(runs, tmp_path, loader):
    settings = {"num_train_epochs": 2, "gradient_accumulation_steps": 3}
    whole = runs.check_exact_resumes(tmp_path, getattr(runs, loader), (2, 4), **settings)
    assert len(whole.rows()) == 46


def test_predictions_for_a_bucketed_loader_are_in_the_dataset_s_order(runs, tmp_path):
    labels = (
        runs.Trainer(runs.tiny_model(), runs.arguments(tmp_path)).predict(runs.bucketed()).label_ids
    )
    assert labels[:, 0].tolist() == list(range(23))
    assert (labels != -100).sum(1).tolist() == runs.documents(0, 23).lengths("labels").tolist()


@pytest.mark.parametrize(("batch_size", "accumulation"), [(1, 1), (2, 4), (5, 2), (30, 1)])
def test_other_sizes_resume_with_each_row_once(runs, tmp_path, batch_size, accumulation):
    first = runs.train(tmp_path, runs.shuffled(), max_steps=10, save_steps=5)
    settings = {"gradient_accumulation_steps": accumulation, "save_strategy": "no"}

    def resume(step, **length):
        checkpoint = tmp_path / f"checkpoint-{step}"
        rest = runs.train(tmp_path, runs.shuffled(batch_size), checkpoint, **settings, **length)
        epochs, state = rest.logged("epoch"), rest.trainer.state
        assert epochs[step:] == sorted({*epochs[step:]}) and state.global_step == state.max_steps
        assert rest.trainer.lr_scheduler.get_last_lr()[0] == 0
        return first.rows(until=step) + rest.rows(), state

    rows, state = resume(10, num_train_epochs=3)
    assert rows == runs.order(3) and state.epoch == 3
    rows, state = resume(5, max_steps=12)
    assert rows == runs.order(8)[: len(rows)] and state.global_step == 12


def test_two_ranks_resume_exactly_evaluate_and_swap_checkpoints_with_one(runs, tmp_path):
    settings = {"num_train_epochs": 2, "gradient_accumulation_steps": 3}
    runs.train(tmp_path / "one", runs.shuffled(), **settings)
    torchrun(2, PROGRAMS / "trainers.py", cwd=tmp_path)
    rest = runs.train(tmp_path, runs.shuffled(), tmp_path / "two/whole/checkpoint-1", **settings)
    assert rest.rows() == runs.order(2)[18:] and rest.logged("epoch")[-1] == 2


def test_a_checkpoint_within_an_update_does_not_count_its_rows(runs, tmp_path):
    class Signal(runs.transformers.TrainerCallback):
        def on_substep_end(self, args, state, control, **_):
            control.should_training_stop = state.global_step == 1

    settings = {"num_train_epochs": 1, "gradient_accumulation_steps": 3, "save_strategy": "epoch"}
    runs.train(tmp_path, runs.shuffled(), callbacks=[Signal], **settings)
    rest = runs.train(tmp_path, runs.shuffled(), tmp_path / "checkpoint-1", **settings)
    assert rest.rows() == runs.order(1)[9:]


def test_a_place_that_was_skipped_to_is_kept(runs, tmp_path):
    (loader := runs.shuffled()).skip(2)
    run = runs.train(tmp_path, loader, num_train_epochs=2, gradient_accumulation_steps=4)
    assert run.rows() == runs.order(2)[6:]


def test_resuming_late_in_a_huge_epoch_reads_nothing_before(runs, tmp_path):
    class Huge:
        shape, dtype = (10**10, 4), np.dtype("int64")

        def __getitem__(self, rows):
            return np.arange(rows.start, rows.stop).repeat(4).reshape(-1, 4) % 32

    def loader():
        return gf.Loader(gf.open({"input_ids": Huge(), "labels": Huge()}), 2)

    runs.train(tmp_path, loader(), max_steps=1)
    path = tmp_path / "checkpoint-1/gpufeed_state.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"position": 2**33 + 5}))
    assert runs.train(tmp_path, loader(), path.parent, max_steps=2).rows() == [5, 6]


def test_a_checkpoint_without_this_data_s_place_is_refused(runs, tmp_path):
    runs.train(tmp_path, runs.shuffled(), max_steps=1)
    path = tmp_path / "checkpoint-1/gpufeed_state.json"
    with pytest.raises(gf.CheckpointError, match="gpufeed_state.json.*23.*ignore_data_skip"):
        runs.train(tmp_path, runs.tokens(20), path.parent)
    path.unlink()
    with pytest.raises(gf.CheckpointError, match="gpufeed_state.json: is missing"):
        runs.train(tmp_path, runs.shuffled(), path.parent)
    rest = runs.train(tmp_path, runs.shuffled(), path.parent, max_steps=2, ignore_data_skip=True)
    assert rest.rows() == runs.order(1)[:3]


@pytest.mark.parametrize("rows", [1, 6, 7])
def test_evaluation_has_each_row_once_and_in_order(runs, tmp_path, rows):
    runs.check_evaluation(tmp_path, rows, 3)


def test_evaluating_on_the_training_loader_leaves_its_place(runs, tmp_path):
    ends = []

    def metrics(results, compute_result):
        ends.append(compute_result)
        return {}

    loader = runs.shuffled(5, drop_last=True)
    settings = {"eval_strategy": "steps", "eval_steps": 2, "batch_eval_metrics": True}
    runs.Trainer(
        runs.tiny_model(),
        runs.arguments(tmp_path, max_steps=3, save_strategy="no", **settings),
        train_dataset=loader,
        eval_dataset=loader,
        compute_metrics=metrics,
    ).train()
    assert loader.state_dict()["position"] == 15 and ends == 2 * [False, False, False, False, True]


def test_a_classifier_gets_its_label_column_as_labels(runs, tmp_path):
    config = runs.tiny_model().config
    config.pad_token_id = 31
    model = runs.transformers.GPT2ForSequenceClassification(config)
    labels = np.arange(5, dtype=np.uint8) % 2
    data = runs.tokens(5).select("input_ids").join(gf.open({"label": labels}))
    results = runs.Trainer(model, runs.arguments(tmp_path)).predict(data)
    assert results.label_ids.tolist() == labels.tolist() and results.metrics["test_loss"] > 0


def test_a_seq2seq_trainer_generates_for_each_row(runs, tmp_path):
    from gpufeed.transformers import Seq2SeqTrainer

    sizes = {"vocab_size": 32, "d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    config = runs.transformers.T5Config(**sizes, decoder_start_token_id=0)
    settings = {"predict_with_generate": True, "generation_max_length": 4, "max_steps": 2}
    arguments = runs.arguments(tmp_path, runs.transformers.Seq2SeqTrainingArguments, **settings)
    model = runs.transformers.T5ForConditionalGeneration(config)
    trainer = Seq2SeqTrainer(model, arguments, train_dataset=runs.shuffled())
    trainer.train()
    results = trainer.predict(runs.shuffled(10))
    assert len(results.predictions) == 23 and results.label_ids[:, 0].tolist() == [*range(23)]
    assert (tmp_path / "checkpoint-2/gpufeed_state.json").exists()


@pytest.mark.parametrize(
    "settings",
    [{"per_device_train_batch_size": 4}, {"data_seed": 1}, {"dataloader_drop_last": True}],
)
def test_an_argument_that_does_not_count_is_warned_of(runs, tmp_path, settings):
    with pytest.warns(RuntimeWarning, match=f"{next(iter(settings))} is .* the loader's"):
        run = runs.train(tmp_path, runs.shuffled(), max_steps=1, **settings)
    assert run.rows() == runs.order(1)[:3] and run.trainer.state.train_batch_size == 3


def test_what_cannot_work_is_refused(runs, tmp_path):
    for data, settings, words in [
        (runs.shuffled(output="input_ids"), {}, "output: .*dicts"),
        (runs.shuffled(rank=1, world_size=2), {}, "rank 1 of 2.*process 0 of 1"),
        (runs.shuffled(), {"auto_find_batch_size": True}, "auto_find_batch_size"),
        (runs.documents(0, 9), {}, "'input_ids' has rows of varying length.*Pad"),
        (runs.tokens().select("unused"), {}, "none of the columns unused"),
    ]:
        with pytest.raises(gf.SettingError, match=words):
            runs.train(tmp_path, data, **settings)


def test_a_plain_trainer_says_what_to_use_instead(runs, tmp_path):
    plain, advice = runs.transformers.Trainer, "from gpufeed.transformers import Trainer"
    for data in (runs.tokens(), runs.shuffled()):
        with pytest.raises(gf.ArgumentError, match=advice):
            runs.train(tmp_path, data, kind=plain)

    class Overriding(plain):
        def get_train_dataloader(self):
            return runs.shuffled()

    settings = {"kind": Overriding, "max_steps": 9, "remove_unused_columns": False}
    assert runs.train(tmp_path, None, **settings).rows() == runs.order(2)[:26]
    with pytest.raises(gf.ArgumentError, match=advice):
        runs.train(tmp_path, None, tmp_path / "checkpoint-1", **settings)
    with pytest.warns(RuntimeWarning, match=f"resumes in epoch 2.*{advice}"):
        runs.train(tmp_path, runs.Wrapped(), tmp_path / "checkpoint-6", kind=plain)


def test_importing_gpufeed_imports_no_framework():
    script("assert not {'transformers', 'accelerate', 'torch'} & sys.modules.keys()")
