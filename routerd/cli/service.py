import click

from routerd.cli import options
from routerd.cli.output import say
from routerd.daemon import lifecycle
from routerd.home import Home


@click.group("service")
def command() -> None:
    """Have systemd or launchd keep the daemon running.

    \b
    Example:
      routerd service install
    """


@command.command()
@options.dry_run
def install(dry_run: bool) -> None:
    """Install and start the user service.

    \b
    Example:
      routerd service install --dry-run
    """
    from routerd import config
    from routerd.daemon.service import native

    home = Home()
    service, environment = native(home), lifecycle.environment(home)
    if dry_run:
        for path, text in service.render(lifecycle.FOREGROUND, environment).items():
            say(f"# {path}", dim=True, err=True)
            say(text)
    elif service.available():
        config.load(home)
        lifecycle.stop(home)
        home.prepare()
        service.start(lifecycle.FOREGROUND, environment)
        say(f"routerd is running under {service.manager} (process {lifecycle.start(home)['pid']}).")
    else:
        lifecycle.start(home)
        say(f"There is no {service.manager} for this user, so routerd runs on its own. Clients start it as needed.")


@command.command()
@options.dry_run
def uninstall(dry_run: bool) -> None:
    """Stop and remove the user service. Clients go back to starting the daemon themselves.

    \b
    Example:
      routerd service uninstall
    """
    from routerd.daemon.service import native

    service = native(Home())
    if not service.written:
        return say("The service is not installed.")
    if not dry_run:
        lifecycle.stop(service.home)
        service.uninstall()
    return say("\n".join(f"{'Would remove' if dry_run else 'Removed'} {path}" for path in service.paths))
