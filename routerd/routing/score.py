"""What replayed routes would have cost, and whether they would have been enough."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from routerd.routing.assessment import DEMANDS
from routerd.routing.catalog import Catalog, Model, plain_name
from routerd.routing.costs import REDO_CHANCE, Size, load_cost, work_cost
from routerd.routing.decision import Decision
from routerd.routing.ladder import HARD
from routerd.routing.recorded import RecordedTurn
from routerd.routing.replay import Simulation
from routerd.routing.route import Route
from routerd.routing.session import CLIENT_DEFAULT

FIXED = (Route("opus", "medium"), Route("opus", "low"), Route("sonnet", "high"), Route("haiku", "high"))
OUTPUT_PER_CALL = 750  # a mean, for turns whose output was not recorded


class Score(Struct, frozen=True):
    """Dollars at list prices, with turns that fell short done again. The rest are percentages."""

    cost: float  # with the extra steps that a weaker model or a higher effort takes
    cost_same_tokens: float
    saved: float  # against each turn's own default route
    saved_same_tokens: float
    under_served: float | None = None  # this one and those below are of the labelled turns
    far_under_served: float | None = None
    over_served: float | None = None
    hard_served: float | None = None


class Report(Struct, frozen=True):
    turns: int
    sessions: int
    labelled: int
    unpriced: int  # turns left out of the costs, because a model in them has no price
    routes: dict[str, int]  # most used first
    routed: Score
    default: Score
    fixed: dict[str, Score]


class Tally(Struct, frozen=True):
    """One turn on one route."""

    cost: float
    cost_same_tokens: float
    shortfall: int | None  # below 0 where the route serves more than the label asks for


def score(
    catalog: Catalog, turns: Sequence[RecordedTurn], decisions: Sequence[Decision], fixed: Sequence[Route] = FIXED
) -> Report:
    """Where a turn has no label, its assessment gives the chance of each demand."""
    demands = [
        [float(each == turn.label.demand) for each in range(len(DEMANDS))] if turn.label else made.assessment.demands
        for turn, made in zip(turns, decisions, strict=True)
    ]
    routed = tallies(catalog, turns, [decision.route for decision in decisions], demands)
    default = tallies(catalog, turns, [turn.pinned or turn.default for turn in turns], demands)
    priced = [number for number, pair in enumerate(zip(routed, default, strict=True)) if all(pair)]

    def summary(found: Sequence[Tally | None]) -> Score:
        return summarise([(turns[n], mine, base) for n in priced if (mine := found[n]) and (base := default[n])])

    return Report(
        turns=len(turns),
        sessions=len({turn.session for turn in turns}),
        labelled=sum(turn.label is not None for turn in turns),
        unpriced=len(turns) - len(priced),
        routes=dict(Counter(_short(catalog, decision.route) for decision in decisions).most_common()),
        routed=summary(routed),
        default=summary(default),
        fixed={
            str(route): summary(tallies(catalog, turns, [route] * len(turns), demands))
            for route in fixed
            if (model := catalog.find(route.model)) and model.price
        },
    )


def tallies(
    catalog: Catalog, turns: Sequence[RecordedTurn], routes: Sequence[Route], demands: Sequence[Sequence[float]]
) -> list[Tally | None]:
    """Each turn's cost with a cache of its own for this series of routes. None where a price is unknown."""
    simulations: dict[str, Simulation] = defaultdict(lambda: Simulation(catalog))
    found = []
    for turn, route, chances in zip(turns, routes, demands, strict=True):
        simulation = simulations[turn.session]
        simulation.arrive(turn)
        model = catalog.find(route.model)
        found.append(_tally(catalog, simulation, turn, model, route, chances) if model and model.price else None)
        simulation.finish(turn, route)
    return found


def summarise(rows: Sequence[tuple[RecordedTurn, Tally, Tally]], weights: Sequence[float] | None = None) -> Score:
    """Each row is a turn, its tally, and its tally on the default route."""
    weighted = list(zip(weights or [1.0] * len(rows), rows, strict=True))
    cost = sum(weight * mine.cost for weight, (_, mine, _) in weighted)
    same = sum(weight * mine.cost_same_tokens for weight, (_, mine, _) in weighted)
    base = sum(weight * default.cost for weight, (_, _, default) in weighted)
    base_same = sum(weight * default.cost_same_tokens for weight, (_, _, default) in weighted)
    gaps = [
        (weight, mine.shortfall, turn.label.demand)
        for weight, (turn, mine, _) in weighted
        if turn.label and mine.shortfall is not None
    ]
    return Score(
        cost=cost,
        cost_same_tokens=same,
        saved=100 * (1 - cost / base) if base else 0.0,
        saved_same_tokens=100 * (1 - same / base_same) if base_same else 0.0,
        under_served=_share([(weight, gap >= 1) for weight, gap, _ in gaps]),
        far_under_served=_share([(weight, gap >= 2) for weight, gap, _ in gaps]),
        over_served=_share([(weight, gap < 0) for weight, gap, _ in gaps]),
        hard_served=_share([(weight, gap <= 0) for weight, gap, demand in gaps if demand == HARD]),
    )


def _tally(
    catalog: Catalog, simulation: Simulation, turn: RecordedTurn, model: Model, route: Route, chances: Sequence[float]
) -> Tally:
    context, seconds = simulation.session.context, turn.cache_seconds
    cache = simulation.session.caches.get(plain_name(model.id))
    changed = cache and cache.effort != route.effort and not model.effort_keeps_cache
    load = load_cost(model, context, cache.tokens if cache and not changed else 0, seconds)
    reread = max(turn.cache_read_tokens - turn.first_call_cache_read, 0)
    size = Size(0, reread, turn.growth, turn.output_tokens or OUTPUT_PER_CALL * turn.calls)
    work, serves = work_cost(model, context, size, seconds), model.serves(route.effort)
    factor = redo = 0.0
    for demand, chance in enumerate(chances):
        ran = catalog.work_factor(turn.ran, demand) if turn.ran else 1.0
        factor += chance * model.work_factor(route.effort, demand) / ran
        redo += chance * REDO_CHANCE[max(demand - serves, 0)]
    if redo and (opus := catalog.find(CLIENT_DEFAULT.model)) and opus.price:
        load += redo * (load_cost(opus, context, context, seconds) + work_cost(opus, context, size, seconds))
    return Tally(load + factor * work, load + work, turn.label.demand - serves if turn.label else None)


def _share(flags: Sequence[tuple[float, bool]]) -> float | None:
    return 100 * sum(weight for weight, flag in flags if flag) / sum(weight for weight, _ in flags) if flags else None


def _short(catalog: Catalog, route: Route) -> str:
    return str(Route(model.name, route.effort) if (model := catalog.find(route.model)) else route)
