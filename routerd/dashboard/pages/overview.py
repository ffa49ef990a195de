"""Is routing helping?"""

import math
from collections import defaultdict
from datetime import date, timedelta

import psutil
from msgspec import Struct
from sqlalchemy import Connection, select

from routerd.dashboard.drawing import strength
from routerd.dashboard.visit import Context, Visit
from routerd.ledger import stats
from routerd.ledger.tables import summaries
from routerd.routing.account import WINDOW_SECONDS

MIN_BARS, MAX_BARS = 7, 92
RECENT_TURNS = 200  # that name the user's default route
TELLING_SHARE = 0.1  # of a quota's window, before its pace means anything


class Bar(Struct):
    first: date
    last: date
    routes: dict[str, float]
    saved: float = 0  # the low end

    @property
    def cost(self) -> float:
        return sum(self.routes.values())

    @property
    def height(self) -> float:
        return self.cost + max(self.saved, 0)


class Pace(Struct, frozen=True):
    window: str
    used: float
    elapsed: float
    resets_in: float
    empty_in: float | None  # where that comes before the reset


def look(visit: Visit, connection: Connection) -> Context:
    figures = stats.stats(connection, visit.scope)
    recent = select(summaries.c.default_route, summaries.c.basis).where(summaries.c.turns, *visit.scope.of_summaries())
    latest = connection.execute(recent.order_by(summaries.c.at.desc()).limit(RECENT_TURNS)).all()
    return {
        "stats": figures,
        "digits": 2 if figures.cost_usd >= 1 else 4,  # a first day's columns would all read "<$0.01"
        "routes": sorted(figures.routes, key=lambda group: strength(group.name)),
        "defaults": sorted({turn.default_route for turn in latest if turn.basis == "routed"}),
        "bars": _bars(connection, visit.scope),
        "quotas": _paces(visit),
        "pressure": visit.state.account.pressure(visit.now)[0],
        "refused": [model for model, until in visit.state.account.refused_until.items() if until > visit.now],
        "uptime": visit.now - visit.state.started_at,
        "memory": psutil.Process().memory_info().rss,
    }


def _bars(connection: Connection, scope: stats.Scope) -> list[Bar]:
    """A bar a day up to today, or one for some weeks where that would be too many."""
    rows = stats.sums(connection, scope, "route", ["day", "name"], ["cost", "saved", "saved_adjusted"])
    if not rows:
        return []
    last = max(date.today(), date.fromisoformat(max(row["day"] for row in rows)))
    first = scope.first_day if scope.days else date.fromisoformat(min(row["day"] for row in rows))
    days = max((last - first).days + 1, 1 if scope.days else MIN_BARS)
    span = 1 if days <= MAX_BARS else 7 * math.ceil(days / 7 / MAX_BARS)
    ends = [last - timedelta(ago) for ago in range(0, days, span)]
    bars = [Bar(end - timedelta(span - 1), end, defaultdict(float)) for end in ends]
    same, adjusted = [0.0] * len(bars), [0.0] * len(bars)
    order = {name: strength(name) for name in {row["name"] for row in rows}}
    for row in sorted(rows, key=lambda row: order[row["name"]], reverse=True):
        index = (last - date.fromisoformat(row["day"])).days // span
        bars[index].routes[row["name"]] += row["cost"]
        same[index] += row["saved"]
        adjusted[index] += row["saved_adjusted"]
        bars[index].saved = min(same[index], adjusted[index])
    return bars[::-1]


def _paces(visit: Visit) -> list[Pace]:
    paces = []
    for window, quota in sorted(visit.state.account.quotas.items()):
        if (left := quota.resets_at - visit.now) > 0:
            elapsed = max(1 - left / WINDOW_SECONDS[window], 0)
            short = quota.used > elapsed >= TELLING_SHARE or quota.used >= 1
            empty_in = (1 - quota.used) / quota.used * elapsed * WINDOW_SECONDS[window] if short else None
            paces.append(Pace(window, quota.used, elapsed, left, empty_in))
    return paces
