"""Changing a file that the user cares about: show the change, keep a copy, and never leave half of it."""

import difflib
import os
import tempfile
import time
from pathlib import Path


def write(path: Path, content: str | bytes) -> None:
    """Replace a file atomically. A symlink keeps pointing at it and its mode is kept; a new file is private."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        path.write_bytes(data)
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            if target.exists():
                os.fchmod(descriptor, target.stat().st_mode)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)


def back_up(path: Path, folder: Path) -> Path:
    copy = folder / f"{path.name}.{time.strftime('%Y%m%d-%H%M%S')}.{time.time_ns() % 10**9:09d}"
    write(copy, path.read_bytes())
    return copy


def diff(path: Path, before: str, after: str) -> str:
    return "\n".join(difflib.unified_diff(before.splitlines(), after.splitlines(), str(path), str(path), lineterm=""))
