"""A turn's first request: what the user would get without routerd, whether they have chosen, and the decision."""

from pathlib import Path

from msgspec.structs import replace

from routerd.claude import agents, events, flags
from routerd.daemon import steering
from routerd.daemon.conversation import LiveTurn
from routerd.daemon.turns import Turns
from routerd.routing import opinion
from routerd.routing.decision import Decision
from routerd.routing.facts import Prompt
from routerd.routing.route import Pin, Route
from routerd.routing.session import FIVE_MINUTES, ONE_HOUR
from routerd.routing.shifts import unsure

CLOCKS_AGREE_SECONDS = 5


class Opening:
    def __init__(self, turns: Turns, event: events.Turn, client: events.Client) -> None:
        self.turns, self.event, self.client = turns, event, client
        self.conversation, self.queued = turns.conversation, turns.conversation.queued
        self.subagent = self.conversation.subagents.get(event.agent or "")
        turns.enter(event.cwd)
        self.chosen = self._chosen()
        self.default = self._default()
        self.prompt = self._prompt()
        if not event.agent:
            self._update_session()

    def consultation(self) -> opinion.Consultation | None:
        """The second opinion to ask for first, if the user wants one and this turn needs it."""
        state, session = self.turns.state, self.conversation.session
        if state.config.opinion.source == "none" or self.event.opinion is not None or self.prompt.entry != "typed":
            return None
        if session.pin or self._left_alone() or not unsure(state.router.assess(self.prompt, session, self.event.at)):
            return None
        return opinion.consultation(state.config.opinion, self.prompt.text)

    def decide(self) -> LiveTurn:
        turn = self._begin(self._subagent_decision() if self.event.agent else self._main_decision())
        self.turns.announce(turn, turn.decision.reasons[0])
        state, conversation = self.turns.state, self.conversation
        if not turn.agent:
            problem = state.config_problem or state.ledger.problem
            self.turns.say.extend(
                line for line in (turn.decision.notice, problem) if line and line != conversation.told
            )
            conversation.told = problem
        return turn

    def missed(self) -> None:
        """Record a turn that ran without the daemon's answer."""
        if turn := self.conversation.turn(self.event.turn):
            turn.route, turn.decision = self.default, replace(turn.decision, basis="untouched")
        else:
            self._begin(self._fixed(self.default, "the daemon did not answer"))

    def _begin(self, decision: Decision) -> LiveTurn:
        event = self.event
        pin = self.conversation.session.pin
        turn = LiveTurn(event.turn, decision, decision.route, event.own, self.default, event.agent, pin)
        turn.notification = self.prompt.entry == "notification"
        self.turns.begin(turn, self.prompt)
        if not event.agent:
            self.queued.clear()
        return turn

    def _main_decision(self) -> Decision:
        state, event = self.turns.state, self.event
        if reason := self._left_alone():
            return self._fixed(self.default, reason)
        if event.opinion is None:
            return self.turns.decide(self.prompt)
        local = state.router.assess(self.prompt, self.conversation.session, event.at)
        assessment, reason = opinion.weigh(state.config.opinion.source, event.opinion, local)
        decision = self.turns.decide(self.prompt, assessment=assessment)
        return replace(decision, reasons=(*decision.reasons, reason))

    def _left_alone(self) -> str:
        if self.queued.noroute:
            return "not routed: !noroute"
        if self.queued.skill:
            return f"chosen by /{self.queued.skill.name}"
        if self.conversation.off:
            return "routing is off until `/route auto`"
        if self.chosen and not self.conversation.session.pin:
            return f"chosen by the {self.event.session_agent} agent"
        return ""

    def _chosen(self) -> set[str]:
        """The halves of the route that a command's or an agent's definition names."""
        if self.subagent:
            return self.subagent.chosen
        if skill := self.queued.skill:
            return {half for half in ("model", "effort") if getattr(skill, half) not in ("", "inherit")}
        if agent := self.event.session_agent:
            return agents.chosen(agent, Path(self.event.cwd), flags.of_process(self.client.pid))
        return set()

    def _subagent_decision(self) -> Decision:
        subagent, conversation = self.subagent, self.conversation
        if not subagent:
            return self._fixed(self.default, "not routed")
        if subagent.fork:
            parent = conversation.running.get(subagent.parent or "") or conversation.last
            return self._following(parent.route if parent else self.default, "shares its parent's context")
        if subagent.pin:
            return self.turns.decide(self.prompt, subagent.pin)
        if subagent.chosen:
            return self._fixed(self.default, "chosen by its caller or definition")
        if conversation.off or (conversation.last and conversation.last.decision.reasons[0].endswith("!noroute")):
            return self._fixed(self.default, "not routed")
        decision = self.turns.decide(self.prompt)
        if subagent.route and decision.basis == "routed" and self.turns.stronger(subagent.route, decision.route):
            return self._following(subagent.route, "carries on where it was")
        return decision

    def _fixed(self, route: Route, reason: str) -> Decision:
        assessed = self.turns.decide(self.prompt, Pin())
        return replace(assessed, route=route, basis="untouched", reasons=(reason,), notice="")

    def _following(self, route: Route, reason: str) -> Decision:
        pinned = self.conversation.session.pin
        basis = "untouched" if route == self.default else "pinned" if pinned else "routed"
        return replace(self._fixed(route, reason), basis=basis)

    def _prompt(self) -> Prompt:
        event, last = self.event, self.conversation.last
        if event.agent:
            return Prompt(event.text, "subagent", agent_type=self.subagent.kind if self.subagent else "")
        return replace(
            self.queued.peek(event.text),
            previous_reply=event.previous_reply,
            previous_reply_asked=event.previous_reply.rstrip(" \n*_").endswith(("?", "\uff1f")),
            after_machine_turn=bool(last and last.notification),
        )

    def _default(self) -> Route:
        """What would run without routerd. A resumed session's own model may be only the last one routed."""
        own, conversation = self.event.own, self.conversation
        if conversation.foreign or "model" in self.chosen:
            return own
        model = own.model
        for adopted in (self.event.adopted, conversation.adopted):  # the later first
            if adopted and model == adopted.to_model:
                model = self._opusplan() or adopted.from_model
        if model == own.model:
            return own
        pin, before = conversation.session.pin, conversation.session.default
        own_effort = "effort" in self.chosen or (pin and not pin.model)
        same = self.turns.same_model(before, Route(model))
        return Route(model, before.effort if same and not own_effort else own.effort)

    def _opusplan(self) -> str | None:
        """The client stops changing models with plan mode once it has adopted one."""
        if self.client.default_model != "opusplan":
            return None
        return self.turns.by_id(Route("opus" if self.event.planning else "sonnet")).model

    def _update_session(self) -> None:
        conversation, event = self.conversation, self.event
        if conversation.effort_picked and self.default.effort != conversation.session.default.effort:
            steering.pin_effort(conversation, "/effort")
        conversation.effort_picked = False
        session = conversation.session if self.queued.skill else replace(conversation.session, default=self.default)
        resume = self.queued.resume
        if resume and resume.at - resume.idle_seconds > (session.answered_at or 0) + CLOCKS_AGREE_SECONDS:
            # Its last turn ran without routerd, so only the client knows what is cached.
            seconds = ONE_HOUR if resume.idle_seconds > FIVE_MINUTES else FIVE_MINUTES
            session = replace(session.compacted(resume.context_tokens), cache_seconds=seconds)
            if not resume.cache_expired:
                session = session.resumed(event.own, resume.context_tokens, resume.at - resume.idle_seconds + seconds)
        conversation.session = session
