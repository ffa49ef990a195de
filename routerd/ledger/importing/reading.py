"""From one session's transcripts to the ledger's records."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from operator import attrgetter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from routerd.claude.transcripts import Bill, Exchange, Response, Transcript
from routerd.ledger.evidence.signs import EDIT_TOOLS, Signs
from routerd.ledger.records import SMALLEST_OVERHEAD_USD, Overhead, Record, Request, TurnEnded, TurnStarted
from routerd.ledger.redaction import redact
from routerd.ledger.repository import repository_of
from routerd.routing.assessment import Assessment, PastTurn
from routerd.routing.catalog import Catalog, plain_name
from routerd.routing.facts import Prompt
from routerd.routing.router import Router
from routerd.routing.session import PAST_TURNS, Session

_AT = attrgetter("at")
_list_prices = cache(Catalog.load)


class Reading(Struct):
    records: list[Record] = []
    copies: list[str] = []  # turns that a fork brought over from another session
    counts: Counter[str] = Counter()  # of what was skipped or is incomplete


def read_session(files: Sequence[Path], router: Router, prompts_since: float) -> Reading:
    """Read a main transcript and then its subagents'. Prompts from `prompts_since` on are kept, redacted."""
    session, thread = Reading(counts=Counter()), _MainThread(router)
    mains: list[TurnStarted] = []
    responses: dict[str, Response] = {}
    bills: list[Bill] = []
    for path in files:
        transcript = Transcript(path)
        try:
            for exchange in transcript.read():
                assessment = thread.assess(exchange)
                prompt = redact(exchange.prompt) if exchange.at >= prompts_since else None
                turn = _started(exchange, assessment, prompt)
                if not exchange.agent:
                    session.records += thread.follow(exchange, assessment)
                    mains.append(turn)
                elif before := bisect_right(mains, exchange.at, key=_AT):
                    turn = replace(turn, parent=mains[before - 1].id)
                session.records += [turn, *_work(exchange)]
                if exchange.copied:
                    session.copies.append(turn.id)
                responses |= exchange.responses
        except OSError:
            session.counts["unreadable"] += 1
        session.counts += transcript.skipped
        bills += transcript.bills
    session.counts["incomplete"] = sum(not response.complete for response in responses.values())
    session.records += _overheads(bills, responses.values(), mains, forked=bool(session.copies))
    return session


def _started(exchange: Exchange, assessment: Assessment, prompt: str | None) -> TurnStarted:
    return TurnStarted(
        exchange.id,
        exchange.session,
        exchange.at,
        _repository(exchange.folder),
        default=exchange.first.route,
        source="import",
        entry=exchange.entry,
        agent=exchange.agent,
        context_tokens=exchange.first.usage.context,
        prompt=prompt,
        assessment=assessment,
        agent_type=exchange.agent_type,
    )


@lru_cache(maxsize=1024)
def _repository(folder: str) -> str:
    return repository_of(folder) if folder.isprintable() and folder.startswith("/") else folder


def _work(exchange: Exchange) -> Iterator[Record]:
    for response in exchange.responses.values():
        # Where mods are off, a live turn's requests go by the message's own id, and must not collide with these.
        yield Request(f"import:{response.id}", exchange.id, response.at, response.route, response.usage)
    calls = exchange.tools.values()
    yield TurnEnded(
        exchange.id,
        exchange.until,
        exchange.ending or "answer",
        tool_calls=len(calls),
        tool_errors=sum(call.failed for call in calls),
        files_edited=_edited(exchange),
        compacted=exchange.compacted,
    )


def _edited(exchange: Exchange) -> tuple[str, ...]:
    calls = exchange.tools.values()
    return tuple(dict.fromkeys(c.path for c in calls if c.name in EDIT_TOOLS and c.path and not c.failed))


class _MainThread:
    """Assesses each prompt and gathers evidence, as the daemon does for a live session."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._signs = Signs()
        self._past: list[PastTurn] = []
        self._last: Exchange | None = None

    def assess(self, exchange: Exchange) -> Assessment:
        last = self._last
        prompt = Prompt(
            exchange.prompt,
            exchange.entry,
            exchange.has_image,
            previous_reply=last.reply if last else "",
            previous_reply_asked=bool(last and last.reply.rstrip().endswith("?")),
            agent_type=exchange.agent_type,
            after_machine_turn=bool(last and last.entry == "notification"),
        )
        session = Session(
            context_tokens=exchange.first.usage.context,
            past=tuple(self._past[-PAST_TURNS:]),
            answered_at=last.until if last else None,
        )
        return self._router.assess(prompt, session, exchange.at)

    def follow(self, exchange: Exchange, assessment: Assessment) -> Iterator[Record]:
        signs, calls, responses = self._signs, exchange.tools.values(), exchange.responses.values()
        if exchange.chose_route and self._last and self._is_stronger(exchange, self._last):
            yield from signs.moved_up(exchange.at)
        yield from signs.prompted(exchange.id, exchange.at, exchange.prompt, assessment, exchange.entry)
        for call in calls:
            if call.at:
                yield from signs.tool(call.at, call.name, call.command, call.path, call.failed, call.output)
        if exchange.ending:  # else it may still be running, and a failing test is not its last word
            yield from signs.ended(exchange.until, exchange.ending)
        work = (len(responses), len(calls), sum(call.failed for call in calls), len(_edited(exchange)))
        output = sum(response.usage.output for response in responses)
        self._past.append(PastTurn(assessment, *work, output, exchange.ending == "interrupted"))
        self._last = exchange

    def _is_stronger(self, exchange: Exchange, than: Exchange) -> bool:
        now, before = (self._router.catalog.strength(each.first.route) for each in (exchange, than))
        return bool(now and before and now > before)


def _overheads(
    bills: Sequence[Bill], responses: Iterable[Response], mains: Sequence[TurnStarted], *, forked: bool
) -> list[Overhead]:
    """What each run of the client counted beyond its responses at list prices, charged to the run's last turn.

    A fork's first count holds all that its parent spent, which cannot be told apart, so it only sets the mark.
    """
    owed: dict[int, float] = defaultdict(float)
    in_order = sorted(responses, key=_AT)
    for previous, bill in pairwise([Bill(-1, {}), *bills]):
        goes_on = previous.began == bill.began
        last = bisect_left(mains, bill.until, key=_AT) - 1
        if last < 0 or (forked and bill is bills[0]):
            continue
        # Two counts may be written with no prompt between them. The responses then belong to the first.
        span = (bisect_left(in_order, at, key=_AT) for at in (previous.until if goes_on else bill.began, bill.until))
        unseen: dict[str, float] = defaultdict(float)
        for name, usd in bill.usd.items():
            unseen[plain_name(name)] += usd - (previous.usd.get(name, 0) if goes_on else 0)
        for response in in_order[slice(*span)]:
            unseen[plain_name(response.route.model)] -= _list_prices().cost(response.route.model, response.usage) or 0
        # The client guesses the price of a model that it does not know.
        owed[last] += sum(max(usd, 0) for name, usd in unseen.items() if _list_prices().find(name))
    charged = ((mains[last], usd) for last, usd in owed.items() if usd > SMALLEST_OVERHEAD_USD)
    return [Overhead(f"import:{turn.id}", turn.id, turn.at, usd) for turn, usd in charged]
