"""What is appended to the ledger. Times are seconds since the epoch, and an id makes a repeat harmless."""

from typing import Literal

from msgspec import Struct

from routerd.routing.assessment import Assessment
from routerd.routing.decision import Decision
from routerd.routing.route import Route
from routerd.routing.usage import Usage

SMALLEST_OVERHEAD_USD = 1e-6  # less is rounding

Verdict = Literal["good", "bad"]
Purgeable = Literal["prompts", "redact", "shadow", "all"]
EvidenceKind = Literal["feedback", "tests", "interrupt", "revert", "stronger", "reaction"]
Outcome = Literal["good", "bad", "unknown"]


class TurnStarted(Struct, frozen=True, tag=True):
    id: str
    session: str
    at: float
    repository: str  # the root of the main work tree, or the folder outside git
    default: Route  # what would have run without routerd
    decision: Decision | None = None  # None for a turn that routerd never saw
    source: Literal["mod", "hooks", "import", "run", "shadow"] = "mod"
    entry: str = "typed"  # as in Prompt
    parent: str | None = None  # the turn that started this subagent, or that this shadow run repeats
    agent: str | None = None  # Claude Code's id of the subagent
    context_tokens: int = 0
    commit: str | None = None  # HEAD when the turn began
    prompt: str | None = None  # the ledger keeps it only with `store_prompts`, redacted
    assessment: Assessment | None = None  # for a turn with no decision
    agent_type: str = ""  # as in Prompt


class Request(Struct, frozen=True, tag=True):
    """One request that the API answered."""

    id: str
    turn: str
    at: float
    route: Route  # the model that really answered, by its full id, and the effort sent
    usage: Usage


class Overhead(Struct, frozen=True, tag=True):
    """What Claude Code counted beyond the list price of the requests that routerd saw: titles, fast mode and so on."""

    id: str
    turn: str  # the session's latest main turn
    at: float
    usd: float  # the rise since the session's last such record


class TurnEnded(Struct, frozen=True, tag=True):
    turn: str
    at: float
    ending: Literal["answer", "interrupted", "error"] = "answer"
    tool_calls: int = 0
    tool_errors: int = 0
    files_edited: tuple[str, ...] = ()
    escalated: Route | None = None  # where routerd moved inside the turn
    compacted: bool = False


class Evidence(Struct, frozen=True, tag=True):
    """One sign of how a turn went."""

    id: str
    turn: str
    at: float
    kind: EvidenceKind
    verdict: Verdict
    detail: str = ""  # never prompt text or a command line


Record = TurnStarted | Request | Overhead | TurnEnded | Evidence
