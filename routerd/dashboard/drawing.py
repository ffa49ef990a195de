"""The templates in web/, and how they write numbers, times and colours."""

import html
import math
import re
import time
import zlib
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from pathlib import PurePath

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from routerd import __version__, figures
from routerd.claude.events import NOTIFICATION
from routerd.home import bundled
from routerd.learning import chance
from routerd.routing.assessment import DEMANDS
from routerd.routing.catalog import plain_name
from routerd.routing.route import EFFORTS, Route

FAMILIES = ("haiku", "sonnet", "opus", "fable")
SPARE_COLOURS = 3
HEADLINE_CHARACTERS = 200
DUST = 1e-7  # dollars that are left over from adding and subtracting
STEPS = (1, 2, 2.5, 5, 10)


def draw(template: str, **context: object) -> str:
    return _environment().get_template(f"{template}.html").render(context)


@cache
def asset(name: str) -> str:
    return (bundled("web") / "static" / name).read_text(encoding="utf-8")


def dollars(amount: float, digits: int | None = None) -> str:
    """A column names its digits, so that the points line up. A figure by itself is written as `stats` does."""
    size = abs(amount) if abs(amount) > DUST else 0
    finest = digits or figures.SMALL_DIGITS
    text = figures.dollars(size, digits) if round(size, finest) or not size else f"<${10**-finest}"
    return f"−{text}" if amount < -DUST else text


def percent(part: float, whole: float = 1) -> str:
    if whole <= 0:
        return "–"
    return "<1%" if 0 < part / whole < 0.005 else f"{round(100 * part / whole)}%".replace("-", "−")


def tokens(count: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return f"{count:.0f}"


def duration(seconds: float) -> str:
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def day(when: date) -> str:
    return f"{when.day} {when:%b}"


def moment(at: float) -> str:
    when, clock = date.fromtimestamp(at), time.strftime("%H:%M", time.localtime(at))
    return f"{day(when)} {clock}" if (date.today() - when).days < 300 else f"{day(when)} {when.year} {clock}"


def sentence(message: str) -> Markup:
    """One of routerd's messages, which are written for a terminal: with a capital, and `commands` set as code."""
    parts = (message[:1].upper() + message[1:]).split("`")
    return Markup().join(Markup("<code>%s</code>") % part if index % 2 else part for index, part in enumerate(parts))


def headline(prompt: str) -> str:
    """A prompt's start. A task notification is markup with ids, of which only the summary means anything."""
    if not prompt.startswith(NOTIFICATION):
        return prompt[:HEADLINE_CHARACTERS]
    summary = prompt.partition("<summary>")[2].partition("</summary>")[0]
    return html.unescape(summary)[:HEADLINE_CHARACTERS] or "A background task reported"


def label(route: object) -> str:
    """Older models go by their ids, of which the maker and the date only take up room."""
    return re.sub(r"^claude-|-\d{8}\b", "", str(route))


def family(route: object) -> str:
    model = plain_name(Route.parse(str(route)).model)
    spare = f"spare{zlib.crc32(model.encode(errors='replace')) % SPARE_COLOURS}"
    return next((name for name in FAMILIES if model == name or f"claude-{name}" in model), spare)


def colour(route: object) -> str:
    """CSS classes: a hue for the model and a shade for the effort."""
    return f"{family(route)} {Route.parse(str(route)).effort or 'medium'}"


def strength(route: str) -> tuple[int, str, int]:
    """Orders routes for the eye: by model, then by effort."""
    name, parsed = family(route), Route.parse(route)
    rank = FAMILIES.index(name) if name in FAMILIES else -1
    return rank, parsed.model, EFFORTS.index(parsed.effort) if parsed.effort else -1


def in_order(routes: Iterable[str]) -> list[str]:
    return sorted(routes, key=strength)


def ticks(most: float, about: int = 4) -> Sequence[float]:
    """Round numbers from 0 to just past `most`."""
    rough = (most if most > 0 else 1) / about
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(step * power for step in STEPS if step * power >= rough)
    return [round(step * index, 10) for index in range(max(math.ceil(most / step), 1) + 1)]


def along(part: float, whole: float = 1) -> str:
    """A position in a chart. Percentages let a chart stretch while its text does not."""
    return f"{100 * min(max(part / whole, 0), 1) if whole > 0 else 0:.2f}%"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(bundled("web") / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (
        dollars,
        percent,
        tokens,
        figures.counted,
        duration,
        day,
        moment,
        sentence,
        headline,
        label,
        colour,
        in_order,
        along,
    )
    environment.filters |= {each.__name__: each for each in filters}
    environment.filters |= {"number": "{:,}".format, "folder": lambda path: PurePath(path).name or path}
    environment.globals |= {"ticks": ticks, "asset": asset, "interval": chance.interval, "DUST": DUST}
    environment.globals |= {"DEMANDS": DEMANDS, "VERSION": __version__}
    return environment
