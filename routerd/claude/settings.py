"""Claude Code's settings files. An edit changes one member and leaves every other byte as the user wrote it."""

import json
import os
import re
from pathlib import Path
from typing import Any

from routerd.errors import UserError
from routerd.home import claude_folder

MEANS = {"default": "opus", "best": "opus", "opusplan": "sonnet"}
_GAP = re.compile(r"[\s,:\ufeff]*")


def read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def parse(text: str, source: object) -> dict[str, Any]:
    try:
        settings = json.loads(text.removeprefix("\ufeff").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise UserError(f"{source} is not valid JSON: {error}. Mend it; comments are not allowed there.") from None
    if not isinstance(settings, dict):
        raise UserError(f"{source} must hold a JSON object, in braces. Mend it.")
    return settings


def table(settings: dict[str, Any], key: str) -> dict[str, Any]:
    """A member that should be an object. The client skips one that is not."""
    return settings[key] if isinstance(settings.get(key), dict) else {}


def paths(root: Path | None) -> list[Path]:
    of_project = [root / ".claude" / name for name in ("settings.json", "settings.local.json")] if root else []
    return [claude_folder() / "settings.json", *of_project]


def effective(root: Path | None, *, without: Path | None = None) -> dict[str, Any]:
    """The user's, the project's and the local settings, each over the last. The client skips a broken file too."""
    merged: dict[str, Any] = {}
    for path in paths(root):
        try:
            layer = parse(read(path), path) if path != without else {}
        except (UserError, OSError):
            continue
        merged |= layer | {key: table(merged, key) | table(layer, key) for key in ("env", "modelSettings")}
    return merged


def own_route(root: Path) -> dict[str, str]:
    """The model and effort that plain `claude` would start with here."""
    settings = effective(root)
    variables = os.environ | table(settings, "env")
    model = str(variables.get("ANTHROPIC_MODEL") or settings.get("model") or "default").strip()
    model = MEANS.get(model.lower(), model)
    by_model = table(settings, "modelSettings")
    ours = [each for id, each in sorted(by_model.items(), reverse=True) if model.removesuffix("[1m]") in id]
    levels = [each.get("effortLevel") for each in (*ours, settings) if isinstance(each, dict)]
    return {"model": model, "effort": str(next(filter(None, levels), "medium"))}


def with_member(text: str, keys: tuple[str, ...], value: object) -> str:
    """Valid JSON text, with the member at `keys` set, or removed if `value` is None. Its parents must exist."""
    start = text.index("{")
    for key in keys[:-1]:
        start = _members(text, start)[key][1]
    members = _members(text, start)
    if keys[-1] not in members:
        return text if value is None else _inserted(text, start, bool(members), keys[-1], value)
    key_start, value_start, end = members[keys[-1]]
    if value is not None:
        return text[:value_start] + json.dumps(value, ensure_ascii=False) + text[end:]
    before, after = text[:key_start].rstrip(), text[end:]
    if after.lstrip().startswith(","):
        return before + after.lstrip()[1:]
    return before.removesuffix(",") + after


def _members(text: str, brace: int) -> dict[str, tuple[int, int, int]]:
    """For each key of the object at `brace`: where it starts, where its value starts, and where that ends."""
    decoder, members, at = json.JSONDecoder(), {}, brace + 1
    while text[at := _skip(text, at)] != "}":
        key, after_key = decoder.raw_decode(text, at)
        end = decoder.raw_decode(text, value := _skip(text, after_key))[1]
        members[key], at = (at, value, end), end
    return members


def _skip(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at


def _inserted(text: str, brace: int, others: bool, key: str, value: object) -> str:
    lead = text[brace + 1 : _skip(text, brace + 1)] if others else ""
    member = f"{lead}{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}{',' if others else ''}"
    return text[: brace + 1] + member + text[brace + 1 :]
