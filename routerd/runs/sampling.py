"""Which past turns a shadow run may repeat: code changes that went well on a strong route, and can stand alone."""

import random
import re
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import msgpack
from sqlalchemy import Connection

from routerd.ledger import tables
from routerd.ledger.prompts import prompt_of
from routerd.ledger.reckoning import STRONG
from routerd.ledger.repository import repository_of
from routerd.ledger.stats import Scope
from routerd.routing.assessment import Assessment
from routerd.routing.catalog import Catalog
from routerd.routing.route import Route
from routerd.routing.session import OPENING_TOKENS
from routerd.routing.usage import Usage
from routerd.runs.clone import git
from routerd.runs.plans import Repeat, ShadowAsk

STANDS_ALONE_BELOW = 0.5
CODE_CHANGES = ("tests", "tweak", "bugfix", "debug", "feature", "refactor", "migration", "security", "perf")
MAX_TURNS = 500  # the latest that are looked at

# The clone has no remote and Claude has no shell there, so this saves money; it is not what makes a run safe.
_CHORE = re.compile(
    r"\b(?:push(?:es|ed|ing)?|(?:re)?deploy(?:s|ed|ing)?|publish(?:es|ed|ing)?|(?:cut|tag|make) (?:a|the) release"
    r"|(?:open|create|raise|merge) (?:a|the) (?:pr|pull request)|ship it|roll ?out)\b(?! notification|\()",
    re.IGNORECASE,
)
# `built_on`: an earlier turn of the session left edits that the commit does not have.
# `outcome != 'unknown'` lets SQLite use the partial index of judged turns.
_TURNS = """
    SELECT turn.*, facts."commit", facts.assessment, files_edited, escalated,
           EXISTS (SELECT 1 FROM turns AS earlier JOIN endings AS its ON its.turn = earlier.id
                   WHERE earlier.session = turn.session AND earlier.at < turn.at
                     AND earlier."commit" = facts."commit" AND its.files_edited != '[]') AS built_on
    FROM summaries AS turn JOIN turns AS facts USING (id) JOIN endings ON endings.turn = turn.id
    WHERE turn.repository = :repository AND turn.at >= :since AND outcome != 'unknown' AND outcome = 'good'
      AND turn.turns AND serves >= :strong
      AND turn.id NOT IN (SELECT parent FROM summaries WHERE repository = :repository AND source = 'shadow'
                          AND outcome != 'unknown' AND parent IS NOT NULL)
    ORDER BY turn.at DESC LIMIT :limit
"""


class Sampling:
    def __init__(self, connection: Connection, catalog: Catalog, step_down: Callable[[Route], Route | None]) -> None:
        self._connection, self._catalog, self._step_down = connection, catalog, step_down
        self.passed_over: Counter[str] = Counter()

    def draw(self, ask: ShadowAsk) -> list[Repeat]:
        scope = Scope(ask.days, repository_of(ask.launch.path))
        values = {"repository": scope.repository, "since": scope.since, "strong": STRONG, "limit": MAX_TURNS}
        rows = self._connection.exec_driver_sql(_TURNS, values).mappings().all()
        repeats: list[Repeat] = []
        # Shuffled by id, so that --yes runs the very plan that was shown without it.
        for row in sorted(rows, key=lambda row: random.Random(row["id"]).random()):
            if isinstance(found := self._repeat(row), str):
                self.passed_over[found] += 1
                continue
            repeats.append(found)
            if len(repeats) == ask.sample:
                break
        return repeats

    def _repeat(self, row: Any) -> Repeat | str:
        """Or why the turn will not do."""
        assessment = msgpack.decode(row["assessment"], type=Assessment) if row["assessment"] else None
        if not assessment or assessment.kind not in CODE_CHANGES or row["files_edited"] == "[]":
            return "not a change to code"
        if row["entry"] != "typed" or row["built_on"] or assessment.follows >= STANDS_ALONE_BELOW:
            return "leans on its conversation"
        ran = Route.parse(row["route"])
        if row["escalated"] or not (route := self._step_down(ran)):
            return "no cheaper route to try"
        if not row["commit"] or not _has_commit(Path(row["repository"]), row["commit"]):
            return "its commit is unknown or gone"
        if not (prompt := prompt_of(self._connection, row["id"])):
            return "its prompt is gone"
        if _CHORE.search(prompt):
            return "asks to push, publish or deploy"
        likely = self._likely_cost(row, ran, route, assessment.demand)
        return Repeat(row["id"], prompt, row["commit"], ran, row["cost"], route, likely, assessment)

    def _likely_cost(self, row: Any, ran: Route, route: Route, demand: int) -> float:
        """The turn's own tokens at the cheaper prices, scaled by the work that each route does, after a cold start."""
        model = self._catalog.find(route.model)
        if not model or not model.price:
            return 0.0
        work = self._catalog.work_factor(route, demand) / self._catalog.work_factor(ran, demand)
        tokens = Usage(*(row[name] for name in tables.TOKENS))
        cold = Usage(cache_write_5m=min(row["first_cache_read"], OPENING_TOKENS))
        return work * model.price.of(tokens) + model.price.of(cold)


def _has_commit(repository: Path, commit: str) -> bool:
    try:
        git(repository, "cat-file", "-e", f"{commit}^{{commit}}")
    except (OSError, subprocess.CalledProcessError):
        return False
    return True
