"""The reference's tables name all that exists, and nothing else."""

import ast
import builtins
import inspect
import re
from collections import defaultdict

import gpufeed as gf
import pytest
from manual import spans, table_rows
from support import ROOT, python

ROWS = [
    row
    for page in ("reference", "transforms", "augmentation")
    for row in table_rows(f"docs/{page}.md")
]
SOURCES = [it.read_text() for part in ("host", "convert/src") for it in (ROOT / part).rglob("*.rs")]


def spellings(heading, rows=ROWS):
    """The code in all the columns that have this heading."""
    return [span for row in rows for span in spans(row.get(heading, ""))]


def public(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


def rust_items(pattern):
    """The name that `pattern` captures in the first line of each item, with the item's body."""
    item = re.compile(rf"^{pattern} \{{\n(.*?)^\}}", re.MULTILINE | re.DOTALL)
    return [found for source in SOURCES for found in item.findall(source)]


def rust_members():
    """Each type's public functions and variants."""
    members = defaultdict(set, {name: set() for name, _ in rust_items(r"pub struct (\w+)")})
    for name, body in rust_items(r"impl (\w+)"):
        members[name] |= set(re.findall(r"^    pub (?:\w+ )?fn (\w+)", body, re.MULTILINE))
    for name, body in rust_items(r"pub enum (\w+)"):
        members[name] |= set(re.findall(r"^    ([A-Z]\w*)", body, re.MULTILINE))
    for name, _ in rust_items(r"impl Default for (\w+)"):
        members[name].add("default")
    return dict(members)


def test_every_public_name_is_listed():
    cells = [cell for row in ROWS for heading, cell in row.items() if heading.startswith("Python")]
    listed = set(re.findall(r"`gf\.(\w+)", " ".join(cells)))
    # gf.Error heads the list of errors, and gf.Dataset and gf.Loader the tables of their methods.
    assert listed | {"Error", "Dataset", "Loader"} == set(gf.__all__)


def test_every_option_of_open_is_listed():
    assert {"source", *spellings("Python: `gf.open`")} == {*inspect.signature(gf.open).parameters}


def test_every_setting_of_a_loader_is_listed_with_its_default():
    rows = [row for row in ROWS if "default" in row]
    parameters = inspect.signature(gf.Loader).parameters
    assert {"data", *spellings("Python: `gf.Loader`", rows)} == {*parameters}
    for row in rows:
        for name in spans(row["Python: `gf.Loader`"]):
            if (default := parameters[name].default) is not None:
                assert ast.literal_eval(row["default"].strip("`")) == default, name
    in_rust = {"build", "plan", "fetches", *spellings("Rust: `LoaderBuilder`")}
    assert in_rust == rust_members()["LoaderBuilder"]


@pytest.mark.parametrize("owner", [gf.Dataset, gf.Loader])
def test_every_method_is_listed(owner):
    calls = spellings(f"Python: `gf.{owner.__name__}`", [it for it in ROWS if "default" not in it])
    assert {re.match(r"\w+", it)[0] for it in calls} - {"gf", "len", "iter"} == public(owner)


def test_keywords_exist():
    owners = {"Python": gf, "Python: `gf.Dataset`": gf.Dataset, "Python: `gf.Loader`": gf.Loader}
    for heading, owner in owners.items():
        for call in spellings(heading):
            if keywords := re.findall(r"(\w+)=", call):
                module, _, name = call.partition("(")[0].rpartition(".")
                function = getattr(gf if module else owner, name)
                assert {*keywords} <= {*inspect.signature(function).parameters}, call


def test_rust_spellings_exist():
    members = rust_members()
    for heading in {heading for row in ROWS for heading in row if heading.startswith("Rust")}:
        for code in spellings(heading):
            for owner, name in re.findall(r"\b([A-Z]\w+)::(\w+)", code):
                assert name in members[owner], code
            first = re.match(r"\w+", code)[0]
            assert first in (members if first[0].isupper() else members[spans(heading)[0]]), code


def test_flags_exist():
    flags = set(re.findall(r"--[\w-]+", python("-m", "gpufeed", "bench", "--help").stdout))
    listed = {it for it in spellings("command") if it.startswith("--")}
    assert listed and listed <= flags


def test_errors_have_the_bases_and_the_fields_that_are_listed():
    rows = [row for row in ROWS if "is also a" in row]
    for row in (row for row in rows if row["Python"]):
        error = getattr(gf, row["Python"].strip("`").removeprefix("gf."))
        assert issubclass(error, gf.Error)
        assert issubclass(error, getattr(builtins, row["is also a"].strip("`")))
        assert {*spans(row["attributes"])} <= public(error)

    body = next(body for _, body in rust_items("pub enum (Error)") if "Cuda {" in body)
    variants = re.findall(r"^    ([A-Z]\w*)(?: \{(.*?)^    \})?", body, re.MULTILINE | re.DOTALL)
    real = {(name, *re.findall(r"^ +(\w+):", own, re.MULTILINE)) for name, own in variants}
    assert {tuple(re.findall(r"\w+", it)[1:]) for it in spellings("Rust", rows)} == real


def test_every_key_of_the_report_is_listed(tmp_path):
    (tmp_path / "empty.jpg").touch()
    settings = {"transforms": {"image": gf.CenterCrop(8)}, "on_damaged": "zeros"}
    loader = gf.Loader(gf.open(tmp_path), **settings)
    list(loader)
    report = loader.report()

    assert {*spellings("key")} == {*report}
    for part in ("busy_seconds", "plan"):
        assert {*spellings(f"key in `{part}`")} == {*report[part]}
    # A report has these only for data in a bucket.
    ((_, fields),) = rust_items("pub struct (Network)")
    requests = set(re.findall(r"pub (\w+):", fields))
    assert {*spellings("key in `network`")} == requests

    inner = {"damaged": report.damaged[0], "device": report.device}
    for row in ROWS:
        name = row.get("key", row.get("key in `plan`", "")).strip("`")
        if keys := (inner | {"columns": report.plan.columns[0]}).get(name):
            assert {it for it in spans(row["meaning"]) if it.isidentifier()} == {*keys}

    numbers = spellings("key", [row for row in ROWS if row.get("unit")])
    listed = {*spellings("in `scalars()`"), *(it for it in numbers if report[it] is not None)}
    assert listed == {*report.scalars(), *(f"network_{it}" for it in requests)}
