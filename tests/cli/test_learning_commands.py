"""calibrate, tune and team, as a user runs them."""

import pytest

from tests.support.machine import Machine
from tests.support.users import SPECIAL, fill_with_a_pattern


@pytest.fixture
def seasoned(machine):
    machine.commit({"app/sync/clock.py": "TICK = 1\n"})
    fill_with_a_pattern(machine.home, machine.project, "mine")
    return machine


def test_with_no_history_each_command_says_what_is_missing(machine):
    assert machine.run("routerctl", "calibrate").stdout.startswith("Too little data")
    assert machine.run("routerctl", "tune").stdout.startswith("No turns yet")
    assert "not in a git repository" in machine.run("routerctl", "team", "export", check=False).stderr
    assert "only one of" in machine.run("routerctl", "tune", "--apply", "--undo", check=False).stderr
    machine.home.config.write_text("[routing\n")
    assert "not valid TOML" in machine.run("routerctl", "tune", "--apply", check=False).stderr


def test_calibrate_tune_and_reset(seasoned):
    run, config = seasoned.run, seasoned.home.config
    seasoned.configure("# my own note")
    before = config.read_text()
    shown = run("routerctl", "calibrate").stdout
    assert "more failures" in shown
    assert f"area {SPECIAL}" in shown.partition("Learned in")[2]

    [proposal] = seasoned.json("routerctl", "tune")["proposals"]
    assert f"{proposal['id']}  Send perf work to" in run("routerctl", "tune").stdout
    run("routerctl", "tune", "--dismiss", proposal["id"])
    assert "Nothing to apply" in run("routerctl", "tune", "--apply").stdout
    assert config.read_text() == before

    assert "+[[routing.matrix]]" in run("routerctl", "tune", "--apply", proposal["id"]).stdout
    assert config.read_text().startswith(before)
    assert seasoned.post("/tune/review")["proposals"] == []
    seasoned.post("/tune/dial", {"dial": "economy"})
    assert seasoned.post("/tune/review")["dial"] == "economy"
    run("routerctl", "tune", "--undo")
    run("routerctl", "tune", "--undo")
    assert config.read_text() == before

    run("routerctl", "tune", "--reset-learning", "--path", "app")
    report = seasoned.json("routerctl", "calibrate")
    assert (report["turns"], report["learned"]["areas"]) == (80, {})
    assert seasoned.git("status", "--porcelain") == ""


def test_two_peoples_exports_merge_cleanly(seasoned, api):
    with Machine(seasoned.root / "b", api.url) as colleague:
        colleague.git("clone", "-q", seasoned.project, ".")
        fill_with_a_pattern(colleague.home, colleague.project, "theirs")
        for machine in (seasoned, colleague):
            assert "Wrote 80 outcomes" in machine.run("routerctl", "team", "export", "--path", "app/sync").stdout
            machine.commit({})
        colleague.git("pull", "-q", "--no-rebase", "--no-edit")
        done = colleague.json("routerctl", "team", "import")
        assert (done["files"], done["turns"], done["own"]) == (2, 80, 80)
        assert "nothing new" in colleague.run("routerctl", "team", "import").stdout
        assert colleague.json("routerctl", "stats")["turns"] == 80
        assert colleague.git("status", "--porcelain") == ""
