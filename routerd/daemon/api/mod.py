"""The one route that the mod calls."""

import logging

import msgspec
from aiohttp import web

from routerd.claude import events
from routerd.claude.events import Batch, Reply
from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.mod import Mod
from routerd.daemon.state import State
from routerd.daemon.turns import Turns

routes = web.RouteTableDef()
log = logging.getLogger(__name__)


@endpoint(routes, "/mod")
async def mod(state: State, batch: Batch) -> Reply:
    say: list[str] = []

    def session_of(event: events.Event) -> Mod:
        if state.config.daemon.trace:
            log.info("%s event %d: %s", event.session, event.n, type(event).__name__.lower())
        session = Mod(Turns(state, state.sessions.open(event.session), event.at, say), batch.client)
        if session.conversation.launch != batch.client.launch:
            session.meet()
        return session

    for fields in batch.notes:
        try:
            note: events.Note = msgspec.convert(fields, events.Note)
            session = session_of(note)
            if note.n > session.conversation.serial:
                session.conversation.serial = note.n
                session.note(note)
        except Exception:  # the mod would send it again for ever, and every question with it
            log.exception("Skipped a note")

    reply = Reply()
    if question := batch.question:
        session = session_of(question)
        chosen = session.conversation.choices
        reply = session.answer(question)
        if session.conversation.choices != chosen:
            await state.sessions.save()
    reply.launch, reply.say, reply.marks = batch.client.launch, say, state.config.gateway.marker
    return reply
