from pathlib import Path

import click

from routerd.cli import options
from routerd.cli.install import project, repository
from routerd.cli.output import say, show_diff
from routerd.code.root import root_or_folder
from routerd.home import Home


@click.command("uninstall")
@project
@options.path
@options.dry_run
def command(project: bool, path: Path, dry_run: bool) -> None:
    """Undo `routerctl install`. It needs no daemon, and keeps your history.

    \b
    Example:
      routerctl uninstall
    """
    from routerd.claude.wiring import Wiring

    home = Home()
    wiring = Wiring(home, repository(project, path))
    changes = wiring.uninstall()
    if dry_run:
        show_diff("\n".join(map(str, changes)) or "Nothing would change.")
        return
    if changes:
        wiring.apply(changes)
        say(f"routerd is uninstalled for {wiring.root or 'this user'}. Your history stays in {home.data}.")
    else:
        say(f"routerd was not installed for {wiring.root or 'this user'}.")
    if Wiring(home).installed:
        say("It is still installed for this user. `routerctl uninstall` removes that.", colour="yellow")
    elif Wiring(home, root_or_folder(path)).installed:
        say("This repository has its own install. `routerctl uninstall --project` removes it.", colour="yellow")
    elif changes:
        say("`routerd stop` ends the daemon.")
