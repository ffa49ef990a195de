"""How large the user's turns really are, against the sizes that the router assumes."""

from typing import TYPE_CHECKING

from msgspec import msgpack

from routerd.routing.assessment import Assessment
from routerd.routing.catalog import Catalog
from routerd.routing.costs import SIZES, Size, work_cost
from routerd.routing.experience import Experience
from routerd.routing.route import Route
from routerd.routing.session import CLIENT_DEFAULT, ONE_HOUR

if TYPE_CHECKING:
    from sqlalchemy import Connection

RECENT_TURNS = 400
DEFAULT_TURNS = 15  # the default size at each demand counts as this many measured turns
MAX_RATIO = 15.0  # one runaway turn counts as no more than this many usual ones
LIMITS = (0.25, 4.0)

_TURNS = """
    SELECT assessment, turn.route, turn.context_tokens, first_cache_read, cache_read,
           input + cache_write_5m + cache_write_1h, output
    FROM summaries AS turn JOIN turns USING (id)
    WHERE turn.repository = ? AND turn.at >= ? AND turns AND requests AND ending = 'answer' AND assessment IS NOT NULL
    ORDER BY turn.at DESC LIMIT ?
"""


def measure(connection: "Connection", catalog: Catalog, repository: str, since: float) -> tuple[float, ...]:
    """Each turn's work is shared among the demands by what each was expected to add to it."""
    yardstick = catalog.find(CLIENT_DEFAULT.model)
    if not yardstick or not yardstick.price:
        return Experience().sizes
    measured, expected, turns = ([0.0] * len(SIZES) for _ in range(3))
    rows = connection.exec_driver_sql(_TURNS, (repository, since, RECENT_TURNS)).all()
    for packed, label, context, first_read, read, written, output in rows:
        assessment, route = msgpack.decode(packed, type=Assessment), Route.parse(label)
        chances, usual = assessment.demands, [size.scaled(assessment.size) for size in SIZES]
        parts = [
            chance * catalog.work_factor(route, demand) * work_cost(yardstick, context, usual[demand], ONE_HOUR)
            for demand, chance in enumerate(chances)
        ]
        if not (whole := sum(parts)):
            continue
        size = Size(0, read - first_read, max(written - (context - first_read), 0), output)
        ratio = min(work_cost(yardstick, context, size, ONE_HOUR) / whole, MAX_RATIO)
        for demand, part in enumerate(parts):
            measured[demand] += part * ratio
            expected[demand] += part
            turns[demand] += chances[demand]
    return tuple(map(_shrunk, measured, expected, turns))


def _shrunk(measured: float, expected: float, turns: float) -> float:
    trust = turns / (turns + DEFAULT_TURNS)
    ratio = 1 + trust * (measured / expected - 1) if expected else 1.0
    return round(min(max(ratio, LIMITS[0]), LIMITS[1]), 2)
