"""The user's past turns, as `replay` reads them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

from msgspec import Struct, json, msgpack, to_builtins
from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from routerd.ledger import tables
from routerd.ledger.prompts import prompts_in
from routerd.ledger.redaction import redact
from routerd.ledger.stats import Scope
from routerd.ledger.tables import decisions, endings, summaries, turns
from routerd.routing.assessment import Assessment
from routerd.routing.facts import CodeFacts
from routerd.routing.recorded import RecordedTurn
from routerd.routing.route import Route
from routerd.routing.session import FIVE_MINUTES, ONE_HOUR

PAGE_TURNS, PAGE_SESSIONS = 1500, 900  # so that a long history does not swell the daemon


class _Decided(Struct):
    """The parts of a Decision that a replay starts from."""

    assessment: Assessment
    facts: CodeFacts = CodeFacts()
    unshifted: Assessment | None = None


_REPLAYED = (
    *("id", "at", "until", "session", "source", "entry", "basis", "default_route", "route", "ending", "turns"),
    *("outcome", "outcome_kind", "requests", "context_tokens", "first_cache_read", "first_cache_write", *tables.TOKENS),
)
_route = lru_cache(maxsize=256)(Route.parse)
_decode_decision = msgpack.Decoder(_Decided).decode
_decode_assessment = msgpack.Decoder(Assessment).decode


class Past(Struct, frozen=True):
    id: str
    at: float
    outcome: str
    turn: RecordedTurn


def history(
    connection: Connection,
    scope: Scope,
    *,
    latest: int | None = None,
    prompts: bool = False,
    sessions: Sequence[str] | None = None,
) -> list[Past]:
    """Turns that had a response, each conversation's together and in order. A subagent is a conversation of its own.

    Each has the assessment made at the time, which is all that a replay needs. Reading `prompts` is far slower.
    """
    query = (
        select(
            *(summaries.c[name] for name in _REPLAYED),
            *(turns.c.agent, turns.c.agent_type, turns.c.assessment, turns.c.route.label("decided")),
            *(decisions.c.decision, endings.c.tool_calls, endings.c.tool_errors, endings.c.compacted),
            func.json_array_length(endings.c.files_edited).label("files_edited"),
        )
        .select_from(summaries)
        .join(turns, turns.c.id == summaries.c.id)
        .outerjoin(decisions, decisions.c.turn == summaries.c.id)
        .outerjoin(endings, endings.c.turn == summaries.c.id)
        .where(summaries.c.requests > 0, summaries.c.source != "shadow", *scope.of_summaries())
    )
    if sessions is not None:
        query = query.where(summaries.c.session.in_(sessions))
    result = connection.execute(query.order_by(summaries.c.at.desc()).limit(latest))
    names = tuple(result.keys())
    rows = [dict(zip(names, row, strict=True)) for row in reversed(result.all())]  # quicker to read than a RowMapping
    texts = prompts_in(connection, rows) if prompts else {}
    conversations = defaultdict(list)
    for row in rows:
        conversations[row["session"] if row["turns"] else f"{row['session']}/{row['agent'] or row['id']}"].append(row)
    past = []
    for session, own in conversations.items():
        cache_seconds = ONE_HOUR if any(row["cache_write_1h"] for row in own) else FIVE_MINUTES
        for index, row in enumerate(own):
            before = own[index - 1] if index else None
            turn = _recorded(row, before, session, index, texts.get(row["id"], ""), cache_seconds)
            past.append(Past(row["id"], row["at"], row["outcome"], turn))
    return past


def _recorded(row: Any, before: Any, session: str, index: int, prompt: str, cache_seconds: int) -> RecordedTurn:
    decided = _decode_decision(row["decision"]) if row["decision"] else None
    assessed = _decode_assessment(row["assessment"]) if row["assessment"] and not decided else None
    return RecordedTurn(
        session=session,
        index=index,
        prompt=prompt,
        assessment=decided.unshifted or decided.assessment if decided else assessed,
        facts=decided.facts if decided else CodeFacts(),
        entry=row["entry"],
        agent_type=row["agent_type"],
        after_machine_turn=bool(before) and before["entry"] == "notification",
        gap_s=round(max(row["at"] - before["until"], 0), 1) if before else None,
        context_tokens=row["context_tokens"],
        default=_route(row["default_route"]),
        pinned=_route(row["decided"]) if row["basis"] == "pinned" else None,
        cache_seconds=cache_seconds,
        calls=row["requests"],
        tool_calls=row["tool_calls"] or 0,
        tool_errors=row["tool_errors"] or 0,
        files_edited=row["files_edited"] or 0,
        interrupted=row["ending"] == "interrupted",
        compacted=bool(row["compacted"]),
        cache_read_tokens=row["cache_read"],
        cache_write_tokens=row["cache_write_5m"] + row["cache_write_1h"],
        first_call_cache_read=row["first_cache_read"],
        first_call_cache_write=row["first_cache_write"],
        output_tokens=row["output"],
        ran=_route(row["route"]),
        failed=row["outcome"] == "bad" and row["outcome_kind"] == "feedback",
    )


def page(connection: Connection, scope: Scope, skip: int, *, prompts: bool) -> tuple[str, int | None]:
    """Whole sessions as lines for `replay`, oldest first, and how many sessions the next page skips, if there is one.

    A turn with its prompt goes without its assessment, so that it gets a new one.
    """
    query = select(summaries.c.session, func.count()).where(*scope.of_summaries()).group_by(summaries.c.session)
    query = query.order_by(func.min(summaries.c.at), summaries.c.session).offset(skip).limit(PAGE_SESSIONS + 1)
    sizes = connection.execute(query).all()
    taken = 1 + bisect_left(list(accumulate(size for _, size in sizes[: PAGE_SESSIONS - 1])), PAGE_TURNS)
    lines = []
    for past in history(connection, scope, prompts=prompts, sessions=[session for session, _ in sizes[:taken]]):
        turn = replace(past.turn, prompt=redact(past.turn.prompt), assessment=None) if past.turn.prompt else past.turn
        lines.append(to_builtins(turn) | {"prompt": turn.prompt, "outcome": past.outcome})
    return json.Encoder().encode_lines(lines).decode(), skip + taken if taken < len(sizes) else None
