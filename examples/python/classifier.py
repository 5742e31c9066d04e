"""A PyTorch classifier on Fashion-MNIST. It runs on the GPU if there is one."""

from collections.abc import Iterable

import fashion
import gpufeed as gf
import torch
from torch import nn

Batches = Iterable[tuple[torch.Tensor, torch.Tensor]]
EPOCHS, BATCH_SIZE = 3, 256


def train(batches: Batches, steps: int, device: str, seed: int = 0) -> nn.Module:
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = torch.optim.AdamW(model.to(device).parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, EPOCHS * steps)
    for _ in range(EPOCHS):
        for x, y in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()
            schedule.step()
    return model


@torch.no_grad()
def accuracy(model: nn.Module, batches: Batches) -> float:
    return float(torch.cat([model(x).argmax(1) == y for x, y in batches]).float().mean())


def loader(data: gf.Dataset, shuffle: bool = False) -> gf.Loader:
    return gf.Loader(
        data,
        BATCH_SIZE,
        shuffle=shuffle,
        transforms=fashion.TRANSFORMS,
        output=("x", "y"),
        framework="torch",
    )


if __name__ == "__main__":
    training = loader(fashion.dataset("train"), shuffle=True)
    model = train(training, len(training), training.device)
    print(training.report())
    print(f"test accuracy {accuracy(model, loader(fashion.dataset('t10k'))):.3f}")
