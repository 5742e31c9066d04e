"""A loader's life: it starts at first use, in the process that uses it, and pickles with its place."""

import logging
import os
import threading
import warnings
from collections.abc import Callable
from typing import Any

from . import (
    _agreement,
    _cluster,
    _delivery,
    _jax,
    _lifetime,
    _lightning,
    _native,
    _placement,
    _wrappers,
)
from ._dataset import Dataset
from ._errors import MemoryLimitError, StateError
from ._fields import schema_of
from ._values import check_columns, listed

_log = logging.getLogger("gpufeed")


class Deferred:
    """The settings of a loader, and the native loader once they have been acted on."""

    _dataset: Dataset
    _framework: str | None
    _output: str | list[str] | None
    _settings: dict[str, Any]
    _sharding: Any = None

    def _check(self) -> None:
        """Finds what can be found wrong before rank and device are known."""
        settings = self._settings
        index = [] if settings["index"] is None else [settings["index"]]
        matrices = dict(settings["concat"])
        taken = {column for columns in matrices.values() for column in columns}
        views = dict(settings.get("views", ()))
        shown = [view for name in self._dataset.schema for view in views.get(name, [name])]
        names = [name for name in [*shown, *index] if name not in taken] + [*matrices]
        # What a map or a ragged column adds is known once the loader has started.
        if settings.get("map"):
            return
        if not any(field.is_ragged for field in self._dataset.schema.values()):
            self._check_names(names)
        placed = None not in (settings["rank"], settings["world_size"])
        assumed: dict[str, Any] = {} if placed else {"rank": 0, "world_size": 1}
        if settings["device"] == "auto":
            assumed["device"] = "cuda"
        settings = settings | assumed
        try:
            placed_settings = _placement.on(settings["device"], self._framework, settings)
            _native.check(self._dataset._native, placed_settings)
        except MemoryLimitError:
            if not assumed:
                raise

    def _check_names(self, names: list[str]) -> None:
        if self._output is not None:
            check_columns(listed(self._output), names)
            names = listed(self._output)
        if self._sharding is not None:
            _jax.check_sharding(self._sharding, self._framework, names)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("_dataset", "_framework", "_output", "_settings", "_sharding", "_site", "_count")
        state = self._native.checkpoint() if self._native else self._resume
        return {name: getattr(self, name) for name in kept} | {"_resume": state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._native: _native.Loader | None = None
        self._resume: str | None = None
        self._pid, self._starting, self._closed = os.getpid(), threading.Lock(), False
        self._site, self._count = "", _lightning.Count()
        vars(self).update(state)
        order = [self._settings["shuffle"], self._settings["seed"]]
        _agreement.kinds[self] = self._kind = f"{self._dataset._native.rows()} {order}"

    def _started(self) -> _native.Loader:
        if self._native is None:
            if self._pid != os.getpid() and not _cluster.is_forked_rank():
                raise StateError(
                    "the loader was made before the process forked, so each child would yield the "
                    "same rows; make it in the child, and do not wrap it in a DataLoader"
                )
            with self._starting:
                if self._closed:
                    raise StateError("the loader is closed; make a new one")
                self._native = self._native or self._start()
        return self._native

    def _start(self) -> _native.Loader:
        data, framework, sharding = self._dataset, self._framework, self._sharding
        place = _cluster.locate(self._settings["rank"], self._settings["world_size"])
        settings: dict[str, Any] = dict(
            self._settings, rank=place.rank, world_size=place.world_size
        )
        native = _placement.open_loader(data._native, settings, framework, sharding)
        if self._resume is not None:
            native.restore(self._resume)
        schema = schema_of(native.fields(), native.varying())
        self._check_names(list(schema))
        self._form = _delivery.Form(
            schema=schema,
            output=self._output,
            device=native.device(),
            batch_size=int(settings["batch_size"]),
            world_size=place.world_size,
            rows=len(data),
            drop_last=bool(settings["drop_last"]),
        )
        narrow = _jax.narrow_columns(data, settings, schema)
        self._delivery = _delivery.delivery(self._form, framework, sharding, narrow)
        views = dict(settings.get("views", ()))
        self._witness = _agreement.Witness(self._site, self._kind, place, data, views)
        self._place = place
        _cluster.announce(place)
        for reason in native.reasons():
            _log.debug("%s", reason)
        _lifetime.running.add(self)
        return native

    def _warn_of_loss(self, epoch: int | None, stacklevel: int) -> None:
        if loss := self._started().loss({"epoch": epoch}):
            warnings.warn(loss, RuntimeWarning, stacklevel=stacklevel + 1)

    def _begin_pass(self) -> tuple[_native.Loader, int, Callable[[], None] | None]:
        """The loader, the new pass's number, and a check to call before its second batch."""
        if self._count.sits_out:
            self._count.sits_out = False
            raise StopIteration
        native = self._started()
        _cluster.confirm(
            self._place, self._settings["rank"], self._settings["world_size"], "loader"
        )
        self._warn_of_loss(None, stacklevel=3)
        _wrappers.check_pass(native, self._place.world_size)
        return native, native.begin_pass(), self._witness.begin(native)

    def _stop(self) -> None:
        self._closed = True
        if self._native:
            self._native.close()
