"""Which repositories' test commands the user has agreed to run: each by its exact text, in that repository alone."""

import hashlib
import os
from pathlib import Path

from routerd import files
from routerd.home import Home
from routerd.ledger.repository import repository_of


def is_trusted(home: Home, root: Path, command: str) -> bool:
    return _mark(home, root, command).is_file()


def trust(home: Home, root: Path, command: str) -> None:
    home.prepare()
    files.write(_mark(home, root, command), _text(root, command))


def _mark(home: Home, root: Path, command: str) -> Path:
    return home.data / "trusted" / hashlib.sha256(_text(root, command)).hexdigest()


def _text(root: Path, command: str) -> bytes:
    return os.fsencode(f"{repository_of(root)!r}\n{command}\n")
