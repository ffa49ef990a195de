import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import click

from routerd.cli.options import Count
from routerd.cli.output import say
from routerd.home import Home

POLL_SECONDS = 0.2


@click.command("logs")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@click.option("-n", "--lines", type=Count(min=0), metavar="N", default=100, show_default=True, help="How many to show.")
def command(follow: bool, lines: int) -> None:
    """Show the end of the daemon's log.

    \b
    Example:
      routerd logs -f
    """
    path = Home().log
    if not path.exists():
        return say(f"There is no log yet. `routerd start` begins one at {path}.")
    with suppress(KeyboardInterrupt):
        kept: int | None = lines
        while _show(path, kept, follow):
            kept = None
    return None


def _show(path: Path, kept: int | None, follow: bool) -> bool:
    """Print one file's lines, and say whether the log has moved on to another."""
    with path.open(encoding="utf-8", errors="replace") as file:
        rotated = False
        while True:
            for line in deque(file, kept):
                say(line.rstrip("\n"))
            if rotated or not follow:
                return rotated
            kept = None
            time.sleep(POLL_SECONDS)
            with suppress(FileNotFoundError):
                rotated = not os.path.samestat(os.fstat(file.fileno()), path.stat())
