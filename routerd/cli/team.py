from pathlib import Path

import click

from routerd.cli import options
from routerd.cli.output import say, show_json
from routerd.daemon.client import call
from routerd.home import Home


@click.group()
def command() -> None:
    """Share outcomes with colleagues, through a repository's .routerd/team folder.

    \b
    Example:
      routerctl team export
    """


@command.command()
@options.path
@options.as_json
def export(path: Path, as_json: bool) -> None:
    """Write your new outcomes to a file of their own, for you to commit.

    It holds no prompt, name, command or absolute path, and never conflicts with another export.

    \b
    Example:
      routerctl team export && git add .routerd/team
    """
    done = call(Home(), "/team/export", {"folder": str(path)})
    if as_json:
        show_json(done)
    elif done["file"]:
        say(f"Wrote {done['outcomes']:,} outcomes of {done['turns']:,} turns to {done['file']}. Commit it.")
    else:
        say("Nothing new to export. Outcomes come from tests, reactions and `routerctl feedback`.")


@command.command("import")
@options.path
@options.as_json
def import_(path: Path, as_json: bool) -> None:
    """Learn from the outcomes that others have committed. It is safe to repeat.

    They shift assessments in this repository, at half the weight of your own, and are in none of your figures.

    \b
    Example:
      git pull && routerctl team import
    """
    done = call(Home(), "/team/import", {"folder": str(path)})
    if as_json:
        return show_json(done)
    change = f"{done['changed']:,} changed by this import" if done["changed"] else "nothing new"
    say(f"Learning from {done['outcomes']:,} outcomes of {done['turns']:,} turns by others: {change}.")
    left_out = {"own": "of your own turns", "expired": "out of date", "unreadable": "unreadable lines"}
    if notes := [f"{done[name]:,} {words}" for name, words in left_out.items() if done[name]]:
        say(f"Left out: {', '.join(notes)}.", dim=True)
    return None
