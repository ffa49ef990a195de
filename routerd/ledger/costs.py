"""What a conversation cost, and what it would have cost on other routes, each with a prompt cache of its own.

The tokens are the ones that the API reported. For another route only the split between cache reads and writes is
moved, and only by as much as its simulated cache differs from the same simulation of what really ran. So wherever the
two histories agree the costs are equal to the cent, whatever else made the real cache miss.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import Struct

from routerd.routing.catalog import Catalog, Model
from routerd.routing.route import Route
from routerd.routing.session import FIVE_MINUTES, LOOKBACK_REQUESTS, ONE_HOUR, REWOUND_BELOW
from routerd.routing.usage import Price, Usage

DEFAULT_EFFORT = "medium"
FIXED = ("sonnet", "opus")  # the models that every turn is also priced on
TITLE_USD = 0.005  # about the most that the client spends on naming a session

Sums = dict[str, float]
# at, model, effort, and the fields of Usage
Seen = tuple[float, str, str | None, int, int, int, int, int]


class Leg(Struct, frozen=True):
    """Requests in a row on one route and in one band of prices. Only the first can find the cache cold."""

    model: Model
    effort: str | None
    at: float
    until: float
    count: int
    first: Usage
    rest: Usage
    last: Usage


class Cached(NamedTuple):
    tokens: int
    until: float
    request: int  # how many of the conversation's requests had been made
    effort: str | None


def model_named(catalog: Catalog, name: str) -> Model:
    return catalog.find(name) or Model(name, name)


def short_route(catalog: Catalog, route: Route) -> Route:
    """The current model of a family goes by the family's name, and any other by its id."""
    model = model_named(catalog, route.model)
    return Route(model.name if catalog.find(model.name) == model else model.id, route.effort)


def legs_of(requests: Sequence[Seen], catalog: Catalog, started: float, default: Model) -> list[Leg]:
    """Split one turn's requests, which are in order of time."""
    legs: list[Leg] = []
    start = 0
    while start < len(requests):
        at, name, effort = requests[start][:3]
        model, first = model_named(catalog, name), Usage(*requests[start][3:])
        edges = [each.long_above for each in (model, default) if each.long_price]
        low = max((edge for edge in edges if first.context > edge), default=-1)
        high = min((edge for edge in edges if first.context <= edge), default=float("inf"))
        end = start + 1
        for _, next_name, next_effort, new, _, read, short, long in requests[end:]:
            if next_name != name or next_effort != effort or not low < new + read + short + long <= high:
                break
            end += 1
        rest = Usage(*map(sum, list(zip(*requests[start + 1 : end], strict=True))[3:]))
        last = requests[end - 1]
        # A request is timed at its end, but meets the cache at its start.
        legs.append(Leg(model, effort, at if legs else started, last[0], end - start, first, rest, Usage(*last[3:])))
        start = end
    return legs


