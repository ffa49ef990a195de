"""The routerd command: the daemon's lifecycle."""

import os
from datetime import timedelta
from typing import Any

import click

from routerd import __version__
from routerd.cli import logs, options, service
from routerd.cli.group import SETTINGS, Group
from routerd.cli.output import fields, listed, say, show_json
from routerd.daemon import lifecycle, lock, wire
from routerd.home import Home

NOT_RUNNING = 3  # as systemctl and init scripts have it


@click.group(cls=Group, context_settings=SETTINGS)
@click.version_option(__version__, prog_name="routerd")
def main() -> None:
    """Run the daemon that decides each turn's route. Clients start it when they need it.

    \b
    Example:
      routerd status
    """


@main.command()
@click.option("--foreground", is_flag=True, help="Stay attached, and log to the terminal too.")
def start(foreground: bool) -> None:
    """Start the daemon, and return once it is ready.

    \b
    Example:
      routerd start
    """
    if foreground:
        # The daemon speaks no TLS, and importing aiohttp would read every certificate, twice.
        os.environ["SSL_CERT_FILE"] = os.devnull
        from routerd.daemon.server import serve

        serve(Home())
    else:
        say(f"routerd is running (process {lifecycle.start(Home())['pid']}).")


@main.command()
def stop() -> None:
    """Stop the daemon, and return once it has gone.

    \b
    Example:
      routerd stop
    """
    say("routerd has stopped." if lifecycle.stop(Home()) else "routerd was not running.")


@main.command()
@click.pass_context
def restart(context: click.Context) -> None:
    """Stop the daemon and start it again.

    \b
    Example:
      routerd restart
    """
    lifecycle.stop(Home())
    context.invoke(start)


@main.command()
@options.as_json
@click.pass_context
def status(context: click.Context, as_json: bool) -> None:
    """Say whether the daemon is running. Exits 0 if it is, 3 if not.

    \b
    Example:
      routerd status --json
    """
    home = Home()
    report = wire.post(home.socket, "/status", {}, None) if lifecycle.probe(home) else None
    if as_json:
        absent = {"running": False, "pid": None, "socket": str(home.socket), "dashboard": None, "version": __version__}
        show_json(report or absent)
    elif report:
        _show(report)
    elif pid := lock.holder(home):
        say(f"routerd (process {pid}) is not answering. `routerd start` replaces it.")
    else:
        say("routerd is not running. Start it with `routerd start`.")
    context.exit(0 if report else NOT_RUNNING)


def _show(report: dict[str, Any]) -> None:
    repositories = [f"{each['root']} ({each['state']}, {each['files']:,} files)" for each in report["repositories"]]
    say(f"routerd {report['version']} is running (process {report['pid']}).")
    fields(
        [
            ("Uptime", timedelta(seconds=report["uptime_seconds"])),
            ("Memory", f"{report['memory_bytes'] / 2**20:.0f} MB"),
            ("Socket", report["socket"]),
            ("Dashboard", report["dashboard"] or "not available: see `routerd logs`"),
            ("Sessions", report["sessions"]),
            *listed("Repositories", repositories or ["none"]),
        ]
    )
    for area, problem in report["problems"].items():
        if problem:
            say(f"{area.capitalize()}: {problem}", colour="yellow")


main.add_command(service.command)
main.add_command(logs.command)
