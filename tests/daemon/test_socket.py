"""Bad requests on the socket, and the mod's protocol without a client."""

import json
import socket
import time

import pytest

from tests.support.dialogue import CHORE, HARD
from tests.support.mod import IDS, OWN, Client


@pytest.fixture
def daemon(machine):
    machine.run("routerctl", "install")
    return machine


def raw(machine, body, length=None):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(20)
        connection.connect(str(machine.home.socket))
        connection.sendall(b"POST /mod HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (length or len(body), body))
        reply = connection.recv(1 << 20)
    return int(reply[9:12])


def test_bad_requests_are_refused_and_the_daemon_lives(daemon):
    nested = b'{"client": {"launch": "a"}, "x": ' + b"[" * 500_000
    assert [raw(daemon, body) for body in (b"", b"{", b"[]", b"\xff\x00", b'{"client": 1}', nested)] == [400] * 6
    assert raw(daemon, b"{", length=1 << 30) == 413
    assert "Traceback" not in daemon.home.log.read_text()
    assert Client(daemon).turn(CHORE)["model"] == "haiku"


@pytest.mark.parametrize("damage", [rb"\ud83d", b"\xff\xfe", rb"\u0000"])
def test_a_damaged_prompt_is_still_routed(daemon, damage):
    daemon.configure("[ledger]\nstore_prompts = true")
    client = Client(daemon)
    body = json.dumps(client.batch("turn", **client.opening(f"{CHORE} DAMAGE"))).encode().replace(b"DAMAGE", damage)
    assert raw(daemon, body) == 200
    assert daemon.json("routerctl", "feedback")["outcome"] == "unknown"


def test_a_note_that_is_sent_twice_counts_once(daemon):
    client = Client(daemon)
    client.ask("turn", **client.opening(CHORE))
    client.answered("claude-haiku-5-5")
    batch = client.batch()
    daemon.post("/mod", batch)
    daemon.run("routerd", "restart")
    daemon.post("/mod", batch)
    assert daemon.json("routerctl", "stats")["tokens"]["output"] == 50


def test_a_note_of_an_unknown_shape_holds_up_nothing_behind_it(daemon):
    client = Client(daemon)
    client.notes = [client.event("tool", name="Bash", command=7), client.event("from a newer mod")]
    assert client.turn(CHORE)["model"] == "haiku"


def test_a_tag_beside_an_image_does_not_drop_the_image(daemon):
    reply = Client(daemon).ask("prompt", text="#!opus", origin="sdk", has_image=True)
    assert (reply.get("drop"), reply["say"]) == (None, ["Pinned to opus until #!clear."])


def test_a_question_that_waited_through_a_sleep_is_not_answered(daemon):
    client = Client(daemon)
    assert "route" not in client.ask("turn", **client.opening(CHORE), at=time.time() - 3600)


def test_a_cache_from_the_future_does_not_break_routing(daemon):
    client = Client(daemon)
    client.turn(CHORE, at=time.time() + 86400)
    assert client.turn(CHORE)["model"] == "haiku"


def test_quota_from_one_session_shows_in_another(daemon):
    resets = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() + 3600))
    Client(daemon).turn(CHORE, totals={"rateLimits": [{"kind": "five_hour", "percentUsed": 91, "resetsAt": resets}]})
    daemon.run("routerd", "restart")
    assert "5h 91%" in daemon.status_line({"session_id": "other"})


def test_a_queued_prompt_that_was_taken_back_does_not_steer_the_next(daemon):
    client = Client(daemon)
    client.ask("prompt", text="use opus for this !noroute", origin="composer")
    client.notes.append(client.event("prompt", text=CHORE, origin="composer", idle=True))
    assert client.turn(CHORE)["model"] == "haiku"


def test_noroute_typed_during_a_turn_moves_it_to_the_users_own_model(daemon):
    client = Client(daemon)
    route = client.ask("turn", **client.opening(CHORE))["route"]
    assert route["model"] == "haiku"
    client.ask("prompt", text="and tag it !noroute", origin="composer")
    assert client.ask("step", turn=client.turn_id, own=OWN)["route"] == OWN | {"effort": route["effort"]}


@pytest.mark.parametrize(("name", "model"), [("best", "opus"), ("claude-new-9", "claude-new-9")])
def test_a_default_set_since_the_last_launch_holds_after_a_resume(daemon, name, model):
    client = Client(daemon)
    client.ask("turn", **client.opening(CHORE) | {"own": OWN | {"model": IDS["sonnet"]}})
    client.notes.append(client.event("start", source="resume", cwd=client.cwd, model=IDS["haiku"]))
    batch = client.batch("turn", **client.opening(HARD) | {"own": OWN | {"model": IDS["haiku"]}})
    batch["client"]["default_model"] = name
    assert daemon.post("/mod", batch)["route"]["model"] == model


def test_a_branch_resumed_before_its_first_turn_keeps_the_users_own_model(daemon):
    client = Client(daemon)
    client.turn(CHORE)
    previous, client.session = client.session, "branch"
    client.notes.append(client.event("start", source="fork", cwd=client.cwd, previous=previous))
    client.notes.append(client.event("start", source="resume", cwd=client.cwd, model=IDS["haiku"]))
    adopted = client.opening(HARD) | {"own": OWN | {"model": IDS["haiku"]}}
    assert client.ask("turn", **adopted)["route"] == OWN
