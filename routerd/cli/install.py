from pathlib import Path

import click

from routerd.cli import options
from routerd.cli.output import say, show_diff
from routerd.code.root import root_or_folder
from routerd.daemon import lifecycle
from routerd.home import Home

project = click.option(
    "--project", is_flag=True, help="For this repository alone, not for the user. --path implies it."
)


def repository(project: bool, path: Path) -> Path | None:
    named = click.get_current_context().get_parameter_source("path") is click.core.ParameterSource.COMMANDLINE
    return root_or_folder(path) if project or named else None


@click.command("install")
@project
@options.path
@options.dry_run
def command(project: bool, path: Path, dry_run: bool) -> None:
    """Route plain `claude` from now on.

    Links the plugin into Claude Code's skills folder and adds a status line, around yours if you have one. Your
    default model is not changed. It is safe to repeat.

    \b
    Example:
      routerctl install --dry-run
    """
    import shutil

    from routerd.claude import plugin
    from routerd.claude.wiring import Link, Wiring

    home = Home()
    wiring = Wiring(home, repository(project, path))
    changes = wiring.install()
    if dry_run:
        show_diff("\n".join(map(str, changes)) or "Nothing would change.")
        return
    plugin.write(home)
    lifecycle.start(home)
    wiring.apply(changes := wiring.install())  # a running client may have saved its settings meanwhile
    for change in changes:
        say(f"{'Linked' if isinstance(change, Link) else 'Changed'} {change.path}", dim=True)
    where = f" in {wiring.root}, once Claude Code trusts that folder" if wiring.root else ""
    undo = "routerctl uninstall --project" if wiring.root else "routerctl uninstall"
    say(f"Plain `claude` is {'now' if changes else 'already'} routed{where}. `{undo}` undoes this.")
    if changes:
        say("A session that is already open stays as it is. Restart it with `claude --continue`.")
    if wiring.read_only:
        say(f"{wiring.settings} is read-only, so there is no status line. Each turn still shows its route.")
    if not shutil.which("claude"):
        say("`claude` is not on PATH yet. routerd starts routing once Claude Code is installed.", colour="yellow")
