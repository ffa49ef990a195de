"""The hook's command, as Claude Code runs it, against a daemon that is absent, frozen or not routerd."""

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from routerd.claude import plugin
from tests.support.machine import until

PAYLOAD = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/", "prompt": "x" * 500_000})
OURS = b"HTTP/1.0 200 OK\r\nServer: routerd\r\n\r\n"


@pytest.fixture
def hook(machine):
    plugin.write(machine.home)
    machine.home.socket.with_suffix(".sock.woken").touch()  # or the shim would start a real daemon

    def run(**variables):
        done = machine.run("sh", "-c", plugin.hook(machine.home), input=PAYLOAD, env=variables, timeout=5)
        return done.stdout + done.stderr

    return run


@contextmanager
def listening(machine, chunks):
    """Answers one request with `chunks`, or never if that is None. Yields the requests."""
    requests = []

    def serve():
        with suppress(OSError), server.accept()[0] as connection, connection.makefile("rb") as stream:
            length = [stream.readline() for _ in range(3)][1].split()[1]
            requests.append(json.loads(stream.read(int(length))))
            for chunk in chunks:
                connection.sendall(chunk)

    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(machine.home.socket))
        server.listen()
        if chunks is not None:
            threading.Thread(target=serve, daemon=True).start()
        yield requests


def trickle():
    while True:
        time.sleep(0.05)
        yield b"x"


@pytest.mark.parametrize(
    "chunks",
    [None, [], [b"\xff\x00"], [b'HTTP/1.0 200 OK\r\n\r\n{"decision":"block"}'], [OURS, b'{"cut": "sh'], trickle()],
    ids=["frozen", "hangs up", "noise", "another server", "cut short", "endless"],
)
def test_a_broken_daemon_is_silent(machine, hook, chunks):
    with listening(machine, chunks):
        assert hook() == ""


def test_no_daemon_and_no_shim_are_silent(machine, hook):
    assert hook() == ""
    (machine.home.plugin / "shim.py").unlink()
    assert hook() == ""


def test_a_hook_wakes_the_daemon(machine, hook):
    machine.home.socket.with_suffix(".sock.woken").unlink()
    assert hook() == ""
    until(lambda: machine.run("routerd", "status", check=False).returncode == 0)


def test_the_reply_is_printed_and_no_key_is_sent(machine, hook):
    with listening(machine, [OURS, b"{}"]) as requests:
        assert hook(ROUTERD_OFF="1") == hook(ROUTERD_MOD="7", CLAUDE_PID="7") == ""
        assert hook(ROUTERD_MOD="7", CLAUDE_PID="8", ANTHROPIC_MODEL='"é') == "{}"  # a client inside a client
    (request,) = requests
    assert request["variables"] == {"CLAUDE_PID": b"8".hex(), "ANTHROPIC_MODEL": '"é'.encode().hex()}
    assert request["payload"] == json.loads(PAYLOAD)
