import os

import pytest

from tests.support.browser import CHROMIUM, Visitor, chromium, failing_kind, store
from tests.support.history import made_up
from tests.support.machine import scratch_machine


@pytest.fixture(scope="module")
def site():
    """A running daemon with forty days of turns, which a file's tests share."""
    with scratch_machine() as machine:
        store(machine.home, [*made_up(120, days=40, prompts=True), *failing_kind(str(machine.project))])
        machine.run("routerd", "start")
        yield machine


@pytest.fixture
def visitor(site):
    return Visitor(site).sign_in()


# Playwright runs an event loop in the main thread, which must be gone before another file's async tests start.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def context(browser):
    """It fails a test in which a script throws, or the content security policy blocks something."""
    context, complaints = browser.new_context(), []
    context.on("weberror", lambda error: complaints.append(error.error))
    context.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))
    yield context
    context.close()
    assert not complaints
