"""Softmax regression on Fashion-MNIST in JAX, counted in steps instead of epochs."""

from itertools import islice

import fashion
import gpufeed as gf
import jax
import jax.numpy as jnp

Arrays = dict[str, jax.Array]


def logits(weights: Arrays, batch: Arrays) -> jax.Array:
    return batch["x"].reshape(-1, 784) @ weights["matrix"] + weights["bias"]


def loss(weights: Arrays, batch: Arrays) -> jax.Array:
    likelihoods = jax.nn.log_softmax(logits(weights, batch))
    return -jnp.take_along_axis(likelihoods, batch["y"][:, None], 1).mean()


@jax.jit
def step(weights: Arrays, batch: Arrays) -> Arrays:
    slopes = jax.grad(loss)(weights, batch)
    return {name: weights[name] - 0.02 * slopes[name] for name in weights}


# JAX computes in 32 bits, so that is what the labels are widened to.
transforms = fashion.TRANSFORMS | {"y": [gf.Cast("int32")]}
training = gf.Loader(
    fashion.dataset("train"), 250, shuffle=True, transforms=transforms, framework="jax"
)
weights = {"matrix": jnp.zeros((784, 10)), "bias": jnp.zeros(10)}
for batch in islice(training.repeat(), 700):
    weights = step(weights, batch)

test = gf.Loader(fashion.dataset("t10k"), 1000, transforms=transforms, framework="jax")
correct = sum((logits(weights, batch).argmax(1) == batch["y"]).sum() for batch in test)
print(f"test accuracy {correct / len(test.dataset):.3f}")
