import sys
from typing import Any

import click

from routerd.cli import options
from routerd.cli.output import say, show_json
from routerd.home import Home

STARTER = """# routerd's configuration. Every setting is optional: `routerctl config show` lists the values in force.

[routing]
# dial = "balanced"  # or "economy", "quality"
# ceiling = "opus"   # lets routerd go above your own default model
"""


@click.command("config")
@click.argument(
    "action",
    type=click.Choice(["edit", "path", "show"], case_sensitive=False),
    required=False,
    metavar="[edit|path|show]",
)
@options.as_json
def command(action: str | None, as_json: bool) -> None:
    """Open the configuration in your editor, print its path, or show the values in force.

    With no action it opens the editor on a terminal, and shows the values elsewhere. A saved change applies at once.

    \b
    Example:
      routerctl config show
    """
    home = Home()
    if action == "path":
        return show_json({"path": str(home.config)}) if as_json else say(str(home.config))

    import msgspec
    import tomlkit

    from routerd import config, files

    if action == "edit" or (not action and not as_json and sys.stdout.isatty()):
        if not home.config.exists():
            files.write(home.config, STARTER)
        click.edit(filename=str(home.config))
        config.load(home)
        return say(f"{home.config} is valid.")
    values = msgspec.to_builtins(config.load(home))
    return show_json(values) if as_json else say(tomlkit.dumps(_without_unset(values)).rstrip())


def _without_unset(values: Any) -> Any:
    """TOML has no null."""
    if isinstance(values, dict):
        return {key: _without_unset(value) for key, value in values.items() if value is not None}
    return values
