"""From one session's transcripts to the ledger's records."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from routerd.claude.transcripts import Bill, Exchange, Response, Transcript
from routerd.ledger.records import Overhead, Record, Request, TurnEnded, TurnStarted
from routerd.ledger.redaction import redact
from routerd.ledger.repository import repository_of
from routerd.ledger.signs import EDIT_TOOLS, Signs
from routerd.routing.assessment import Assessment, PastTurn
from routerd.routing.catalog import Catalog, plain_name
from routerd.routing.facts import Prompt
from routerd.routing.router import Router
from routerd.routing.session import PAST_TURNS, Session
from routerd.routing.usage import Usage

WEB_SEARCH_USD = 0.01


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
                elif before := bisect_right(mains, exchange.at, key=lambda main: main.at):
                    turn = replace(turn, parent=mains[before - 1].id)
                session.records += [turn, *_work(exchange)]
                session.copies += [turn.id] * exchange.copied
                responses |= exchange.responses
        except OSError:
            session.counts["unreadable"] += 1
        session.counts += transcript.skipped
        bills += transcript.bills
    session.counts["incomplete"] = sum(not response.complete for response in responses.values())
    session.records += _overheads(bills, list(responses.values()), mains, router.catalog, forked=bool(session.copies))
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
    bills: Sequence[Bill],
    responses: Sequence[Response],
    mains: Sequence[TurnStarted],
    catalog: Catalog,
    *,
    forked: bool,
) -> list[Overhead]:
    """What each run of the client counted beyond its responses, charged to the run's last turn.

    A fork's first count holds all that its parent spent, which cannot be told apart, so it only sets the mark.
    """
    owed: dict[str, float] = defaultdict(float)
    for previous, bill in zip([None, *bills], bills, strict=False):
        before = previous if previous and previous.began == bill.began else None
        last = bisect_right(mains, bill.until, key=lambda main: main.at + 1e-6)
        if not last or (forked and not previous) or (before and before.models == bill.models):
            continue
        # Two counts may be written with no prompt between them. The responses then belong to the first.
        since = before.until if before else bill.began
        for name, total in bill.models.items():
            earlier = before.models.get(name) if before else None
            seen = [r.usage for r in responses if since <= r.at < bill.until and _same(r.route.model, name)]
            counted = [astuple(usage) for usage in (total.usage(), earlier.usage() if earlier else Usage(), *seen)]
            unseen = Usage(*(max(whole - sum(parts), 0) for whole, *parts in zip(*counted, strict=True)))
            searches = total.web_search_requests - (earlier.web_search_requests if earlier else 0)
            if (model := catalog.find(name)) and model.price:
                owed[mains[last - 1].id] += model.price.of(unseen) + searches * WEB_SEARCH_USD
    times = {main.id: main.at for main in mains}
    return [Overhead(f"import:{turn}", turn, times[turn], usd) for turn, usd in owed.items() if usd > 0]


def _same(model: str, other: str) -> bool:
    return plain_name(model) == plain_name(other)
