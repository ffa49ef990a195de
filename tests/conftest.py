import os

import pytest
from hypothesis import HealthCheck, settings

from routerd.home import Home
from routerd.ledger.database import opened
from routerd.ledger.ledger import Ledger
from routerd.ledger.settings import LedgerSettings
from tests.support.api import StandInApi
from tests.support.machine import scratch_machine
from tests.support.story import CATALOG

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test may skip for want of a program on a developer's machine, but never in CI."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path_factory, monkeypatch):
    """No test may reach the real user's files."""
    folder = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("ROUTERD_HOME", str(folder / "routerd"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / ".claude"))


@pytest.fixture
def api():
    with StandInApi() as server:
        yield server


@pytest.fixture
def machine(api):
    with scratch_machine(api.url) as machine:
        yield machine


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "a home with % & ?")
    home.data.mkdir()
    return home


@pytest.fixture
def database(home):
    with opened(home) as database:
        yield database


@pytest.fixture
def open_ledger(home):
    ledgers = []

    def open_ledger(**settings):
        ledgers.append(Ledger(home, LedgerSettings(**settings), CATALOG))
        return ledgers[-1]

    yield open_ledger
    for ledger in ledgers:
        ledger.close()
