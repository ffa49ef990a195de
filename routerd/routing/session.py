"""What a decision needs to know of its conversation. It holds no prompt text, and each event gives a new value."""

from msgspec import Struct
from msgspec.structs import replace

from routerd.routing.assessment import PastTurn
from routerd.routing.catalog import plain_name
from routerd.routing.decision import Decision
from routerd.routing.route import Pin, Route
from routerd.routing.usage import Usage

CLIENT_DEFAULT = Route("opus", "medium")
FIVE_MINUTES, ONE_HOUR = 300, 3600
OPENING_TOKENS = 25_000  # the system prompt and tools, assumed until a request has been measured
PAST_TURNS = 12
LOOKBACK_REQUESTS = 6  # the API finds an older cache entry within 20 content blocks, about three a request
REWOUND_BELOW = 0.8  # a context that shrank to less than this was compacted or rewound


class Cache(Struct, frozen=True):
    """What one model has cached of the conversation."""

    tokens: int
    at: float
    effort: str | None = None
    requests_since: int = 0  # answered by other models


class Session(Struct, frozen=True):
    default: Route = CLIENT_DEFAULT  # what would run without routerd
    pin: Pin | None = None
    context_tokens: int = 0  # 0 where not yet known
    cache_seconds: int = ONE_HOUR
    aliases: dict[str, str] = {}  # {"opus": "claude-opus-5-5"}, from ANTHROPIC_DEFAULT_*_MODEL
    allowed: tuple[str, ...] | None = None  # the client's availableModels
    max_effort: str | None = None  # the client's maxEffortLevel
    gateway: bool = False
    caches: dict[str, Cache] = {}  # by model id
    past: tuple[PastTurn, ...] = ()  # oldest first; the last one may still be running
    route: Route | None = None  # what answered last, or was last chosen
    answered_at: float | None = None
    failed: bool = False  # the user marked the last turn as bad

    @property
    def context(self) -> int:
        return self.context_tokens or OPENING_TOKENS

    def gap(self, now: float) -> float | None:
        return None if self.answered_at is None else max(now - self.answered_at, 0.0)

    def readable(self, now: float) -> dict[str, Cache]:
        """The caches that the next request could still read."""
        return {
            model: cache
            for model, cache in self.caches.items()
            if now - cache.at < self.cache_seconds
            and cache.requests_since <= LOOKBACK_REQUESTS
            and self.context >= REWOUND_BELOW * cache.tokens
        }

    def started(self, decision: Decision) -> "Session":
        past = (*self.past, PastTurn(decision.unshifted or decision.assessment))[-PAST_TURNS:]
        return replace(self, past=past, route=decision.route, failed=False)

    def answered(self, route: Route, usage: Usage, now: float, *, requests: int = 1) -> "Session":
        """A request of the main conversation was answered. `route` names the model by its id."""
        current = replace(self, context_tokens=usage.context)
        caches = {
            model: replace(cache, requests_since=cache.requests_since + requests)
            for model, cache in current.readable(now).items()
        }
        caches[plain_name(route.model)] = Cache(usage.context, now, route.effort)
        seconds = ONE_HOUR if usage.cache_write_1h else FIVE_MINUTES if usage.cache_write_5m else self.cache_seconds
        session = replace(
            self,
            context_tokens=usage.context + usage.output,
            cache_seconds=seconds,
            caches=caches,
            route=route,
            answered_at=now,
        )
        if not self.past:
            return session
        turn = self.past[-1]
        turn = replace(turn, requests=turn.requests + requests, output_tokens=turn.output_tokens + usage.output)
        return replace(session, past=(*self.past[:-1], turn))

    def ended(
        self, *, tool_calls: int = 0, tool_errors: int = 0, files_edited: int = 0, interrupted: bool = False
    ) -> "Session":
        if not self.past:
            return self
        turn = replace(
            self.past[-1],
            tool_calls=tool_calls,
            tool_errors=tool_errors,
            files_edited=files_edited,
            interrupted=interrupted,
        )
        return replace(self, past=(*self.past[:-1], turn))

    def judged(self, *, failed: bool) -> "Session":
        """The user gave a verdict on the last turn."""
        return replace(self, failed=failed)

    def compacted(self, context_tokens: int = 0) -> "Session":
        return replace(self, context_tokens=context_tokens, caches={})

    def resumed(self, route: Route, context_tokens: int, expires_at: float) -> "Session":
        """The client says that this model, named by its id, holds the conversation in its cache until then."""
        at = expires_at - self.cache_seconds
        caches = self.caches | {plain_name(route.model): Cache(context_tokens, at, route.effort)}
        return replace(self, context_tokens=context_tokens, caches=caches, route=route, answered_at=at)
