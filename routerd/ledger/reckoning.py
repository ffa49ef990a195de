"""From the facts of a stretch of one session to its rows in `summaries`."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import takewhile
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from routerd.ledger.costs import DEFAULT_EFFORT, FIXED, Conversation, Leg, Seen, legs_of, model_named, short_route
from routerd.ledger.evidence.outcome import deciding
from routerd.ledger.records import Evidence
from routerd.routing.catalog import Catalog
from routerd.routing.route import Route

PAYBACK_TURNS = 4  # a switch of model has this many turns to earn back the cache that it rewrote
USUAL_DEMAND = 1  # for a turn that was never assessed
TINY_REQUESTS, TINY_OUTPUT = 2, 300  # work this small, with no edit, did not need a strong route
STRONG = 2  # a route that serves this demand is a strong one
PROMPT_SLACK_SECONDS = 1.0  # between a hook hearing a prompt and the transcript noting it

_SAVED = ("saved", "saved_adjusted")
_FIXED = (*FIXED, *(f"{name}_adjusted" for name in FIXED))
_COPIED = (
    *("id", "at", "until", "session", "repository", "source", "entry"),
    *("basis", "kind", "area", "parent", "ending", "demand"),
)

Summary = dict[str, Any]  # by the columns of `summaries`; a measure that is left out is 0


class Turn(Struct, frozen=True):
    requests: list[Seen]
    signs: list[Evidence]
    overhead: float
    id: str
    at: float
    session: str
    repository: str
    source: str
    entry: str
    default: str
    basis: str
    kind: str
    area: str
    route: str | None
    parent: str | None
    agent: str | None
    context_tokens: int
    demand: int | None
    ended: float | None
    ending: str | None
    escalated: str | None
    edited: bool

    @property
    def until(self) -> float:
        return max(self.ended or self.at, self.requests[-1][0] if self.requests else self.at)

    @property
    def is_subagent(self) -> bool:
        return self.agent is not None or self.entry == "subagent"

    @property
    def steered(self) -> bool:
        """Whether routerd set the turn's route. Where mods are off, it can set only a subagent's."""
        return self.basis == "routed" and (self.source != "hooks" or self.is_subagent)


def summarise(turns: Sequence[Turn], catalog: Catalog) -> list[Summary]:
    conversations: dict[str, Conversation] = defaultdict(lambda: Conversation(catalog))
    rows: dict[str, Summary] = {}
    for turn in _once(turns):
        conversation = conversations[turn.agent or turn.id if turn.is_subagent else ""]
        rows[turn.id] = _summary(turn, catalog, conversation, rows.get(turn.parent or "", {}))
    _judge_switches([row for row in rows.values() if row["turns"] and row.get("requests")])
    return list(rows.values())


def _once(turns: Sequence[Turn]) -> list[Turn]:
    """Leave out the imported copy of each turn that was recorded live.

    Where the daemon never heard the end of the turn, the copy makes up the requests that it missed.
    """
    live = [turn for turn in turns if turn.source != "import"]
    # An imported turn with no requests repeats, under another id, responses that an earlier file had.
    kept = {turn.id: turn for turn in turns if turn.source != "import" or turn.requests}
    for copy in [turn for turn in kept.values() if turn.source == "import"]:
        if original := next((turn for turn in reversed(live) if _repeats(copy, turn)), None):
            del kept[copy.id]
            if original.ended is None:
                missed = [request for request in copy.requests if request[0] > original.until]
                kept[original.id] = replace(original, requests=kept[original.id].requests + missed)
    return list(kept.values())


def _repeats(copy: Turn, live: Turn) -> bool:
    """Live events carry no message id, so a copy is known by its time. A headless run includes its subagents."""
    if copy.requests[-1][0] < live.at or (copy.agent != live.agent and live.source not in ("run", "shadow")):
        return False
    if live.requests:
        return copy.requests[0][0] <= live.until
    return live.ended is None and copy.at <= live.at + PROMPT_SLACK_SECONDS


def _summary(turn: Turn, catalog: Catalog, conversation: Conversation, parent: Summary) -> Summary:
    default = Route.parse(turn.default)
    usual = model_named(catalog, default.model)
    legs = legs_of(turn.requests, catalog, turn.at, usual)
    route = Route(*turn.requests[0][1:3]) if legs else Route.parse(turn.route or turn.default)
    sign = deciding(turn.signs, turn.ending)
    demand = USUAL_DEMAND if turn.demand is None else turn.demand
    row: Summary = {
        **conversation.price(legs, usual, default, demand, _chosen(turn, legs, catalog)),
        **{name: getattr(turn, name) for name in _COPIED},
        "day": date.fromtimestamp(turn.at).isoformat(),
        "default_route": str(short_route(catalog, default)),
        "route": str(short_route(catalog, route)),
        "serves": model_named(catalog, route.model).serves(route.effort),
        "outcome": sign.verdict if sign else "unknown",
        "outcome_kind": sign.kind if sign else "",
        "context_tokens": legs[0].first.context if legs else turn.context_tokens,
        "first_cache_read": legs[0].first.cache_read if legs else 0,
        "first_cache_write": legs[0].first.cache_write if legs else 0,
        "turns": 0,
        "misroute": None,
        "cost_overhead": turn.overhead,
    }
    aside = conversation.rewritten_aside(turn.overhead, legs[-1], usual) if legs and turn.overhead else 0
    unavoidable = turn.overhead - aside
    shares = {"cost": turn.overhead, "cost_switches": aside} | dict.fromkeys(_SAVED, -aside)
    for name, usd in (shares | dict.fromkeys(_FIXED, unavoidable)).items():
        row[name] = row.get(name, 0) + usd
    if turn.source == "shadow":
        # Without routerd this would never have run. If it passed, the turn that it repeats had too strong a route.
        passed = row["outcome"] == "good" and not turn.is_subagent
        return _wasted(row, row["cost"]) | {"cost_shadow": row["cost"], "misroute": "too strong" if passed else None}
    row |= {"subagents": 1, "cost_subagents": row["cost"]} if turn.is_subagent else {"turns": 1}
    row |= {row["outcome"]: 1, "escalations": int(turn.escalated is not None)}
    weaker = row.get("changed") and row["serves"] <= usual.serves(default.effort or DEFAULT_EFFORT)
    if weaker and row["outcome"] == "bad":
        return _wasted(row, row["cost"] - unavoidable) | {"redone": 1, "misroute": "too weak"}
    if weaker and parent.get("outcome") == "bad":
        return _wasted(row, row["cost"])
    if turn.escalated:  # the steps before the move may have been for nothing, so they are not claimed
        row |= {name: min(row.get(name, 0), 0) for name in _SAVED} | {"misroute": "too weak"}
    elif turn.basis == "routed" and turn.source != "hooks" and _was_tiny(turn, legs, row):
        row["misroute"] = "too strong"
    return row


def _chosen(turn: Turn, legs: Sequence[Leg], catalog: Catalog) -> set[str]:
    """The models that routerd sent a turn to. A skill or the client's own fallback may have brought in another."""
    if not turn.steered:
        return set()
    if turn.escalated:  # only the last of its moves is recorded
        return {leg.model.name for leg in legs}
    decided, default = (short_route(catalog, Route.parse(name)) for name in (turn.route or turn.default, turn.default))
    return set() if decided == default else {model_named(catalog, decided.model).name}


