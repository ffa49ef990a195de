"""A turn's life in one session, whichever client reports it: decide, watch, and record what really happened."""

import logging
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from routerd.code.root import find_root, head_commit
from routerd.daemon.conversation import Conversation, LiveTurn
from routerd.daemon.state import State
from routerd.ledger.costs import short_route
from routerd.ledger.evidence.signs import EDIT_TOOLS, is_real_failure
from routerd.ledger.records import SMALLEST_OVERHEAD_USD, Evidence, Overhead, Request, TurnEnded, TurnStarted
from routerd.ledger.repository import repository_of
from routerd.routing.assessment import Assessment
from routerd.routing.catalog import Catalog, plain_name
from routerd.routing.decision import Decision
from routerd.routing.facts import Prompt
from routerd.routing.route import Pin, Route
from routerd.routing.usage import Usage
from routerd.routing.watch import Progress

RECENT_FILES = 12
MAX_FILES_EDITED = 200

log = logging.getLogger(__name__)


class Turns:
    """One session at one moment. Lines for the user gather in `say`."""

    def __init__(self, state: State, conversation: Conversation, now: float, say: list[str]) -> None:
        self.state, self.conversation, self.now, self.say = state, conversation, now, say

    @property
    def catalog(self) -> Catalog:
        return self.state.catalog.remapped(self.conversation.session.aliases)

    def enter(self, cwd: str) -> None:
        """Note where the session works, and begin to warm what its decisions will need."""
        if cwd != self.conversation.cwd:
            self.conversation.cwd, self.conversation.repository = cwd, repository_of(Path(cwd))
        self.state.repositories.open(cwd)
        self.state.learner.experience(self.conversation.repository)

    def decide(self, prompt: Prompt, pin: Pin | None = None, assessment: Assessment | None = None) -> Decision:
        """`pin` holds for this turn alone."""
        state, conversation = self.state, self.conversation
        session = replace(conversation.session, pin=pin) if pin else conversation.session
        asked = "" if prompt.entry == "notification" else prompt.text  # its markup would be taken for names in the code
        facts = state.repositories.facts(conversation.cwd, asked, conversation.recent_files)
        experience = state.learner.experience(conversation.repository)
        return state.router.decide(prompt, session, state.account, self.now, facts, experience, assessment)

    def begin(self, turn: LiveTurn, prompt: Prompt) -> None:
        conversation, decision = self.conversation, turn.decision
        parent = conversation.last.id if turn.agent and conversation.last else None
        root = None if turn.agent else find_root(Path(conversation.cwd))
        self.state.ledger.append(
            TurnStarted(
                id=turn.id,
                session=conversation.id,
                at=self.now,
                repository=conversation.repository,
                default=self.by_id(turn.default),
                decision=decision,
                source=conversation.mode,
                entry=prompt.entry,
                agent_type=prompt.agent_type,
                parent=parent,
                agent=turn.agent,
                context_tokens=0 if turn.agent else conversation.session.context_tokens,
                commit=head_commit(root) or None if root else None,
                prompt=prompt.text,
            )
        )
        conversation.running[turn.agent or ""] = turn
        if self.state.config.daemon.trace:
            log.info("%s turn %s: %s %s, %s", conversation.id, turn.id, decision.basis, turn.route, decision.reasons[0])
        if turn.agent:
            return
        if decision.basis == "pinned" and (last := conversation.last) and self._overrules(turn.route, last):
            self.record(conversation.signs.moved_up(self.now))
        self.record(conversation.signs.prompted(turn.id, self.now, prompt.text, decision.unshifted, prompt.entry))
        conversation.last, conversation.session = turn, conversation.session.started(decision)

    def watch(self, turn: LiveTurn) -> None:
        """Move a turn that has met more than was expected to a stronger model."""
        state, session = self.state, self.conversation.session
        if move := state.router.watch(turn.decision, turn.route, turn.progress, session, state.account, self.now):
            self.escalate(turn, move.route, move.reason)

    def escalate(self, turn: LiveTurn, route: Route, reason: str) -> None:
        turn.route = turn.escalated = route
        turn.progress = Progress(context_tokens=turn.progress.context_tokens)
        self.announce(turn, f"moving up: {reason}")

    def announce(self, turn: LiveTurn, reason: str) -> None:
        subagent = self.conversation.subagents.get(turn.agent or "")
        who = f"{subagent.kind} agent: " if subagent else "agent: " if turn.agent else ""
        self.say.append(f"{who}{self.short(turn.route)} · {reason}")

    def answered(self, id: str, turn_id: str, route: Route, usage: Usage) -> None:
        conversation, sessions = self.conversation, self.state.sessions
        if model := self.catalog.find(route.model):
            route = Route(route.model, model.fit(route.effort))
        self.spent(id, turn_id, route, usage)
        if not (turn := conversation.turn(turn_id)):
            return
        if not self.same_model(route, turn.route) and not (turn.answered and self.same_model(route, turn.answered)):
            self.say.append(f"{self.short(route)} answered, not {self.short(turn.route)}")
        turn.answered = route
        turn.progress = replace(turn.progress, context_tokens=usage.context + usage.output)
        if not turn.agent:
            sessions.account = sessions.account.observed(conversation.session, route, usage, self.now)
            conversation.session = conversation.session.answered(route, usage, self.now)

    def spent(self, id: str, turn_id: str, route: Route, usage: Usage) -> None:
        self.state.ledger.append(Request(id, turn_id, self.now, route, usage))
        cost, explained = self.catalog.cost(route.model, usage), self.conversation.explained_usd
        # The client's total can be compared with ours only where both use list prices.
        listed = cost == self.state.list_prices.cost(route.model, usage)
        self.conversation.explained_usd = explained + cost if explained is not None and cost and listed else None

    def reconcile(self, id: str, total_usd: float) -> None:
        """Record what the client spent on requests that it does not show, such as titles and /btw."""
        conversation = self.conversation
        if conversation.running or not conversation.last:
            return
        if conversation.explained_usd is not None and total_usd - conversation.explained_usd > SMALLEST_OVERHEAD_USD:
            usd = total_usd - conversation.explained_usd
            self.state.ledger.append(Overhead(id, conversation.last.id, self.now, usd))
        conversation.explained_usd = total_usd

    def used_tool(self, agent: str | None, name: str, path: str, command: str, failed: bool, output: str) -> None:
        conversation = self.conversation
        self.record(conversation.signs.tool(self.now, name, command, path, failed, output))
        if path and not failed:
            conversation.recent_files = list(dict.fromkeys([path, *conversation.recent_files]))[:RECENT_FILES]
        if not (turn := conversation.running.get(agent or "")):
            return
        turn.tool_calls += 1
        turn.tool_errors += failed
        progress = turn.progress
        if failed:
            turn.progress = replace(progress, failures=progress.failures + is_real_failure(name, output))
        elif name == "Bash":  # reading and editing between two failing runs is still the same struggle
            turn.progress = replace(progress, failures=0)
        elif name in EDIT_TOOLS and path not in turn.files_edited and len(turn.files_edited) < MAX_FILES_EDITED:
            turn.files_edited.append(path)
            critical = Path(path).name if self.state.repositories.is_critical(conversation.cwd, path) else ""
            edited = progress.files_edited + 1
            turn.progress = replace(progress, files_edited=edited, critical_file=critical or progress.critical_file)

    def end(self, turn_id: str, ending: Literal["answer", "interrupted", "error"]) -> None:
        conversation = self.conversation
        if not (turn := conversation.turn(turn_id)):
            self.state.ledger.append(TurnEnded(turn_id, self.now, ending))
            return
        del conversation.running[turn.agent or ""]
        counts = (turn.tool_calls, turn.tool_errors, tuple(turn.files_edited))
        self.state.ledger.append(TurnEnded(turn.id, self.now, ending, *counts, turn.escalated, turn.compacted))
        if subagent := conversation.subagents.get(turn.agent or ""):
            subagent.route = turn.route
        if not turn.agent:
            self.record(conversation.signs.ended(self.now, ending))
            self.state.learner.experience(conversation.repository)  # starts the refresh that the next prompt needs
            conversation.session = conversation.session.ended(
                tool_calls=turn.tool_calls,
                tool_errors=turn.tool_errors,
                files_edited=len(turn.files_edited),
                interrupted=ending == "interrupted",
            )

    def record(self, evidence: list[Evidence]) -> None:
        for sign in evidence:
            self.state.ledger.append(sign)

    def same_model(self, one: Route, other: Route) -> bool:
        return plain_name(self.by_id(one).model) == plain_name(self.by_id(other).model)

    def by_id(self, route: Route) -> Route:
        model = self.catalog.find(route.model)
        return Route(model.id, route.effort) if model and not model.provider else route

    def short(self, route: Route) -> Route:
        return short_route(self.catalog, route)

    def stronger(self, one: Route, other: Route) -> bool:
        first, second = self.catalog.strength(one), self.catalog.strength(other)
        return bool(first and second and first > second)

    def _overrules(self, route: Route, last: LiveTurn) -> bool:
        return last.decision.basis == "routed" and self.stronger(route, last.route)
