"""What is known of each repository, and a box to try a prompt in."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import Connection

from routerd.claude import settings
from routerd.code.summary import Summary
from routerd.daemon.api import explain
from routerd.dashboard.visit import PATIENCE_SECONDS, Context, Visit
from routerd.errors import UserError
from routerd.ledger import stats
from routerd.routing.decision import Decision
from routerd.routing.route import Route

MAX_LISTED = 200
NOWHERE = "/"  # is never indexed


def look(visit: Visit, connection: Connection, indexes: Sequence[Summary]) -> Context:
    rows = stats.sums(connection, visit.scope, "route", ["repository"], ["turns", "cost", "saved", "saved_adjusted"])
    rows = sorted(rows, key=lambda row: -row["cost"])[:MAX_LISTED]
    shown = [index for index in indexes if index.root != NOWHERE and visit.scope.repository in (None, index.root)]
    visit.pending |= any(index.state == "indexing" for index in shown)
    roots = dict.fromkeys([*(index.root for index in shown), *(row["repository"] for row in rows)])
    return {
        "indexes": {index.root: index for index in shown},
        "rows": rows,
        "present": [root for root in roots if _is_folder(root)],
    }


async def summaries(visit: Visit) -> list[Summary]:
    """The open indexes. Files are ranked only on demand, so the first look waits a moment for that."""
    repositories = visit.state.repositories
    unranked = [each.root for each in repositories.summaries() if each.state == "ready" and not each.riskiest]
    if rankings := [(await repositories.ready(root)).rank() for root in unranked]:
        _, unfinished = await asyncio.wait(rankings, timeout=PATIENCE_SECONDS)
        visit.pending |= bool(unfinished)
    return repositories.summaries()


async def index(visit: Visit, form: Mapping[str, str]) -> str:
    visit.state.repositories.open(_folder(form))
    return visit.url("/repositories")


async def try_prompt(visit: Visit, form: Mapping[str, str]) -> Decision:
    state, text = visit.state, form.get("prompt", "").replace("\r\n", "\n")
    if not text.strip():
        raise UserError("the prompt is empty. Type what you would ask Claude Code.")
    root = _folder(form) if form.get("root") else NOWHERE
    own = settings.own_route(Path(root))
    return await explain.preview(state, explain.Ask(text, root, default=Route(own["model"], own["effort"])))


def _folder(form: Mapping[str, str]) -> str:
    if not _is_folder(root := form.get("root", "")):
        raise UserError(f"{root} is not a folder. Choose a repository that is still on this machine.")
    return root


def _is_folder(root: str) -> bool:
    return root.startswith("/") and os.path.isdir(root)  # noqa: PTH112  (Path.is_dir raises for some names)
