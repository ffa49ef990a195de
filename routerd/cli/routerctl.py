"""The routerctl command. Each subcommand is imported only when it is run, which keeps start-up short."""

import importlib
import keyword

import click

from routerd import __version__
from routerd.cli.group import SETTINGS, Group

COMMANDS = (
    *("install", "uninstall", "chat", "explain", "feedback", "stats", "dashboard", "doctor", "config"),
    *("import", "replay", "calibrate", "tune", "export-benchmark", "team", "purge"),
    *("graph", "profile", "init", "run", "shadow", "gateway"),
)


class Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = cmd_name.replace("-", "_") + ("_" if keyword.iskeyword(cmd_name) else "")
        command: click.Command = importlib.import_module(f"routerd.cli.{module}").command
        return command


@click.group(cls=Commands, context_settings=SETTINGS)
@click.version_option(__version__, prog_name="routerctl")
def main() -> None:
    """Give each Claude Code turn the cheapest model and effort that is enough for it.

    \b
    Example:
      routerctl install    # from then on, plain `claude` is routed
    """
