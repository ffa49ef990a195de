"""Flags that mean the same in every command."""

from pathlib import Path

import click

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


class Count(click.IntRange):
    name = "whole number"  # in errors, where click says "integer range"


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
path = click.option(
    "--path", type=_FOLDER, default=".", metavar="DIR", help="A folder in the repository. Default: the current one."
)
only_path = click.option(
    "--path", type=_FOLDER, metavar="DIR", help="Only the repository that holds this folder. Default: all of them."
)
days = click.option("--days", type=Count(min=1), metavar="N", help="Only the last N days.")
dry_run = click.option("--dry-run", is_flag=True, help="Show what would be done, and do nothing.")
