"""What all of a user's sessions share: quota, models that the API refused, and how the cache really behaves."""

from math import inf

from msgspec import Struct
from msgspec.structs import replace

from routerd.routing.catalog import Model, plain_name
from routerd.routing.route import Route
from routerd.routing.session import Session
from routerd.routing.usage import Usage

WINDOW_SECONDS = {"five_hour": 5 * 3600, "seven_day": 7 * 86400}
PACED_FROM = 0.5  # a burst early in a window says little, so pacing waits until this much is used
SAME_RESET_SECONDS = 600
SET_ASIDE_SECONDS = 3600
MISS_BELOW = 0.5  # the share of the cached tokens that a hit reads; a miss still reads the system prompt
TELLING_TOKENS = 30_000  # in a smaller context, the system prompt alone would pass for a hit
HALF_LIFE_SECONDS = 3 * 86400  # a move priced as a miss is no longer made, so the evidence has to fade


class Quota(Struct, frozen=True):
    used: float  # 0 to 1
    resets_at: float


class Misses(Struct, frozen=True):
    """How often one kind of move missed a cache that should have been there."""

    missed: float = 0
    tried: float = 0
    at: float = 0

    def rate(self, now: float) -> float:
        """Starts at none, as if one hit had been seen."""
        weight = self._weight(now)
        return self.missed * weight / (self.tried * weight + 1)

    def counted(self, missed: bool, now: float) -> "Misses":
        weight = self._weight(now)
        return Misses(self.missed * weight + missed, self.tried * weight + 1, now)

    def _weight(self, now: float) -> float:
        return float(0.5 ** (max(now - self.at, 0) / HALF_LIFE_SECONDS))


class Account(Struct, frozen=True):
    quotas: dict[str, Quota] = {}  # by the keys of WINDOW_SECONDS
    refused_until: dict[str, float] = {}
    effort_misses: dict[str, Misses] = {}  # by model id
    return_misses: Misses = Misses()

    def reported(self, window: str, percent_used: float, resets_at: float) -> "Account":
        """A session saw this quota. An idle session's stale figures do not undo a busy one's."""
        quota, known = Quota(min(max(percent_used / 100, 0.0), 1.0), resets_at), self.quotas.get(window)
        later = resets_at - known.resets_at if known else inf
        stale = quota.used < known.used if known and abs(later) < SAME_RESET_SECONDS else later < 0
        if stale or window not in WINDOW_SECONDS:
            return self
        return replace(self, quotas=self.quotas | {window: quota})

    def refused(self, model: str, now: float) -> "Account":
        """The API rejected this model, named by alias or id."""
        still = {name: until for name, until in self.refused_until.items() if until > now}
        return replace(self, refused_until=still | {plain_name(model): now + SET_ASIDE_SECONDS})

    def observed(self, before: Session, route: Route, usage: Usage, now: float) -> "Account":
        """Learn from a request, given its session as it was before. `route` names the model by its id."""
        model = plain_name(route.model)
        cache = replace(before, context_tokens=usage.context).readable(now).get(model)
        if not cache or cache.tokens < TELLING_TOKENS:
            return self
        missed = usage.cache_read < MISS_BELOW * cache.tokens
        if cache.requests_since:
            return replace(self, return_misses=self.return_misses.counted(missed, now))
        if cache.effort and route.effort and cache.effort != route.effort:
            misses = self.effort_misses.get(model, Misses()).counted(missed, now)
            return replace(self, effort_misses=self.effort_misses | {model: misses})
        return self

    def effort_miss(self, model: Model, now: float) -> float:
        """The probability that a change of effort misses this model's cache."""
        return self.effort_misses.get(model.id, Misses()).rate(now) if model.effort_keeps_cache else 1.0

    def pressure(self, now: float) -> tuple[float, str]:
        """From 0, where quota will last until it resets, to 1, where none is left; and the window that is tightest."""
        tightest = (0.0, "")
        for window, quota in self.quotas.items():
            time_left = min((quota.resets_at - now) / WINDOW_SECONDS[window], 1.0)
            if time_left > 0 and quota.used >= PACED_FROM:
                tightest = max(tightest, (1 - (1 - quota.used) / time_left, window))
        return tightest