def _wasted(row: Summary, cost: float) -> Summary:
    """Work that only routerd's choice brought about: no other history pays for it."""
    return row | dict.fromkeys(_SAVED, -cost) | dict.fromkeys(_FIXED, row["cost"] - cost)


def _was_tiny(turn: Turn, legs: Sequence[Leg], row: Summary) -> bool:
    """A strong route did next to nothing, and no warm cache was the reason to use it."""
    return (
        turn.ending == "answer"
        and len(legs) == 1
        and row["serves"] >= STRONG
        and row["outcome"] != "bad"
        and not turn.edited
        and row["requests"] <= TINY_REQUESTS
        and row["output"] <= TINY_OUTPUT
        and legs[0].first.cache_read < legs[0].first.cache_write
    )


def _judge_switches(rows: Sequence[Summary]) -> None:
    """Mark each move away that lost money at both ends of the range, counting the turn that came back."""
    for index, row in enumerate(rows):
        if row.get("changed") and row.get("switches") and not row["misroute"]:
            following = rows[index : index + PAYBACK_TURNS]
            model = row["route"].partition("/")[0]
            stay = list(takewhile(lambda each: each["route"].partition("/")[0] == model, following))  # noqa: B023
            over = len(stay) < len(following) or len(following) == PAYBACK_TURNS
            back = sum(each.get("cost_switches", 0) for each in following[len(stay) : len(stay) + 1])
            best = max(sum(each.get(name, 0) for each in stay) for name in _SAVED)
            if over and best < back and model != row["default_route"].partition("/")[0]:
                row["misroute"] = "switch did not pay"
