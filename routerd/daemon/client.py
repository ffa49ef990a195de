"""How commands ask the daemon. Nothing heavy may be imported here."""

from typing import Any

from routerd.daemon import lifecycle, wire
from routerd.errors import UserError
from routerd.home import Home

TIMEOUT_SECONDS = 120


def call(home: Home, route: str, body: object = None, timeout: float | None = TIMEOUT_SECONDS) -> Any:
    """Ask the daemon, starting it if need be. A refusal is raised as UserError."""
    lifecycle.start(home)
    try:
        return wire.post(home.socket, route, body or {}, timeout)
    except OSError as error:
        raise UserError(f"the daemon did not answer ({error}). See {home.log}, or run `routerd restart`.") from error
