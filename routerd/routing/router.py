"""The decision: the user's own choice first, else the route of least expected cost."""

from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from routerd.routing import shifts
from routerd.routing.account import Account
from routerd.routing.asked import model_asked_for
from routerd.routing.assessment import Assessment, PastTurn
from routerd.routing.catalog import Catalog
from routerd.routing.choice import Choice
from routerd.routing.costs import SIZES
from routerd.routing.decision import Decision
from routerd.routing.experience import Experience
from routerd.routing.facts import CodeFacts, Prompt
from routerd.routing.ladder import USABLE_WINDOW, Ladder
from routerd.routing.policy import Policy
from routerd.routing.route import Pin, Route
from routerd.routing.session import CLIENT_DEFAULT, FIVE_MINUTES, Session
from routerd.routing.usage import Usage
from routerd.routing.watch import OUTGROWN, Escalation, Progress, trouble

SUBAGENT_TOKENS = 12_000  # its own system prompt and tools
CHARACTERS_A_TOKEN = 4
PREVIEW_GAP_SECONDS = 60
NO_ACCOUNT, NO_FACTS, NO_EXPERIENCE = Account(), CodeFacts(), Experience()


class Assesses(Protocol):
    def assess(
        self, prompt: Prompt, past: Sequence[PastTurn], *, context_tokens: int, gap_s: float | None
    ) -> Assessment: ...


