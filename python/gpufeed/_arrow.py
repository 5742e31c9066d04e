"""pyarrow's tables, for the native reader of Arrow streams."""

import importlib
import json
from typing import Any

from . import _native
from ._dataset import Dataset
from ._errors import DataError
from ._paths import native_settings


def pyarrow() -> Any:
    return importlib.import_module("pyarrow")


class _Buffers(list[Any]):
    """A file that keeps what it is given. Arrow's writer gives it the table's own buffers."""

    closed = False
    write = list.append


def from_table(
    table: Any, options: dict[str, Any], advice: str, left_out: list[tuple[str, str]]
) -> Dataset:
    """`advice` says how to make categories of strings, and `left_out` is for `skipped`."""
    pa, buffers = pyarrow(), _Buffers()
    if table.num_columns and not table.num_rows:
        raise DataError("the table has 0 rows; give at least one")
    coded = _coded(table, options)
    if options["seq_len"] is not None:
        # Each chunk would be cut as a shard is, and lose its end.
        coded = coded.combine_chunks()
    framing = pa.ipc.IpcWriteOptions(allow_64bit=True)
    with pa.ipc.new_stream(pa.PythonFile(buffers, "w"), coded.schema, options=framing) as stream:
        stream.write_table(coded)
    settings = native_settings(options) | {"advice": advice, "left_out": left_out}
    native = _native.from_arrow(buffers, settings)
    return Dataset(native, from_table, table, options, advice, left_out)


def wanted(names: list[str], options: dict[str, Any]) -> set[str]:
    """The columns that may be opened, so that no time is spent on preparing the others."""
    chosen = set(options["columns"] or options["schema"] or names)
    chosen.update(options["images"] or (), options["ragged"] or ())
    return {name for name in names if name in chosen or f"{name}_length" in chosen} or set(names)


def _coded(table: Any, options: dict[str, Any]) -> Any:
    """Turns dictionaries into int64 codes, with their words where Hugging Face puts its classes'."""
    pa, classes, names = pyarrow(), {}, wanted(table.column_names, options)
    for number, field in enumerate(table.schema):
        if not pa.types.is_dictionary(field.type) or field.name not in names:
            continue
        chunks = table.column(number).unify_dictionaries().chunks
        words = [None if word is None else str(word) for word in chunks[0].dictionary.to_pylist()]
        codes = pa.chunked_array(chunk.indices for chunk in chunks).cast(pa.int64())
        if codes.null_count and field.name not in options.get("fill", ()):
            words += [None] * (None not in words)
            codes = codes.fill_null(words.index(None))
        table = table.set_column(number, field.name, codes)
        classes[field.name] = {"names": words}
    if not classes:
        return table
    known = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    features = known.get("info", {}).get("features", {}) | classes
    described = json.dumps({"info": {"features": features}})
    return table.replace_schema_metadata({"huggingface": described})
