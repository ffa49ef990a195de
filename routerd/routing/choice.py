"""Picking one rung of the ladder, and saying why."""

from collections.abc import Sequence

from msgspec.structs import replace

from routerd.routing.account import Account
from routerd.routing.asked import asks_for_thought
from routerd.routing.assessment import DEMANDS
from routerd.routing.costs import Estimate, load_cost
from routerd.routing.decision import Alternative, Decision
from routerd.routing.facts import Prompt
from routerd.routing.ladder import ABOVE_CEILING, HARD, SUBSTANTIAL, Ladder, Rung
from routerd.routing.policy import Policy
from routerd.routing.route import Route
from routerd.routing.session import OPENING_TOKENS, Session
from routerd.routing.shifts import exposure

STAKES = {"economy": 0.75, "balanced": 1.0, "quality": 2.5}  # what each dial makes of falling short
RISK_STAKES = 2.0  # added for a real edit to the riskiest code
QUOTA_RELIEF = 0.75  # the share of the stakes given up when no quota is left
LIKELY = 0.5
BARE_COMPLAINT = 30  # characters
LARGE_CONTEXT = 80_000
NEW_TASK_BELOW = 0.3
KIND_WORDS = {"chat": "reply", "debug": "debugging", "docs": "docs work", "tests": "test work", "perf": "speed work"}


