"""Plans for headless runs, and their records."""

import asyncio
import time

from aiohttp import web
from msgspec.structs import replace

from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.state import State
from routerd.errors import UserError
from routerd.ledger.repository import repository_of
from routerd.routing import tags
from routerd.routing.facts import Prompt
from routerd.routing.route import Pin, Route
from routerd.routing.session import Session
from routerd.runs.plans import Launch, Records, RunAsk, RunPlan, ShadowAsk, ShadowPlan

routes = web.RouteTableDef()


@endpoint(routes, "/runs/plan")
async def plan(state: State, ask: RunAsk) -> RunPlan:
    if state.config_problem:
        raise UserError(state.config_problem)
    path, now, tagged = ask.launch.path, time.time(), tags.read(ask.task, state.catalog)
    if tagged.alone:
        raise UserError("the prompt holds only a tag. Say what is to be done.")
    pin = tags.pin_for(ask.route, "--route", state.catalog) if ask.route else tagged.pin
    if ask.route and not pin:
        raise UserError(f"{ask.route!r} is not a route. {tags.known_names(state.catalog)}.")
    if pin and (model := state.catalog.find(pin.model or "")) and model.provider and not ask.launch.gateway:
        raise UserError(f"{model.name} needs the gateway. Use `routerctl chat --gateway`, or one of Claude's models.")
    await state.repositories.ready(path)
    facts, experience = state.repositories.facts(path, tagged.text), await state.learner.fresh(repository_of(path))
    session, left_alone = _session(ask.launch), tagged.noroute and not pin
    pinned = replace(session, pin=Pin(source="!noroute") if left_alone else pin)
    decision = state.router.decide(Prompt(tagged.text), pinned, state.account, now, facts, experience)
    if tagged.unknown and not pin:
        decision = replace(decision, notice=tags.not_a_model(tagged.unknown, state.catalog))
    steps = [decision.route]
    # --route says where to start. A route that the prompt itself asks for is a pin, and always wins.
    while (ask.route or decision.basis == "routed") and (
        step := state.router.step_up(steps[-1], session, state.account, now)
    ):
        steps.append(step)
    default = Route(ask.launch.aliases.get(session.default.model, session.default.model), session.default.effort)
    return RunPlan(tagged.text, default, decision, [_for_client(state, step) for step in steps], state.config.run)


@endpoint(routes, "/runs/shadow")
async def shadow(state: State, ask: ShadowAsk) -> ShadowPlan:
    session, account, now = _session(ask.launch), state.account, time.time()

    def step_down(route: Route) -> Route | None:
        below = state.router.step_down(route, replace(session, default=route), account, now)
        return below and _for_client(state, below)

    def work() -> ShadowPlan:
        from routerd.runs.sampling import Sampling

        state.ledger.flush()
        with state.ledger.reading() as connection:
            sampling = Sampling(connection, state.catalog, step_down)
            return ShadowPlan(sampling.draw(ask), dict(sampling.passed_over), state.config.run)

    return await asyncio.to_thread(work)


@endpoint(routes, "/runs/record")
async def record(state: State, ask: Records) -> dict[str, object]:
    for each in ask.records:
        state.ledger.append(each)
    return {}


def _session(launch: Launch) -> Session:
    limits = Session(launch.default, allowed=launch.allowed, max_effort=launch.max_effort)
    return replace(limits, aliases=launch.aliases, gateway=launch.gateway)


def _for_client(state: State, route: Route) -> Route:
    """Claude Code does not know the names under [models], though a gateway knows its providers'."""
    configured = any(name.lower() == route.model.lower() for name in state.config.models)
    model = state.catalog.find(route.model)
    return Route(model.id, route.effort) if configured and model and not model.provider else route
