"""Catches ranks whose loaders differ, and so would repeat some rows and miss others.

The first rank to begin a loader leaves a description of it in the process group's key-value store,
and the others compare theirs with that. No rank waits for another, so a loader that only some ranks
use cannot hang the job.
"""

import collections
import hashlib
import json
import os
import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import _cluster, _native
from ._dataset import Dataset
from ._errors import SettingError

_SAMPLE_ROWS = 16
_made: collections.Counter[str] = collections.Counter()


def identity(caller: FrameType) -> str:
    """Names a loader alike on all ranks: by the two calls that made it, and how many came before."""
    frames = filter(None, (caller, caller.f_back))
    site = ",".join(f"{os.path.basename(it.f_code.co_filename)}:{it.f_lineno}" for it in frames)
    _made[site] += 1
    return f"{site}#{_made[site]}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _values(data: Dataset, native: _native.Loader, batch_size: int) -> str:
    """A digest of a few rows. A user's source is left out, since its values may be random."""
    columns = json.loads(native.report(False)[0])["plan"]["columns"]
    names = sorted(it["stored"]["name"] for it in columns if it["access"] != "source")
    if not names:
        return ""
    rows = min(_SAMPLE_ROWS, batch_size, len(data))
    settings = {"batch_size": rows, "block_rows": rows, "transforms": [], "concat": []}
    # Reading leaves the advice on the loader's mappings as it is.
    settings |= {"device": "cpu", "io": "read", "prefetch": 1}
    sample = _native.Loader(data.select(names)._native, settings)
    delivery = _native.Delivery([(name, "array", None) for name in names], None)
    digests = []
    for _ in range(3):
        digests += [_digest(column.tobytes()) for column in sample.peek(delivery).values()]
        sample.skip({"batches": (sample.batches() - 1) // 2})
    sample.close()
    return _digest("".join(digests).encode())


def _description(native: _native.Loader) -> dict[str, Any]:
    """All that decides which row a position stands for."""
    state = json.loads(native.checkpoint())
    data = state["dataset"]
    columns = sorted(json.dumps(column, sort_keys=True) for column in data["columns"])
    order = {"none": (), "full": ("seed",), "block": ("seed", "block_rows", "lanes")}
    return {
        "the number of rows": data["rows"],
        "the split or slice": data["subset"],
        "the digest of the columns' names and types": _digest("".join(columns).encode()),
        **{setting: state[setting] for setting in ("shuffle", *order[state["shuffle"]])},
    }


def _store(place: _cluster.Place) -> Callable[[str, str], str] | None:
    """Sets a key unless it has a value, and returns its value. None unless `place` is the group's."""
    found = _cluster.from_framework()
    if found is None or found[:2] != place[:2] or place.world_size == 1:
        return None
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


def check(
    name: str, place: _cluster.Place, data: Dataset, native: _native.Loader, batch_size: int
) -> None:
    """Raises an error if the loader `name` is known to differ on another rank."""
    if (first_value := _store(place)) is None:
        return
    own: dict[str, Any] = {
        "order": _description(native),
        "values": _values(data, native, batch_size),
    }
    # torchrun keeps its store through restarts.
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "")
    key = f"gpufeed-{_digest(f'{attempt} {place.world_size} {name}'.encode())}"
    try:
        other = json.loads(first_value(key, json.dumps(own | {"rank": place.rank})))
    except RuntimeError:
        # The store ends with the rank that keeps it, which may have finished.
        return
    cure = (
        "Each rank takes its own share of one order, so give all ranks the same data and seed; "
        "if each has data of its own, give world_size=1"
    )
    for what, value in own["order"].items():
        if (theirs := other["order"][what]) != value:
            raise SettingError(
                f"{what} is {value} on rank {place.rank} but {theirs} on rank {other['rank']}, "
                f"so some rows would be read twice and others never. {cure}"
            )
    # Made-up data for a benchmark often differs, and does no harm.
    if other["values"] != own["values"]:
        message = (
            f"the data has other values on rank {place.rank} than on rank {other['rank']}, as when "
            f"files are listed in another order, and each rank reads only a part of it. {cure}"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=4)
