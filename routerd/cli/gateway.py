import os
import shlex
from contextlib import suppress

import click

from routerd.errors import UserError
from routerd.home import Home


@click.command()
def command() -> None:
    """Run a gateway to other providers' models, until Ctrl-C.

    Prints the variables to export in the shell that will run `claude`. They hold a secret, and last only as long as
    this command, so keep them out of settings files. `routerctl chat --gateway` does all this for one launch.

    \b
    Example:
      routerctl gateway
    """
    from routerd import config
    from routerd.gateway.launch import gateway

    home = Home()
    with suppress(KeyboardInterrupt), gateway(home, config.load(home)) as variables:
        click.echo("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
        os.wait()
        raise UserError("the gateway's process has ended. Run this again, and export the new variables.")
