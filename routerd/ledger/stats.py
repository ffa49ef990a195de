"""Figures for `stats` and the dashboard. They come from daily totals, so they take as long for years as for days."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select, text

from routerd.ledger.costs import FIXED
from routerd.ledger.tables import COUNTS, MEASURES, TOKENS, summaries, totals

MAX_GROUPS = 20  # of areas or kinds
MAX_MISROUTES = 20
MAX_DAYS = 36500

Sums = dict[str, Any]


class Scope(Struct, frozen=True):
    days: int | None = None  # local calendar days, today included; None for all history
    repository: str | None = None

    @property
    def first_day(self) -> date:
        return date.today() - timedelta(days=min(self.days or MAX_DAYS, MAX_DAYS) - 1)

    @property
    def since(self) -> float:
        return datetime.combine(self.first_day, time.min).timestamp()

    def of_summaries(self) -> list[ColumnElement[bool]]:
        """Conditions for a query of `summaries`."""
        when = [summaries.c.at >= self.since] if self.days else []
        return when + ([summaries.c.repository == self.repository] if self.repository is not None else [])


class Range(Struct, frozen=True):
    """Dollars, reckoned twice: for the same tokens, and adjusted for how much work each route does."""

    low: float
    high: float
    same_tokens: float
    adjusted: float

    @classmethod
    def of(cls, sums: Sums, measure: str) -> "Range":
        same, adjusted = sums[measure], sums[f"{measure}_adjusted"]
        return cls(min(same, adjusted), max(same, adjusted), same, adjusted)


class Group(Struct, frozen=True):
    name: str
    turns: int
    subagents: int
    good: int
    bad: int
    escalations: int
    cost_usd: float


class Misroute(Struct, frozen=True):
    id: str
    at: float
    cause: str
    route: str
    kind: str
    area: str
    evidence: str
    cost_usd: float
    saved_usd: float


class Stats(Struct, frozen=True):
    turns: int
    subagents: int
    requests: int
    unpriced_requests: int
    changed: int  # turns and subagents that routerd moved off the default
    redone: int
    switches: int
    outcomes: dict[str, int]
    tokens: dict[str, int]
    cost_usd: float
    saved_usd: Range
    always_usd: dict[str, Range]
    spent_on: dict[str, float]  # these add up to the cost
    of_which: dict[str, float]  # these overlap them
    routes: list[Group]
    kinds: list[Group]
    areas: list[Group]
    misroutes: dict[str, int]
    latest_misroutes: list[Misroute]


def sums(
    connection: Connection,
    scope: Scope,
    facet: str = "route",
    by: Sequence[str] = (),
    measures: Sequence[str] = MEASURES,
) -> list[Sums]:
    """Measures added up, in one row or grouped `by` any of "name" (the facet's value), "day" and "repository"."""
    keys = [totals.c[name] for name in by]
    query = select(*keys, *(func.total(totals.c[name]).label(name) for name in measures)).group_by(*keys)
    query = query.where(totals.c.facet == facet, totals.c.day >= scope.first_day.isoformat())
    if scope.repository is not None:
        query = query.where(totals.c.repository == scope.repository)
    return [_tidy(dict(row), measures) for row in connection.execute(query).mappings()]


def _tidy(row: Sums, measures: Sequence[str]) -> Sums:
    # Totals are kept by adding and subtracting, which leaves dust far below a cent. Adding 0 mends a negative zero.
    return row | {name: int(row[name]) if name in COUNTS else round(row[name], 8) + 0 for name in measures}


def stats(connection: Connection, scope: Scope) -> Stats:
    routes = sums(connection, scope, "route", ["name"])
    whole = _tidy({name: sum(route[name] for route in routes) for name in MEASURES}, MEASURES)
    shown = ("turns", "subagents", "good", "bad", "escalations", "cost")

    def groups(rows: list[Sums]) -> list[Group]:
        rows = sorted(rows, key=lambda row: -row["cost"])
        return [Group(row["name"], *(row[name] for name in shown)) for row in rows]

    def named(facet: str) -> list[Group]:
        return [group for group in groups(sums(connection, scope, facet, ["name"], shown)) if group.name][:MAX_GROUPS]

    return Stats(
        turns=whole["turns"],
        subagents=whole["subagents"],
        requests=whole["requests"],
        unpriced_requests=whole["unpriced"],
        changed=whole["changed"],
        redone=whole["redone"],
        switches=whole["switches"],
        outcomes={
            "good": whole["good"],
            "bad": whole["bad"],
            "unknown": whole["turns"] + whole["subagents"] - whole["good"] - whole["bad"],
        },
        tokens={name: whole[name] for name in TOKENS}
        | {"cache_write": whole["cache_write_5m"] + whole["cache_write_1h"]},
        cost_usd=whole["cost"],
        saved_usd=Range.of(whole, "saved"),
        always_usd={name: Range.of(whole, name) for name in FIXED},
        spent_on={name: whole[f"cost_{name}"] for name in ("cache_read", "cache_write", "output", "input", "overhead")},
        of_which={name: whole[f"cost_{name}"] for name in ("subagents", "switches", "shadow")},
        routes=groups(routes),
        kinds=named("kind"),
        areas=named("area"),
        misroutes=misroute_counts(connection, scope),
        latest_misroutes=misroutes(connection, scope, MAX_MISROUTES),
    )


_MISROUTED = text("misroute IS NOT NULL")  # spelt as in the partial index


def misroute_counts(connection: Connection, scope: Scope) -> dict[str, int]:
    query = select(summaries.c.misroute, func.count()).where(_MISROUTED, *scope.of_summaries())
    return {row[0]: row[1] for row in connection.execute(query.group_by(summaries.c.misroute))}


def misroutes(connection: Connection, scope: Scope, limit: int, cause: str | None = None) -> list[Misroute]:
    """The latest first."""
    names = ("id", "at", "misroute", "route", "kind", "area", "outcome_kind", "cost", "saved")
    query = select(*(summaries.c[name] for name in names)).where(_MISROUTED, *scope.of_summaries())
    if cause:
        query = query.where(summaries.c.misroute == cause)
    return [Misroute(*row) for row in connection.execute(query.order_by(summaries.c.at.desc()).limit(limit))]
