"""The system's Chromium, and histories that give the dashboard something to show."""

import shutil
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from routerd.ledger import facts, summaries
from routerd.ledger.database import opened
from routerd.routing.facts import Prompt
from tests.support.users import CATALOG, ran, router, turn_records

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
EASY = (0.3, 0.67, 0.03, 0)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


def sign_in(context, machine):
    page = context.new_page()
    page.goto(machine.post("/dashboard/link")["url"])
    return page


class Visitor:
    """Plain HTTP, with the headers that a browser would send unless others are given."""

    def __init__(self, machine):
        self.machine, self.cookie = machine, ""
        self.origin = machine.post("/status")["dashboard"]

    def sign_in(self):
        answer = self.get(self.machine.post("/dashboard/link")["url"].removeprefix(self.origin))
        self.cookie = answer.headers["Set-Cookie"].partition(";")[0]
        assert self.get("/").status == 200
        return self

    def get(self, address, **headers):
        return self.send("GET", address, None, headers)

    def post(self, address, form, **headers):
        usual = {"Origin": self.origin, "Content-Type": "application/x-www-form-urlencoded"}
        return self.send("POST", address, urlencode(form), usual | headers)

    def settled(self, address):
        """A page's text, once nothing on it is still being worked out."""
        while 'data-pending="yes"' in (answer := self.get(address)).text:
            time.sleep(0.1)
        assert answer.status == 200, self.machine.home.log.read_text()
        return answer.text

    def send(self, method, address, body, headers):
        headers = {name: value for name, value in ({"Cookie": self.cookie} | headers).items() if value}
        with closing(HTTPConnection(self.origin.removeprefix("http://"), timeout=60)) as connection:
            connection.request(method, address, body, headers)
            answer = connection.getresponse()
            return SimpleNamespace(status=answer.status, headers=answer.headers, text=answer.read().decode())


def store(home, records):
    """Write records straight into a home's database."""
    home.prepare()
    with opened(home) as database, database.writing() as connection:
        facts.add(connection, records)
        summaries.rebuild(connection, CATALOG)


def failing_kind(repository, *, others=60, days=1):
    """Turns among which work on performance keeps failing on a cheap route, so that tune proposes a rule."""
    for kind, count, bad in (("bugfix", others, others // 20), ("perf", 20, 14)):
        draft = ran(demands=EASY, area="", kind=kind)
        decision = router().preview(Prompt(""), facts=draft.facts, assessment=draft.assessment)
        for number in range(count):
            at = time.time() - 3600 - (days - 1) * 86400 * number / count - number
            yield from turn_records(f"{kind}-{number}", at, repository, decision, "bad" if number < bad else "good")
