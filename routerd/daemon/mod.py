"""The daemon's half of the mod: what each of Claude Code's events means for its session."""

import time
from pathlib import Path

from msgspec.structs import asdict, replace

from routerd.claude import agents, events, flags, settings
from routerd.claude.events import Client, Reply
from routerd.daemon import steering
from routerd.daemon.conversation import LiveTurn, Subagent
from routerd.daemon.opening import Opening
from routerd.daemon.turns import Turns
from routerd.routing.route import EFFORTS, Pin, Route

MAX_SUBAGENTS = 200  # remembered for each session
LATE_SECONDS = 0.4  # the mod has stopped waiting by then
CHOSEN_BY_USER = ("command", "picker", "sdk")
UNSET = (None, "", "default", "inherit")  # what a flag or a variable holds when it chooses nothing


class Mod:
    def __init__(self, turns: Turns, client: Client) -> None:
        self.turns, self.client = turns, client
        self.conversation, self.queued = turns.conversation, turns.conversation.queued

    def meet(self) -> None:
        """A launch is heard from for the first time in this session."""
        conversation, client = self.conversation, self.client
        conversation.launch, conversation.serial, conversation.mode = client.launch, 0, "mod"
        conversation.running, conversation.explained_usd, conversation.told = {}, None, ""
        conversation.session = replace(
            conversation.session,
            aliases=client.aliases,
            allowed=client.available_models,
            max_effort=client.max_effort,
            gateway=client.gateway,
        )
        arguments = flags.of_process(client.pid)
        if flags.value(arguments, "--model") == "default":
            steering.set_pin(conversation, None)
        steering.keep_pin(conversation, client.default_model)
        pin = conversation.session.pin
        given = [flag for flag in ("--model", "--effort") if flags.value(arguments, flag) not in UNSET]
        if "--model" in given:
            steering.set_pin(conversation, Pin(source=" and ".join(given)))
        elif given:
            steering.pin_effort(conversation, "--effort")
        elif client.effort_variable in EFFORTS and (not pin or "effort" in pin.source.lower()):
            steering.pin_effort(conversation, "CLAUDE_CODE_EFFORT_LEVEL")
        if (pin := conversation.session.pin) and (problem := steering.lacks_gateway(self.turns, pin)):
            steering.set_pin(conversation, None)
            self.turns.say.append(problem)

    def note(self, event: events.Note) -> None:
        turns, conversation = self.turns, self.conversation
        match event:
            case events.Start():
                self._start(event)
            case events.Prompt():
                self.queued.forget_withdrawn(event)
                self.queued.add(event)
            case events.Skill():
                self.queued.named_route(event)
            case events.Model() if event.source in CHOSEN_BY_USER:
                conversation.adopted = None
                steering.set_pin(conversation, Pin(source="/model") if event.requested_model else None)
                self._own(model=event.to_model)
            case events.Effort() if event.args.strip().lower() in EFFORTS:
                steering.pin_effort(conversation, "/effort")
                self._own(effort=event.args.strip().lower())
            case events.Effort() if event.args.strip().lower() == "auto":
                if (pin := conversation.session.pin) and pin.source == "/effort":
                    steering.set_pin(conversation, None)
            case events.Effort():
                conversation.effort_picked = not event.args.strip()
            case events.Agent():
                self._spawned(event)
            case events.Turn():
                Opening(turns, event, self.client).missed()
            case events.Answered():
                route = Route(event.tokens.model, event.effort)
                turns.answered(f"{event.turn}:{event.index}", event.turn, route, event.tokens.usage)
            case events.Refused():
                self._refused(event)
            case events.Tool():
                turns.used_tool(event.agent, event.name, event.path, event.command, event.failed, event.output)
            case events.Compact():
                self._compacted(event)
            case events.Complete():
                reason = event.reason
                turns.end(
                    event.turn, "answer" if reason == "answer" else "interrupted" if reason == "aborted" else "error"
                )
                self._totals(event)
            case events.End():
                self._totals(event)
                conversation.ended = True

    def answer(self, event: events.Question) -> Reply:
        match event:
            case events.Command():
                self.turns.enter(event.cwd)
                return Reply(text=steering.command(self.turns, event.args))
            case _ if time.time() - event.at > LATE_SECONDS:
                return Reply()  # the mod went on without an answer, and says so in a note
            case events.Prompt() | events.Arguments():
                return self._prompt(event)
            case events.Spawn():
                return self._spawn(event)
            case events.Turn():
                self._totals(event)
                opening = Opening(self.turns, event, self.client)
                return Reply(consult=consult) if (consult := opening.consultation()) else self._route(opening.decide())
            case events.Step():
                return self._step(event)

    def _own(self, **half: str) -> None:
        session = self.conversation.session
        self.conversation.session = replace(session, default=replace(session.default, **half))

    def _start(self, event: events.Start) -> None:
        conversation = self.conversation
        unknown = conversation.foreign or not conversation.cwd  # a branch is known before it has a turn of its own
        self.turns.enter(event.cwd)
        if event.source in ("startup", "clear"):
            conversation.explained_usd = 0
        before = self.turns.state.sessions.find(event.previous)
        if event.source in ("clear", "fork") and before:
            conversation.session = replace(conversation.session, pin=before.session.pin, default=before.session.default)
            conversation.off, conversation.marker = before.off, before.marker
        conversation.ended = False
        conversation.foreign = event.source == "resume" and unknown and not conversation.last
        conversation.adopted = before.adopted if before else self._adoption(event.model)
        self.queued.resume = event if event.context_tokens else None

    def _adoption(self, model: str | None) -> events.Adoption | None:
        """A resumed launch has this model. The user's own is the one that they have set, or else had before."""
        turns, earlier = self.turns, self.conversation.session.default
        if not model or self.conversation.foreign or flags.value(flags.of_process(self.client.pid), "--model"):
            return None
        name = self.client.default_model or earlier.model
        named = Route(settings.MEANS.get(name.lower(), name))
        return events.Adoption((earlier if turns.same_model(named, earlier) else named).model, model)

    def _prompt(self, event: events.Prompt | events.Arguments) -> Reply:
        reply, text = Reply(), event.text
        if isinstance(event, events.Prompt):
            self.queued.forget_withdrawn(event)
        if event.origin in events.USER_ORIGINS and not (isinstance(event, events.Prompt) and event.slash):
            tagged = steering.read_tags(self.turns, text)
            message = steering.obey_tags(self.turns, tagged)
            if tagged.alone and isinstance(event, events.Prompt) and not event.has_image:
                return Reply(drop=message)
            self.turns.say.extend([message] if message else [])
            self.queued.noroute |= tagged.noroute
            text = tagged.text
        if isinstance(event, events.Prompt):
            self.queued.add(replace(event, text=text))
            if (marker := self.conversation.marker) and not self.queued.noroute:
                if event.slash:
                    reply.context = _marked("", marker)
                else:
                    text = _marked(text, marker)
        reply.text = None if text == event.text else text
        return reply

    def _spawn(self, event: events.Spawn) -> Reply:
        tagged = steering.read_tags(self.turns, event.text)
        text, pin = event.text if tagged.alone else tagged.text, tagged.pin
        if pin and (problem := steering.lacks_gateway(self.turns, pin)):
            self.turns.say.append(problem)
            pin = None
        if marker := steering.marker_for(self.turns, pin) if pin else self.conversation.marker:
            text, pin = _marked(text, marker), Pin(source=f"#!{marker}")
        return Reply(text=text, pin=pin)

    def _spawned(self, event: events.Agent) -> None:
        conversation = self.conversation
        chosen = {"effort"} if event.effort_named else set()
        if event.named or self.client.subagent_model not in UNSET:
            chosen.add("model")
        elif event.provider != agents.BUILT_IN:
            chosen |= agents.chosen(event.kind, Path(conversation.cwd), flags.of_process(self.client.pid))
        conversation.subagents[event.agent] = Subagent(event.kind, event.parent, event.fork, chosen, event.pin)
        if len(conversation.subagents) > MAX_SUBAGENTS:
            del conversation.subagents[next(iter(conversation.subagents))]

    def _step(self, event: events.Step) -> Reply:
        turns, conversation = self.turns, self.conversation
        if not (turn := conversation.turn(event.turn)):
            return Reply()
        route, own = turn.route, event.own
        if own != turn.own:  # a skill, /model, /effort or the client's own fallback has stepped in
            changed = {half: value for half, value in asdict(own).items() if value != getattr(turn.own, half)}
            turn.route, turn.default, turn.own = replace(route, **changed), replace(turn.default, **changed), own
            turns.announce(turn, "changed by Claude Code")
        elif turn.agent:
            turns.watch(turn)
        elif (pin := conversation.session.pin) != turn.pin and pin:
            turn.route, turn.pin = _in_turn(pin.over(turn.default), route), pin
            turn.decision = replace(turn.decision, basis="pinned")
        elif not conversation.off:
            turns.watch(turn)
        noroute = self.queued.noroute
        if not turn.agent and (prompt := self.queued.absorb()) and turn.decision.basis == "routed":
            if noroute:
                turn.route, turn.decision = _in_turn(turn.default, route), replace(turn.decision, basis="untouched")
                turns.announce(turn, "not routed: !noroute")
            elif (decision := turns.decide(prompt)).basis == "pinned" or turns.stronger(decision.route, turn.route):
                turns.escalate(turn, decision.route, f"your new prompt: {decision.reasons[0]}")
        return self._route(turn)

    def _route(self, turn: LiveTurn) -> Reply:
        turns, route = self.turns, turn.route
        if turns.same_model(route, turn.default):
            return Reply(route=Route(turn.default.model, route.effort))  # keeps a suffix such as [1m]
        model = turns.catalog.find(route.model)
        if model and model.provider:
            # Someone who chose a local model may not want the turn sent to Anthropic when it fails.
            return Reply(route=Route(model.name, route.effort), fallback=None if turn.pin else turn.default)
        configured = any(name.lower() == route.model.lower() for name in turns.state.config.models)
        return Reply(route=turns.by_id(route) if configured else route, fallback=turn.default)

    def _refused(self, event: events.Refused) -> None:
        sessions = self.turns.state.sessions
        if event.fallback_answered and not event.outage:  # otherwise the fault was not the model's
            sessions.account = sessions.account.refused(event.model, event.at)
        if turn := self.conversation.turn(event.turn):
            turn.route, turn.decision = turn.default, replace(turn.decision, basis="untouched")
            if event.fallback_answered:
                self.turns.announce(turn, f"the API refused {event.model}")

    def _compacted(self, event: events.Compact) -> None:
        conversation = self.conversation
        running = conversation.running.get(event.agent or "")
        if event.tokens and not event.agent and (turn := conversation.last):
            route = Route(event.model, turn.own.effort)
            self.turns.spent(f"{self.client.launch}:{event.n}", turn.id, route, event.tokens.usage)
        if event.done and running:
            running.compacted = True
        if event.done and not event.agent:
            conversation.session = conversation.session.compacted()

    def _totals(self, event: events.Turn | events.Complete | events.End) -> None:
        sessions, totals = self.turns.state.sessions, event.totals
        for limit in totals.rate_limits if totals else ():
            if limit.resets_at:
                sessions.account = sessions.account.reported(
                    limit.kind, limit.percent_used, limit.resets_at.timestamp()
                )
        if totals and totals.cost:
            self.turns.reconcile(f"{self.client.launch}:{event.n}", totals.cost.usd)


def _in_turn(wanted: Route, current: Route) -> Route:
    """Inside a turn the client changes effort only along with a prompt that no mod has rewritten (2.1.358)."""
    return Route(wanted.model, current.effort or wanted.effort)


def _marked(text: str, name: str) -> str:
    return f"{text}\n\n[LUNAROUTE:{name}]".lstrip()
