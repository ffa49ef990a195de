"""Proposals, calibration and the dial. Replays take seconds, so the page fills in."""

from collections.abc import Mapping

from sqlalchemy import Connection

from routerd.daemon.api import learning
from routerd.dashboard.drawing import in_order
from routerd.dashboard.visit import Context, Visit
from routerd.errors import UserError
from routerd.ledger import calibration, tuning
from routerd.routing.policy import DIALS


def look(visit: Visit, _: Connection) -> Context:
    ledger, router, scope = visit.state.ledger, visit.state.router, visit.scope
    studies, revision = visit.background.studies, ledger.revision
    calibrating = studies.start(scope, revision, lambda: calibration.calibrate(ledger, scope.repository, scope.since))
    reviewing = studies.start((scope, router), revision, lambda: tuning.review(ledger, router, scope))
    review = visit.result(reviewing)
    used = {route for outlook in review.dials.values() for route in outlook.routes} if review else ()
    return {"calibration": visit.result(calibrating), "review": review, "dial_routes": in_order(used)}


async def change(visit: Visit, form: Mapping[str, str]) -> str:
    state, id = visit.state, form.get("id", "")
    ask = learning.Ask(visit.scope.days, visit.scope.repository, (id,))
    try:
        match form.get("action"):
            case "apply":
                await learning.apply(state, ask)
            case "dismiss":
                await learning.dismiss(state, ask)
            case "undo":
                await learning.undo(state, learning.UndoAsk(id))
            case "dial" if id in DIALS:
                await learning.dial(state, learning.DialAsk(DIALS[DIALS.index(id)]))
            case _:
                raise UserError("tune can apply, dismiss or undo a proposal, or set the dial.")
    finally:
        visit.background.studies.forget()
    return visit.url("/tune")
