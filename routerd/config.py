"""The user's configuration file. Each area declares its own table."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import msgspec.inspect
from msgspec import Meta, Struct

from routerd.code.settings import CodeSettings
from routerd.errors import UserError
from routerd.gateway.settings import ProviderSettings, check_providers
from routerd.home import Home
from routerd.ledger.settings import LedgerSettings
from routerd.routing.catalog import Catalog, ModelSettings
from routerd.routing.opinion import OpinionSettings
from routerd.routing.policy import Policy

MAX_BYTES = 2**20


class RunSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[run]`: limits for `routerctl run` and `routerctl shadow`."""

    max_escalations: Annotated[int, Meta(ge=0, description="How many times a run may climb after a failure.")] = 2
    max_turns: Annotated[int, Meta(ge=1, description="The most requests that one attempt may make.")] = 100
    attempt_seconds: Annotated[float, Meta(gt=0, le=86400, description="How long one attempt may take.")] = 3600
    test_seconds: Annotated[float, Meta(gt=0, le=86400, description="How long the test command may take.")] = 900


class DashboardSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[dashboard]`: the pages on localhost."""

    port: Annotated[int, Meta(ge=0, le=65535, description="The port on 127.0.0.1. 0 picks a free one.")] = 8737


class DaemonSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[daemon]`: the process itself."""

    trace: Annotated[bool, Meta(description="Log each event and decision, without prompt text.")] = False


class GatewaySettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[gateway]`: a proxy of your own."""

    marker: Annotated[
        bool, Meta(description="Accept any `#!name`, and put `[LUNAROUTE:name]` in prompts for a LunaRoute proxy.")
    ] = False


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    routing: Policy = Policy()
    opinion: OpinionSettings = OpinionSettings()
    code: CodeSettings = CodeSettings()
    ledger: LedgerSettings = LedgerSettings()
    run: RunSettings = RunSettings()
    dashboard: DashboardSettings = DashboardSettings()
    daemon: DaemonSettings = DaemonSettings()
    gateway: GatewaySettings = GatewaySettings()
    providers: dict[str, ProviderSettings] = {}
    models: dict[str, ModelSettings] = {}


def read(home: Home) -> str:
    """The file's text, which is empty if there is no file."""
    try:
        if home.config.stat().st_size > MAX_BYTES:
            raise UserError(f"{home.config} is over 1 MB, so it is not a configuration. Move it away.")
        return home.config.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise UserError(f"{home.config} is not UTF-8 text. Save it again as UTF-8.") from None


def load(home: Home) -> Config:
    return parse(read(home), home.config)


def parse(text: str, path: Path) -> Config:
    try:
        config = msgspec.convert(tomllib.loads(text), Config)
        config.routing.check(Catalog.load(config.models))
        check_providers(config.providers, config.models)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}. Mend it with `routerctl config`.") from None
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: {_explain(str(error))}") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return config


def _explain(message: str) -> str:
    """Reword msgspec's "PROBLEM - at `$.KEY`" with what the key takes."""
    problem, _, place = message.partition(" - at `$")
    key = place.strip(".`").replace("[...]", ".NAME")
    kind: Any = msgspec.inspect.type_info(Config)
    description = ""
    for part in re.findall(r"\w+", key):
        field = next((field for field in getattr(kind, "fields", ()) if field.name == part), None)
        kind = field.type if field else getattr(kind, "value_type", None) or getattr(kind, "item_type", kind)
        description = (getattr(kind, "extra_json_schema", None) or {}).get("description", description)
        kind = getattr(kind, "type", kind)
    if unknown := re.search(r"unknown field `(.*)`", problem):
        names = [field.name for field in getattr(kind, "fields", ())]
        close = difflib.get_close_matches(unknown[1].lower(), names, n=1)
        remedy = f"Did you mean `{close[0]}`?" if close else f"Remove it, or use one of: {', '.join(names)}."
        return f"{f'{key}.{unknown[1]}'.lstrip('.')} is not a setting. {remedy}"
    if values := getattr(kind, "values", None):
        return f"{key}: {problem}. Use one of: {', '.join(values)}."
    return f"{key}: {problem}. {description} Correct it, or remove it for the default.".replace("  ", " ")