class Router:
    def __init__(self, policy: Policy, catalog: Catalog, assessor: Assesses) -> None:
        self.policy, self.catalog, self.assessor = policy, catalog, assessor

    def assess(self, prompt: Prompt, session: Session, now: float) -> Assessment:
        """The local model's view, before any shift."""
        if prompt.entry == "subagent":
            found = self.assessor.assess(prompt, (), context_tokens=SUBAGENT_TOKENS, gap_s=None)
            return replace(found, reaction="none")
        if prompt.entry == "notification" and session.past:
            # A background task carries on the work before it, and its report is nobody's reaction.
            return replace(session.past[-1].assessment, follows=1.0, reaction="none")
        found = self.assessor.assess(prompt, session.past, context_tokens=session.context, gap_s=session.gap(now))
        return replace(found, reaction="none") if prompt.entry == "notification" else found

    def decide(
        self,
        prompt: Prompt,
        session: Session,
        account: Account,
        now: float,
        facts: CodeFacts = NO_FACTS,
        experience: Experience = NO_EXPERIENCE,
        assessment: Assessment | None = None,
    ) -> Decision:
        """Route one turn, or one subagent of `session`. An `assessment` replaces the local one, and is shifted too."""
        unshifted = assessment or self.assess(prompt, session, now)
        assessment, reasons = shifts.apply(unshifted, prompt, facts, experience)
        plain = Decision(session.default, "untouched", assessment, facts, reasons=tuple(reasons), unshifted=unshifted)
        catalog = self.catalog.remapped(session.aliases)
        if prompt.entry == "subagent":
            session = _subagent(session)
        session = replace(session, context_tokens=session.context + len(prompt.text) // CHARACTERS_A_TOKEN)

        asked = model_asked_for(prompt.text, catalog) if prompt.entry == "typed" else None
        if asked and (model := catalog.find(asked.model or "")) and model.provider and not session.gateway:
            plain = replace(plain, notice=f"{asked.model} needs the gateway: start with `routerctl chat --gateway`.")
            asked = None
        if pin := asked or session.pin:
            why = "asked for in the prompt" if asked else f"pinned by {pin.source or 'you'}"
            return _because(replace(plain, route=_pinned(pin, session, catalog), basis="pinned"), why)
        if prompt.entry == "subagent" and not self.policy.subagents:
            return _because(plain, "routing of subagents is off")
        if not (ladder := self._ladder(session, account, now)):
            return _because(plain, f"routerd has no price for {session.default.model}")
        if not ladder.open:
            return _because(plain, "no route on the ladder is available")
        return Choice(self.policy, ladder, prompt, session, account, now, plain).make(experience.sizes)

    def preview(
        self,
        prompt: Prompt,
        after: Prompt | None = None,
        *,
        default: Route = CLIENT_DEFAULT,
        account: Account = NO_ACCOUNT,
        now: float = 0.0,
        facts: CodeFacts = NO_FACTS,
        after_facts: CodeFacts = NO_FACTS,
        experience: Experience = NO_EXPERIENCE,
        assessment: Assessment | None = None,
    ) -> Decision:
        """Decide at a session's start, or in its second turn, where the first was `after` and of typical size."""
        session = Session(default)
        if after:
            then = now - PREVIEW_GAP_SECONDS
            first = self.decide(after, session, account, then, after_facts, experience)
            size = SIZES[first.assessment.demand]
            usage = Usage(output=round(size.output), cache_write_1h=round(session.context + size.growth))
            session = session.started(first).answered(first.route, usage, then, requests=round(size.requests) + 1)
            session = replace(session.ended(tool_calls=round(size.requests)), context_tokens=usage.context)
        return self.decide(prompt, session, account, now, facts, experience, assessment)

    def watch(
        self, decision: Decision, current: Route, progress: Progress, session: Session, account: Account, now: float
    ) -> Escalation | None:
        """The stronger model for the rest of a turn that now runs on `current`. Effort cannot change inside a turn."""
        if decision.basis != "routed":
            return None
        session = replace(session, context_tokens=progress.context_tokens or session.context_tokens)
        ladder = self._ladder(session, account, now)
        if not ladder or not (here := ladder.rung(current, exact=True)):
            return None
        reason = trouble(here, decision.assessment, progress)
        if not reason or not (self.policy.escalate or reason == OUTGROWN):
            return None
        above = [
            moved
            for rung in ladder.open
            if rung.model.rank > here.model.rank
            and (reason != OUTGROWN or progress.context_tokens <= USABLE_WINDOW * rung.model.window)
            and (moved := ladder.rung(Route(rung.route.model, current.effort or rung.route.effort), exact=True))
        ]
        # Each move rewrites the cache, so make one: to a model that serves more, and substantial work at least.
        enough = [rung for rung in above if rung.serves > max(here.serves, 1)]
        target = enough[0] if enough else max(above, key=lambda rung: rung.strength, default=None)
        return Escalation(target.route, reason) if target else None

    def step_up(self, route: Route, session: Session, account: Account = NO_ACCOUNT, now: float = 0.0) -> Route | None:
        """The route to try after this one failed: one that serves more, on the same model if there is one."""
        ladder = self._ladder(session, account, now)
        if not ladder or not (here := ladder.rung(route, exact=True)):
            return None
        above = ladder.above(here)
        return next((rung.route for rung in above if rung.model is here.model), above[0].route if above else None)

    def step_down(
        self, route: Route, session: Session, account: Account = NO_ACCOUNT, now: float = 0.0
    ) -> Route | None:
        """The cheapest route that serves one demand less, or as near to that as the ladder has."""
        ladder = self._ladder(session, account, now)
        if not ladder or not (here := ladder.rung(route, exact=True)):
            return None
        below = [rung for rung in ladder.open if rung.serves < here.serves]
        best = min(below, key=lambda rung: (-rung.serves, rung.dearness), default=None)
        return best.route if best else None

    def _ladder(self, session: Session, account: Account, now: float) -> Ladder | None:
        catalog = self.catalog.remapped(session.aliases)
        own = catalog.find(session.default.model)
        return Ladder(self.policy, catalog, own, session, account, now) if own and own.price else None


def _subagent(parent: Session) -> Session:
    """A subagent keeps its parent's limits and pin, and nothing of its conversation."""
    return replace(
        parent,
        context_tokens=SUBAGENT_TOKENS,
        cache_seconds=FIVE_MINUTES,
        caches={},
        past=(),
        route=None,
        answered_at=None,
        failed=False,
    )


def _pinned(pin: Pin, session: Session, catalog: Catalog) -> Route:
    route = pin.over(session.default)
    model = catalog.find(route.model)
    return Route(route.model, model.fit(route.effort)) if model else route


def _because(decision: Decision, reason: str) -> Decision:
    return replace(decision, reasons=(reason, *decision.reasons))
