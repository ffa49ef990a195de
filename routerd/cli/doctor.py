import platform
from pathlib import Path

import click

from routerd import __version__
from routerd.cli import options
from routerd.cli.output import fields, say, show_json
from routerd.code.root import root_or_folder
from routerd.home import Home

MARKS = {"ok": ("✓", None), "warning": ("!", "yellow"), "failure": ("✗", "red")}


@click.command("doctor")
@click.option("--verbose", is_flag=True, help="Add versions and paths, in a report that is safe to paste.")
@options.path
@options.as_json
@click.pass_context
def command(context: click.Context, verbose: bool, path: Path, as_json: bool) -> None:
    """Check the whole chain, and say how to mend what is wrong. Exits 1 on a failure.

    \b
    Example:
      routerctl doctor --verbose
    """
    import msgspec

    from routerd.doctor import Doctor

    home, root = Home(), root_or_folder(path)

    def shown(text: str) -> str:
        """A report to paste names neither the user nor their project."""
        if not verbose:
            return text
        for folder, name in sorted({Path.home(): "~", root: "REPOSITORY"}.items(), reverse=True):
            text = text.replace(str(folder), name) if folder.name else text
        return text

    checks = []
    for found in Doctor(home, root).checks():
        checks.append(check := msgspec.structs.replace(found, detail=shown(found.detail)))
        if not as_json:
            mark, colour = MARKS[check.level]
            say(f"{mark} {check.name:<14} {check.detail}", colour=colour)
    healthy = all(check.level != "failure" for check in checks)
    about = {
        "Version": __version__,
        "Python": platform.python_version(),
        "System": f"{platform.system()} {platform.release()} {platform.machine()}",
        "Data": shown(str(home.data)),
        "Configuration": shown(str(home.config)),
    }
    if as_json:
        show_json({"ok": healthy, "checks": msgspec.to_builtins(checks), "about": about})
    elif verbose:
        say()
        fields(list(about.items()))
    context.exit(0 if healthy else 1)
