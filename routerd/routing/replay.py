"""Run the live decision over recorded turns, with a simulated clock and cache."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from routerd.routing.account import Account
from routerd.routing.catalog import Catalog
from routerd.routing.decision import Decision
from routerd.routing.facts import Prompt
from routerd.routing.recorded import RecordedTurn
from routerd.routing.route import Pin, Route
from routerd.routing.router import Router
from routerd.routing.session import FIVE_MINUTES, Session
from routerd.routing.usage import Usage


class Simulation:
    """One conversation, as it would have gone on other routes."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.session = Session(gateway=True)
        self.now = 0.0

    def arrive(self, turn: RecordedTurn) -> None:
        """Take in what was known when the prompt arrived, and nothing else."""
        self.now += max(turn.gap_s or 0, 0)
        session = replace(
            self.session,
            default=turn.default,
            pin=turn.pinned and Pin(turn.pinned.model, turn.pinned.effort),
            context_tokens=turn.context_tokens,
            cache_seconds=turn.cache_seconds,
            answered_at=None if turn.gap_s is None else self.now - max(turn.gap_s, 0),
        )
        caches = {
            model: replace(cache, tokens=session.context) if cache.tokens > session.context else cache
            for model, cache in session.readable(self.now).items()
        }
        self.session = replace(session, caches=caches)

    def finish(self, turn: RecordedTurn, route: Route) -> None:
        model = self._catalog.find(route.model)
        held, output = self.session.context + turn.growth, turn.output_tokens or 0
        short = turn.cache_seconds <= FIVE_MINUTES
        usage = Usage(output=output, cache_write_5m=held) if short else Usage(output=output, cache_write_1h=held)
        answered = Route(model.id if model else route.model, route.effort)
        session = self.session.answered(answered, usage, self.now, requests=turn.calls).ended(
            tool_calls=turn.tool_calls,
            tool_errors=turn.tool_errors,
            files_edited=turn.files_edited,
            interrupted=turn.interrupted,
        )
        session = session.judged(failed=True) if turn.failed else session
        self.session = session.compacted() if turn.compacted else session


def replay(router: Router, turns: Iterable[RecordedTurn]) -> list[Decision]:
    """A decision for each turn. Sessions may be interleaved, but each one's turns must be in order."""
    simulations: dict[str, Simulation] = defaultdict(lambda: Simulation(router.catalog))
    decisions, account = [], Account()
    for turn in turns:
        simulation = simulations[turn.session]
        simulation.arrive(turn)
        prompt = Prompt(
            turn.prompt,
            turn.entry,
            turn.has_image,
            previous_reply_asked=turn.prev_reply_asked,
            after_machine_turn=turn.after_machine_turn,
            agent_type=turn.agent_type,
        )
        decision = router.decide(
            prompt, simulation.session, account, simulation.now, turn.facts, assessment=turn.assessment
        )
        simulation.session = simulation.session.started(decision)
        simulation.finish(turn, decision.route)
        decisions.append(decision)
    return decisions
