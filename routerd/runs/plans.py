"""What a command and the daemon say to each other about runs."""

from msgspec import Struct

from routerd.config import RunSettings
from routerd.ledger.records import Record
from routerd.routing.assessment import Assessment
from routerd.routing.decision import Decision
from routerd.routing.route import Route


class Launch(Struct, frozen=True):
    """What `claude` would do here without routerd."""

    path: str
    default: Route
    allowed: tuple[str, ...] | None = None
    max_effort: str | None = None
    aliases: dict[str, str] = {}
    gateway: bool = False


class RunAsk(Struct, frozen=True):
    launch: Launch
    task: str
    route: str | None = None


class RunPlan(Struct, frozen=True):
    task: str  # without its tags
    default: Route
    decision: Decision
    routes: list[Route]  # the first attempt's and each step up, as --model takes them
    limits: RunSettings


class ShadowAsk(Struct, frozen=True):
    launch: Launch
    sample: int
    days: int | None = None


class Repeat(Struct, frozen=True):
    """A past turn that is worth trying on a cheaper route."""

    turn: str
    prompt: str
    commit: str
    ran: Route
    cost_usd: float
    route: Route
    likely_usd: float
    assessment: Assessment


class ShadowPlan(Struct, frozen=True):
    repeats: list[Repeat]
    passed_over: dict[str, int]  # by reason
    limits: RunSettings


class Records(Struct, frozen=True):
    records: list[Record]
