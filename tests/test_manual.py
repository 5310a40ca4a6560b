"""The manual's examples run, and its links and its list of kinds are true."""

import re
from pathlib import Path

import pytest

from sbml_bden.hypotheses.beliefs import KINDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_kinds_are_listed_with_their_shares():
    rows = re.findall(
        r"^\| (`.*`) \| [a-z, ]+ \| ([\d.]+)", (ROOT / "docs/search.md").read_text(encoding="utf-8"), re.M
    )
    assert {kind: float(share) for kinds, share in rows for kind in re.findall(r"\w+", kinds)} == KINDS
