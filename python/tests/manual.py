"""Reads the pages of the manual."""

import re

from support import ROOT

PAGES = ["README.md", *sorted(str(it.relative_to(ROOT)) for it in ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"^```(\w*)[^\n]*\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [code for kind, code in _BLOCK.findall((ROOT / page).read_text()) if kind == language]


def prose(page):
    return _BLOCK.sub("", (ROOT / page).read_text())


def table_rows(page):
    """Each row of each table, as a dict from a column's heading to its cell."""
    for table in re.findall(r"(?:^\|.*\n)+", prose(page), re.MULTILINE):
        lines = ([it.strip() for it in line[1:-1].split("|")] for line in table.splitlines())
        headings, _, *rows = lines
        yield from (dict(zip(headings, row, strict=True)) for row in rows)


def spans(cell):
    """The text between backticks."""
    return re.findall(r"`([^`]+)`", cell)
