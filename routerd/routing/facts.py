"""What is known about a turn when its prompt arrives, apart from its session."""

from typing import Literal

from msgspec import Struct

Entry = Literal["typed", "slash", "button", "notification", "subagent"]


class Prompt(Struct, frozen=True):
    text: str
    entry: Entry = "typed"
    has_image: bool = False
    previous_reply: str = ""  # the end of the last answer, where it is known
    previous_reply_asked: bool = False
    after_machine_turn: bool = False
    agent_type: str = ""  # a subagent's type, such as "Explore"


class LocatedFile(Struct, frozen=True):
    path: str  # from the repository's root
    why: str = ""  # how it was found: "named", "stack trace", "just edited"
    risk: float = 0.0


class CodeFacts(Struct, frozen=True):
    """What the repository says about a prompt. Empty while the graph is not ready."""

    files: tuple[LocatedFile, ...] = ()  # best first
    risk: float = 0.0  # 0 to 1: how much a wrong edit here would hurt, whatever the size of the edit
    critical: bool = False
    hard_term: str = ""  # one of the repository's `hard_terms` that the prompt uses
    area: str = ""  # the folder that the work is in, such as "app/payments"
    reason: str = ""  # "touches app/payments/ledger.py: 12 dependents, no tests, critical path payments"


def is_slash_command(text: str) -> bool:
    """Whether a prompt starts with `/name`, as opposed to a path."""
    return text.startswith("/") and text.split(maxsplit=1)[0].count("/") == 1
