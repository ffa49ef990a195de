"""Finished turns as learning, calibration and tuning see them: what was predicted, what ran, and how it went."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct, json, msgpack

from routerd.ledger.records import Outcome
from routerd.routing import shifts
from routerd.routing.assessment import Assessment
from routerd.routing.catalog import Catalog
from routerd.routing.experience import Experience
from routerd.routing.facts import CodeFacts, Prompt
from routerd.routing.route import Route

if TYPE_CHECKING:
    from sqlalchemy import Connection

DAY = 86400

Voice = Literal["live", "import", "shadow", "team"]  # each has its own habits of giving a verdict

# A shadow run is a second try at its parent's prompt. A subagent has no outcome of its own.
_TURNS = """
    SELECT turn.id, CASE source WHEN 'shadow' THEN coalesce(parent, id) ELSE id END, turn.at, session, repository,
           source, route, serves, escalated, outcome, outcome_kind, context_tokens, switches
    FROM summaries AS turn LEFT JOIN endings ON endings.turn = id
    WHERE turn.at >= :since AND entry != 'subagent' AND (turns OR source = 'shadow')
      AND (outcome != 'unknown' OR turn.ending IN ('answer', 'interrupted')) {}
    ORDER BY turn.at DESC LIMIT :limit
"""
_FORECASTS = """
    SELECT id, assessment, decision FROM turns LEFT JOIN decisions ON turn = id
    WHERE id IN (SELECT value FROM json_each(?)) AND assessment IS NOT NULL
"""


class Forecast(Struct, frozen=True, gc=False):
    """What was thought of a prompt when it arrived."""

    assessment: Assessment  # what the choice rested on
    unlearned: Assessment  # the same, without the shifts from experience
    facts: CodeFacts


class Observation(Struct, frozen=True, gc=False):
    id: str
    repeats: str  # the turn that a shadow run tried again; else its own id
    at: float
    session: str
    repository: str
    voice: Voice
    route: str  # the one that finished the turn
    serves: int
    outcome: Outcome
    evidence: str  # the kind that settled the outcome
    context_tokens: int
    switched: bool
    forecast: Forecast

    @property
    def area(self) -> str:
        return self.forecast.facts.area

    @property
    def kind(self) -> str:
        return self.forecast.assessment.kind

    @property
    def too_weak(self) -> float:
        """The chance that this route would fall short, before anything was learned."""
        return min(self.forecast.unlearned.above(self.serves), 1.0)


class _Decided(Struct):
    """The parts of a Decision that are needed here."""

    facts: CodeFacts = CodeFacts()
    unshifted: Assessment | None = None


def observe(
    connection: "Connection",
    catalog: Catalog,
    repository: str | None,
    since: float,
    limit: int,
    *,
    judged_only: bool = False,
    known: dict[str, Forecast] | None = None,
) -> list[Observation]:
    """The latest turns that were assessed, newest first. `known` keeps their forecasts from one call to the next."""
    conditions = "" if repository is None else "AND repository = :repository"
    if judged_only:
        conditions += " AND outcome != 'unknown'"
    ask = {"repository": repository, "since": since, "limit": limit}
    rows = connection.exec_driver_sql(_TURNS.format(conditions), ask).all()
    forecasts = _forecasts(connection, {row[1] for row in rows}, {} if known is None else known)
    found = []
    for id, asked, at, session, root, source, route, serves, escalated, outcome, evidence, context, switches in rows:
        if escalated:
            route, serves = escalated, catalog.serves(Route.parse(escalated))
        if asked in forecasts and serves is not None:
            voice: Voice = source if source in ("import", "shadow") else "live"
            ran = (route, serves, outcome, evidence, context, bool(switches))
            found.append(Observation(id, asked, at, session, root, voice, *ran, forecasts[asked]))
    return found


def _forecasts(connection: "Connection", ids: set[str], known: dict[str, Forecast]) -> dict[str, Forecast]:
    for id in known.keys() - ids:
        del known[id]
    wanted = json.encode(list(ids - known.keys())).decode()
    prompt, nothing_learned = Prompt(""), Experience()
    for id, packed, decision in connection.exec_driver_sql(_FORECASTS, (wanted,)).all():
        assessment = unlearned = msgpack.decode(packed, type=Assessment)
        decided = msgpack.decode(decision, type=_Decided) if decision else _Decided()
        if decided.unshifted:
            unlearned, _ = shifts.apply(decided.unshifted, prompt, decided.facts, nothing_learned)
        known[id] = Forecast(assessment, unlearned, decided.facts)
    return known
