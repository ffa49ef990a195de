"""Speaks the mod's protocol, for tests and benchmarks that need more turns than a real client could take."""

import time
import uuid

IDS = {"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6"}
OWN = {"model": "claude-opus-5-6", "effort": "medium"}
TOKENS = {"input_tokens": 100, "output_tokens": 50, "cache_read_input_tokens": 10_000}


class Client:
    def __init__(self, machine, cwd=None):
        self.machine, self.cwd = machine, str(cwd or machine.project)
        self.session, self.serial, self.notes, self.turn_id = str(uuid.uuid4()), 0, [], None

    def event(self, kind, **fields):
        self.serial += 1
        return {"type": kind, "session": self.session, "n": self.serial, "at": time.time()} | fields

    def batch(self, kind=None, **fields):
        question = kind and self.event(kind, **fields)
        return {"client": {"launch": self.session}, "notes": self.notes, "question": question}

    def ask(self, kind=None, **fields):
        reply = self.machine.post("/mod", self.batch(kind, **fields))
        self.notes = []
        return reply

    def opening(self, text):
        self.turn_id = str(uuid.uuid4())
        return {"turn": self.turn_id, "text": text, "own": OWN, "cwd": self.cwd}

    def answered(self, model, effort=None):
        tokens = TOKENS | {"model": IDS.get(model, model)}
        self.notes.append(self.event("answered", turn=self.turn_id, index=0, effort=effort, tokens=tokens))
        self.notes.append(self.event("complete", turn=self.turn_id, reason="answer"))

    def turn(self, text, **fields):
        """One whole turn, and the route that it was given."""
        route = self.ask("turn", **self.opening(text), **fields)["route"]
        self.answered(**route)
        self.ask()
        return route
