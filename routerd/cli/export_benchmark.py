import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from routerd import files
from routerd.cli import options
from routerd.cli.output import say
from routerd.cli.stats import only_path
from routerd.daemon.client import call
from routerd.home import Home
from routerd.ledger.repository import repository_of
from routerd.plural import counted


@click.command()
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Default: standard output."
)
@click.option("--prompts", is_flag=True, help="Include prompt text, with secrets redacted, to be assessed afresh.")
@options.days
@only_path
def command(out: Path | None, prompts: bool, days: int | None, path: Path | None) -> None:
    """Write your turns as a file for `routerctl replay`.

    Each line is one turn, with its assessment, its tokens and its outcome. Turns with no known outcome are there too,
    because a turn's cost depends on the ones before it.

    \b
    Example:
      routerctl export-benchmark --out turns.jsonl
    """
    turns = past_turns(Home(), days, repository_of(path) if path else None, prompts=prompts)
    lines = [json.dumps(turn, ensure_ascii=False, separators=(",", ":")).encode() + b"\n" for turn in turns]
    if out:
        files.write(out, b"".join(lines))
        say(
            f"Wrote {counted(len(lines), 'turn')} to {out}."
            + (" Read its prompts before you share it." if prompts else "")
        )
    else:
        click.echo(b"".join(lines), nl=False)


def past_turns(
    home: Home, days: int | None, repository: str | None = None, *, prompts: bool = False
) -> Iterator[dict[str, Any]]:
    ask, skip = {"days": days, "repository": repository, "prompts": prompts}, 0
    while skip is not None:
        page = call(home, "/ledger/history", ask | {"skip": skip})
        yield from page["turns"]
        skip = page["next"]
