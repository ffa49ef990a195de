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


class Place(Struct, frozen=True):
    name: str
    path: str
    line: int
    branches: int


class Detail(Struct, frozen=True):
    """One file, or one symbol. For a symbol, the lists hold only the files that mention it."""

    path: str
    symbol: str
    language: str
    lines: int
    definitions: list[Place]
    imports: list[str]
    dependents: list[str]  # files that import it, tests included
    indirect_dependents: list[str]  # those that use it through a re-export, a method or a header
    tests: list[str]
    commits: int
    risk: float
    risk_parts: dict[str, float]
    critical: bool
    reason: str
