"""Second opinions, against stand-ins."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.api import Reply
from tests.support.dialogue import CHORE, lines_shown

VAGUE = [
    f"{verb} the {thing}"
    for verb in ("look at", "tidy", "update", "explain", "test", "set up", "change", "document")
    for thing in ("importer", "cache layer", "login page", "build script", "retry logic")
]


@pytest.fixture
def unsure(user):
    """A prompt that the shipped model is unsure of."""
    ask = {"path": str(user.project), "llm": True}
    return next(prompt for prompt in VAGUE if "consult" in user.post("/explain", ask | {"prompt": prompt}))


@pytest.fixture
def morph():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.seen.append((self.headers["authorization"], body["input"]))
            answer = {"classifications": {"difficulty": {"label": "hard", "meets_threshold": True}}}
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(answer).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_explain_asks_haiku_only_when_unsure(user, api, unsure):
    asked = []
    api.side_script = lambda seen: asked.append(seen) or Reply("3")
    assert "second opinion from haiku: demand 3" in user.json("routerctl", "explain", "--llm", unsure)["reasons"]
    assert "no second opinion is needed" in user.json("routerctl", "explain", "--llm", CHORE)["reasons"]
    assert {seen.model for seen in asked} == {"claude-haiku-5-5"}
    assert not any(CHORE in seen.text for seen in asked)


def test_a_session_asks_haiku_and_goes_on_past_the_deadline(user, api, unsure):
    user.configure('[opinion]\nsource = "haiku"\nseconds = 1')
    api.side_script = lambda seen: Reply("3")
    user.claude(unsure)
    assert "second opinion from haiku: demand 3" in user.claude("/route", "--continue").stdout
    api.side_script = lambda seen: Reply("3", delay=3 if "<request>" in seen.text else 0)
    assert len(lines_shown(user, unsure)) == 1
    assert "no second opinion came" in user.claude("/route", "--continue").stdout


def test_morph_is_asked_by_the_client_with_its_key(user, morph, unsure):
    key = {"MORPH_API_KEY": "morph-key"}
    user.claude(unsure, env=key)
    assert morph.seen == []
    user.configure(f'[opinion]\nsource = "morph"\nmorph_url = "http://127.0.0.1:{morph.server_port}/classify"')
    user.claude(unsure, env=key)
    assert "second opinion from morph: demand 3" in user.json("routerctl", "explain", unsure, env=key)["reasons"]
    assert morph.seen == [("Bearer morph-key", unsure)] * 2
