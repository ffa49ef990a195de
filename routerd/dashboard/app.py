"""What the dashboard's port serves. None of the socket's routes is among it."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import parse_qsl

from aiohttp import web
from sqlalchemy import Connection

from routerd.daemon.state import State
from routerd.dashboard.access import COOKIE_SECONDS, Access
from routerd.dashboard.drawing import asset, draw
from routerd.dashboard.pages import misroutes, overview, repositories, sessions, tune, turn, turns
from routerd.dashboard.visit import Background, Context, MissingError, Visit
from routerd.errors import UserError
from routerd.ledger import stats

Look = Callable[[Visit, Connection], Context]

PAGES: dict[str, tuple[str, Look]] = {
    "/": ("overview", overview.look),
    "/turns": ("turns", turns.look),
    "/turn": ("turn", turn.look),
    "/sessions": ("sessions", sessions.look),
    "/session": ("session", sessions.look_at_one),
    "/misroutes": ("misroutes", misroutes.look),
    "/tune": ("tune", tune.look),
}
# Each returns the address to show next.
ACTIONS: dict[str, Callable[[Visit, Mapping[str, str]], Awaitable[str]]] = {
    "/feedback": turn.judge,
    "/pin": sessions.pin,
    "/tune": tune.change,
    "/index": repositories.index,
}
ASSETS = {"/style.css": "text/css", "/live.js": "text/javascript", "/icon.svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a browser posts forms with `Origin: null`
    "X-Content-Type-Options": "nosniff",
}
HOST = re.compile(r"(localhost|127\.0\.0\.1)(:[0-9]{1,5})?")  # any port, so that it works through `ssh -L`
FORM = "application/x-www-form-urlencoded"
STALE_SECONDS = 15  # after this a page is drawn again, for what changes with the clock alone

log = logging.getLogger(__name__)


class Dashboard:
    def __init__(self, state: State) -> None:
        self._state, self._access, self._background = state, Access(state.home), Background()
        self._threads = ThreadPoolExecutor(2, "dashboard")
        self._run = secrets.token_hex(4)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._background.close()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            response = await self._guarded(request)
        except UserError as error:
            response = _problem(404 if isinstance(error, MissingError) else 400, str(error))
        except web.HTTPRequestEntityTooLarge:
            response = _problem(413, "that is over 1 MB. Send less.")
        except Exception as error:
            log.exception("the dashboard failed on %s", ascii(request.path))
            response = _problem(500, f"the page failed with {type(error).__name__}. See `routerd logs`.")
        response.headers.update(HEADERS)
        return response

    async def _guarded(self, request: web.BaseRequest) -> web.Response:
        host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
        if not HOST.fullmatch(host):
            return web.Response(status=403, text="The dashboard answers only to localhost and 127.0.0.1.")
        reads = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and (origin or not reads):
            return web.Response(status=403, text="The dashboard takes requests only from its own pages.")
        if reads and request.path in ASSETS:
            return web.Response(text=asset(request.path[1:]), content_type=ASSETS[request.path])
        signed_in = self._access.admits(request.cookies.get(self._access.cookie_name, ""))
        if request.method == "GET" and request.path in ("/sign-in", "/sign-in/also"):
            if self._access.redeem(request.query.get("token", "")):
                return self._sign_in(request, host)
            return _redirect("/") if signed_in else _html(draw("sign_in", spent=True), 401)
        if not signed_in:
            return _html(draw("sign_in", spent=False), 401)
        if reads:
            return await self._get(request)
        if request.method != "POST" or request.content_type != FORM:
            return _problem(415, "the dashboard takes only its own forms.")
        return await self._post(request, dict(parse_qsl((await request.read()).decode(errors="replace"))))

    def _sign_in(self, request: web.BaseRequest, host: str) -> web.Response:
        """A cookie holds for one host name, so the browser fetches a second under the other name, and comes back."""
        name, colon, port = host.partition(":")
        other = f"http://{'127.0.0.1' if name == 'localhost' else 'localhost'}{colon}{port}"
        first = request.path == "/sign-in"
        response = _redirect(self._access.link(other, "/sign-in/also").url if first else f"{other}/")
        # Strict would withhold the cookie from the first page, which is reached from a file. No GET changes anything.
        cookie = self._access.cookie()
        response.set_cookie(self._access.cookie_name, cookie, max_age=COOKIE_SECONDS, httponly=True, samesite="Lax")
        return response

    async def _get(self, request: web.BaseRequest) -> web.Response:
        visit = Visit(self._state, self._background, request.query, self._state.sessions.live())
        if request.headers.get("If-None-Match") == (stamp := self._stamp(visit)):
            return web.Response(status=304)
        if request.path == "/repositories":
            return await self._repositories(visit, stamp)
        if request.path not in PAGES:
            raise MissingError("there is no such page.")
        return await self._page(visit, request.path, *PAGES[request.path], stamp=stamp)

    async def _post(self, request: web.BaseRequest, form: Mapping[str, str]) -> web.Response:
        visit = Visit(self._state, self._background, request.query, self._state.sessions.live())
        if request.path == "/repositories":
            return await self._repositories(visit, "", form=form, tried=await repositories.try_prompt(visit, form))
        if request.path not in ACTIONS:
            raise MissingError("there is no such page.")
        return _redirect(await ACTIONS[request.path](visit, form))

    async def _repositories(self, visit: Visit, stamp: str, **more: object) -> web.Response:
        look = partial(repositories.look, indexes=await repositories.summaries(visit))
        return await self._page(visit, "/repositories", "repositories", look, stamp=stamp, **more)

    async def _page(self, visit: Visit, path: str, template: str, look: Look, **more: object) -> web.Response:
        def work() -> str:
            with visit.state.ledger.reading() as connection:
                known = [
                    row["repository"] for row in stats.sums(connection, stats.Scope(), "route", ["repository"], [])
                ]
                context = look(visit, connection)
            return draw(template, visit=visit, path=path, known=known, report=False, **context, **more)

        return _html(await asyncio.get_running_loop().run_in_executor(self._threads, work))

    def _stamp(self, visit: Visit) -> str:
        """It changes when a page may have."""
        state, choices = self._state, [(id, each.choices) for id, each in visit.live.items()]
        seen = (state.ledger.revision, id(state.config), state.config_problem, state.ledger.problem, *choices)
        return f'"{self._run}{hash(seen):x}-{time.time() // STALE_SECONDS:.0f}"'


def _html(text: str, status: int = 200) -> web.Response:
    # A path that is not UTF-8 reaches Python with lone surrogates in it.
    return web.Response(body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8")


def _problem(status: int, message: str) -> web.Response:
    return _html(draw("problem", message=message, missing=status == 404), status)


def _redirect(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})
