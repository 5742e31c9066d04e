"""Fine-tunes a pretrained ResNet-18, on the GPU if there is one. It is the same for both loaders.

pip install torchvision huggingface-hub safetensors
"""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet18

Batches = Iterable[tuple[torch.Tensor, torch.Tensor]]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="has train/ and val/, each a folder of classes")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def fine_tune(train: Batches, val: Batches, classes: int, epochs: int, seed: int) -> None:
    """Prints the validation accuracy and loss at the end, as JSON."""
    torch.manual_seed(seed)
    model = resnet18()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    model.fc = nn.Linear(model.fc.in_features, classes)
    # Few photos are enough to train the last stage, but not to estimate the batch norms' statistics.
    model.to(DEVICE).eval().requires_grad_(False)
    rates = {model.layer4: 1e-4, model.fc: 1e-2}
    optimizer = torch.optim.AdamW(
        {"params": part.requires_grad_().parameters(), "lr": rate} for part, rate in rates.items()
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    for epoch in range(epochs):
        for x, y in train:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x.to(DEVICE)), y.to(DEVICE))
            loss.backward()
            optimizer.step()
        schedule.step()
        print(f"epoch {epoch}: last loss {loss.item():.3f}", file=sys.stderr)

    with torch.no_grad():
        pairs = [(model(x.to(DEVICE)), y.to(DEVICE)) for x, y in val]
    logits, labels = map(torch.cat, zip(*pairs, strict=True))
    accuracy = (logits.argmax(1) == labels).float().mean()
    loss = nn.functional.cross_entropy(logits, labels)
    print(json.dumps({"accuracy": round(accuracy.item(), 4), "loss": round(loss.item(), 4)}))
