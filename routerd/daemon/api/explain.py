"""A decision previewed. Nothing is recorded."""

import time
from pathlib import Path

import msgspec
from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace

from routerd.daemon.api.endpoint import endpoint
from routerd.daemon.state import State
from routerd.errors import UserError
from routerd.ledger.repository import repository_of
from routerd.routing import opinion, tags
from routerd.routing.assessment import DEMANDS, Assessment
from routerd.routing.decision import Decision
from routerd.routing.facts import Prompt, is_slash_command
from routerd.routing.route import Route
from routerd.routing.session import CLIENT_DEFAULT, Session
from routerd.routing.shifts import unsure

routes = web.RouteTableDef()


class Ask(Struct):
    prompt: str
    path: str
    after: str | None = None
    default: Route = CLIENT_DEFAULT
    llm: bool = False  # ask Haiku, whatever the configuration says
    opinion: str | None = None  # the answer to a consultation


@endpoint(routes, "/explain")
async def explain(state: State, ask: Ask) -> dict[str, object]:
    if state.config_problem:
        raise UserError(state.config_problem)
    decision = await preview(state, ask)
    settings = replace(state.config.opinion, source="haiku") if ask.llm else state.config.opinion
    if settings.source != "none" and decision.basis == "routed" and (local := decision.unshifted):
        if not unsure(local):
            decision = _also(decision, "no second opinion is needed")
        elif ask.opinion is None:
            return {"consult": opinion.consultation(settings, ask.prompt)}
        else:
            assessment, reason = opinion.weigh(settings.source, ask.opinion, local)
            decision = _also(await preview(state, ask, assessment), reason)
    assessment = decision.assessment
    return {
        "route": decision.route,
        "basis": decision.basis,
        "default": ask.default,
        "demand": assessment.demand,
        "demands": dict(zip(DEMANDS, assessment.demands, strict=True)),
        "kind": assessment.kind,
        "ambiguity": assessment.ambiguity,
        "follows": assessment.follows,
        "reaction": assessment.reaction,
        "risk": decision.facts.risk,
        "files": decision.facts.files,
        "alternatives": [msgspec.to_builtins(each) | {"expected": each.expected} for each in decision.alternatives],
        "reasons": [*decision.reasons, *filter(None, [decision.notice])],
    }


async def preview(state: State, ask: Ask, assessment: Assessment | None = None) -> Decision:
    """The decision at a session's start, once the repository's graph is ready."""
    await state.repositories.ready(ask.path)
    now, experience = time.time(), await state.learner.fresh(repository_of(Path(ask.path)))
    tagged, earlier = tags.read(ask.prompt, state.catalog), tags.read(ask.after or "", state.catalog)
    after_facts = state.repositories.facts(ask.path, earlier.text)
    facts = state.repositories.facts(ask.path, tagged.text)
    pin = tagged.pin or (None if tagged.released else earlier.pin)
    if pin or tagged.noroute:
        session = Session(ask.default, pin)
        decision = state.router.decide(_prompt(tagged.text), session, state.account, now, facts, experience)
        plain = Decision(ask.default, "untouched", decision.assessment, facts, reasons=("not routed: !noroute",))
        return plain if tagged.noroute else decision
    decision = state.router.preview(
        _prompt(tagged.text),
        _prompt(earlier.text) if earlier.text else None,
        default=ask.default,
        account=state.account,
        now=now,
        facts=facts,
        after_facts=after_facts,
        experience=experience,
        assessment=assessment,
    )
    unknown = tags.not_a_model(tagged.unknown, state.catalog)
    return _also(decision, unknown) if tagged.unknown else decision


def _prompt(text: str) -> Prompt:
    return Prompt(text, "slash" if is_slash_command(text) else "typed")


def _also(decision: Decision, reason: str) -> Decision:
    return replace(decision, reasons=(*decision.reasons, reason))
