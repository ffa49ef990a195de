"""Read the files that say how imports resolve."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from routerd.code.outline import Manifest
from routerd.code.paths import name_of

MAX_ALIASES = 2000
_NOT_JSON = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//.*|/\*[\s\S]*?(?:\*/|\Z)')
_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*[}\]])')
_TSCONFIG = re.compile(r"[tj]sconfig.*\.json")

Fields = dict[str, Any]


def is_manifest(path: str) -> bool:
    return _reader(name_of(path)) is not None


def read_manifest(path: str, source: bytes) -> Manifest | None:
    """None for a manifest that is malformed, as it often is for a moment while being edited."""
    try:
        reader = _reader(name_of(path))
        fields = reader(source.decode("utf-8-sig")) if reader else {}
        manifest = msgspec.convert({name: value for name, value in fields.items() if value}, Manifest)
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError, msgspec.ValidationError):
        return None
    return manifest if len(manifest.aliases) <= MAX_ALIASES else None


def _reader(name: str) -> Callable[[str], Fields] | None:
    if _TSCONFIG.fullmatch(name):
        return _tsconfig
    return {"package.json": _package, "go.mod": _go_module, "Cargo.toml": _cargo}.get(name)


def _tsconfig(text: str) -> Fields:
    config = json.loads(_LAST_COMMA.sub(r"\1", _NOT_JSON.sub(r"\1", text)))
    options, extends = config.get("compilerOptions", {}), config.get("extends", [])
    # A root config may hold nothing but references to the configs that apply, as Vite's does.
    referenced = [entry["path"] for entry in config.get("references", ())] if config.get("files") == [] else []
    return {
        "aliases": options.get("paths"),
        "base": options.get("baseUrl"),
        "extends": referenced + ([extends] if isinstance(extends, str) else extends),
    }


def _package(text: str) -> Fields:
    package = json.loads(text)
    exports = package.get("exports")
    subpaths = exports if isinstance(exports, dict) and any(key.startswith(".") for key in exports) else {".": exports}
    aliases = {key: list(_strings(value)) for key, value in (subpaths | package.get("imports", {})).items()}
    aliases.setdefault(".", []).extend(_strings([package.get(key) for key in ("source", "module", "main", "types")]))
    return {"name": package.get("name"), "aliases": aliases}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _go_module(text: str) -> Fields:
    return {"name": re.findall(r'^[ \t]*module[ \t]+"?([^\s"]+)', text, re.MULTILINE)[0]}


def _cargo(text: str) -> Fields:
    cargo = tomllib.loads(text)
    library = cargo.get("lib", {})
    tables = (
        cargo.get("dependencies", {}),
        cargo.get("dev-dependencies", {}),
        cargo.get("workspace", {}).get("dependencies", {}),
    )
    return {
        "name": library.get("name", cargo.get("package", {}).get("name", "")).replace("-", "_"),
        "base": library.get("path", "src/lib.rs"),
        "aliases": {
            name.replace("-", "_"): [source["path"]]
            for table in tables
            for name, source in table.items()
            if isinstance(source, dict) and "path" in source
        },
    }