class Conversation:
    """The main thread of a session, or one subagent. Give it each turn in order."""

    def __init__(self, catalog: Catalog) -> None:
        self._fixed = {name: model_named(catalog, name) for name in FIXED}
        self._caches: dict[str, dict[str, Cached]] = {history: {} for history in ("real", "default", *FIXED)}
        self._requests = 0
        self._long_lived = False
        self._model = ""

    def price(self, legs: Sequence[Leg], default: Model, route: Route, demand: int, chosen: Collection[str]) -> Sums:
        """A turn's share of `tables.MEASURES`. `route` is the default, and `chosen` names routerd's models."""
        sums: Sums = defaultdict(int)
        effort = default.fit(route.effort or DEFAULT_EFFORT)
        for leg in legs:
            if leg.first.cache_write or leg.rest.cache_write:
                self._long_lived = bool(leg.first.cache_write_1h or leg.rest.cache_write_1h)
            changed = leg.model.name in chosen and (leg.model.id != default.id or leg.effort not in (None, effort))
            usual = (default, effort) if changed else (leg.model, leg.effort)
            histories = {"default": usual} | {name: (model, effort) for name, model in self._fixed.items()}
            sums["changed"] = max(sums["changed"], changed)
            sums["switches"] += self._model not in ("", leg.model.id)
            self._charge(sums, leg, histories, demand)
            self._remember(leg, histories | {"real": (leg.model, leg.effort)})
        return sums

    def rewritten_aside(self, overhead: float, last: Leg, default: Model) -> float:
        """The part of a turn's overhead that routerd may have caused. Call it after `price`.

        /btw sends the whole conversation to the session's own model, whose cache a move has left behind. Only the
        client's total shows it, so whatever a title and a warm cache cannot explain is taken for one such rewrite.
        """
        usual, real = (self._caches[history].get(default.id) for history in ("default", "real"))
        if not usual or usual.until < last.until or not (price := default.price_at(usual.tokens)):
            return 0
        cold = usual.tokens - (real.tokens if real and real.until >= last.until else 0)
        rewrite = price.of(self._usage(0, 0, 0, cold)) - price.of(Usage(cache_read=cold))
        return max(min(overhead - TITLE_USD - price.of(Usage(cache_read=usual.tokens)), rewrite), 0)

    def _charge(self, sums: Sums, leg: Leg, histories: dict[str, tuple[Model, str | None]], demand: int) -> None:
        first, rest = leg.first, leg.rest
        opening = not sums["requests"]
        sums["requests"] += leg.count
        for name in Usage.__struct_fields__:
            sums[name] += getattr(first, name) + getattr(rest, name)
        if not (price := leg.model.price_at(first.context)):
            sums["unpriced"] += leg.count
            return
        cost = price.of(first) + price.of(rest)
        sums["cost"] += cost
        sums["cost_input"] += (first.input + rest.input) * price.input / 1e6
        sums["cost_output"] += (first.output + rest.output) * price.output / 1e6
        sums["cost_cache_read"] += (first.cache_read + rest.cache_read) * price.cache_read / 1e6
        sums["cost_cache_write"] += _writing(price, first) + _writing(price, rest)
        work = leg.model.work_factor(leg.effort, demand)
        for history, (model, effort) in histories.items():
            first, rest = self._as_cached(leg) if leg.model.provider and model != leg.model else (leg.first, leg.rest)
            first = self._warmed(first, leg, self._entry(history, model, leg), effort)
            same = adjusted = cost  # a route with no price is taken to cost as much
            if theirs := model.price_at(first.context):
                same = theirs.of(first) + theirs.of(rest)
                loading = theirs.of(first) - first.output * theirs.output / 1e6 if opening else 0
                adjusted = same + (same - loading) * (model.work_factor(effort, demand) / work - 1)
            if history == "default":
                sums["saved"] += same - cost
                sums["saved_adjusted"] += adjusted - cost
                sums["cost_switches"] += max(price.of(leg.first) - price.of(first), 0)
            else:
                sums[history] += same
                sums[f"{history}_adjusted"] += adjusted

    def _entry(self, history: str, model: Model, leg: Leg) -> Cached | None:
        """What a model still has cached in one history, when this leg begins."""
        entry = self._caches[history].get(model.id)
        if not entry or leg.at > entry.until or self._requests - entry.request > LOOKBACK_REQUESTS:
            return None
        return entry if leg.first.context >= REWOUND_BELOW * entry.tokens else None

    def _warmed(self, usage: Usage, leg: Leg, theirs: Cached | None, effort: str | None) -> Usage:
        """The leg's first request, as it would have met another history's cache."""
        real = self._entry("real", leg.model, leg)
        extra = (theirs.tokens if theirs else 0) - (real.tokens if real else 0)
        cacheable = usage.cache_read + usage.cache_write
        # A change of effort should keep the cache. Where it did not, the miss is that change's doing.
        if theirs and (extra > 0 or (real and real.effort != leg.effort and theirs.effort == effort)):
            read = max(usage.cache_read, min(theirs.tokens, cacheable))
        else:
            read = max(usage.cache_read + extra, 0)
        return usage if read == usage.cache_read else self._usage(usage.input, usage.output, read, cacheable - read)

    def _as_cached(self, leg: Leg) -> tuple[Usage, Usage]:
        """Another provider's tokens as Claude would have billed them, with all that was sent before in its cache."""
        grown = min(max(leg.last.context - leg.first.context, 0), leg.rest.context)
        return (
            self._usage(0, leg.first.output, leg.first.cache_read, leg.first.context - leg.first.cache_read),
            self._usage(0, leg.rest.output, leg.rest.context - grown, grown),
        )

    def _usage(self, new: int, output: int, read: int, written: int) -> Usage:
        return Usage(new, output, read, *((0, written) if self._long_lived else (written, 0)))

    def _remember(self, leg: Leg, histories: dict[str, tuple[Model, str | None]]) -> None:
        self._requests += leg.count
        self._model = leg.model.id
        tokens = leg.last.context - (0 if leg.model.provider else leg.last.input)
        until = leg.until + (ONE_HOUR if self._long_lived else FIVE_MINUTES)
        for history, (model, effort) in histories.items():
            if not model.provider:
                self._caches[history][model.id] = Cached(tokens, until, self._requests, effort)


def _writing(price: Price, usage: Usage) -> float:
    return (usage.cache_write_5m * price.cache_write_5m + usage.cache_write_1h * price.cache_write_1h) / 1e6
