"""Whether an agent's definition chooses its own route. The client shows that only if the parent's differs."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from routerd.claude import flags
from routerd.home import claude_folder

BUILT_IN = "engine"
MAX_DEFINITIONS = 1000
HEAD_BYTES = 64 << 10


def chosen(kind: str, cwd: Path, arguments: Sequence[str]) -> set[str]:
    """Which of "model" and "effort" it names. One that cannot be found counts as the latter, and so is not routed."""
    definition = _from_flag(kind, arguments) or _from_files(kind, cwd, arguments) or {"effort": ""}
    return {half for half in ("model", "effort") if definition.get(half, "inherit") != "inherit"}


def _from_flag(kind: str, arguments: Sequence[str]) -> dict[str, str] | None:
    with suppress(ValueError, LookupError, TypeError):
        return dict(json.loads(flags.value(arguments, "--agents") or "")[kind])
    return None


def _from_files(kind: str, cwd: Path, arguments: Sequence[str]) -> dict[str, str] | None:
    paths = (path for folder in _folders(kind, cwd, arguments) for path in folder.rglob("*.md") if path.is_file())
    for path in islice(paths, MAX_DEFINITIONS):
        with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
            head = file.read(HEAD_BYTES).lstrip().removeprefix("---").partition("\n---")[0]
            fields = dict(re.findall(r"""^(\w+):[ \t]*["']?([^"'#\s]+)""", head, re.MULTILINE))
            if fields.get("name", path.stem) == kind.rpartition(":")[2]:
                return fields
    return None


def _folders(kind: str, cwd: Path, arguments: Sequence[str]) -> Iterator[Path]:
    """Where definitions are kept, in the client's order of precedence."""
    plugin, colon, _ = kind.partition(":")
    if not colon:
        yield from (folder / ".claude" / "agents" for folder in (cwd, *cwd.parents))
        yield claude_folder() / "agents"
    elif re.fullmatch(r"[\w.-]+", plugin):
        if folder := flags.value(arguments, "--plugin-dir"):
            yield cwd / folder / "agents"
        yield from sorted(claude_folder().glob(f"plugins/cache/*/{plugin}/*/agents"), reverse=True)
        yield claude_folder() / "skills" / plugin / "agents"
