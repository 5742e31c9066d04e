import gpufeed as gf
import numpy as np
import pytest
from support import rows_of

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def fit(data, tmp_path, monkeypatch):
    """Trains with four batches an epoch, saves "last.ckpt", and returns the batches."""
    from recorder import Recorder, trainer

    def fit(start=None, validates=False, model=Recorder, **settings):
        model, loader = model(), gf.Loader(data, 30, shuffle=True, framework="torch")
        validation = gf.Loader(data, 60, framework="torch") if validates else None
        run = trainer(enable_checkpointing="callbacks" in settings, **settings)
        run.fit(model, loader, validation, ckpt_path=start)
        run.save_checkpoint("last.ckpt")
        return model.batches

    monkeypatch.chdir(tmp_path)
    return fit


def saver(folder, **settings):
    from lightning.pytorch.callbacks import ModelCheckpoint

    return ModelCheckpoint(
        folder, "{step}", save_top_k=-1, auto_insert_metric_name=False, **settings
    )


@pytest.mark.parametrize("validates", [False, True])
def test_it_resumes_from_any_checkpoint(data, fit, validates):
    savers = [saver("steps", every_n_train_steps=1), saver("ends")]
    expected = fit(None, validates, max_epochs=3, callbacks=savers)
    plain = gf.Loader(data, 30, shuffle=True)
    assert np.concatenate(expected).tolist() == rows_of(plain) + rows_of(plain) + rows_of(plain)
    for kind, steps in [("steps", range(1, 10)), ("ends", (4, 8))]:
        for step in steps:
            for end in ({"max_epochs": 3}, {"max_steps": 12}):
                resumed = fit(f"{kind}/{step}.ckpt", validates, **end)
                assert resumed == expected[step:], (kind, step, end)


@pytest.mark.parametrize("validates", [False, True])
@pytest.mark.parametrize("limit", [None, 3])
def test_fits_that_max_steps_cuts_add_up_to_one(fit, validates, limit):
    def until(steps, start):
        return fit(start, validates, max_steps=steps, limit_train_batches=limit)

    expected, batches = until(14, None), until(1, None)
    for steps in (2, 3, 4, 7, 8, 9, 14):
        batches += until(steps, "last.ckpt")
    assert batches == expected


def test_the_rest_of_an_epoch_that_lightning_skips_is_mentioned(fit):
    fit(max_steps=3)
    with pytest.warns(RuntimeWarning, match="cut after 3 of 4 batches.*max_steps"):
        fit("last.ckpt", max_epochs=2)


def test_estimating_the_steps_for_a_scheduler_loses_no_place(fit):
    from recorder import Recorder

    class Scheduled(Recorder):
        def configure_optimizers(self):
            assert self.trainer.estimated_stepping_batches == 8
            return super().configure_optimizers()

    expected = fit(model=Scheduled, max_epochs=2, callbacks=[saver("at", every_n_train_steps=1)])
    assert fit("at/6.ckpt", model=Scheduled, max_epochs=2) == expected[6:]


def test_loaders_that_are_made_anew_each_epoch_go_on_in_order(data, fit):
    from recorder import Recorder, trainer

    class Reloading(Recorder):
        def train_dataloader(self):
            return gf.Loader(data, 30, shuffle=True, framework="torch")

    first, model = fit(max_steps=2), Reloading()
    run = trainer(max_steps=11, reload_dataloaders_every_n_epochs=1, enable_checkpointing=False)
    run.fit(model, ckpt_path="last.ckpt")
    assert first + model.batches == fit(max_steps=11)
