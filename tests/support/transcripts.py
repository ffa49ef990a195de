"""Made-up transcripts in Claude Code's format, for the cases and sizes that the real client cannot be made to write."""

import json
import uuid
from datetime import UTC, datetime

OPUS, SONNET, HAIKU = "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"


class Script:
    """One file's lines. Each call moves the clock on by a second."""

    def __init__(self, session="session", at=1_790_000_000.0, folder="/home/me/shop", agent=None):
        self.session, self.at, self.folder, self.agent = session, at, folder, agent
        self.lines = []

    def add(self, kind, **fields):
        self.at += 1
        line = {"parentUuid": None, "isSidechain": bool(self.agent), **({"agentId": self.agent} if self.agent else {})}
        stamp = datetime.fromtimestamp(self.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        line |= {**fields, "type": kind, "uuid": str(uuid.uuid4()), "timestamp": stamp, "userType": "external"}
        self.lines.append(line | {"cwd": self.folder, "sessionId": self.session, "version": "2.1.358"})
        return self

    def ask(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def answer(self, model=OPUS, *, id=None, block=None, output=50, read=0, write=2000, long=0, stop="end_turn"):
        id = id or f"msg_{uuid.uuid4().hex[:24]}"
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": write + long,
            "cache_read_input_tokens": read,
            "output_tokens": output,
            "service_tier": "standard",
            "cache_creation": {"ephemeral_5m_input_tokens": write, "ephemeral_1h_input_tokens": long},
        }
        content = [block or {"type": "text", "text": "Done."}]
        message = {"id": id, "type": "message", "role": "assistant", "model": model, "content": content}
        message |= {"stop_reason": stop, "usage": usage}
        return self.add("assistant", message=message, requestId=f"req_{id[4:]}", effort="medium")

    def use(self, name, given, result="ok", *, failed=False, **answer):
        call = f"toolu_{uuid.uuid4().hex[:24]}"
        self.answer(block={"type": "tool_use", "id": call, "name": name, "input": given}, stop="tool_use", **answer)
        block = {"tool_use_id": call, "type": "tool_result", "content": result, "is_error": failed}
        return self.ask([block], toolUseResult={"stdout": result})

    @property
    def text(self):
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in self.lines)

    def save(self, claude_folder):
        name = f"{self.session}/subagents/agent-{self.agent}" if self.agent else self.session
        path = claude_folder / "projects" / self.folder.replace("/", "-") / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text)
        return path
