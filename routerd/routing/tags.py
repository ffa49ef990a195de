"""What a user types into a prompt to steer it: `#!sonnet`, `#!opus/high`, `#!clear` and a closing `!noroute`."""

import re

from msgspec import Struct

from routerd.routing.catalog import Catalog
from routerd.routing.route import EFFORTS, Pin, Route

RELEASES = ("clear", "auto")
NOROUTE = "!noroute"

# Code and pastes come first and match whole, so a tag inside one is never seen. An unclosed block runs to the end.
_PARTS = re.compile(
    r"""
      <pasted_content\b .*? (?:</pasted_content\b|\Z)
    | ^[ ]{0,3} (?P<fence>`{3,}+|~{3,}+) [^`\n]*+ $ .*? (?:^[ ]{0,3}(?P=fence)|\Z)
    | (?<!`) (?P<block>`{3,8}+) (?!`) .*? (?<!`) (?P=block) (?!`)
    | (?<!`) (?P<span>`{1,2}+) (?!`) [^\n]*? (?<!`) (?P=span) (?!`)
    | (?: (?<=\n)(?:[ ]{4}|\t) | ^> ) [^\n]*
    | (?<![^\s\u00a0\u3000\ufeff]) \#! (?P<name>[a-z] (?:[a-z0-9_.:/@-]{0,120}[a-z0-9])? (?:\[1m\](?:/[a-z]+)?)?)
      (?![a-z0-9_/\[(]) [,:.]? [ \t]*
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE | re.ASCII,
)


class Tagged(Struct, frozen=True):
    text: str  # without what was obeyed
    pin: Pin | None = None
    released: bool = False
    noroute: bool = False
    unknown: str = ""  # a name that means nothing, which is left in the text
    alone: bool = False  # the prompt holds nothing but tags


def read(text: str, catalog: Catalog, *, any_name: bool = False) -> Tagged:
    """Take the tags out of a prompt. Of several, the last wins."""
    noroute = re.fullmatch(rf"(?s)(.*\s)?{NOROUTE}", text.rstrip()[-len(NOROUTE) - 1 :], re.IGNORECASE) is not None
    if noroute:
        text = text.rstrip()[: -len(NOROUTE)].rstrip()
    if not re.search("#![a-zA-Z]", text):
        return Tagged(text, noroute=noroute, alone=noroute and not text)
    obeyed: list[Pin | None] = []
    unknown: list[re.Match[str]] = []

    def take(match: re.Match[str]) -> str:
        name = match["name"]
        if name and name.lower() in RELEASES:
            obeyed.append(None)
        elif name and (pin := pin_for(name, f"#!{name}", catalog, any_name=any_name)):
            obeyed.append(pin)
        else:
            if name:
                unknown.append(match)
            return match[0]
        return ""

    rest = _PARTS.sub(take, text)
    alone = bool(obeyed or unknown) and rest.strip() in ("", unknown[0][0].strip() if unknown else "")
    return Tagged(
        rest.strip() if obeyed else text,
        pin=obeyed[-1] if obeyed else None,
        released=bool(obeyed) and not obeyed[-1],
        noroute=noroute,
        unknown=unknown[0]["name"] if unknown else "",
        alone=alone,
    )


def pin_for(name: str, source: str, catalog: Catalog, *, any_name: bool = False) -> Pin | None:
    """The pin that a name means. A Claude id newer than the catalog is for the API to judge."""
    route = Route.parse(name)
    if catalog.find(route.model) or re.fullmatch(r"claude-[\w.@-]+(\[1m\])?", route.model, re.IGNORECASE):
        return Pin(route.model.lower(), route.effort, source)
    return Pin(route.model, route.effort, source) if any_name else None


def known_names(catalog: Catalog) -> str:
    return f"Known: {', '.join(catalog.names)} or a full Claude id, with /{'|'.join(EFFORTS)} for an effort"


def not_a_model(name: str, catalog: Catalog) -> str:
    return f"#!{name} is not a model. {known_names(catalog)}."
