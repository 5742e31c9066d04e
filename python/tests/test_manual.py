"""The README and docs/: their programs run, their links lead somewhere, and their picture is true."""

import os
import re
from xml.etree import ElementTree

import gpufeed as gf
import numpy as np
import pytest
from manual import PAGES, blocks, prose
from support import ROOT, python, torchrun

#: Pages whose Python is not run from top to bottom, and why.
NOT_RUN = {"docs/buckets.md": "it names a bucket; test_bucket_access.py has a local server"}


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Writes a page's Python to a file in a new working directory."""
    monkeypatch.setenv("KERAS_BACKEND", os.environ.get("KERAS_BACKEND", "jax"))
    monkeypatch.setenv("GPUFEED_INDEX_DIR", str(tmp_path / "index"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    def write(page):
        code = "\n".join(blocks(page, "python"))
        assert "://" not in code, f"{page} would contact a server; name it in NOT_RUN"
        (tmp_path / "page.py").write_text(code)
        return "page.py"

    return write


def figures(name, printed):
    return [float(it) for it in re.findall(rf"{name} (\d+\.\d+)", printed)]


def check_classifier(path):
    printed = python(path).stdout
    losses, (accuracy,) = figures("loss", printed), figures("accuracy", printed)
    assert losses[-1] < losses[0] * 0.7 and accuracy > 0.9


def check_language_model(path):
    losses = figures("loss", python(path).stdout)
    assert losses[-1] < losses[0] / 2


def check_forecaster(path):
    naive, model = figures("error", python(path).stdout)
    assert model < naive / 2


def check_stopped_and_resumed(path):
    def rows():
        return [np.loadtxt(f"rows-{rank}.txt", int) for rank in range(2)]

    before = figures("loss", torchrun(2, path, "--stop-at", 30).stdout)
    assert [len(own) for own in rows()] == [30 * 64] * 2
    after = figures("loss", torchrun(2, path).stdout)
    assert np.array_equal(np.sort(np.concatenate(rows())), np.arange(10_001))
    # The first loss after resuming comes too soon for a model that had started again to be as low.
    assert after[0] < before[0] / 2


GUIDES = {
    "docs/guides/clusters.md": check_stopped_and_resumed,
    "docs/guides/language-models.md": check_language_model,
    "docs/guides/photos.md": check_classifier,
    "docs/guides/tables.md": check_classifier,
    "docs/guides/time-series.md": check_forecaster,
}


@pytest.mark.frameworks
@pytest.mark.parametrize("page", [it for it in PAGES if it.startswith("docs/guides/")])
def test_a_guide_is_one_program_that_learns(page, program):
    assert len(blocks(page, "python")) == 1
    GUIDES[page](program(page))


@pytest.mark.frameworks
@pytest.mark.parametrize(
    "page", [it for it in PAGES if blocks(it, "python") and it not in GUIDES | NOT_RUN]
)
def test_the_code_of_a_page_runs_from_top_to_bottom(page, program):
    python(program(page))


def anchors(path):
    """What GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}


def test_links_within_the_repository_lead_to_a_file_and_a_heading():
    broken, found = [], 0
    for page in PAGES:
        for link in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
            name, _, anchor = link.partition("#")
            target = (ROOT / page).parent / name if name else ROOT / page
            found += 1
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page}: {link}")
    assert found and not broken


def test_the_picture_of_the_block_shuffle_shows_the_real_order():
    picture = ElementTree.parse(ROOT / "docs/images/block-shuffle.svg")

    def drawn(name):
        return [int(it.text) for it in picture.iterfind(f".//*[@id='{name}']/{{*}}text")]

    settings = {"shuffle": "block", "block_rows": 6, "lanes": 3, "seed": 0}
    order = gf.Loader(gf.open({"row": np.arange(36)}), 36, framework="numpy", **settings).peek()
    assert drawn("order") == order["row"].tolist()
    assert drawn("lanes") == order["row"].reshape(-1, 3).T.ravel().tolist()
