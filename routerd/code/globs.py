"""Match paths against globs as .gitignore does, ignoring case, in time that no glob can blow up."""

import fnmatch
import re
from collections.abc import Callable, Iterable

Segment = Callable[[str], object] | None  # None stands for `**`


class Globs:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._globs = [(pattern, _longest_literal(pattern), _segments(pattern)) for pattern in patterns]

    def match(self, path: str) -> str:
        """The first glob that matches this path or a folder above it, or ""."""
        path = path.lower()
        for pattern, literal, segments in self._globs:
            if literal in path and _matches(segments, path.split("/")):
                return pattern
        return ""


def _longest_literal(pattern: str) -> str:
    return max(re.split(r"\[.*\]|[*?/]|^\./", pattern.lower()), key=len)


def _segments(pattern: str) -> list[Segment]:
    anchored = "/" in pattern.rstrip("/")
    names = [name for name in pattern.lower().split("/") if name not in ("", ".")]
    return [
        None if name == "**" else re.compile(fnmatch.translate(name)).match
        for name in (names if anchored else ["**", *names])
    ]


def _matches(segments: list[Segment], names: list[str]) -> bool:
    reached = [0]  # how many names the segments so far can have used up, ascending
    for segment in segments:
        if segment is None:
            reached = list(range(reached[0], len(names) + 1))
        elif not (reached := [at + 1 for at in reached if at < len(names) and segment(names[at])]):
            return False
    return True
