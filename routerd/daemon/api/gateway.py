"""What a gateway asks: the route of a conversation, for the requests that no mod routes."""

from aiohttp import web

from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.state import State
from routerd.gateway.plan import Choice, Conversation
from routerd.routing.route import Route

routes = web.RouteTableDef()


@endpoint(routes, "/gateway/route")
async def route(state: State, conversation: Conversation) -> Choice:
    chosen = state.sessions.current(conversation.session_id, conversation.agent_id)
    if chosen and (model := state.catalog.find(chosen.model)):
        chosen = Route(model.name if model.provider else model.id, chosen.effort)
    return Choice(chosen, by_mod=state.sessions.mode(conversation.session_id) == "mod")
