from pathlib import Path

import click

from routerd.cli import options
from routerd.cli.output import fields, moment, route_name, show_json
from routerd.daemon.client import call
from routerd.home import Home
from routerd.ledger.repository import repository_of


@click.command()
@click.argument(
    "verdict", type=click.Choice(["good", "bad"], case_sensitive=False), required=False, metavar="[good|bad]"
)
@click.option("--id", "prefix", metavar="PREFIX", help="The turn whose id starts so, in any repository.")
@options.path
@options.as_json
def command(verdict: str | None, prefix: str | None, path: Path, as_json: bool) -> None:
    """Say how the last turn went, or with no verdict, show it.

    The turn may still be running. Your latest verdict outweighs all other evidence, and routerd learns from it.
    After `bad`, that session's next turn gets a stronger route.

    \b
    Example:
      routerctl feedback bad
    """
    if prefix is not None and not prefix.strip():
        raise click.BadParameter("it is empty. Give the start of a turn's id.", param_hint="--id")
    ask = {"repository": repository_of(path), "id": prefix and prefix.strip(), "verdict": verdict}
    turn = call(Home(), "/ledger/feedback", ask)
    if as_json:
        show_json(turn)
        return
    fields(
        [
            ("turn", f"{turn['id']}  {moment(turn['at'])}"),
            ("route", route_name(turn["route"])),
            ("outcome", turn["outcome"]),
            *(("evidence", f"{sign['verdict']}: {sign['detail'] or sign['kind']}") for sign in turn["evidence"]),
        ]
    )
