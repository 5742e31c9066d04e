"""A Lightning model that notes the batches it is given."""

import lightning
import numpy as np
import torch
from support import rows_of


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.batches = torch.nn.Linear(3, 1), []

    def training_step(self, batch):
        self.batches.append(rows_of([batch]))
        return self.layer(batch["x"]).mean()

    def validation_step(self, batch):
        rows_of([batch])

    def on_train_end(self):
        np.save(f"rows-{self.global_rank}", np.concatenate(self.batches))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.001)


def trainer(**settings):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(accelerator="cpu", **quiet, **settings)
