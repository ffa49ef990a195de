"""How much a wrong edit to a file would hurt. Each fact gives a chance, and the chances combine as independent ones."""

import heapq
import math
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from routerd.code.coverage import tests_of
from routerd.code.critical import Critical
from routerd.code.globs import Globs
from routerd.code.graph import Graph, is_source
from routerd.code.notes import Note
from routerd.code.outline import File
from routerd.code.pace import Pace
from routerd.code.settings import CodeSettings
from routerd.code.summary import RiskyFile
from routerd.figures import counted

# Dependents give their full weight at a third of the repository's sources, or in a small repository at this many.
FULL_REACH_SHARE, LEAST_FULL_REACH = 1 / 3, 40
SECOND_HAND = 0.05  # what a dependent's own dependent counts for
PLAIN_BRANCHES, FULL_BRANCHES = 4, 30  # in one function
PLAIN_COMMITS, FULL_COMMITS = 2, 25
MAX_ASKED = 5  # dependents of an untested file whose own tests are looked for
RISKIEST = 10
NOTABLE = 0.25  # complexity and churn are named in the reason from this share of their weight


class Risk(Struct, frozen=True):
    value: float
    critical: bool
    parts: dict[str, float]  # what each fact gave, by the name of its weight
    reason: str  # "12 dependents, no tests, critical path payments"


class Risks:
    """Risks under one set of settings, notes and churn. They are remembered, so make another when the graph changes."""

    def __init__(
        self, graph: Graph, settings: CodeSettings, critical: Critical, notes: Sequence[Note], churn: dict[str, int]
    ) -> None:
        self._graph = graph
        self._weights = settings.weights
        self._critical = critical
        self._notes = {note.subject: note for note in notes}
        self._noted = Globs(self._notes)
        self._churn = churn
        self._known: dict[tuple[str, str], Risk] = {}

    def of(self, path: str, symbol: str = "") -> Risk:
        """The risk of editing a file, or one definition in it. The file need not be in the graph."""
        if (path, symbol) not in self._known:
            self._known[path, symbol] = self._measure(path, symbol)
        return self._known[path, symbol]

    async def riskiest(self) -> tuple[RiskyFile, ...]:
        worst: list[tuple[float, str, str]] = []
        pace = Pace()
        for file in list(self._graph.files.values()):
            if is_source(file) and (len(worst) < RISKIEST or self._at_most(file) >= worst[0][0]):
                risk = self._measure(file.path, "")
                heapq.heappush(worst, (risk.value, file.path, risk.reason))
                if len(worst) > RISKIEST:
                    heapq.heappop(worst)
            await pace.breathe()
        return tuple(RiskyFile(path, value, reason) for value, path, reason in sorted(worst, reverse=True) if value)

    def _at_most(self, file: File) -> float:
        """A quick bound on a file's risk, which spares measuring most of a large repository."""
        if self._critical.path(file.path) or (self._notes and self._note(file.path, file, "")):
            return 1
        weights, used = self._weights, any(self._graph.users(file.path))
        churn = weights.churn * (file.path in self._churn)
        return combined(weights.dependents * used, weights.complexity, weights.untested, churn)

    def _measure(self, path: str, symbol: str) -> Risk:
        facts: dict[str, tuple[float, str]] = {}
        file = self._graph.files.get(path)
        if file and is_source(file):
            facts["dependents"] = self._dependents(path)
            facts["complexity"] = _complexity(file, symbol)
            if file.definitions and not any(tests_of(self._graph, path)):
                through = any(
                    any(tests_of(self._graph, user.path)) for user in islice(self._graph.users(path), MAX_ASKED)
                )
                facts["untested"] = (0.5, "no tests of its own") if through else (1, "no tests")
            commits = self._churn.get(path, 0)
            facts["churn"] = _notable(commits, PLAIN_COMMITS, FULL_COMMITS, f"{commits} recent commits")
        if group := self._critical.path(path):
            facts["critical_path"] = 1, f"critical path {group}"
        if note := self._note(path, file, symbol):
            facts["note"] = 1, f'{note.source} says "{note.warning}"'
        parts = {name: share * getattr(self._weights, name) for name, (share, _) in facts.items()}
        return Risk(
            value=combined(*parts.values()),
            critical=bool(parts.get("critical_path") or parts.get("note")),
            parts={name: round(part, 3) for name, part in parts.items()},
            reason=", ".join(words for name, (_, words) in facts.items() if words and parts[name]),
        )

    def _dependents(self, path: str) -> tuple[float, str]:
        graph = self._graph
        users = [user.path for user in graph.users(path) if not user.is_test]
        further = sum(len(graph.importers.get(user, ())) for user in users)
        full = max(graph.sources * FULL_REACH_SHARE, LEAST_FULL_REACH)
        # The square root: a logarithm saturates on ordinary files, and the plain share hardly leaves zero.
        share = math.sqrt(min(1, (len(users) + min(SECOND_HAND * further, len(users) + 5)) / full))
        return share, counted(len(users), "dependent")

    def _note(self, path: str, file: File | None, symbol: str) -> Note | None:
        if file and file.is_test:
            return None
        names = symbol.split(".") if symbol else sorted(file.outline.top_names() & self._notes.keys()) if file else []
        return next((self._notes[key] for key in (self._noted.match(path), *names) if key in self._notes), None)


def combined(*chances: float) -> float:
    return round(1 - math.prod(1 - chance for chance in chances), 3)


def _complexity(file: File, symbol: str) -> tuple[float, str]:
    """That of the most branching function in the named definition, else in the file."""
    definitions = file.outline.definitions
    named = [each for each in definitions if symbol and symbol in (each.name, each.owner, f"{each.owner}.{each.name}")]
    if not (worst := max(named or definitions, key=lambda each: each.branches, default=None)):
        return 0, ""
    return _notable(worst.branches, PLAIN_BRANCHES, FULL_BRANCHES, f"{worst.branches} branches in {worst.name}")


def _notable(count: int, plain: int, full: int, words: str) -> tuple[float, str]:
    share = min(1, max(0, count - plain) / (full - plain))
    return share, words if share >= NOTABLE else ""