class Choice:
    """One turn's choice. `draft` is its decision so far: assessed and shifted, but not routed."""

    def __init__(
        self,
        policy: Policy,
        ladder: Ladder,
        prompt: Prompt,
        session: Session,
        account: Account,
        now: float,
        draft: Decision,
    ) -> None:
        self._policy, self._ladder, self._session, self._account, self._now = policy, ladder, session, account, now
        self._prompt, self._draft, self._assessment = prompt, draft, draft.assessment
        self._failed = bool(ladder.last) and (session.failed or draft.assessment.reaction == "bad")
        self._critical = draft.facts.critical and exposure(draft.assessment) >= LIKELY

    def make(self, sizes: Sequence[float]) -> Decision:
        stakes, reasons = self._stakes()
        estimate = Estimate(
            self._ladder,
            self._assessment,
            self._session,
            self._account,
            self._now,
            stakes=stakes,
            sizes=sizes,
            last_turn=self._prompt.entry == "subagent",
        )
        least, headline = self._least()
        rungs = [replace(rung, excluded=self._excluded(rung, least, headline)) for rung in self._ladder.rungs]
        priced = {rung.route: estimate.of(rung) for rung in rungs}
        chosen = min((rung for rung in rungs if not rung.excluded), key=lambda rung: priced[rung.route].expected)
        if ruled := self._ruled(least, reasons):
            chosen, headline = ruled
        else:
            headline = headline or self._stays(chosen, rungs, priced, estimate)
            chosen = self._with_own_effort(chosen, reasons)
        return replace(
            self._draft,
            route=chosen.route,
            basis="routed",
            alternatives=tuple(priced.values()),
            reasons=(headline or self._describe(chosen), *self._draft.reasons, *reasons),
            notice=self._draft.notice or self._needed_more(chosen) or self._clear_would_save(chosen),
        )

    def _stakes(self) -> tuple[float, list[str]]:
        stakes = STAKES[self._policy.dial] * (1 + RISK_STAKES * self._draft.facts.risk * exposure(self._assessment))
        pressure, window = self._account.pressure(self._now)
        if not pressure or self._critical:
            return stakes, []
        used = self._account.quotas[window].used
        reason = f"leans cheaper: {used:.0%} of the {window.replace('_', '-')} quota is used, ahead of its reset"
        return stakes * (1 - QUOTA_RELIEF * pressure), [reason]

    def _least(self) -> tuple[Rung | None, str]:
        """The weakest rung that this turn may take, where something demands one."""
        ladder = self._ladder
        hard = self._assessment.demands[HARD] >= LIKELY
        top = max((rung for rung in ladder.open if not rung.reserve), key=lambda rung: rung.strength)
        demanded = []
        if self._failed and ladder.last:
            demanded.append((self._after_failure(ladder.last), "the last attempt failed"))
        if self._critical and hard and (reserve := [rung for rung in ladder.open if rung.reserve]):
            demanded.append((reserve[0], "hard work on critical code"))
        if self._critical and self._assessment.alters and self._draft.facts.files:
            careful = next((rung for rung in ladder.open if rung.serves >= SUBSTANTIAL), top)
            demanded.append((careful, "changes what critical code does"))
        if self._prompt.entry == "typed" and asks_for_thought(self._prompt.text):
            demanded.append((top, "asked to think hard"))
        return max(demanded, key=lambda pair: pair[0].strength, default=(None, ""))

    def _after_failure(self, last: Rung) -> Rung:
        """One step up. Where there is none to take, the route holds."""
        ladder = self._ladder
        # A complaint that explains itself gives the same route something new to go on. A bare one does not.
        bare = 0 < len(self._prompt.text.strip()) <= BARE_COMPLAINT
        reserve = self._session.failed or bare or self._assessment.demands[HARD] >= LIKELY
        above = [rung for rung in ladder.above(last) if reserve or not rung.reserve]
        held = [rung for rung in ladder.open if rung.strength <= last.strength]
        return above[0] if above else held[-1] if held else ladder.open[0]

    @staticmethod
    def _excluded(rung: Rung, least: Rung | None, why: str) -> str:
        if rung.excluded:
            return rung.excluded
        if least and rung.strength < least.strength:
            return why
        return "kept for critical code and failures" if rung.reserve and rung != least else ""

    def _ruled(self, least: Rung | None, reasons: list[str]) -> tuple[Rung, str] | None:
        """The route of the first rule that matches, if this turn may take it."""
        for number, rule in enumerate(self._policy.matrix, 1):
            if rule.matches(self._assessment) and (rung := self._ladder.rung(Route.parse(rule.route))):
                out = rung.excluded or ("this turn needs more" if least and rung.strength < least.strength else "")
                if not out:
                    return rung, f"{self._describe(rung)}, by rule {number}"
                reasons.append(f"rule {number} names {rung.route}, which is out: {out}")
                break
        return None

    def _with_own_effort(self, chosen: Rung, reasons: list[str]) -> Rung:
        """Someone whose default effort is above the ladder's keeps it for work that is likely hard."""
        own = self._ladder.rung(self._session.default)
        if not own or own.excluded or own.model is not chosen.model or own.strength <= chosen.strength:
            return chosen
        if chosen.serves < max(own.model.ability) or self._assessment.above(chosen.serves - 1) < LIKELY:
            return chosen
        reasons.append(f"keeps your own effort, {own.route.effort}, for demanding work")
        return replace(own, route=Route(chosen.route.model, own.route.effort))

    def _stays(self, chosen: Rung, rungs: list[Rung], priced: dict[Route, Alternative], estimate: Estimate) -> str:
        """Says so where only the cache keeps the turn from a weaker model."""
        if not (cached := estimate.cached(chosen)):
            return ""
        context, seconds = self._session.context, self._session.cache_seconds

        def if_warm(rung: Rung) -> float:
            cost = priced[rung.route]
            cold = load_cost(rung.model, context, estimate.cached(rung), seconds)
            return cost.turn - cold + load_cost(rung.model, context, context, seconds) + cost.penalty

        best = min((rung for rung in rungs if not rung.excluded), key=if_warm)
        return f"stays: {cached / 1000:.0f}k tokens are cached here" if best.model.rank < chosen.model.rank else ""

    def _describe(self, chosen: Rung) -> str:
        demand, kind = self._assessment.demand, self._assessment.kind
        phrase = f"{DEMANDS[demand]} {KIND_WORDS.get(kind, kind)}"
        if self._critical:
            return f"{phrase} on critical code"
        cautious = chosen.serves > demand + 1 or (chosen.serves == HARD and demand < HARD)
        if cautious and chosen.serves > self._ladder.open[0].serves:
            return f"{phrase} that may be {'hard' if chosen.serves == HARD else 'more'}"
        if self._assessment.above(chosen.serves) >= LIKELY and chosen.serves < self._ladder.open[-1].serves:
            return f"{phrase}, tried on a cheaper route first"
        return phrase

    def _needed_more(self, chosen: Rung) -> str:
        barred = [rung for rung in self._ladder.rungs if rung.excluded == ABOVE_CEILING and rung.serves > chosen.serves]
        if not barred or self._assessment.above(self._ladder.open[-1].serves) < LIKELY:
            return ""
        wanted = next((rung for rung in barred if rung.serves >= self._assessment.demand), barred[-1])
        name = wanted.model.name
        return (
            f'This seems to need {wanted.route}, above your ceiling. Use #!{name}, or set routing.ceiling = "{name}".'
        )

    def _clear_would_save(self, chosen: Rung) -> str:
        session = self._session
        cold = session.answered_at is not None and self._now - session.answered_at >= session.cache_seconds
        if not cold or session.context < LARGE_CONTEXT or self._assessment.follows >= NEW_TASK_BELOW:
            return ""
        if not chosen.model.price:
            return ""
        whole, fresh = (load_cost(chosen.model, n, 0, session.cache_seconds) for n in (session.context, OPENING_TOKENS))
        return (
            f"The cache of {session.context / 1000:.0f}k tokens has expired, and this looks like a new task: "
            f"/clear first would save about ${whole - fresh:.2f}."
        )
