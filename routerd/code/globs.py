"""Match paths against globs with `*` and `**`, as .gitignore does but ignoring case.

No regular expression is involved, so no glob takes long to compile or to match, and `[id]` is a folder's name.
"""

from collections.abc import Iterable
from itertools import groupby

ANY_FOLDERS = ["", "", ""]  # `**`, split at its stars


class Globs:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._globs = []
        for pattern in patterns:
            segments = _segments(pattern)
            longest = max((piece for segment in segments for piece in segment), key=len, default="")
            self._globs.append((pattern, longest, segments))

    def __bool__(self) -> bool:
        return bool(self._globs)

    def match(self, path: str) -> str:
        """The first glob that matches this path or a folder above it, or ""."""
        path = path.lower()
        for pattern, longest, segments in self._globs:
            if longest in path and _matches(segments, path.split("/")):
                return pattern
        return ""


def _segments(pattern: str) -> list[list[str]]:
    names = [name for name in pattern.lower().split("/") if name not in ("", ".")]
    if "/" not in pattern.rstrip("/"):
        names.insert(0, "**")
    return [name.split("*") for name, same in groupby(names) for _ in ([name] if name == "**" else same)]


def _matches(segments: list[list[str]], names: list[str]) -> bool:
    """Where the rest fails, only the latest `**` need take one more name, so nothing is tried twice."""
    segment = name = 0
    retry = None
    while segment < len(segments):
        if segments[segment] == ANY_FOLDERS:
            segment += 1
            retry = segment, name + 1
        elif name == len(names):
            return False
        elif _fits(segments[segment], names[name]):
            segment, name = segment + 1, name + 1
        elif retry:
            segment, name = retry
            retry = segment, name + 1
        else:
            return False
    return True


def _fits(pieces: list[str], name: str) -> bool:
    if len(pieces) == 1:
        return name == pieces[0]
    at = len(pieces[0])
    for piece in pieces[1:-1]:
        if (at := name.find(piece, at)) < 0:
            return False
        at += len(piece)
    return name.startswith(pieces[0]) and name.endswith(pieces[-1], at)
