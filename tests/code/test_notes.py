import re

import pytest

from routerd.code.globs import Globs
from routerd.code.notes import read_notes, warnings
from routerd.home import claude_folder

FILES = ["src/sync/engine.py", "src/billing/tax.py", "src/log.py"]
ENGINE, TAX, LOG = FILES


@pytest.mark.parametrize(
    ("text", "folder", "flagged"),
    [
        ("`src/sync/engine.py` is fragile.", "", [ENGINE]),
        ("- **src/sync/** is **fragile**\n- src/log.py logs", "", [ENGINE]),
        ("Be careful with engine.py. Logging is in src/log.py.", "", [ENGINE]),
        ("Tax lives in `src/billing/`. It is\nvery brittle.", "", [TAX]),
        ("The billing module is critical.", "", [TAX]),
        ("## Do not touch\n\n- `src/sync/**`\n- tax.py\n\n## Others\n- src/log.py", "", [ENGINE, TAX]),
        ("These are fragile:\n- src/log.py\n\nAlso see:\n- tax.py", "", [LOG]),
        ("## src/sync/\nVery fragile.", "", [ENGINE]),
        ('---\npaths:\n  - "src/billing/**/*.py"\n---\nChanges are risky.', "", [TAX]),
        ('---\npaths: ["src/{sync,billing}/*.{py,pyi}"]\n---\nChanges are risky.', "", [ENGINE, TAX]),
        ("Everything in this folder is fragile.", "src/sync", [ENGINE]),
        ("`src/log.py` is not critical.", "", []),
        ("**CRITICAL**: always log through `src/log.py`.", "", []),
        ("## Critical Rules\n- Log through `src/log.py`", "", []),
        ("## CRITICAL\n- Log through `src/log.py`", "", []),
        ("## Critical files\n- `src/log.py`", "", [LOG]),
        ("Log through `src/log.py`. Never log sensitive data.", "", []),
        ("Never modify a test to make `src/` pass.", "", []),
        ("Names in `src/log.py` are case-sensitive.", "", []),
        ("Call `log.critical` from src/log.py", "", []),
        ("```\n# src/log.py is fragile\n```", "", []),
    ],
)
def test_what_a_note_warns_about(text, folder, flagged):
    globs = Globs(subject for subject, _ in warnings(text, folder))
    assert [path for path in FILES if globs.match(path)] == flagged


def test_every_kind_of_note_is_read(tree):
    files = {
        "CLAUDE.md": "\ufeffSee @docs/care.md and @../outside.md\r\n",
        "docs/care.md": "`imported` is fragile. See @../CLAUDE.md",
        "../outside.md": "`outside` is fragile",
        "CLAUDE.local.md": "`local` is fragile",
        "lib/AGENTS.md": "`nested` is fragile",
        ".claude/rules/deep/rule.md": "`ruled` is fragile",
    }
    memory = claude_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(tree.root)) / "memory" / "MEMORY.md"
    tree.write(files | {memory: "`remembered` is fragile"})
    subjects = {note.subject for note in read_notes(tree.root, files)}
    assert subjects == {"imported", "local", "/lib/**/nested", "ruled", "remembered"}
