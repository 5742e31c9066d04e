"""Catches ranks whose loaders differ, and so would repeat some rows and miss others.

The first rank to get into a pass leaves a description of it in the process group's key-value store,
and the others compare theirs with that. No rank waits for another, so a loader that only some ranks
use cannot hang the job.

Passes are matched when their second batch is asked for, which leaves out a look at one batch. If
the step in between held a collective, the count of collectives says which passes go together.
Otherwise they must also be of loaders that the same lines made.
"""

import collections
import functools
import hashlib
import json
import math
import os
import sys
import warnings
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import _cluster, _native
from ._dataset import Dataset
from ._errors import SettingError

_SAMPLE_ROWS, _SAMPLE_VALUES = 64, 1 << 22
_SAME = (
    "Each rank takes its own share of one order, so give all ranks the same data and seed; "
    "if each has data of its own, give world_size=1"
)

_Store = Callable[[str, str], str]

#: For each loader of this process, begun or not, its number of rows, its shuffle and its seed.
kinds: "weakref.WeakKeyDictionary[object, str]" = weakref.WeakKeyDictionary()


def site_of(caller: FrameType) -> str:
    """The two calls that made a loader, named alike on all ranks."""
    frames = filter(None, (caller, caller.f_back))
    return ",".join(f"{os.path.basename(it.f_code.co_filename)}:{it.f_lineno}" for it in frames)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _values(data: Dataset, native: _native.Loader, views: dict[str, list[str]]) -> str:
    """A digest of rows from all over. A user's source is left out, since it may be random, and so
    are encoded images and ragged columns, whose batches depend on their chain.
    """
    plan = json.loads(native.report(False)[0])["plan"]
    columns = plan["columns"]
    viewed = {view: name for name, own in views.items() for view in own}
    stored = (it["stored"] for it in columns if it["access"] != "source")
    fixed = (it["name"] for it in stored if not {"is_encoded", "is_ragged"} & it.keys())
    # The plan also lists what a loader makes of a ragged column, such as offsets and masks.
    own = {name for name, field in data.schema.items() if not field.is_ragged}
    names = sorted({viewed.get(name, name) for name in fixed} & own)
    if not names:
        return ""
    chosen = data.select(names)
    row_len = sum(math.prod(field.shape) for field in chosen.schema.values())
    rows = max(1, min(_SAMPLE_ROWS, _SAMPLE_VALUES // row_len))
    settings = {"batch_size": rows, "shuffle": "full", "transforms": [], "concat": []}
    distinct = _native.undrawn(chosen._native)
    if plan["shuffle"] == "chunk":
        # Each row from further on would cost the decoding of its chunk.
        distinct = distinct.slice({"start": 0, "stop": min(rows, distinct.rows())})
    # Reading leaves the advice on the loader's mappings as it is.
    sample = _native.Loader(distinct, settings | {"device": "cpu", "io": "read", "prefetch": 1})
    batch = sample.peek(_native.Delivery([(name, "array", None) for name in names], None))
    sample.close()
    return _digest(b"".join(column.tobytes() for column in batch.values()))


def _order(state: dict[str, Any]) -> dict[str, Any]:
    """All of a checkpoint that decides which row a position stands for in an epoch."""
    data = state["dataset"]
    columns = sorted(json.dumps(column, sort_keys=True) for column in data["columns"])
    in_lanes = ("seed", "block_rows", "lanes")
    order = {"none": (), "full": ("seed",), "block": in_lanes, "chunk": (*in_lanes, "chunks")}
    return {
        "the number of rows": data["rows"],
        "the split or slice": data["subset"],
        "the mix, sample or balance": state.get("draw"),
        "bucket_by": state.get("bucket_by"),
        "the number of rows that bucket_by groups": state.get("bucket_rows"),
        "the digest of the columns' names and types": _digest("".join(columns).encode()),
        **{setting: state[setting] for setting in ("shuffle", *order[state["shuffle"]])},
        # What is drawn depends on the seed, even with no shuffle.
        **({"seed": state["seed"]} if "draw" in state else {}),
    }


def _store() -> _Store:
    """Sets a key unless it has a value, and returns its value."""
    if group := _cluster.torch_group():
        store = group.distributed_c10d._get_default_store()
        return lambda key, value: bytes(store.compare_set(key, "", value)).decode()
    client = sys.modules["jax._src.distributed"].global_state.client

    def first_value(key: str, value: str) -> str:
        try:
            client.key_value_set(key, value)
        except RuntimeError:
            return str(client.blocking_key_value_get(key, 1000))
        return value

    return first_value


def _collectives() -> int:
    """How many the whole group has begun, or 0 where they are not counted."""
    group = _cluster.torch_group()
    try:
        return int(group.group.WORLD._get_sequence_number_for_group())
    except (AttributeError, RuntimeError):
        return 0


@functools.lru_cache(maxsize=1)
def _passes(collectives: int) -> collections.Counter[str]:
    """The passes since the last collective, by site. Ranks that got out of step recover at one."""
    return collections.Counter()


class Witness:
    """Compares one loader's passes with those of the other ranks."""

    def __init__(
        self,
        site: str,
        kind: str,
        place: _cluster.Place,
        data: Dataset,
        views: dict[str, list[str]],
    ) -> None:
        self._site, self._kind, self._place, self._data = site, kind, place, data
        self._views = views
        self._values: str | None = None

    def _is_in_group(self) -> bool:
        return self._place.world_size > 1 and _cluster.is_group_place(self._place)

    def begin(self, native: _native.Loader) -> Callable[[], None] | None:
        """Is called as a pass begins. Returns what to call before its second batch, if anything."""
        if not self._is_in_group():
            return None
        return functools.partial(self._compare, native, native.checkpoint(), _collectives())

    def _compare(self, native: _native.Loader, start: str, collectives: int) -> None:
        if not self._is_in_group():
            return
        if self._values is None:
            self._values = _values(self._data, native, self._views)
        state, (rank, world_size, _) = json.loads(start), self._place
        is_fixed = state["shuffle"] == "none" and "draw" not in state
        epoch = "" if is_fixed else f" of epoch {state['epoch']}"
        own: dict[str, Any] = {"rank": rank, "order": _order(state), "values": self._values}
        own["start"] = f"row {state['position']}{epoch}"
        own |= {"kind": self._kind, "kinds": sorted({*kinds.values()})}

        now = _collectives()
        site = self._site if now == collectives else ""
        _passes(now)[site] += 1
        # torchrun keeps its store through restarts.
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "")
        key = _digest(repr((attempt, world_size, now, site, _passes(now)[site])).encode())
        try:
            other = json.loads(_store()(f"gpufeed-{key}", json.dumps(own)))
        except RuntimeError:
            # The store ends with the rank that keeps it, which may have finished.
            return
        _judge(own, other)


def _judge(own: dict[str, Any], other: dict[str, Any]) -> None:
    def both(here: object, there: object) -> str:
        return f"{here} on rank {own['rank']} but {there} on rank {other['rank']}"

    # Ranks that have the same loaders may each draw from another, as in training on several tasks.
    has_both = own["kind"] in other["kinds"] and other["kind"] in own["kinds"]
    if has_both and own["kind"] != other["kind"]:
        return
    harm = "so some rows are read twice and others never"
    for what, value in own["order"].items():
        if value != other["order"][what]:
            raise SettingError(f"{what} is {both(value, other['order'][what])}, {harm}. {_SAME}")
    if own["start"] != other["start"]:
        message = (
            f"the pass began at {both(own['start'], other['start'])}, {harm}; load a state on all "
            "ranks, and look at a batch with peek(), since next(iter(loader)) uses up an epoch"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    # This is no error, since made-up data for a benchmark often differs, and does no harm.
    if own["values"] != other["values"]:
        message = (
            f"the data has other values on rank {own['rank']} than on rank {other['rank']}, as when "
            f"files are listed in another order, and each rank reads only a part of it. {_SAME}"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
