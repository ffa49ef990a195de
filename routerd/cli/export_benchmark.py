from pathlib import Path

import click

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
    import msgspec

    from routerd import files
    from routerd.ledger.database import opened
    from routerd.ledger.history import benchmark
    from routerd.ledger.stats import Scope

    home = Home()
    call(home, "/ledger/flush")
    with opened(home) as database, database.reading() as connection:
        turns = benchmark(connection, Scope(days, repository_of(path) if path else None), prompts=prompts)
    lines = msgspec.json.Encoder().encode_lines(turns)
    if out:
        files.write(out, lines)
        say(
            f"Wrote {counted(len(turns), 'turn')} to {out}."
            + (" Read its prompts before you share it." if prompts else "")
        )
    else:
        click.echo(lines, nl=False)
