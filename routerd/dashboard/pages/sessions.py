"""Sessions: the list, one session's timeline, and pins."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, func, select

from routerd.daemon import steering
from routerd.daemon.turns import Turns
from routerd.dashboard import prompts
from routerd.dashboard.visit import Context, MissingError, Visit
from routerd.errors import UserError
from routerd.ledger import facts
from routerd.ledger.stats import Scope
from routerd.ledger.tables import summaries, totals
from routerd.routing import tags
from routerd.routing.route import Route

PAGE_SESSIONS = 25
STRIP_TURNS = 24  # the latest, shown in the list
PAGE_STEPS = 80


class Step(Struct, frozen=True):
    number: int
    turn: Any
    gap: float | None
    move: str  # "start", "stayed", "effort" or "switched"
    reasons: tuple[str, ...]


def latest_sessions(connection: Connection, scope: Scope, limit: int, offset: int = 0) -> list[str]:
    within = [totals.c.facet == "session", totals.c.day >= scope.first_day.isoformat()]
    within += [totals.c.repository == scope.repository] if scope.repository else []
    # Only the days that hold enough sessions are sorted by the clock.
    seen = set()
    with connection.execute(select(totals.c.day, totals.c.name).where(*within).order_by(totals.c.day.desc())) as rows:
        for day, session in rows:
            seen.add(session)
            if len(seen) == offset + limit:
                within.append(totals.c.day >= day)
                break
    last = select(func.max(summaries.c.at)).where(summaries.c.session == totals.c.name).scalar_subquery()
    query = select(totals.c.name).where(*within).group_by(totals.c.name)
    query = query.order_by(func.max(totals.c.day).desc(), last.desc(), totals.c.name)
    return list(connection.scalars(query.limit(limit).offset(offset)))


def look(visit: Visit, connection: Connection) -> Context:
    ids = latest_sessions(connection, visit.scope, PAGE_SESSIONS + 1, (visit.page - 1) * PAGE_SESSIONS)
    live = [each for each in visit.live.values() if visit.scope.repository in (None, each.repository)]
    shown = {*ids[:PAGE_SESSIONS], *(each.id for each in live)}
    sums = _sums(connection, shown)
    return {
        "sessions": [sums[id] for id in ids[:PAGE_SESSIONS]],
        "more": len(ids) > PAGE_SESSIONS,
        "live": live,
        "sums": sums,
        "strips": {id: _strip(connection, id) for id in ids[:PAGE_SESSIONS]},
        "prompts": prompts.of_turns(visit, connection, list(sums.values())),
    }


def look_at_one(visit: Visit, connection: Connection) -> Context:
    id = visit.query.get("id", "")
    if not (session := _sums(connection, {id}).get(id)):
        raise MissingError("the ledger has no such session. It may have been purged.")
    skipped = (visit.page - 1) * PAGE_STEPS
    query = select(summaries).where(summaries.c.session == id, summaries.c.turns).order_by(summaries.c.at.desc())
    turns = connection.execute(query.limit(PAGE_STEPS + 1).offset(skipped)).all()
    steps = [
        _step(connection, session.turns - skipped - index, turn, turns[index + 1] if index + 1 < len(turns) else None)
        for index, turn in enumerate(turns[:PAGE_STEPS])
    ]
    return {
        "session": session,
        "steps": steps[::-1],
        "more": len(turns) > PAGE_STEPS,
        "prompts": prompts.of_turns(visit, connection, [session, *turns]),
    }


async def pin(visit: Visit, form: Mapping[str, str]) -> str:
    """Pin a live session to a route, or release it where none is given."""
    state, id, route = visit.state, form.get("id", ""), form.get("route", "")
    if id not in visit.live:
        raise UserError("that session is no longer live. Resume it, and use /route there.")
    chosen = tags.pin_for(route, "the dashboard", state.catalog) if route else None
    if route and not chosen:
        raise UserError(f"{route} is not a route. {tags.known_names(state.catalog)}.")
    conversation = state.sessions.open(id)
    if chosen and (problem := steering.lacks_gateway(Turns(state, conversation, visit.now, []), chosen)):
        raise UserError(problem)
    steering.set_pin(conversation, chosen)
    await state.sessions.save()
    return visit.url("/session", id=id) if form.get("from") == "session" else visit.url("/sessions")


def _sums(connection: Connection, ids: set[str]) -> dict[str, Any]:
    """Each session's totals. SQLite takes the plain columns from the row that gives the only min()."""
    measures = ("turns", "subagents", "switches", "cost", "cost_switches", "saved", "saved_adjusted")
    other = summaries.alias()
    last = select(other.c.until).where(other.c.session == summaries.c.session).order_by(other.c.at.desc()).limit(1)
    query = select(
        *(summaries.c.session, summaries.c.id, summaries.c.repository, summaries.c.kind, summaries.c.area),
        *(func.min(summaries.c.at).label("at"), last.scalar_subquery().label("until")),
        *(func.sum(summaries.c[name]).label(name) for name in measures),
    )
    rows = connection.execute(query.where(summaries.c.session.in_(ids)).group_by(summaries.c.session))
    return {row.session: row for row in rows}


def _strip(connection: Connection, session: str) -> list[str]:
    query = "SELECT route FROM summaries WHERE session = ? AND turns ORDER BY at DESC LIMIT ?"
    return list(connection.exec_driver_sql(query, (session, STRIP_TURNS)).scalars())[::-1]


def _step(connection: Connection, number: int, turn: Any, before: Any) -> Step:
    decision = facts.decision_of(connection, turn.id)
    reasons = decision.reasons if decision else ()
    if not before:
        return Step(number, turn, None, "start", reasons)
    same_model = Route.parse(turn.route).model == Route.parse(before.route).model
    # After a turn that moved up, the same first route again is still a switch.
    switched = turn.switches > turn.escalations or not (same_model or before.escalations)
    move = "switched" if switched else "effort" if same_model and turn.route != before.route else "stayed"
    return Step(number, turn, turn.at - before.until, move, reasons)
