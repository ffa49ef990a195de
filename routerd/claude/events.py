"""What the mod sends, and what it is told. Fields that a newer client adds are skipped."""

from datetime import datetime

from msgspec import Struct

from routerd.routing.opinion import Consultation
from routerd.routing.route import Pin, Route
from routerd.routing.usage import Usage

NOTIFICATION = "<task-notification>"  # how a background task's prompt begins
# Only these may steer with a tag. The others carry a tool's, a peer's or a stranger's text.
USER_ORIGINS = ("composer", "bridge", "sdk", "scheduled-trigger")


class Client(Struct):
    """One run of Claude Code."""

    launch: str
    pid: int | None = None
    default_model: str | None = None  # as the settings or ANTHROPIC_MODEL name it
    available_models: tuple[str, ...] | None = None
    max_effort: str | None = None
    effort_variable: str | None = None
    subagent_model: str | None = None
    aliases: dict[str, str] = {}
    gateway: bool = False


class Tokens(Struct):
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    ephemeral_1h_input_tokens: int = 0

    @property
    def usage(self) -> Usage:
        hour = self.ephemeral_1h_input_tokens
        written = self.cache_creation_input_tokens - hour
        return Usage(self.input_tokens, self.output_tokens, self.cache_read_input_tokens, written, hour)


class RateLimit(Struct, rename="camel"):
    kind: str
    percent_used: float
    resets_at: datetime | None = None


class Context(Struct):
    tokens: int = 0


class Cost(Struct):
    usd: float


class Totals(Struct, rename="camel"):
    context: Context | None = None
    rate_limits: tuple[RateLimit, ...] = ()
    cost: Cost | None = None


class Adoption(Struct):
    """A resumed session takes the model that answered last as its own."""

    from_model: str
    to_model: str


class Event(Struct, tag=str.lower, kw_only=True):
    session: str
    n: int  # rises through a launch, so that a note sent twice counts once
    at: float


class Start(Event):
    source: str
    cwd: str
    previous: str = ""  # the session that /clear or a fork left
    model: str | None = None  # this and the rest describe a resumed session
    idle_seconds: float = 0
    context_tokens: int = 0
    cache_expired: bool = True


class Prompt(Event):
    text: str
    origin: str
    slash: bool = False
    waits: bool = False  # it will not be absorbed into the running turn
    idle: bool = False  # no turn was running
    has_image: bool = False


class Arguments(Event):
    """A slash command's arguments, which cannot be rewritten once they are a prompt."""

    text: str
    origin: str


class Command(Event):
    args: str
    cwd: str


class Model(Event):
    source: str
    to_model: str
    requested_model: str | None = None


class Effort(Event):
    args: str


class Skill(Event):
    name: str
    model: str
    effort: str


class Spawn(Event):
    text: str


class Agent(Event):
    agent: str
    kind: str
    provider: str
    fork: bool
    named: bool  # its model
    effort_named: bool = False
    parent: str | None = None
    pin: Pin | None = None


class Turn(Event):
    turn: str
    own: Route  # as the client would send the request
    cwd: str
    text: str = ""
    agent: str | None = None
    session_agent: str | None = None
    previous_reply: str = ""
    totals: Totals | None = None
    adopted: Adoption | None = None
    planning: bool = False
    opinion: str | None = None  # the answer to a consultation
    missed: bool = False  # it ran without the daemon's answer


class Step(Event):
    turn: str
    own: Route


class Answered(Event):
    turn: str
    index: int
    tokens: Tokens
    effort: str | None = None


class Refused(Event):
    turn: str
    model: str
    fallback_answered: bool
    outage: bool = False  # the fallback met errors too


class Tool(Event):
    name: str
    agent: str | None = None
    path: str = ""
    command: str = ""
    failed: bool = False
    output: str = ""


class Compact(Event):
    done: bool
    model: str
    agent: str | None = None
    tokens: Tokens | None = None


class Complete(Event):
    turn: str
    reason: str
    totals: Totals | None = None


class End(Event):
    totals: Totals | None = None


Question = Prompt | Arguments | Command | Spawn | Turn | Step
Note = Start | Prompt | Model | Effort | Skill | Agent | Turn | Answered | Refused | Tool | Compact | Complete | End


class Batch(Struct):
    client: Client
    notes: list[object] = []  # each a Note, read apart so that a bad one does not hold up the rest
    question: Question | None = None


class Reply(Struct, omit_defaults=True):
    launch: str = ""  # repeated, so that the mod can tell a reply from garbage
    say: list[str] = []
    marks: bool = False  # a prompt with no tag may be rewritten too, so each must be a question
    route: Route | None = None
    fallback: Route | None = None  # to use if the API refuses `route`
    consult: Consultation | None = None
    text: str | None = None  # the prompt as the model is to see it, or a command's output
    context: str | None = None  # to go beside a prompt that cannot be rewritten
    drop: str | None = None  # why the prompt is not sent
    pin: Pin | None = None  # a subagent's own
