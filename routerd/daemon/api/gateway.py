"""What a gateway asks: the route of a conversation, for the requests that no mod routes."""

from aiohttp import web

from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.state import State
from routerd.gateway.plan import Choice, Question
from routerd.routing.route import Route

routes = web.RouteTableDef()


@endpoint(routes, "/gateway/route")
async def route(state: State, question: Question) -> Choice:
    if not (conversation := state.sessions.find(question.session_id)):
        return Choice()
    chosen = state.sessions.current(question.session_id, question.agent_id)
    if chosen:
        aliases = conversation.session.aliases
        model = state.catalog.find(name := aliases.get(chosen.model, chosen.model))
        if model and (model.provider or name in state.catalog.names):
            name = model.name if model.provider else model.id
        chosen = Route(name.removesuffix("[1m]"), chosen.effort)
    return Choice(chosen, by_mod=state.sessions.mode(question.session_id) == "mod")
