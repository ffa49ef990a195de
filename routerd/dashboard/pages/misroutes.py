"""Where routing went wrong, by cause."""

from typing import Any

from sqlalchemy import Connection, func, select

from routerd.dashboard import prompts
from routerd.dashboard.visit import Context, Visit
from routerd.ledger import stats
from routerd.ledger.tables import summaries

CAUSES = ("too weak", "too strong", "switch did not pay")
LATEST_TURNS, PATTERNS = 6, 5


def look(visit: Visit, connection: Connection) -> Context:
    causes, shown = {}, list[Any]()
    for cause in CAUSES:
        within = [summaries.c.misroute == cause, *visit.scope.of_summaries()]
        keys, count = (summaries.c.route, summaries.c.kind), func.count().label("turns")
        query = select(*keys, count, func.total(summaries.c.cost).label("cost")).where(*within).group_by(*keys)
        patterns = connection.execute(query.order_by(count.desc())).all()
        latest = connection.execute(
            select(summaries).where(*within).order_by(summaries.c.at.desc()).limit(LATEST_TURNS)
        ).all()
        causes[cause] = {
            "turns": sum(pattern.turns for pattern in patterns),
            "cost": sum(pattern.cost for pattern in patterns),
            "patterns": patterns[:PATTERNS],
            "latest": latest,
        }
        shown += latest
    [whole] = stats.sums(connection, visit.scope, measures=["turns", "subagents"])
    return {"causes": causes, "runs": sum(whole.values()), "prompts": prompts.of_turns(visit, connection, shown)}
