"""One turn: what was thought of it, what ran, and how it went."""

import asyncio
import json
from collections.abc import Mapping
from typing import cast

from msgspec import msgpack
from sqlalchemy import Connection, select

from routerd.daemon.api import ledger as ledger_api
from routerd.dashboard import prompts
from routerd.dashboard.visit import Context, MissingError, Visit
from routerd.errors import UserError
from routerd.ledger import facts, tables
from routerd.ledger.evidence.outcome import deciding
from routerd.ledger.records import Verdict
from routerd.ledger.tables import endings, summaries
from routerd.routing.assessment import Assessment

MAX_REQUESTS = 200  # that are listed
MAX_CHILDREN = 100


def look(visit: Visit, connection: Connection) -> Context:
    id, catalog = visit.query.get("id", ""), visit.state.catalog
    if not (turn := connection.execute(select(summaries).where(summaries.c.id == id)).first()):
        raise MissingError("the ledger has no such turn. It may have been purged.")
    packed = connection.scalar(select(tables.turns.c.assessment).where(tables.turns.c.id == id))
    ending = connection.execute(select(endings).where(endings.c.turn == id)).first()
    evidence = facts.evidence_of(connection, id)
    query = select(summaries).where(summaries.c.session == turn.session, summaries.c.parent == id)
    children = connection.execute(query.order_by(summaries.c.at).limit(MAX_CHILDREN)).all()
    return {
        "turn": turn,
        "prompt": prompts.whole(visit, connection, turn),
        "decision": facts.decision_of(connection, id),
        "assessment": packed and msgpack.decode(packed, type=Assessment),
        "ending": ending,
        "edited": json.loads(ending.files_edited) if ending else [],
        "evidence": evidence,
        "deciding": deciding(evidence, turn.ending),
        "requests": [
            (request, visit.short(request.route), catalog.cost(request.route.model, request.usage))
            for request in facts.requests_of(connection, id)[:MAX_REQUESTS]
        ],
        "children": children,
        "prompts": prompts.of_turns(visit, connection, children),
    }


async def judge(visit: Visit, form: Mapping[str, str]) -> str:
    id, verdict = form.get("id"), form.get("verdict")
    if not id or verdict not in ("good", "bad"):
        raise UserError("feedback needs a turn, and a verdict of good or bad.")
    await ledger_api.feedback(visit.state, ledger_api.FeedbackAsk("", id, cast(Verdict, verdict)))
    await asyncio.to_thread(visit.state.ledger.flush, ledger_api.REPORT_WAIT_SECONDS)
    return visit.url("/turn", id=id)
