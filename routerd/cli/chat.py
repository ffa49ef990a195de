from contextlib import ExitStack

import click

from routerd.cli.output import say
from routerd.daemon import lifecycle
from routerd.errors import UserError
from routerd.home import Home


@click.command("chat", context_settings={"ignore_unknown_options": True})
@click.option("--gateway", is_flag=True, help="Also reach other providers' models, through a loopback gateway.")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[PROMPT] [-- CLAUDE_ARGS]")
@click.pass_context
def command(context: click.Context, gateway: bool, arguments: tuple[str, ...]) -> None:
    """Run `claude` routed, with nothing installed.

    \b
    Example:
      routerctl chat "fix the failing test" -- --permission-mode plan
    """
    from routerd.claude import launch

    home = Home()
    launch.executable()
    try:
        lifecycle.start(home)
    except UserError as error:
        say(f"Routing is off: {error}", colour="yellow", err=True)
    with ExitStack() as stack:
        variables: dict[str, str] = {}
        if gateway:
            from routerd import config
            from routerd.gateway.launch import gateway as start_gateway

            settings = config.load(home)
            variables = stack.enter_context(start_gateway(home, settings.providers, settings.models))
        status = launch.run(home, arguments, variables)
    context.exit(status)
