"""The routerctl command. Each subcommand is imported only when it is run, which keeps start-up short."""

import importlib
import keyword

import click

from routerd import __version__
from routerd.cli.group import SETTINGS, Group

SECTIONS = {
    "Set up": ("install", "uninstall", "config", "doctor"),
    "Route": ("chat", "explain", "run", "gateway"),
    "See what it saves": ("stats", "dashboard", "import", "replay", "export-benchmark", "purge"),
    "Teach it": ("feedback", "calibrate", "tune", "shadow", "team"),
    "Describe a repository": ("graph", "profile", "init"),
}
COMMANDS = [name for names in SECTIONS.values() for name in names]
MAX_SUMMARY = 120


class Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = cmd_name.replace("-", "_") + ("_" if keyword.iskeyword(cmd_name) else "")
        command: click.Command = importlib.import_module(f"routerd.cli.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """In sections, with each summary wrapped where click would cut it."""
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(MAX_SUMMARY)) for name, each in commands if each]
                )


@click.group(cls=Commands, context_settings=SETTINGS)
@click.version_option(__version__, prog_name="routerctl")
def main() -> None:
    """Give each Claude Code turn the cheapest model and effort that is enough for it.

    The daemon itself is managed with `routerd`.

    \b
    Example:
      routerctl install    # from then on, plain `claude` is routed
    """
