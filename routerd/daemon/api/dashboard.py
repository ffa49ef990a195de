"""Sign-in links and the exported report. Only the socket hands them out."""

import asyncio

from aiohttp import web
from msgspec import Struct

from routerd.daemon.api.endpoint import Nothing, endpoint
from routerd.daemon.api.ledger import REPORT_WAIT_SECONDS
from routerd.daemon.state import State
from routerd.dashboard.access import Access, Link
from routerd.errors import UserError

routes = web.RouteTableDef()


class ReportAsk(Struct):
    days: int | None = None
    repository: str | None = None
    prompts: bool = False


@endpoint(routes, "/dashboard/link")
async def link(state: State, _: Nothing) -> Link:
    if not state.dashboard_url:
        raise UserError("the daemon could open no port on 127.0.0.1. See `routerd logs`, or use --out for a file.")
    return Access(state.home).link(state.dashboard_url)


@endpoint(routes, "/dashboard/sign-out")
async def sign_out(state: State, _: Nothing) -> dict[str, object]:
    Access(state.home).sign_out()
    return {}


@endpoint(routes, "/dashboard/report")
async def report(state: State, ask: ReportAsk) -> dict[str, str]:
    def work() -> str:
        from routerd.dashboard.report import report

        state.ledger.flush(REPORT_WAIT_SECONDS)
        return report(state, ask.days, ask.repository, prompts=ask.prompts)

    return {"html": await asyncio.to_thread(work)}
