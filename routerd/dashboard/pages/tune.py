"""Proposals, calibration and the dial. Replays take seconds, so the page fills in."""

from collections.abc import Mapping
from functools import partial

from sqlalchemy import Connection

from routerd.daemon.api import learning
from routerd.dashboard import jobs
from routerd.dashboard.visit import Context, Visit
from routerd.errors import UserError
from routerd.routing.policy import DIALS
from routerd.tuning.proposals import NOTHING_TO_UNDO


def look(visit: Visit, _: Connection) -> Context:
    state, scope = visit.state, visit.scope
    study = partial(jobs.study_apart, state.home, state.config, scope)
    job = visit.background.studies.start((scope, state.router), state.ledger.revision, study)
    review, calibration = visit.result(job) or (None, None)
    return {"calibration": calibration, "review": review}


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
                said = str((await learning.undo(state, learning.UndoAsk(id)))["message"])
                if said.startswith(NOTHING_TO_UNDO):
                    raise UserError(said)
            case "dial" if id in DIALS:
                await learning.dial(state, learning.DialAsk(id))
            case _:
                raise UserError("tune can apply, dismiss or undo a proposal, or set the dial.")
    finally:
        visit.background.studies.forget()
    return visit.url("/tune")
