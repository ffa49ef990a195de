import re
from pathlib import Path

import pytest

from scripts import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_up_to_date():
    stale = [path.name for path, text in reference.pages().items() if path.read_text() != text]
    assert stale == [], "run `python -m scripts.reference`"


def test_every_command_has_an_example():
    sections = (ROOT / "docs/commands.md").read_text().split("\n## ")[1:]
    assert [section.partition("\n")[0] for section in sections if "Example" not in section] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
