"""Find a git repository's root and commit by reading its files. Commands import this, so it stays light."""

import os
import re
from pathlib import Path

PROJECT_FILE = ".routerd.toml"
COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def find_root(folder: Path | str) -> Path | None:
    """The root of the work tree that holds this folder, or None outside git."""
    start = Path(os.path.realpath(folder))
    return next((root for root in (start, *start.parents) if _line(git_folder(root) / "HEAD")), None)


def root_or_folder(folder: Path) -> Path:
    return find_root(folder) or folder


def project_root(folder: Path) -> Path:
    """The folder to index: the work tree, else the nearest with a `.routerd.toml`, else this one.

    A home folder that is a repository of dotfiles does not make one project of everything in it.
    """
    home = Path.home().resolve()
    root = find_root(folder)
    if root and not home.is_relative_to(root):
        return root
    below_home = (each for each in (folder, *folder.parents) if not home.is_relative_to(each))
    return next((each for each in below_home if _text(each / PROJECT_FILE, 1)), folder)


def git_folder(root: Path) -> Path:
    """Where this work tree keeps its HEAD. In a linked worktree or a submodule, `.git` is a file that says where."""
    pointer = _line(root / ".git").removeprefix("gitdir: ")
    return Path(os.path.normpath(root / (pointer or ".git")))


def main_root(root: Path) -> Path:
    """The repository that a linked worktree belongs to; for any other root, the root itself."""
    shared = _shared_folder(root)
    if shared == git_folder(root):
        return root
    return shared.parent if shared.name == ".git" else shared


def head_commit(root: Path) -> str:
    """HEAD's commit, or "" before the first commit and where refs are kept in a reftable."""
    head = _line(git_folder(root) / "HEAD")
    if head.startswith("ref: "):
        shared, ref = _shared_folder(root), head.removeprefix("ref: ")
        head = _line(shared / ref) or _packed(shared / "packed-refs", ref)
    return head if COMMIT.fullmatch(head) else ""


def _shared_folder(root: Path) -> Path:
    own = git_folder(root)
    return Path(os.path.normpath(own / _line(own / "commondir")))


def _packed(file: Path, ref: str) -> str:
    before, found, _ = _text(file, 1 << 20).partition(f" {ref}\n")  # branches sort before the many remotes and tags
    return before.rpartition("\n")[2] if found else ""


def _line(file: Path) -> str:
    return _text(file, 4096).partition("\n")[0].strip()


def _text(file: Path, limit: int) -> str:
    try:
        if not file.is_file():  # opening a named pipe would block
            return ""
        with file.open("rb") as stream:
            return os.fsdecode(stream.read(limit))
    except (OSError, ValueError):
        return ""
