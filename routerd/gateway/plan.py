"""What a gateway process is told at its start. It arrives on a pipe, so no secret is in a file or a command line."""

from msgspec import Struct

from routerd.gateway.settings import ProviderSettings


class Target(Struct, frozen=True):
    """A provider's model."""

    name: str  # what the user, the client and the ledger call it
    id: str  # what the provider calls it
    provider: str
    settings: ProviderSettings
    max_output: int
    efforts: tuple[str, ...] = ()  # the levels that it takes


class Plan(Struct, frozen=True):
    upstream: str  # where requests for Claude went before there was a gateway
    targets: tuple[Target, ...]
    daemon_socket: str
    port: int = 0
