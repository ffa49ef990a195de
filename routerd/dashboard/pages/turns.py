"""The list of turns, and its search."""

import json
import re
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, or_, select

from routerd.dashboard import prompts
from routerd.dashboard.drawing import in_order
from routerd.dashboard.pages.sessions import latest_sessions
from routerd.dashboard.visit import Context, Visit
from routerd.errors import UserError
from routerd.ledger import stats, tables
from routerd.ledger.tables import summaries

PAGE_TURNS = 50
MAX_SEARCH = 200  # characters
SEARCHED_SESSIONS = 300  # the latest, whose transcripts are read; stored prompts are all searched
FILTERS = ("route", "outcome", "misroute", "kind", "area")


def look(visit: Visit, connection: Connection) -> Context:
    chosen = {name: value for name in FILTERS if (value := visit.query.get(name))}
    conditions = [*visit.scope.of_summaries(), *(summaries.c[name] == value for name, value in chosen.items())]
    if search := visit.query.get("q", "").strip():
        conditions.append(_matching(visit, connection, search))
    query = select(summaries).where(*conditions).order_by(summaries.c.at.desc())
    turns = connection.execute(query.limit(PAGE_TURNS + 1).offset((visit.page - 1) * PAGE_TURNS)).all()
    routes = [row["name"] for row in stats.sums(connection, visit.scope, "route", ["name"], [])]
    return {
        "turns": turns[:PAGE_TURNS],
        "more": len(turns) > PAGE_TURNS,
        "prompts": prompts.of_turns(visit, connection, turns),
        "chosen": chosen,
        "search": search,
        "searched_sessions": SEARCHED_SESSIONS,
        "route_names": in_order(routes),
    }


def _matching(visit: Visit, connection: Connection, search: str) -> ColumnElement[bool]:
    """Turns whose prompt has these words in this order, or whose id, kind, area or route is the search."""
    if len(search) > MAX_SEARCH:
        raise UserError(f"a search takes at most {MAX_SEARCH} characters. Use a few words of the prompt.")
    words = search.split()
    like = "%{}%".format("%".join(re.sub(r"[%_\\]", r"\\\g<0>", word) for word in words))
    read = prompts.in_transcripts(visit, connection, latest_sessions(connection, visit.scope, SEARCHED_SESSIONS))
    found = json.dumps([turn for turn, text in read.items() if _holds(text, words)])
    ids: Any = select(tables.prompts.c.turn).where(tables.prompts.c.text.like(like, escape="\\"))
    ids = ids.union_all(
        select(func.json_each(found).table_valued("value")),
        select(tables.turns.c.id).where(tables.turns.c.id.between(search, search + "\U0010ffff")),
    )
    return or_(*(summaries.c[name] == search for name in ("kind", "area", "route")), summaries.c.id.in_(ids))


def _holds(text: str, words: list[str]) -> bool:
    rest = text.casefold()
    for word in words:
        _, found, rest = rest.partition(word.casefold())
        if not found:
            return False
    return True
