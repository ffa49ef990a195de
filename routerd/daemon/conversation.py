"""What the daemon remembers of one session. It is saved as JSON, so it holds no prompt text."""

from functools import cached_property
from typing import Literal

from msgspec import Struct, field

from routerd.claude.events import Adoption
from routerd.daemon.queued import Queued
from routerd.ledger.evidence.signs import Signs
from routerd.routing.decision import Decision
from routerd.routing.route import Pin, Route
from routerd.routing.session import Session
from routerd.routing.watch import Progress


class LiveTurn(Struct):
    id: str
    decision: Decision
    route: Route  # for its next request
    own: Route  # as the client would send its requests
    default: Route  # what would run without routerd
    agent: str | None = None
    pin: Pin | None = None  # the session's, as the turn last saw it
    notification: bool = False
    answered: Route | None = None  # what really answered last
    progress: Progress = Progress()
    escalated: Route | None = None
    tool_calls: int = 0
    tool_errors: int = 0
    files_edited: list[str] = []
    compacted: bool = False


class Subagent(Struct):
    kind: str
    parent: str | None = None  # the subagent that started it
    fork: bool = False
    chosen: set[str] = set()  # by its caller or definition: "model", "effort" or both
    pin: Pin | None = None
    route: Route | None = None  # of its last run, whose cache a later one would read


class Conversation(Struct, dict=True):
    id: str
    cwd: str = ""
    repository: str = ""
    mode: Literal["mod", "hooks"] = "mod"
    session: Session = field(default_factory=Session)
    off: bool = False
    foreign: bool = False  # it was resumed, and routerd had no part in it before
    adopted: Adoption | None = None  # at the launch, where the client did not report it
    marker: str | None = None  # the name that the user's own proxy is to serve
    effort_picked: bool = False  # /effort's picker was opened, and may have been cancelled
    last: LiveTurn | None = None  # the latest main turn
    running: dict[str, LiveTurn] = {}  # by the subagent's id, or "" for the main turn
    subagents: dict[str, Subagent] = {}
    recent_files: list[str] = []  # newest first
    signs: Signs = field(default_factory=Signs)
    explained_usd: float | None = None  # how much of the client's running total is in the ledger
    launch: str = ""
    serial: int = 0  # the launch's last note
    told: str = ""  # the last problem shown, so that each is shown once
    active_at: float = 0
    ended: bool = False

    @cached_property
    def queued(self) -> Queued:
        return Queued()

    @property
    def choices(self) -> tuple[object, ...]:
        return self.session.pin, self.off, self.marker

    def turn(self, id: str) -> LiveTurn | None:
        return next((turn for turn in self.running.values() if turn.id == id), None)
