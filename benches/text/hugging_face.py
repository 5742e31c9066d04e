"""The peer: `datasets` under a DataLoader, with the usual collator or with one written for speed."""

import functools
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import peers
import torch
from torch.utils.data import DataLoader
from transformers import AutoTokenizer, DataCollatorWithPadding
from workloads import Array

#: GPT-2's end of text, which it also pads with.
PAD = 50256
COLLATORS = ("DataCollatorWithPadding", "NumPy on Arrow")


def _flat(column: Any) -> tuple[Array, Array]:
    lists = column.combine_chunks()
    return lists.flatten().to_numpy(), lists.value_lengths().to_numpy()


@functools.cache
def tokens_and_lengths(folder: Path) -> tuple[Array, Array]:
    """All tokens end to end, and each document's length, as pyarrow reads them."""
    return _flat(datasets.load_from_disk(folder).data.column("input_ids"))


class Tables:
    """Gives the collator a batch as one Arrow table, so that no token becomes a Python object."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows.with_format("arrow")

    def __len__(self) -> int:
        return len(self.rows)

    def __getitems__(self, numbers: list[int]) -> Any:
        return self.rows[numbers]


def pad_table(table: Any) -> dict[str, Any]:
    tokens, lengths = _flat(table.column("input_ids"))
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, PAD, np.int64)
    ids[mask] = tokens
    return {"input_ids": torch.from_numpy(ids), "attention_mask": torch.from_numpy(mask).long()}


class Peer:
    def __init__(self, folder: Path, collator: str, batch_size: int) -> None:
        torch.set_num_threads(1)
        rows, collate = datasets.load_from_disk(folder), pad_table
        if collator == "DataCollatorWithPadding":
            tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
            tokenizer.pad_token_id = PAD
            collate = DataCollatorWithPadding(tokenizer)
        else:
            rows = Tables(rows)
        self.batch_size = batch_size
        self.loader = functools.partial(DataLoader, rows, batch_size, collate_fn=collate)

    def check(self, ours: Iterable[dict[str, Array]]) -> None:
        """Compares the first batches with those of an unshuffled loader."""
        for own, theirs in itertools.islice(zip(ours, self.loader(), strict=True), 16):
            assert own.keys() == theirs.keys(), (own.keys(), theirs.keys())
            for name, values in own.items():
                np.testing.assert_array_equal(values, theirs[name].numpy(), strict=True)

    def rate(self, workers: int, seconds: float) -> float:
        """Rows a second. The workers have started, and their first batches are gone, by then."""
        loader = self.loader(
            shuffle=True, drop_last=True, num_workers=workers, persistent_workers=workers > 0
        )
        batches = (batch for _ in itertools.count() for batch in loader)
        next(batches)
        peers.rate(batches, seconds / 3)
        return peers.rate(batches, seconds) * self.batch_size
