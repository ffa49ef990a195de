"""Flags that mean the same in every command."""

from pathlib import Path

import click

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
path = click.option(
    "--path",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=".",
    metavar="DIR",
    help="A folder in the repository. Default: the current one.",
)
days = click.option("--days", type=click.IntRange(min=1), metavar="N", help="Only the last N days.")
dry_run = click.option("--dry-run", is_flag=True, help="Show what would be done, and do nothing.")


def root(folder: Path) -> Path:
    """The root of the repository that holds a folder, or the folder itself outside git."""
    from routerd.code.root import find_root

    return find_root(folder) or folder
