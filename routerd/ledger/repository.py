"""Under what name the ledger files a folder's turns. Commands import this, so it stays light."""

from pathlib import Path

from routerd.code.root import find_root, main_root


def repository_of(folder: Path | str) -> str:
    """The root of the main work tree, which its linked worktrees share, or the folder itself outside git."""
    root = find_root(folder)
    return str(main_root(root) if root else folder)
