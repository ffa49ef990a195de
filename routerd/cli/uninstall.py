from pathlib import Path

import click

from routerd.cli import options
from routerd.cli.install import project
from routerd.cli.output import say, show_diff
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
    wiring = Wiring(home, options.root(path) if project else None)
    changes = wiring.uninstall()
    if dry_run:
        show_diff("\n".join(map(str, changes)) or "Nothing would change.")
        return
    if changes:
        wiring.apply(changes)
        say(f"routerd is uninstalled. Your history stays in {home.data}. `routerd stop` ends the daemon.")
    else:
        say(f"routerd was not installed for {wiring.root or 'this user'}.")
    if not project and Wiring(home, options.root(path)).installed:
        say("This repository has its own install. `routerctl uninstall --project` removes it.", colour="yellow")
