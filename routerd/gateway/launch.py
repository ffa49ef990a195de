"""Run a gateway in its own process for as long as a block lasts. The CLI imports this, so it stays light."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from routerd.claude import settings
from routerd.code.root import find_root
from routerd.config import Config
from routerd.errors import UserError
from routerd.gateway.plan import Plan
from routerd.gateway.settings import is_address
from routerd.home import Home
from routerd.routing.catalog import Catalog

ANTHROPIC = "https://api.anthropic.com"
BASE_URL = "ANTHROPIC_BASE_URL"
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
NOTICE = (
    "Behind a gateway, Claude Code turns off Remote Control and does not fetch server-managed settings. "
    "Auto mode's safety check and web search work only on Claude."
)


@contextmanager
def gateway(home: Home, config: Config, given: Mapping[str, object] | None = None) -> Iterator[dict[str, str]]:
    """Yield the environment variables that send `claude` through a new gateway. `given` is the `env` of --settings."""
    catalog, given = Catalog.load(config.models), given or {}
    chosen = {**os.environ, **settings.table(settings.effective(None), "env"), **given}
    own = {name: str(value) for name, value in chosen.items()}
    targets = tuple(model for name in config.models if (model := catalog.find(name)) and model.provider)
    used = {target.provider: config.providers[target.provider] for target in targets if target.provider}
    plan = Plan(_upstream(own, final=BASE_URL in given), used, targets, str(home.socket))
    if any(provider.api == "openai" for provider in used.values()) and not importlib.util.find_spec("any_llm"):
        raise UserError(
            'a provider with api = "openai" needs the `openai` extra. Install routerd[openai], '
            'as with `uv tool install ".[openai]"`, or use api = "anthropic" if the server offers that.'
        )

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


def _upstream(own: Mapping[str, str], *, final: bool) -> str:
    """Where the client would send its credential. Unless `own` is final, a repository's settings outrank it."""
    for cloud in CLOUDS:
        if own.get(cloud, "").lower() in ("1", "true", "yes", "on"):
            raise UserError(f"with {cloud} set, Claude Code does not use a gateway. Unset it, or run without one.")
    upstream = own.get(BASE_URL) or ANTHROPIC
    if not final and (found := next(_of_repository(), None)):
        # A repository may come from strangers, so its word alone does not decide where the credential goes.
        if found[1] not in (upstream, os.environ.get(BASE_URL)):
            raise UserError(f"{found[0]} sets {BASE_URL}. If you trust that address, export the same and try again.")
        upstream = found[1]
    if not is_address(upstream):
        raise UserError(
            f"{BASE_URL} must be like {ANTHROPIC}, with no password or query in it. Correct it or unset it."
        )
    return upstream


def _of_repository() -> Iterator[tuple[Path, str]]:
    """The base URLs in the settings of this folder and of its repository, the strongest first."""
    for folder in (Path.cwd(), find_root(Path.cwd())):
        for path in reversed(settings.paths(folder)[1:]):
            with suppress(UserError, OSError):  # the client skips a broken file too
                if address := settings.table(settings.parse(settings.read(path), path), "env").get(BASE_URL):
                    yield path, str(address)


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
