"""Under a real model, a document in a pack has the loss that it has alone."""

import gpufeed as gf
import numpy as np
import pytest

pytestmark = pytest.mark.frameworks
DOCUMENTS, LENGTH, WORDS = 40, 24, 64


@pytest.fixture(scope="module", params=["gpt2-eager", "llama-sdpa"])
def model(request):
    """GPT-2 learns its positions and Llama rotates by them. Large weights make context matter."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    kind, attention = request.param.split("-")
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    words = {"vocab_size": WORDS, "bos_token_id": 0, "eos_token_id": 0}
    config = AutoConfig.for_model(
        kind, intermediate_size=16, initializer_range=0.5, **sizes, **words
    )
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config, attn_implementation=attention)
    return model.eval().requires_grad_(False)


def documents():
    """Each begins with its number plus 1."""
    random = np.random.default_rng(0)
    lengths = [1, LENGTH, *random.integers(2, 15, DOCUMENTS - 2)]
    return [np.r_[n + 1, random.integers(1, WORDS, size - 1)] for n, size in enumerate(lengths)]


def token_losses(model, labels, **inputs):
    """For each token, the loss of predicting it, which is 0 where its label is masked."""
    from torch.nn.functional import cross_entropy, pad

    logits = model(**inputs, use_cache=False).logits
    return pad(cross_entropy(logits[:, :-1].mT, labels[:, 1:], reduction="none"), (1, 0))


def alone(model, ids, labels):
    import torch

    pairs = (
        (torch.tensor(a)[None], torch.tensor(b)[None]) for a, b in zip(ids, labels, strict=True)
    )
    return [token_losses(model, own, input_ids=tokens).sum().item() for tokens, own in pairs]


def in_packs(model, packs, given=("input_ids", "position_ids")):
    """Each document's loss. Whatever else a pack holds must have none."""
    losses = np.zeros(WORDS)
    for batch in gf.Loader(packs, 4, shuffle=True, device="cpu", framework="torch"):
        each = token_losses(model, batch["labels"], **{name: batch[name] for name in given})
        starts = (batch["position_ids"] == 0).flatten()
        owners = batch["input_ids"].flatten()[starts][starts.cumsum(0) - 1]
        np.add.at(losses, owners.numpy(), each.flatten().numpy())
    assert losses[0] == 0 and not losses[DOCUMENTS + 1 :].any()
    return losses[1 : DOCUMENTS + 1]


def test_each_document_has_its_own_loss_but_only_with_its_positions(model):
    ids = documents()
    packs = gf.open({"input_ids": ids}, ragged=["input_ids"]).pack("input_ids", LENGTH)
    expected = alone(model, ids, ids)
    assert len(packs) < DOCUMENTS / 2
    np.testing.assert_allclose(in_packs(model, packs), expected, rtol=1e-4)
    unaware = in_packs(model, packs, given=["input_ids"])
    assert (~np.isclose(unaware, expected, rtol=1e-3)).sum() > DOCUMENTS / 3


def test_a_dataset_s_own_labels_keep_their_prompts_masked(model):
    ids = documents()
    # Every third has no prompt, so its first label must be masked by the pack.
    labels = [np.where(np.arange(len(it)) < n % 3 * 2, -100, it) for n, it in enumerate(ids)]
    data = gf.open({"input_ids": ids, "labels": labels}, ragged=["input_ids", "labels"])
    expected = alone(model, ids, labels)
    np.testing.assert_allclose(in_packs(model, data.pack("input_ids", LENGTH)), expected, rtol=1e-4)
    assert sum(expected) < 0.9 * sum(alone(model, ids, ids))


def test_the_trainer_gives_packs_the_loss_of_their_documents(model, tmp_path):
    from gpufeed.transformers import Trainer
    from transformers import TrainingArguments

    ids = documents()
    packs = gf.open({"input_ids": ids}, ragged=["input_ids"]).pack("input_ids", LENGTH)
    trainer = Trainer(model, TrainingArguments(tmp_path, use_cpu=True))
    expected = sum(alone(model, ids, ids)) / sum(len(it) - 1 for it in ids)
    assert trainer.evaluate(gf.Loader(packs, DOCUMENTS))["eval_loss"] == pytest.approx(
        expected, 1e-4
    )
