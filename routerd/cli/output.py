"""Printing for people and for programs. click drops colour wherever the stream is not a terminal."""

import json
import os
import re
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import click

# Control characters and bidirectional overrides would let a path or a prompt drive the terminal.
_CONTROLS = dict.fromkeys(
    [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], "\ufffd"
)
_BAR_WIDTH = 30
_DOLLARS = re.compile(r"-?\$[\d,]+\.(\d+)")


def say(text: str = "", *, colour: str | None = None, bold: bool = False, dim: bool = False, err: bool = False) -> None:
    """Print a line, in which whatever came from outside stays text."""
    text = text.translate(_CONTROLS).encode(errors="replace").decode()
    styled = (colour or bold or dim) and not os.environ.get("NO_COLOR")
    click.echo(click.style(text, fg=colour, bold=bold or None, dim=dim or None) if styled else text, err=err)


def show_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def show_diff(diff: str) -> None:
    for line in diff.splitlines():
        say(line, colour={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print aligned columns. A heading that starts with `>` aligns its column right."""
    titles = [_capitalised(heading.removeprefix(">")) for heading in headings]
    lines = [titles, *([str(cell) for cell in row] for row in rows)]
    columns = [_points_aligned(column) for column in zip(*lines, strict=True)]
    widths = [max(map(_width, column)) for column in columns]
    for number, line in enumerate(zip(*columns, strict=True)):
        cells = []
        for heading, width, cell in zip(headings, widths, line, strict=True):
            gap = " " * (width - _width(cell))
            cells.append(gap + cell if heading.startswith(">") else cell + gap)
        say("  ".join(cells).rstrip(), dim=number == 0)


def fields(rows: Sequence[tuple[str, object]]) -> None:
    """Print names and their values, one pair a line."""
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        say(f"{_capitalised(name):<{width}}  {value}")


def listed(name: str, values: Sequence[str]) -> list[tuple[str, str]]:
    """Rows for `fields`, of which only the first has the name."""
    return [("" if number else name, value) for number, value in enumerate(values)]


def route_name(route: dict[str, str | None]) -> str:
    """A route as the daemon sends it, written `opus/low`."""
    return "/".join(filter(None, route.values()))


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal's standard error, moved by calling it with the work done and the whole."""

    def draw(line: str) -> None:
        if sys.stderr.isatty():
            click.echo(f"\r\x1b[K{line}", nl=False, err=True)

    def move(done: int, total: int) -> None:
        share = min(done / max(total, 1), 1)
        draw(f"{label} {'█' * round(share * _BAR_WIDTH):·<{_BAR_WIDTH}} {share:.0%}")

    try:
        yield move
    finally:
        draw("")


def _capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def _points_aligned(column: Sequence[str]) -> list[str]:
    """Small sums have more digits than large ones, which are padded to match."""
    digits = [len(match[1]) if (match := _DOLLARS.fullmatch(cell)) else 0 for cell in column]
    most = max(digits)
    return [cell + " " * (most - count if count else 0) for cell, count in zip(column, digits, strict=True)]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
