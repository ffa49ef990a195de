"""What command hooks are sent, and what they print. Checked on 2.1.257 and 2.1.358."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from routerd.claude import events, flags, settings
from routerd.code.root import root_or_folder
from routerd.routing.route import EFFORTS, Route

ALIASES = ("haiku", "sonnet", "opus", "fable")  # the only models that the Agent tool takes
INHERITING = ("general-purpose", "Explore", "Plan", "claude")  # the built-in agents that have no model of their own


class Effort(Struct):
    level: str | None = None


class Payload(Struct):
    hook_event_name: str
    session_id: str
    cwd: str
    transcript_path: str = ""
    prompt_id: str | None = None  # a prompt typed during a turn has that turn's
    model: str | None = None  # the session's own. Tool and stop events have it where the Agent tool takes an effort
    effort: Effort | None = None
    source: str = ""
    reason: str = ""  # for which a session ended
    prompt: str = ""
    tool_use_id: str = ""
    tool_input: dict[str, Any] = {}
    agent_id: str | None = None
    agent_type: str = ""
    agent_transcript_path: str = ""

    @property
    def subagent_transcript(self) -> Path:
        beside = Path(self.transcript_path.removesuffix(".jsonl")) / "subagents" / f"agent-{self.agent_id}.jsonl"
        return Path(self.agent_transcript_path or beside)

    def spawning_call(self) -> str | None:
        """The id of the Agent call that started this subagent, once the client has written it down."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads(self.subagent_transcript.with_suffix(".meta.json").read_bytes())["toolUseId"])
        return None


class Call(Struct):
    """One run of the shim."""

    payload: Payload
    variables: dict[str, str] = {}  # in hexadecimal

    @property
    def environment(self) -> dict[str, str]:
        return {name: bytes.fromhex(value).decode(errors="replace") for name, value in self.variables.items()}

    @property
    def launch(self) -> str:
        return f"hooks:{self.environment.get('CLAUDE_PID')}"

    def client(self) -> events.Client:
        return client_of(self.launch, self._root, self.environment)

    def own_route(self, client: events.Client) -> Route:
        """The session's route as far as it can be told before the first reply: a prompt's payload does not name it."""
        arguments, saved = flags.of_process(client.pid), settings.own_route(self._root)
        model = flags.value(arguments, "--model") or self.environment.get("ANTHROPIC_MODEL") or saved["model"]
        return Route(model, client.effort_variable or flags.value(arguments, "--effort") or saved["effort"])

    @property
    def _root(self) -> Path:
        return root_or_folder(Path(self.payload.cwd))


def client_of(launch: str, root: Path, variables: Mapping[str, str]) -> events.Client:
    """A launch as the mod would have described it, from the settings files and its environment."""
    chosen = settings.effective(root)
    variables = {**variables, **settings.table(chosen, "env")}
    available, pid = chosen.get("availableModels"), str(variables.get("CLAUDE_PID"))
    ids = {name: variables.get(f"ANTHROPIC_DEFAULT_{name.upper()}_MODEL") for name in ALIASES}
    return events.Client(
        launch,
        int(pid) if pid.isdecimal() else None,
        available_models=tuple(map(str, available)) if isinstance(available, list) else None,
        max_effort=level if (level := chosen.get("maxEffortLevel")) in EFFORTS else None,
        effort_variable=level if (level := variables.get("CLAUDE_CODE_EFFORT_LEVEL")) in EFFORTS else None,
        aliases={name: str(id) for name, id in ids.items() if id},
        gateway=bool(variables.get("ROUTERD_GATEWAY")),
    )


class Output(Struct):
    say: list[str] = []  # for the user
    context: list[str] = []  # for the model
    tool_input: dict[str, Any] | None = None  # with no decision beside it, so that it grants no permission
    block: str | None = None

    def text(self, event: str) -> str:
        specific = {"additionalContext": "\n".join(self.context), "updatedInput": self.tool_input}
        specific = {name: value for name, value in specific.items() if value}
        whole: dict[str, object] = {"decision": "block", "reason": f"routerd: {self.block}"} if self.block else {}
        if self.say:
            whole["systemMessage"] = "\n".join(f"routerd: {line}" for line in self.say)
        if specific:
            whole["hookSpecificOutput"] = {"hookEventName": event, **specific}
        return json.dumps(whole) if whole else ""
