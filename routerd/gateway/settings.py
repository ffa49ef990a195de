"""The `[providers.NAME]` tables. The configuration imports this, so it stays light."""

from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from routerd.errors import UserError
from routerd.routing.catalog import ModelSettings

CLAUDE_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


class ProviderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A server that the gateway may send requests to."""

    api: Annotated[
        Literal["anthropic", "openai"],
        Meta(description="The protocol that it speaks: Anthropic's Messages API, or OpenAI's chat completions."),
    ]
    base_url: Annotated[str, Meta(description="Its address, such as `http://127.0.0.1:11434/v1`.")]
    api_key_env: Annotated[
        str | None,
        Meta(description="The name of the environment variable that holds its key. Leave it out if it needs none."),
    ] = None
    timeout_seconds: Annotated[
        float, Meta(gt=0, le=86_400, description="How many seconds it may stay silent before a request fails.")
    ] = 300

    def __post_init__(self) -> None:
        # Neither message repeats the value, which may be a key put in the wrong place.
        if not is_address(self.base_url):
            raise ValueError("base_url must be like http://127.0.0.1:11434/v1, with no password or query in it")
        if self.api_key_env is not None and not self.api_key_env.isidentifier():
            raise ValueError("api_key_env must name an environment variable, such as OPENAI_API_KEY, not hold the key")
        if self.api_key_env in CLAUDE_CREDENTIALS:
            raise ValueError("api_key_env names Claude's own credential. Give this provider a variable of its own")


def is_address(text: str) -> bool:
    """Whether an API's paths can be appended to this text."""
    try:
        url = urlsplit(text)
        plain = text.isprintable() and not set(text) & set("?# ") and "@" not in url.netloc
        return plain and url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def check_providers(providers: Mapping[str, ProviderSettings], models: Mapping[str, ModelSettings]) -> None:
    """Refuse a model whose provider has no table."""
    for name, model in models.items():
        if model.provider and model.provider not in providers:
            known = f", or name one of: {', '.join(providers)}" if providers else ""
            raise UserError(
                f"[models.{name}] names the provider {model.provider!r}, which is not configured. "
                f"Add a [providers.{model.provider}] table with its api and base_url{known}."
            )
