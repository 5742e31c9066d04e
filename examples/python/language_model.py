"""A small byte-level transformer, trained from a token file as nanoGPT writes one.

python language_model.py [TEXT_FILE]
"""

import argparse
import sys
from itertools import islice
from pathlib import Path

import gpufeed as gf
import numpy as np
import torch
from torch import nn

TOKENS, SEQ_LEN, WIDTH, STEPS = 256, 64, 64, 200

# Any long text will do. The default is one that comes with Python.
text = Path(sys.argv[1] if len(sys.argv) > 1 else argparse.__file__).read_bytes()
np.frombuffer(text, np.uint8).astype(np.uint16).tofile("train.bin")

# Files from llm.c or Megatron name their own type, and need only seq_len.
data = gf.open("train.bin", dtype="uint16", seq_len=SEQ_LEN)
loader = gf.Loader(data, 16, shuffle=True, output=("inputs", "targets"), framework="torch")


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(TOKENS, WIDTH)
        self.places = nn.Parameter(torch.zeros(SEQ_LEN, WIDTH))
        self.block = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True)
        self.head = nn.Linear(WIDTH, TOKENS)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(SEQ_LEN, inputs.device)
        return self.head(self.block(self.tokens(inputs) + self.places, mask, is_causal=True))


torch.manual_seed(0)
model = Model().to(loader.device)
optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
for step, (inputs, targets) in enumerate(islice(loader.repeat(), STEPS + 1)):
    loss = nn.functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 50 == 0:
        print(f"step {step}: loss {loss.item():.3f}")
