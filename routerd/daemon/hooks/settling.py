"""A turn that has stopped is played back from the transcript, as the mod would have reported it live."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from routerd.claude.hooks import ALIASES
from routerd.claude.transcripts import Exchange, Response
from routerd.daemon.conversation import LiveTurn
from routerd.daemon.hooks.choosing import Choosing
from routerd.daemon.hooks.trail import Trail
from routerd.daemon.turns import Turns

Ending = Literal["answer", "interrupted", "error"]

# The client writes its transcript in batches, so a hook comes before the last lines. Where no stop hook came, a
# prompt's hook is waiting, and the client may have been killed with no ending written.
WRITTEN_WITHIN_SECONDS = {"answer": 2.0, None: 0.15}

log = logging.getLogger(__name__)


class Settling:
    """The part of one thread that ended at `turns.now`. `turn` is None if no hook told of its beginning."""

    def __init__(self, turns: Turns, trail: Trail, agent: str | None) -> None:
        self.turns, self.trail, self.agent = turns, trail, agent
        running = turns.conversation.running.get(agent or "")
        # A queued turn can stop while the one before it still waits for its lines, and so still counts as running.
        self.turn = None if running is trail.stopped else running
        trail.stopped = trail.stopped if agent else running
        self.since = trail.since.get(agent or "", 0 if agent else turns.conversation.session.answered_at or 0)
        trail.since[agent or ""] = turns.now

    async def settle(self, path: Path, ending: Ending | None) -> None:
        """`ending` is None where no stop hook came, as after Esc."""
        try:
            exchanges = await self.trail.exchanges(path, self.agent, self.since, WRITTEN_WITHIN_SECONDS.get(ending, 0))
            self.turns.state.sessions.open(self.turns.conversation.id)
            self._play([exchange for exchange in exchanges if exchange.at <= self.turns.now], ending)
        except Exception:  # nobody awaits this task's result
            log.exception("Could not read a turn from its transcript")

    def _play(self, exchanges: Sequence[Exchange], ending: Ending | None) -> None:
        turn = self.turn
        if not turn and exchanges and not self.agent:
            exchanges = exchanges[-1:]  # anything older is for `routerctl import`
            turn = self._unannounced(exchanges[0])
        if not turn:
            return
        for exchange in exchanges:
            for response in exchange.responses.values():
                if self.since < response.at <= self.turns.now:
                    self._learn(turn, response)
                    self._at(response.at).answered(response.id, turn.id, response.route, response.usage)
            for call in exchange.tools.values():
                if self.since < call.at <= self.turns.now and self.turns.conversation.turn(turn.id):
                    work = (call.name, call.path or "", call.command or "", call.failed, call.output)
                    self._at(call.at).used_tool(self.agent, *work)
            turn.compacted |= exchange.compacted
            self.trail.reply = self.trail.reply if self.agent else exchange.reply
        # With no sign of Esc the client was closed or killed, which says nothing of the route.
        ending = ending or (exchanges[-1].ending if exchanges else None) or "error"
        self.turns.end(turn.id, ending)

    def _unannounced(self, exchange: Exchange) -> LiveTurn | None:
        """A prompt that was queued or that the daemon missed, or a turn that another stop hook kept going."""
        if not self.trail.client or self.turns.conversation.running.get(""):
            return None
        turns = self._at(max(exchange.at, self.since))
        typed = exchange.at > self.since and exchange.entry != "notification"
        return Choosing(turns, self.trail.client, exchange.prompt if typed else "").unseen()

    def _learn(self, turn: LiveTurn, response: Response) -> None:
        """An older client's aliases mean older models, and only a response shows which."""
        conversation = self.turns.conversation
        session, model = conversation.session, self.turns.state.catalog.find(response.route.model)
        if session.gateway:
            return
        if model and model.name in ALIASES and model.name == turn.route.model:
            session = replace(session, aliases=session.aliases | {model.name: model.id})
        if not self.agent and not self.trail.shown:
            session = replace(session, default=response.route)
        conversation.session = session

    def _at(self, when: float) -> Turns:
        return Turns(self.turns.state, self.turns.conversation, when, [])
