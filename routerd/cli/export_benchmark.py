from collections.abc import Iterator
from pathlib import Path

import click

from routerd import files
from routerd.cli import options
from routerd.cli.output import say
from routerd.daemon.client import call
from routerd.figures import counted
from routerd.home import Home
from routerd.ledger.repository import repository_of


@click.command()
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Default: standard output."
)
@click.option("--prompts", is_flag=True, help="Include prompt text, with secrets redacted, to be assessed afresh.")
@options.days
@options.only_path
def command(out: Path | None, prompts: bool, days: int | None, path: Path | None) -> None:
    """Write your turns as a file for `routerctl replay`.

    Each line is one turn, with its assessment, its tokens and its outcome. Turns with no known outcome are there too,
    because a turn's cost depends on the ones before it.

    \b
    Example:
      routerctl export-benchmark --out turns.jsonl
    """
    lines = "".join(past_turns(Home(), days, repository_of(path) if path else None, prompts=prompts)).encode()
    if out:
        files.write(out, lines)
        turns = counted(lines.count(b"\n"), "turn")
        warning = " Read its prompts before you share it." if prompts else ""
        say(f"Wrote {turns} to {out}.{warning}", err=not out.is_file())
    else:
        click.echo(lines, nl=False)


def past_turns(home: Home, days: int | None, repository: str | None = None, *, prompts: bool = False) -> Iterator[str]:
    """Pages of JSON lines."""
    ask, skip = {"days": days, "repository": repository, "prompts": prompts}, 0
    while skip is not None:
        page = call(home, "/ledger/history", ask | {"skip": skip})
        yield page["lines"]
        skip = page["next"]
