"""A stand-in for the Messages API on loopback, which records what the real client sends."""

import json
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UNCACHED = {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}


@dataclass
class Reply:
    text: str = ""  # default: "reply from MODEL"
    tools: list = field(default_factory=list)  # (name, input) pairs
    usage: dict = field(default_factory=dict)  # overrides the API's usage fields
    status: int = 200
    error: str = "refused by the stand-in"
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Seen:
    body: dict
    headers: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def effort(self):
        """A level on a message outranks the request's own."""
        holders = [self.body, *self.body["messages"]]
        levels = [level for holder in holders if (level := holder.get("output_config", {}).get("effort"))]
        return levels[-1] if levels else None

    @property
    def route(self):
        name = self.model.split("-")[1] if self.model.startswith("claude-") else self.model
        return f"{name}/{self.effort}"

    @property
    def session(self):
        return self.headers.get("x-claude-code-session-id")

    @property
    def agent(self):
        return self.headers.get("x-claude-code-agent-id")

    @property
    def user_blocks(self):
        contents = [message["content"] for message in self.body["messages"] if message["role"] == "user"]
        return [[{"type": "text", "text": c}] if isinstance(c, str) else c for c in contents]

    @property
    def prompt(self):
        """The newest text from the user, without the client's reminders."""
        texts = [block["text"] for blocks in self.user_blocks for block in blocks if block["type"] == "text"]
        return next((text for text in reversed(texts) if not text.startswith("<system-reminder>")), "").strip()

    @property
    def step(self):
        """How many rounds of tool results have followed the newest prompt."""
        rounds = [any(block["type"] == "tool_result" for block in blocks) for blocks in self.user_blocks]
        return rounds[::-1].index(False)

    @property
    def text(self):
        return json.dumps(self.body["messages"], ensure_ascii=False)


class StandInApi(ThreadingHTTPServer):
    """`script` is a function from Seen to Reply or None. Titles and probes have no tools, and go to `side_script`."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.script = self.side_script = lambda seen: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # a client that is interrupted hangs up

    @property
    def routes(self):
        return [seen.route for seen in self.requests]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path:
            return self.send(200, "application/json", json.dumps({"input_tokens": 1000}))
        seen = Seen(body, {name.lower(): value for name, value in self.headers.items()})
        if body.get("tools"):
            self.server.requests.append(seen)
            reply = self.server.script(seen) or Reply()
        else:
            reply = self.server.side_script(seen) or Reply(usage=UNCACHED)
        time.sleep(reply.delay)
        if reply.status != 200:
            kind = {403: "permission", 404: "not_found", 429: "rate_limit", 529: "overloaded"}.get(reply.status)
            error = {"type": "error", "error": {"type": f"{kind or 'invalid_request'}_error", "message": reply.error}}
            return self.send(reply.status, "application/json", json.dumps(error), reply.headers)
        answer = message(seen.model, reply)
        if not body.get("stream"):
            return self.send(200, "application/json", json.dumps(answer), reply.headers)
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events(answer))
        return self.send(200, "text/event-stream", stream, reply.headers)

    def send(self, status, kind, text, headers=None):
        self.send_response(status)
        standard = {"content-type": kind, "content-length": len(text.encode()), "request-id": new_id("req")}
        for name, value in (standard | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def message(model, reply):
    usage = {
        "input_tokens": 100,
        "output_tokens": 50,
        "cache_read_input_tokens": 10_000,
        "cache_creation_input_tokens": 2_000,
    } | reply.usage
    written = usage["cache_creation_input_tokens"]
    usage.setdefault("cache_creation", {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0})
    calls = [{"type": "tool_use", "id": new_id("toolu"), "name": name, "input": value} for name, value in reply.tools]
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": reply.text or f"reply from {model}"}, *calls],
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": usage,
    }


def events(answer):
    opening = {"content": [], "stop_reason": None, "usage": answer["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": answer | opening}
    for index, block in enumerate(answer["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    usage = {name: count for name, count in answer["usage"].items() if name != "cache_creation"}
    yield {"type": "message_delta", "delta": {"stop_reason": answer["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}
