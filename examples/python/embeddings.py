"""Writes an embedding of each Fashion-MNIST test image to embeddings.npy, keeping none on the GPU.

Once the data has been decoded, it also runs under torchrun or srun. Each rank then writes a part.
"""

import fashion
import gpufeed as gf
import torch
from torch import nn

data = fashion.dataset("t10k").select("x")
loader = gf.Loader(
    data,
    512,
    transforms={"x": fashion.TRANSFORMS["x"]},
    index="row",
    even_steps=False,
    framework="torch",
)
torch.manual_seed(0)
# A random projection stands in for your trained encoder.
encoder = nn.Sequential(nn.Flatten(), nn.Linear(784, 32)).to(loader.device)

with torch.inference_mode(), gf.Writer("embeddings.npy", data) as writer:
    for batch in loader:
        writer.write(encoder(batch["x"]), batch["row"])
if writer.close():
    print(f"wrote {gf.open('embeddings.npy')}")
