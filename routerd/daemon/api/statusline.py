"""The status line. Claude Code's own payload names the session's model, not the one that answered."""

import time

from aiohttp import web
from msgspec import Struct, field

from routerd.claude.hooks import Effort
from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.conversation import Conversation
from routerd.daemon.hooks.session import saw_status_line
from routerd.daemon.state import State
from routerd.daemon.turns import Turns
from routerd.routing.route import Route

WINDOWS = {"five_hour": "5h", "seven_day": "7d"}

routes = web.RouteTableDef()


class Window(Struct):
    used_percentage: float
    resets_at: float


class Limits(Struct):
    five_hour: Window | None = None
    seven_day: Window | None = None


class Model(Struct):
    id: str


class Payload(Struct):
    session_id: str
    model: Model | None = None
    effort: Effort = field(default_factory=Effort)
    prompt_id: str | None = None
    rate_limits: Limits | None = None


@endpoint(routes, "/statusline")
async def statusline(state: State, payload: Payload) -> str:
    now, sessions = time.time(), state.sessions
    for name in WINDOWS:
        if window := getattr(payload.rate_limits, name, None):
            sessions.account = sessions.account.reported(name, window.used_percentage, window.resets_at)
    if conversation := sessions.find(payload.session_id):
        if conversation.mode == "hooks" and payload.model:
            saw_status_line(state, conversation.id, Route(payload.model.id, payload.effort.level))
        parts = _session(state, conversation, now)
    else:
        parts = ["off: its plugin is not loaded" if payload.prompt_id else "auto"]
    quotas = state.account.quotas
    parts += [f"{WINDOWS[name]} {quota.used:.0%}" for name, quota in quotas.items() if quota.resets_at > now]
    parts += ["see `routerctl doctor`"] if state.config_problem or state.ledger.problem else []
    return "routerd " + "".join(filter(str.isprintable, " · ".join(parts)))


def _session(state: State, conversation: Conversation, now: float) -> list[str]:
    turns, session, turn = Turns(state, conversation, now, []), conversation.session, conversation.last
    parts = [str(turns.short(turn.answered or turn.route))] if turn else []
    hooks = conversation.mode == "hooks"
    if hooks:
        parts = ["hook mode", *(parts if session.gateway else [str(turns.short(session.default))])]
    if conversation.off:
        parts.insert(0, "off")
    elif pin := session.pin:
        name = conversation.marker or (pin.model and turns.short(Route(pin.model, pin.effort)))
        who = "subagents " if hooks and not session.gateway else ""
        parts.append(f"{who}pinned to {name}" if name else f"pinned by {pin.source}")
    elif not turn and not hooks:
        parts.append("auto")
    elif turn and turn.decision.basis == "untouched" and not hooks:
        parts.append("not routed")
    if session.answered_at:
        parts.append("cache warm" if session.readable(now) else "cache cold")
    return parts
