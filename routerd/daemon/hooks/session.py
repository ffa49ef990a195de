"""What each command hook means for its session."""

import asyncio
import uuid
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from routerd.claude import agents, delegates, events, hooks
from routerd.claude.hooks import Call, Output
from routerd.daemon import steering
from routerd.daemon.conversation import LiveTurn
from routerd.daemon.hooks.choosing import Choosing
from routerd.daemon.hooks.hint import handover
from routerd.daemon.hooks.settling import Ending, Settling
from routerd.daemon.hooks.trail import Spawn, cleared, trail_of
from routerd.daemon.mod import Mod
from routerd.daemon.state import State
from routerd.daemon.turns import Turns
from routerd.routing.decision import Decision
from routerd.routing.facts import is_slash_command
from routerd.routing.route import Pin, Route

SETTLE_SECONDS = 0.2  # how long a hook waits for the turn before it to be recorded
HINT = "routerd: hand this task to the `{}` subagent with a complete brief, then report its result. Do not redo it."
MODE = "hook mode, since mods are off in this Claude Code: subagents are routed, and the conversation keeps its model"
GATEWAY_MODE = "hook mode, since mods are off in this Claude Code: the gateway sets each turn's model, not its effort"


class Hooks:
    def __init__(self, state: State, call: Call, now: float) -> None:
        self.call, self.payload, self.output = call, call.payload, Output()
        self.conversation = state.sessions.open(call.payload.session_id)
        self.turns = Turns(state, self.conversation, now, self.output.say)
        self.trail = trail_of(self.conversation.id)
        self.stamp: dict[str, Any] = {"session": self.conversation.id, "n": 0, "at": now}
        self.turns.enter(call.payload.cwd)
        if not self.trail.client or self.conversation.launch != call.launch:
            self.trail.client = call.client()
        self.client = self.trail.client
        self.mod = Mod(self.turns, self.client)
        if self.conversation.launch != call.launch:
            self._meet()

    async def answer(self) -> Output:
        payload = self.payload
        if not payload.agent_id:
            self._saw_own_route()
        match payload.hook_event_name:
            case "SessionStart" if payload.source == "compact":
                self.conversation.session = self.conversation.session.compacted()
            case "SessionStart":
                self._start()
            case "UserPromptSubmit":
                await self._prompt()
            case "PreToolUse":
                self._spawn()
            case "SubagentStart":
                self._subagent()
            case "SubagentStop" if payload.agent_type:  # compaction has none
                self._subagent()
                self._settle(payload.agent_id, "answer")
            case "Stop":
                self._settle(None, "answer")
            case "StopFailure":
                self._settle(payload.agent_id, "error")
            case "SessionEnd":
                if payload.reason == "clear":
                    cleared[self.call.launch] = self.conversation.id
                for agent in self.conversation.running.keys() - self.trail.settling.values():
                    self._settle(agent or None, None)
                await self.trail.settled(SETTLE_SECONDS, subagents=True)
                self.conversation.ended = True
        return self.output

    def _meet(self) -> None:
        conversation, learned = self.conversation, self.conversation.session.aliases
        aliases = (learned if conversation.mode == "hooks" else {}) | self.client.aliases
        self.mod.meet()
        conversation.mode, self.trail.shown, self.trail.told_mode = "hooks", None, False
        conversation.session = replace(conversation.session, default=self.call.own_route(self.client), aliases=aliases)

    def _start(self) -> None:
        previous = cleared.pop(self.call.launch, "")
        self.mod.note(events.Start(self.payload.source, self.payload.cwd, previous, **self.stamp))
        if previous:  # the status line is not always drawn again before a /model that follows
            self.trail.shown = trail_of(previous).shown

    def _saw_own_route(self) -> None:
        payload, session = self.payload, self.conversation.session
        effort = payload.effort.level if payload.effort else session.default.effort
        self.conversation.session = replace(session, default=Route(payload.model or session.default.model, effort))

    async def _prompt(self) -> None:
        payload, conversation, trail = self.payload, self.conversation, self.trail
        running = "" in conversation.running and "" not in trail.settling.values()
        queued = running and payload.prompt_id is not None and payload.prompt_id == trail.prompt_id
        if running and not queued:
            self._settle(None, None)
        await trail.settled(SETTLE_SECONDS)
        origin = "task-notification" if payload.prompt.startswith(events.NOTIFICATION) else "composer"
        reply = self.mod.answer(events.Prompt(payload.prompt, origin, is_slash_command(payload.prompt), **self.stamp))
        self.output.block = reply.drop
        if conversation.marker and not conversation.queued.noroute:
            self.output.context.append(f"[LUNAROUTE:{conversation.marker}]")
        if not trail.told_mode:
            trail.told_mode = True
            self.output.say.insert(0, GATEWAY_MODE if conversation.session.gateway else MODE)
        if not (reply.drop or queued):
            trail.prompt_id, trail.since[""] = payload.prompt_id, self.turns.now
            self._open(Choosing(self.turns, self.client, payload.prompt, reply=trail.reply))

    def _open(self, choosing: Choosing) -> None:
        turns, decision = self.turns, choosing.choose()
        if self.conversation.session.gateway:
            turns.announce(choosing.apply(decision), decision.reasons[0])
        elif decision.basis == "untouched":
            choosing.leave(decision, decision.reasons[0])
        elif (found := handover(turns, choosing.prompt, decision)) and (agent := self._delegate(found[0])):
            choosing.leave(decision, f"suggested {agent}")
            self.output.context.append(HINT.format(agent))
            turns.say.append(f"suggests a subagent on {turns.short(found[0])} · {found[1]}")
        else:
            choosing.leave(decision, "hook mode cannot switch the conversation")
            if decision.basis == "pinned" and not turns.same_model(decision.route, choosing.default):
                own = turns.short(choosing.default).model
                turns.say.append(f"{own} answers, since in hook mode a pin holds only for subagents. Use /model.")
        problem = turns.state.config_problem or turns.state.ledger.problem
        turns.say.extend([problem] if problem and problem != self.conversation.told else [])
        self.conversation.told = problem

    def _delegate(self, route: Route) -> str | None:
        model = self.turns.catalog.find(route.model)
        return delegates.for_route(model.name, route.effort) if model and not model.provider else None

    def _spawn(self) -> None:
        payload, turns, given = self.payload, self.turns, self.payload.tool_input
        kind, text = str(given.get("subagent_type") or "general-purpose"), str(given.get("prompt", ""))
        reply = self.mod.answer(events.Spawn(text, **self.stamp))
        ours = delegates.route_of(kind)
        named = any((given.get("model"), given.get("effort"), self.call.variables.get("CLAUDE_CODE_SUBAGENT_MODEL")))
        provider = agents.BUILT_IN if ours or kind in hooks.INHERITING else ""
        call = payload.tool_use_id
        self.mod.note(events.Agent(call, kind, provider, False, named, pin=reply.pin, **self.stamp))
        choosing = Choosing(turns, self.client, reply.text or text, call=call)
        decision = choosing.choose()
        del self.conversation.subagents[call]
        if ours and decision.basis == "routed":
            decision = replace(decision, route=Route(*ours), reasons=("as suggested", *decision.reasons))
        elif payload.model is None and not ours:  # this client's Agent tool takes no effort
            decision = choosing.at_own_effort(decision)
        changes: dict[str, Any] = {"prompt": reply.text} if reply.text not in (None, text) else {}
        if decision.basis != "untouched":
            decision, route = self._for_agent_tool(decision, replacing=bool(ours or named or payload.agent_id))
            changes |= route
            turns.say.append(f"{kind} agent: {turns.short(decision.route)} · {decision.reasons[0]}")
        self.output.tool_input = given | changes if changes else None
        self.trail.expect(call, Spawn(turns.now, choosing.prompt, decision, choosing.default))

    def _for_agent_tool(self, decision: Decision, *, replacing: bool) -> tuple[Decision, dict[str, str]]:
        """The tool takes only an alias, and fails the call on anything else. A gateway can then make it exact."""
        turns, route, session = self.turns, decision.route, self.conversation.session
        model, effort = turns.catalog.find(route.model), {"effort": route.effort} if route.effort else {}
        if turns.same_model(route, session.default) and not replacing:
            return decision, effort  # inheriting keeps a suffix such as [1m]
        if model and model.name in hooks.ALIASES:
            exact = session.gateway or turns.same_model(route, Route(model.name))
            decision = decision if exact else replace(decision, route=Route(model.name, route.effort))
            return decision, {"model": model.name, **effort}
        if session.gateway:
            return decision, {}
        reason = f"hook mode cannot give a subagent {route.model}"
        return replace(decision, route=session.default, basis="untouched", reasons=(reason,)), {}

    def _subagent(self) -> None:
        """Begin a subagent's turn, as soon as it is known which Agent call it came from."""
        agent, trail = self.payload.agent_id, self.trail
        if not agent or agent in self.conversation.running:
            return
        if agent in trail.since:
            self._resumed(agent)
        elif spawn := trail.claim(self.payload.spawning_call(), self.payload.agent_type):
            self._begin(agent, spawn)

    def _resumed(self, agent: str) -> None:
        choosing = Choosing(self.turns, self.client, "", call=agent)
        self._begin(agent, Spawn(self.trail.since[agent], choosing.prompt, choosing.choose(), choosing.default))

    def _begin(self, agent: str, spawn: Spawn) -> None:
        turn = LiveTurn(uuid.uuid4().hex, spawn.decision, spawn.decision.route, spawn.default, spawn.default, agent)
        Turns(self.turns.state, self.conversation, spawn.at, []).begin(turn, spawn.prompt)

    def _settle(self, agent: str | None, ending: Ending | None) -> None:
        payload = replace(self.payload, agent_id=agent)
        path = payload.subagent_transcript if agent else Path(payload.transcript_path)
        task = asyncio.create_task(Settling(self.turns, self.trail, agent).settle(path, ending))
        self.trail.settling[task] = agent or ""
        task.add_done_callback(self.trail.settling.pop)


def saw_status_line(state: State, session: str, own: Route) -> None:
    """No hook tells of /model or /effort, but the status line is drawn again after each."""
    trail = trail_of(session)
    before, trail.shown = trail.shown, own
    if before == own:
        return
    conversation = state.sessions.open(session)
    conversation.session = replace(conversation.session, default=own)
    if before and before.model != own.model:
        steering.set_pin(conversation, Pin(source="/model"))
    elif before:
        steering.pin_effort(conversation, "/effort")
