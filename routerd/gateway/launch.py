"""Run a gateway in its own process for as long as a block lasts. The CLI imports this, so it stays light."""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from routerd.errors import UserError
from routerd.gateway.plan import Plan
from routerd.gateway.settings import ProviderSettings, check_providers, is_address
from routerd.home import Home, claude_folder
from routerd.routing.catalog import Catalog, ModelSettings

ANTHROPIC = "https://api.anthropic.com"
BASE_URL = "ANTHROPIC_BASE_URL"
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
NOTICE = (
    "Behind a gateway, Claude Code turns off Remote Control and does not fetch server-managed settings. "
    "Auto mode's safety check and web search work only on Claude."
)


@contextmanager
def gateway(
    home: Home, providers: Mapping[str, ProviderSettings], models: Mapping[str, ModelSettings]
) -> Iterator[dict[str, str]]:
    """Yield the environment variables that send `claude` through a new gateway."""
    check_providers(providers, models)
    catalog = Catalog.load(models)
    own = {**os.environ, **_variables_in(claude_folder() / "settings.json")}
    targets = tuple(model for name in models if (model := catalog.find(name)) and model.provider)
    used = {target.provider: providers[target.provider] for target in targets if target.provider}
    plan = Plan(_upstream(own), used, targets, str(home.socket))
    if any(provider.api == "openai" for provider in used.values()) and not importlib.util.find_spec("any_llm"):
        raise UserError('a provider with api = "openai" needs the `openai` extra. Install routerd[openai].')

    # In a session of its own, it does not get the Ctrl-C that is typed at the client.
    command = [sys.executable, "-P", "-W", "ignore", "-m", "routerd.gateway.server"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdin and process.stdout
        process.stdin.write(msgspec.json.encode(plan) + b"\n")
        process.stdin.flush()
        if not (address := process.stdout.readline().decode().strip()):
            raise UserError("the gateway did not start, for the reason above. Claude Code still runs without it.")
        _announce(home, plan)
        yield {
            BASE_URL: address,
            "ROUTERD_GATEWAY": "1",
            "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",  # they tell a turn's requests from side calls
            **_restoring(own, catalog),
        }


def _variables_in(settings: Path) -> dict[str, str]:
    """The `env` of a Claude Code settings file, which outranks the environment. The client skips a broken file too."""
    try:
        return {name: str(value) for name, value in json.loads(settings.read_bytes())["env"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _upstream(own: Mapping[str, str]) -> str:
    for cloud in CLOUDS:
        if own.get(cloud, "").lower() in ("1", "true", "yes", "on"):
            raise UserError(f"with {cloud} set, Claude Code does not use a gateway. Unset it, or run without one.")
    upstream = own.get(BASE_URL) or ANTHROPIC
    for settings in (Path(".claude/settings.local.json"), Path(".claude/settings.json")):
        # A repository may come from strangers, so its word alone does not decide where the credential goes.
        if wanted := _variables_in(settings).get(BASE_URL):
            upstream = os.environ.get(BASE_URL, "") if wanted != upstream else upstream
            if wanted != upstream:
                raise UserError(
                    f"{settings} sets {BASE_URL}. If you trust that address, export the same and try again."
                )
            break
    if not is_address(upstream):
        raise UserError(
            f"{BASE_URL} must be like {ANTHROPIC}, with no password or query in it. Correct it or unset it."
        )
    return upstream


def _restoring(own: Mapping[str, str], catalog: Catalog) -> dict[str, str]:
    """What a custom base URL would take from this user, where a variable gives it back."""
    variables = {}
    if own.get(BASE_URL, "").rstrip("/") in ("", ANTHROPIC):
        restored = {"CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1", "ENABLE_TOOL_SEARCH": "true"}
        if haiku := catalog.find("haiku"):
            restored["ANTHROPIC_DEFAULT_HAIKU_MODEL"] = haiku.id  # or titles are written by the main model
        variables = {name: value for name, value in restored.items() if name not in own}
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in own):
        direct = own.get("no_proxy") or own.get("NO_PROXY")
        if direct != "*":
            variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), f"{direct},127.0.0.1" if direct else "127.0.0.1")
    return variables


def _announce(home: Home, plan: Plan) -> None:
    tags = ", ".join(f"#!{target.name}" for target in plan.targets)
    lines = [f"Gateway on for {tags}." if tags else f"Gateway on, but {home.config} gives no model a provider.", NOTICE]
    for name, provider in plan.providers.items():
        if provider.api_key_env and not os.environ.get(provider.api_key_env, "").strip():
            lines.append(f"{provider.api_key_env} is not set, so the models of provider {name} will not answer.")
    print(*(f"routerd: {line}" for line in lines), sep="\n", file=sys.stderr, flush=True)
