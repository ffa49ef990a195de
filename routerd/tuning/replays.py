"""What other settings would have done to the turns that really ran."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from routerd.code.critical import Terms, spaced
from routerd.code.settings import Weights
from routerd.ledger.history import Past
from routerd.routing.decision import Decision
from routerd.routing.facts import CodeFacts
from routerd.routing.policy import Policy, Rule
from routerd.routing.replay import replay
from routerd.routing.router import Router
from routerd.routing.score import score
from routerd.tuning.edits import Edit


class Outlook(Struct, frozen=True):
    """Replayed dollars at list prices, and percentages. Learning is left out, to compare like with like."""

    cost: float  # with the extra steps that a weaker model or a higher effort takes, and likely second attempts
    cost_same_tokens: float
    saved: float  # against the default route
    saved_same_tokens: float
    too_weak: float  # the predicted share of turns whose route falls short
    changed: int  # turns that get another route than under the present settings
    routes: dict[str, int]


class Replays:
    """One stretch of history, replayed once for each edit that is asked about. None stands for no edit."""

    def __init__(
        self, router: Router, past: Sequence[Past], repositories: Mapping[str, str], prompts: Mapping[str, str]
    ) -> None:
        self.router, self._past = router, past
        self._repositories, self._prompts = repositories, prompts  # each turn's repository and stored prompt, by its id
        self._decisions: dict[str | None, list[Decision]] = {}

    def serves(self, edit: Edit | None = None) -> dict[str, int]:
        """The demand that each turn's route would have served, by the turn's id."""
        routes = zip(self._past, self._replayed(edit), strict=True)
        return {past.id: self.router.catalog.serves(made.route) or 0 for past, made in routes}

    def outlook(self, edit: Edit | None = None) -> Outlook:
        # An edit changes the routes, not what the work really needed.
        pairs = list(zip(self._replayed(None), self._replayed(edit), strict=True))
        decisions = [replace(now, route=then.route) for now, then in pairs]
        report = score(self.router.catalog, [past.turn for past in self._past], decisions, fixed=())
        served = zip(decisions, self.serves(edit).values(), strict=True)
        return Outlook(
            cost=report.routed.cost,
            cost_same_tokens=report.routed.cost_same_tokens,
            saved=report.routed.saved,
            saved_same_tokens=report.routed.saved_same_tokens,
            too_weak=100 * fmean([made.assessment.above(serves) for made, serves in served] or [0]),
            changed=sum(now.route != then.route for now, then in pairs),
            routes=report.routes,
        )

    def _replayed(self, edit: Edit | None) -> list[Decision]:
        if (key := edit.id if edit else None) not in self._decisions:
            router, turns = self.router, [past.turn for past in self._past]
            if edit and edit.table == "routing":
                router = Router(_policy(router.policy, edit), router.catalog, router.assessor)
            elif edit:
                turns = [replace(past.turn, facts=self._facts(past, edit)) for past in self._past]
            self._decisions[key] = [replace(made, alternatives=(), reasons=()) for made in replay(router, turns)]
        return self._decisions[key]

    def _facts(self, past: Past, edit: Edit) -> CodeFacts:
        """The facts that the code would have given. The files may have changed since, so they are not read again."""
        facts, value = past.turn.facts, str(edit.value)
        if edit.key == "hard_terms":
            return replace(
                facts, hard_term=facts.hard_term or Terms([value]).find(spaced(self._prompts.get(past.id, "")))
            )
        if (
            self._repositories.get(past.id) != edit.repository
            or facts.critical
            or not f"/{facts.area}/".startswith(value)
        ):
            return facts
        return replace(facts, critical=True, risk=1 - (1 - facts.risk) * (1 - Weights().critical_path))


def _policy(policy: Policy, edit: Edit) -> Policy:
    if edit.key == "matrix":
        return replace(policy, matrix=(*policy.matrix, msgspec.convert(edit.value, Rule)))
    return replace(policy, **{edit.key: edit.value})
