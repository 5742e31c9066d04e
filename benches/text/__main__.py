"""Measures packing, bucketing and padding on real documents, on two cores.

It needs `pip install . torch transformers datasets`, and `apt install linux-doc-6.1 python3.11-doc`.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent / "compare"), str(HERE.parent.parent / "examples/python")]

import gpufeed as gf
import hugging_face
import manuals
import numpy as np
import planning
import process
from results import race, row
from shapes import rate
from workloads import THREADS, Array

IDS, MASK = "input_ids", "attention_mask"
BATCH_SIZE, PACKS_IN_A_BATCH = 32, 16
PACK_LENGTHS = (512, 2048, 8192)


def corpora(*cuts: str) -> Iterator[tuple[str, Path]]:
    for cut in cuts or manuals.CUTS:
        for manual in manuals.MANUALS:
            yield f"{manual}, {cut}", manuals.tokenised(manual, cut, args.corpora, args.files)


def loader(data: gf.Dataset, batch_size: int, **settings: Any) -> gf.Loader:
    usual: dict[str, Any] = {"shuffle": True, "device": "cpu", "framework": "numpy"}
    return gf.Loader(data, batch_size, threads=THREADS, **usual | settings)


def ours(data: gf.Dataset, batch_size: int, seconds: float, **settings: Any) -> float:
    with loader(data, batch_size, drop_last=True, framework="torch", **settings) as batches:
        next(stream := batches.repeat())
        return rate(stream, batch_size, seconds)


def checked_packs(folder: Path, length: int) -> gf.Dataset:
    """The packs, once it is certain that they hold each token once.

    Packs depend on lengths alone, so documents of serial numbers show where each token went.
    """
    tokens, lengths = hugging_face.tokens_and_lengths(folder)
    serial = np.split(np.arange(1, len(tokens) + 1, dtype=np.int32), np.cumsum(lengths)[:-1])
    both = gf.open(folder, ragged=[IDS]), gf.open({IDS: serial}, ragged=[IDS])
    packs = [data.pack(IDS, length) for data in both]

    def everything(data: gf.Dataset) -> Array:
        with loader(data, PACKS_IN_A_BATCH, shuffle="full", output=IDS) as batches:
            return np.concatenate([batch.flatten() for batch in batches])

    delivered, numbers = map(everything, packs)
    is_real = numbers > 0
    assert np.array_equal(np.bincount(numbers)[1:], np.ones(len(tokens))), (
        "a token is not there once"
    )
    assert np.array_equal(delivered[is_real], tokens[numbers[is_real] - 1]), "a token has changed"
    return packs[0]


def real_share(folder: Path, bucket_by: str | None) -> float:
    data, pad = gf.open(folder, ragged=[IDS]), {IDS: gf.Pad(0, mask=MASK)}
    with loader(data, BATCH_SIZE, transforms=pad, bucket_by=bucket_by) as batches:
        real, whole = np.sum([(it[MASK].sum(), it[MASK].size) for it in batches], 0)
    assert real == len(hugging_face.tokens_and_lengths(folder)[0]), "tokens were lost"
    return float(real / whole)


def fill() -> None:
    packs = f"how full packs of {', '.join(map(str, PACK_LENGTHS))} are"
    batches = f"real tokens in padded batches of {BATCH_SIZE}: shuffled, bucketed"
    for name, folder in corpora():
        tokens, lengths = hugging_face.tokens_and_lengths(folder)
        fills = (len(tokens) / (len(checked_packs(folder, it)) * it) for it in PACK_LENGTHS)
        row(
            {
                "documents": name,
                "number": f"{len(lengths):,}",
                "mean tokens": f"{lengths.mean():,.0f}",
                packs: ", ".join(f"{it:.2%}" for it in fills),
                batches: ", ".join(f"{real_share(folder, it):.0%}" for it in (None, IDS)),
            }
        )


def padded() -> None:
    for cut in ("paragraphs", "sections"):
        name, folder = next(corpora(cut))
        data, pad = gf.open(folder, ragged=[IDS]), {IDS: gf.Pad(hugging_face.PAD, mask=MASK)}
        contestants: dict[str, Callable[[float], float]] = {
            "gpufeed": partial(ours, data, BATCH_SIZE, transforms=pad)
        }
        for collator in hugging_face.COLLATORS:
            peer = hugging_face.Peer(folder, collator, BATCH_SIZE)
            with loader(data, BATCH_SIZE, shuffle=False, transforms=pad) as batches:
                peer.check(batches)
            heat = {it: peer.rate(it, args.seconds / 2) for it in (0, THREADS, THREADS + 1)}
            workers = max(heat, key=heat.__getitem__)
            print(f"{collator} is fastest with {workers} workers", file=sys.stderr)
            contestants[f"datasets with {collator}"] = partial(peer.rate, workers)
        race({f"padded batches of {BATCH_SIZE}": name}, contestants, args.rounds, args.seconds)


def packed() -> None:
    length = 2048 if args.files is None else 64
    for cut in manuals.CUTS:
        name, folder = next(corpora(cut))
        with tempfile.TemporaryDirectory(dir=args.corpora) as scratch:
            path = Path(scratch, "tokens.bin")
            hugging_face.tokens_and_lengths(folder)[0].astype(np.uint16).tofile(path)
            contestants: dict[str, Callable[[float], float]] = {
                "gpufeed": partial(ours, checked_packs(folder, length), PACKS_IN_A_BATCH),
                "a token file with `seq_len`": partial(
                    ours, gf.open(path, dtype="uint16", seq_len=length), PACKS_IN_A_BATCH
                ),
            }
            race(
                {f"batches of {PACKS_IN_A_BATCH} packs of {length}": name},
                contestants,
                args.rounds,
                args.seconds,
            )


def plan() -> None:
    for cut in manuals.CUTS:
        name, folder = next(corpora(cut))
        lengths = hugging_face.tokens_and_lengths(folder)[1]
        with tempfile.TemporaryDirectory(dir=args.corpora) as scratch:
            path = planning.write(np.random.default_rng(0).choice(lengths, args.documents), scratch)
            run = process.run([sys.executable, HERE / "planning.py", path, 2048])
        kept, peak = (run[it] / args.documents for it in ("kept_bytes", "grown_bytes"))
        row(
            {
                f"planning {args.documents:,} documents with the lengths of": name,
                "seconds": f"{run['seconds']:.2f}",
                "bytes for each: kept, at the peak": f"{kept:.1f}, {peak:.1f}",
            }
        )


PARTS = {part.__name__: part for part in (fill, padded, packed, plan)}

parser = argparse.ArgumentParser(prog="python benches/text", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--seconds", type=float, default=1, help="how long each is timed")
parser.add_argument("--files", type=int, help="how many of each manual's to read, for a trial")
parser.add_argument("--documents", type=int, default=10_000_000, help="to plan for")
parser.add_argument(
    "--corpora",
    type=Path,
    default=HERE.parent.parent / "target/corpora",
    help="where the tokenised manuals are kept",
)
args = parser.parse_args()

os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
for chosen in args.only:
    PARTS[chosen]()
