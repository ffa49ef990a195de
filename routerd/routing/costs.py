"""The expected cost of each route: this turn, coming back, and falling short."""

from collections.abc import Sequence

from msgspec import Struct

from routerd.routing.account import Account
from routerd.routing.assessment import Assessment
from routerd.routing.catalog import Model
from routerd.routing.decision import Alternative
from routerd.routing.ladder import HARD, Ladder, Rung
from routerd.routing.session import FIVE_MINUTES, LOOKBACK_REQUESTS, Cache, Session
from routerd.routing.usage import Price


class Size(Struct, frozen=True):
    """The work of a turn on opus/medium, after its first request has loaded the context."""

    requests: float
    reread: float  # tokens read again beyond the context that the turn began with
    growth: float
    output: float

    def scaled(self, factor: float) -> "Size":
        return Size(self.requests * factor, self.reread * factor, self.growth * factor, self.output * factor)


# Means at each demand, since a few long turns make up most of a bill.
SIZES = (
    Size(2.9, 5_000, 3_300, 2_200),
    Size(4.8, 25_000, 7_700, 3_800),
    Size(14.7, 340_000, 27_000, 11_400),
    Size(17.0, 1_000_000, 45_000, 19_000),
)
REDO_CHANCE = (0, 1 / 3, 1, 1)  # by how many levels the route fell short
WORK_TRUST = 0.61  # work factors come from benchmarks of older models, so a choice should also pay at equal tokens

# What falling short costs the user, beyond the second attempt. Their time is worth the same in a small turn as in a
# large one, so these are flat sums, which the dial scales.
SHORT_USD = 1.1
FAR_SHORT_USD = 1.5  # more, for two levels or three
HARD_MISS_USD = 0.7  # more, for hard work
STRAY_HARD = 0.01  # plain requests keep up to this chance of being hard, which would buy them all the top effort

# By the highest demand that a model serves: the chance that the session goes on to need the strongest one.
COMEBACK = (0.4, 0.4, 0.42, 0.0)
# The share of prompts that come within five minutes and within the hour. Past that, any model starts cold.
WITHIN_FIVE_MINUTES, WITHIN_THE_HOUR = 0.75, 0.95


def write_price(price: Price, cache_seconds: int) -> float:
    return price.cache_write_5m if cache_seconds <= FIVE_MINUTES else price.cache_write_1h


def load_cost(model: Model, context: float, cached: float, cache_seconds: int) -> float:
    """Dollars for a turn's first request to take in the conversation."""
    price = _price(model, context)
    return (cached * price.cache_read + (context - cached) * write_price(price, cache_seconds)) / 1e6


def work_cost(model: Model, context: float, size: Size, cache_seconds: int) -> float:
    """Dollars for the rest of a turn."""
    price = _price(model, context + size.growth / 2)
    read = size.requests * context + size.reread
    return (
        read * price.cache_read + size.growth * write_price(price, cache_seconds) + size.output * price.output
    ) / 1e6


def _price(model: Model, context: float) -> Price:
    if price := model.price_at(context):
        return price
    raise ValueError(f"{model.id} has no price")


class Estimate:
    """Prices the routes of one turn. `stakes` scales what falling short is worth."""

    def __init__(
        self,
        ladder: Ladder,
        assessment: Assessment,
        session: Session,
        account: Account,
        now: float,
        *,
        stakes: float,
        sizes: Sequence[float],
        last_turn: bool,
    ) -> None:
        self._assessment, self._session, self._account, self._now = assessment, session, account, now
        self._stakes, self._last_turn = stakes, last_turn
        self._sizes = [size.scaled(factor * assessment.size) for size, factor in zip(SIZES, sizes, strict=True)]
        self._caches: dict[str, Cache] = {
            model.id: cache
            for name, cache in sorted(session.readable(now).items(), key=lambda item: item[1].at)
            if (model := ladder.catalog.find(name))
        }
        self._open = ladder.open
        self._top = self._open[-1].model  # where hard work and second attempts go
        context, seconds = session.context, session.cache_seconds
        self._redo = [
            load_cost(self._top, context, context, seconds) + work_cost(self._top, context, size, seconds)
            for size in self._sizes
        ]

    def cached(self, rung: Rung) -> float:
        """The tokens that a route can expect to read from its cache."""
        if not (cache := self._caches.get(rung.model.id)):
            return 0.0
        hit = 1.0
        if cache.requests_since:
            hit *= 1 - self._account.return_misses.rate(self._now)
        if cache.effort and rung.route.effort and cache.effort != rung.route.effort:
            hit *= 1 - self._account.effort_miss(rung.model, self._now)
        return hit * min(cache.tokens, self._session.context)

    def of(self, rung: Rung) -> Alternative:
        context, seconds = self._session.context, self._session.cache_seconds
        turn = load_cost(rung.model, context, self.cached(rung), seconds)
        for demand, chance in enumerate(self._assessment.demands):
            factor = 1 + WORK_TRUST * (rung.model.work_factor(rung.route.effort, demand) - 1)
            turn += chance * factor * work_cost(rung.model, context, self._sizes[demand], seconds)
        too_weak, comeback = self._assessment.above(rung.serves), self._comeback(rung.model)
        return Alternative(rung.route, rung.serves, turn, comeback, too_weak, self._penalty(rung.serves), rung.excluded)

    def _penalty(self, serves: int) -> float:
        if serves == HARD:
            return 0.0
        chances = self._assessment.demands
        redo = sum(chances[d] * REDO_CHANCE[d - serves] * self._redo[d] for d in range(serves + 1, HARD + 1))
        trouble = (
            SHORT_USD * sum(chances[serves + 1 : HARD])
            + (SHORT_USD + HARD_MISS_USD) * max(chances[HARD] - STRAY_HARD, 0)
            + FAR_SHORT_USD * self._assessment.above(serves + 1)
        )
        return redo + self._stakes * trouble

    def _comeback(self, model: Model) -> float:
        """What a later turn on the strongest model will have to write to its cache, because this turn ran elsewhere."""
        if self._last_turn or model is self._top:
            return 0.0
        context, seconds = self._session.context, self._session.cache_seconds
        cache = self._caches.get(self._top.id)
        kept = min(cache.tokens, context) * (1 - self._account.return_misses.rate(self._now)) if cache else 0.0
        room = LOOKBACK_REQUESTS - (cache.requests_since if cache else 0)
        lost = 0.0
        for chance, size in zip(self._assessment.demands, self._sizes, strict=True):
            # The old entry is found only if this turn is short. Lengths are close to geometric.
            found = 1 - (size.requests / (size.requests + 1)) ** room
            lost += chance * (context + size.growth - found * kept)
        rewrite = load_cost(self._top, lost, 0, seconds) - load_cost(self._top, lost, lost, seconds)
        serves = max((rung.serves for rung in self._open if rung.model is model), default=0)
        return COMEBACK[serves] * (WITHIN_FIVE_MINUTES if seconds <= FIVE_MINUTES else WITHIN_THE_HOUR) * rewrite
