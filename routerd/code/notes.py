"""Find what CLAUDE.md, AGENTS.md, rules and memory files call fragile or critical."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from routerd.code.paths import folder_of, name_of
from routerd.code.root import main_root
from routerd.home import claude_folder, claude_project

MAX_FILES, MAX_BYTES, MAX_NOTES = 200, 100_000, 200
MAX_SENTENCE = 500
NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md")

_WARNING = re.compile(
    r"(?<!not )(?<!n't )(?<!non-)(?<!longer )(?<!case-)(?<!case )(?<![/_.`])\b"
    r"(fragile|brittle|critical|dangerous|delicate|risky|high[- ]risk|sensitive|tricky|error[- ]prone|load[- ]bearing"
    r"|(?:easy|easily) to break|breaks easily|(?:be|very|extra|extremely) careful|with (?:\w+ )?(?:care|caution)"
    r"|(?:do not|don't|never) (?:touch|modify|change|edit))\b(?![/_`]|\.\w)",
    re.IGNORECASE,
)
# "CRITICAL: use tabs" and "Critical rules" stress an instruction, not any code.
_SHOUT = re.compile(
    r"^\W*critical\W*(?:[:!-]|$)|critical (?:\w+ )?(?:rule|instruction|requirement|guideline|convention|note|reminder)",
    re.IGNORECASE,
)
# A sentence that goes on about what the one before it named.
_REFERS_BACK = re.compile(
    r"\b(?:(?:it|this|they|these|them|t?here)\b|edit|chang|modif|touch)|^(?:\S+ ){0,2}\S+$", re.IGNORECASE
)
_CODE = re.compile(
    r"`([^`\s]+)`|(?<![\w`/:.-])([\w.*-]*(?:/[\w.*-]*|\w\.[a-z]{1,5}\b|\w\(\)|[a-z]_[a-z]\w*|[a-z][A-Z]\w*)+)"
)
_PART = re.compile(
    r"\b(\w{3,}) (?:module|package|folder|directory|service|code|layer|engine|logic)\b|\b[Tt]he (\w{3,}) (?:is|are)\b"
)
_HERE = re.compile(r"\bhere\b|\bthis (?:module|package|folder|directory|service|code)\b|\bthese files\b", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
_RULE_PATHS = re.compile(r"^paths:(.*(?:\n[ \t-].*)*)", re.MULTILINE)
_BRACES = re.compile(r"\{([\w*./,-]{1,200})\}")
_GLOB = re.compile(r"(?!-)(?:[\w*./-]|\{[\w*./,-]{1,200}\}){1,200}")
_FENCE = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
_BLOCK_START = re.compile(r"\n(?=[ \t]*(?:[-*+|#\n]|\d+\.))|(?<=:)\n")
_IMPORT = re.compile(r"(?:^|\s)@([\w.~/-]+\.md)\b")


class Note(Struct, frozen=True):
    subject: str  # a glob, or the name of a definition
    warning: str  # "fragile"
    source: str  # "CLAUDE.md"


def is_note(path: str) -> bool:
    return name_of(path) in NAMES or (".claude/rules/" in path and path.endswith(".md"))


def read_notes(root: Path, paths: Iterable[str]) -> list[Note]:
    """The notes that apply to a repository that holds these paths."""
    claude = claude_folder()
    memory = claude_project(main_root(root)) / "memory"
    folders = (root / ".claude/rules", root / ".claude/agent-memory", claude / "rules", memory)
    files = [*(root / name for name in NAMES), claude / "CLAUDE.md"]
    walks = (step for folder in folders for step in islice(os.walk(folder), MAX_FILES))
    files += sorted(Path(folder, name) for folder, _, names in walks for name in names if name.endswith(".md"))
    queue = deque((file, "") for file in files)
    queue += ((root / path, folder_of(path).partition(".claude")[0]) for path in paths if is_note(path))
    notes: dict[str, Note] = {}
    seen: set[Path] = set()
    while queue and len(seen) < MAX_FILES:
        file, folder = queue.popleft()
        if file not in seen and (text := _read(file)):
            seen.add(file)
            for subject, warning in warnings(text, folder.rstrip("/")):
                notes.setdefault(subject, Note(subject, warning, file.name))
            imported = (Path(os.path.realpath(file.parent / name)) for name in _IMPORT.findall(text)[:MAX_FILES])
            queue += ((each, folder) for each in imported if each.is_relative_to(root) or each.is_relative_to(claude))
    return list(notes.values())[:MAX_NOTES]


def warnings(text: str, folder: str = "") -> Iterator[tuple[str, str]]:
    """What a Markdown file in this folder warns about, each with the words of warning."""
    here = [f"/{folder}"] if folder else []
    ruled: list[str] = []
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        ruled = [glob for paths in _RULE_PATHS.findall(front[1]) for glob in _globs(paths)]
    heading = lead = ""  # the warning in the section's heading, and in the line that opens a list
    topic: list[str] = []
    for block in filter(None, map(str.strip, _BLOCK_START.split(_FENCE.sub("", text)))):
        if block.startswith("#"):
            title, _, block = block.partition("\n")
            heading, lead, topic = _warning(title), "", _subjects(title, folder)
            yield from ((subject, heading) for subject in topic if heading)
        listed = block.startswith(("-", "*", "+", "|"))
        before: list[str] = []
        for sentence in re.split(r"(?<=[.!?;]) ", " ".join(block.split())):
            own, subjects = _warning(sentence), _subjects(sentence, folder)
            if warning := own or (listed and not before and (lead or heading)):
                implied = (
                    (before if _REFERS_BACK.search(sentence) else [])
                    or topic
                    or ruled
                    or (here if _HERE.search(sentence) else [])
                )
                yield from ((subject, warning) for subject in subjects or (implied if own else []))
            before = subjects or before
        if not listed:
            lead = _warning(block) if block.endswith(":") else ""


def _globs(listed: str) -> Iterator[str]:
    """The globs in a rule's `paths`, with the braces in `*.{ts,tsx}` written out."""
    pending = deque(_GLOB.findall(listed))
    for _ in range(MAX_NOTES):
        if not pending:
            break
        if choice := _BRACES.search(glob := pending.popleft()):
            pending += (glob.replace(choice[0], each, 1) for each in choice[1].split(","))
        else:
            yield glob


def _warning(sentence: str) -> str:
    found = _WARNING.search(_SHOUT.sub("", sentence[:MAX_SENTENCE]))
    return found[1].lower() if found else ""


def _subjects(sentence: str, folder: str) -> list[str]:
    sentence = sentence[:MAX_SENTENCE].replace("**", "") if "/**" not in sentence else sentence[:MAX_SENTENCE]
    names = [(quoted or bare).removesuffix("()").rstrip(".").lstrip("@") for quoted, bare in _CODE.findall(sentence)]
    if not names:
        words = [
            one or other for one, other in _PART.findall(sentence) if (one or other).lower() not in ("this", "the")
        ]
        return [glob for word in words for glob in (word, f"{word}.*")]
    under = f"/{folder}/**/" if folder else "**/"
    return [
        under + name.removeprefix("./").lstrip("/") if folder or "/" in name else name
        for name in names
        if name.strip("*/.") not in ("", "src")  # a note that names all the source singles nothing out
    ]


def _read(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            return stream.read(MAX_BYTES)
    except OSError:
        return ""
