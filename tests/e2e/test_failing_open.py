"""Whatever is wrong with the daemon, the turn runs on the session's own model."""

import shutil

import pytest

from routerd.daemon import lifecycle
from tests.support.dialogue import CHORE, lines_shown, models
from tests.support.faults import frozen, garbage, killed
from tests.support.machine import until
from tests.support.terminal import Terminal

OFF = "routing is off"


@pytest.fixture
def unmendable(user):
    """A broken configuration keeps a new daemon from starting, so the fault lasts."""
    user.home.config.write_text("[broken")
    return user


@pytest.mark.parametrize("fault", [killed, frozen, garbage])
def test_print_mode(unmendable, api, fault):
    with fault(unmendable):
        shown = lines_shown(unmendable, CHORE)
    assert api.routes == ["opus/medium"]
    assert len(shown) == 1
    assert OFF in shown[0]


@pytest.mark.parametrize("fault", [killed, frozen, garbage])
def test_terminal(unmendable, api, fault):
    with Terminal(unmendable, "claude", "--permission-mode", "manual") as terminal:
        terminal.turn(CHORE)
        with fault(unmendable):
            terminal.turn(CHORE)
            terminal.turn(CHORE)
            terminal.see("routerd off")
        assert terminal.text.count(OFF) == 1
    assert api.routes[1:] == ["opus/medium"] * 2


def test_plain_claude_works_when_routerd_is_deleted_without_uninstalling(user, api):
    user.run("routerd", "stop")
    shutil.rmtree(user.home.data)
    assert user.claude(CHORE).stderr == ""
    assert api.routes == ["opus/medium"]


def test_a_resumed_session_falls_back_to_the_users_model_not_the_adopted_one(user, api):
    user.claude(CHORE)
    user.home.config.write_text("[broken")
    with killed(user):
        user.claude(CHORE, "--continue")
    assert models(api.requests) == ["haiku", "opus"]


def test_the_client_restarts_the_daemon_and_the_missed_turn_is_recorded(user, api):
    with Terminal(user, "claude", "--permission-mode", "manual") as terminal:
        terminal.turn("#!haiku/low hello")
        with killed(user):
            terminal.turn(CHORE)
        until(lambda: lifecycle.probe(user.home))
        terminal.turn(CHORE)
        until(lambda: user.json("routerctl", "stats")["turns"] == 3)
    assert api.routes == ["haiku/low", "opus/medium", "haiku/low"]
