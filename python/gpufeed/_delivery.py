"""What a plain pass makes of each batch: a dict, a tuple or one column, of a framework's arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _frameworks, _jax, _torch
from ._errors import SettingError
from ._fields import Field
from ._native import Delivery
from ._values import listed


class Form(NamedTuple):
    """The batches of a loader that has started."""

    #: All columns, also those that `output` leaves out.
    schema: dict[str, Field]
    output: str | list[str] | None
    device: str
    batch_size: int
    world_size: int
    #: The rows of the dataset.
    rows: int
    drop_last: bool

    def check_fixed(self, setting: str) -> None:
        """Refuses columns whose shape differs from batch to batch."""
        if found := [name for name, field in self.wanted().items() if field.is_ragged]:
            raise SettingError(
                f"{setting}: needs batches of one shape, and that of column {found[0]!r} varies; "
                "leave it out with `output`, or if it holds lists give it Pad(multiple=n, max_length=n)"
            )

    def wanted(self) -> dict[str, Field]:
        """The columns that are delivered, in the schema's order."""
        names = set(self.schema if self.output is None else listed(self.output))
        return {name: field for name, field in self.schema.items() if name in names}

    def left_over(self, position: int = 0) -> int:
        """The rows that do not make a whole step in an epoch from there. All ranks agree on it."""
        return 0 if self.drop_last else (self.rows - position) % (self.batch_size * self.world_size)


def delivery(form: Form, framework: str | None, sharding: Any, narrow: set[str]) -> Delivery:
    """`narrow` names the columns whose integers are known to fit in 32 bits."""
    wanted = form.wanted()
    places = {name: at for at, name in enumerate(wanted)}
    output: int | list[int] | None = None
    if form.output is not None:
        is_one = isinstance(form.output, str)
        output = places[str(form.output)] if is_one else [places[name] for name in form.output]

    def by_column(values: Mapping[str, Any]) -> list[Any]:
        return [values.get(name) for name in form.schema]

    module: Any = framework and _frameworks.load(framework)
    if framework == "torch" and form.device != "cpu":
        # PyTorch tracks streams only for its own memory, so our kernels write into some of that.
        allocators = {
            name: (name, _torch.allocator(module, form.device, field.dtype))
            for name, field in wanted.items()
        }
        stream = _torch.current_stream(module, form.device)
        return Delivery.allocated(by_column(allocators), output, stream)
    columns = {
        name: (name, *_conversion(framework, module, name, field)) for name, field in wanted.items()
    }
    if framework != "jax" or not wanted:
        return Delivery(by_column(columns), output)
    spread = None if sharding is None else _spread(form, sharding)
    importer = _jax.Importer(form.device, wanted, narrow, spread)
    return Delivery(by_column(columns), output, importer)


def _conversion(framework: str | None, module: Any, name: str, field: Field) -> tuple[str, Any]:
    """How the native module converts a column, and the type or function that it does so with."""
    if framework == "torch":
        return "from_capsule", module.utils.dlpack.from_dlpack
    if framework != "numpy":
        return "array", None
    if field.dtype == "bfloat16":
        raise SettingError(f'framework: NumPy has no bfloat16; add Cast("float32") to {name!r}')
    return "numpy", module.dtype(field.dtype)


def _spread(form: Form, sharding: Any) -> _jax.Spread:
    """Refuses now a last batch that would otherwise fail after a whole epoch."""
    form.check_fixed("sharding")
    spread = _jax.Spread(sharding, form.wanted(), form.world_size)
    spread.check(
        form.batch_size, "change batch_size, or give a dict with a sharding for each column"
    )
    if (left := form.left_over()) and spread.spans_processes and left % form.world_size:
        raise SettingError(
            f"sharding: spans processes, but an epoch's last {left} rows do not divide among "
            f"{form.world_size} ranks; give the loader drop_last=True"
        )
    if left and left % form.world_size == 0:
        spread.check(left // form.world_size, "that is an epoch's last, so give drop_last=True")
    return spread
