"""The dashboard as one file, which needs no daemon and no network."""

from contextlib import closing
from datetime import date

from routerd.daemon.state import State
from routerd.dashboard import jobs
from routerd.dashboard.drawing import draw
from routerd.dashboard.pages import misroutes, overview, turns
from routerd.dashboard.visit import Background, Visit
from routerd.ledger.stats import MAX_DAYS

PATIENCE_SECONDS = 100
LATEST_TURNS = 20


def report(state: State, days: int | None, repository: str | None, *, prompts: bool) -> str:
    """It blocks, so call it in a thread."""
    query = {"days": str(min(days, MAX_DAYS)) if days else "", "repository": repository or ""}
    with closing(Background()) as background, state.ledger.reading() as connection:
        visit = Visit(state, background, query, patience=PATIENCE_SECONDS, shows_prompts=prompts)
        parts = [page.look(visit, connection) for page in (overview, misroutes, turns)]
    context = {name: value for part in parts for name, value in part.items()}
    context["prompts"] = {turn: text for part in parts for turn, text in part.get("prompts", {}).items()}
    context["turns"] = context["turns"][:LATEST_TURNS]
    # Here, as `routerctl tune` does: a child process takes longer to start than most histories take to replay.
    context["review"], context["calibration"] = jobs.study(state.ledger, state.router, visit.scope)
    return draw("report", visit=visit, report=True, today=date.today(), **context)
