"""What the daemon reports about a repository."""

from typing import Literal

from msgspec import Struct


class RiskyFile(Struct, frozen=True):
    path: str
    risk: float
    reason: str  # "12 dependents, no tests, critical path payments"


class Summary(Struct, frozen=True):
    root: str
    state: Literal["indexing", "ready", "skipped"]
    done: int = 0  # files parsed so far, of `total`, while indexing
    total: int = 0
    files: int = 0
    lines: int = 0
    definitions: int = 0
    imports: int = 0  # edges between files
    languages: dict[str, int] = {}  # files in each, most first
    watches: int = 0  # 0 when ready means that changes are found by rescanning
    riskiest: tuple[RiskyFile, ...] = ()
    problems: tuple[str, ...] = ()  # each names its cause and remedy
