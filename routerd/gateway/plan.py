"""What a gateway process is told: by its launcher, on a pipe, and by the daemon."""

from msgspec import Struct

from routerd.gateway.settings import ProviderSettings
from routerd.routing.catalog import Model
from routerd.routing.route import Route


class Plan(Struct, frozen=True):
    upstream: str  # where requests for Claude went before there was a gateway
    providers: dict[str, ProviderSettings]
    targets: tuple[Model, ...]
    daemon_socket: str


class Question(Struct, frozen=True):
    session_id: str
    agent_id: str | None = None


class Choice(Struct, frozen=True):
    """The daemon's latest choice for a conversation."""

    route: Route | None = None  # its model is a full id, or a target's name
    by_mod: bool = False  # whether a mod applies it to the requests of each turn
