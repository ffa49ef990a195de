import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.api import StandInApi
from tests.support.machine import Machine

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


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
    # Not tmp_path, which is too long to hold a Unix socket.
    with (
        tempfile.TemporaryDirectory(prefix="rd-", dir="/tmp", ignore_cleanup_errors=True) as root,
        Machine(Path(root).resolve(), api.url) as machine,
    ):
        yield machine
