"""Predicted against observed failure, and which signals say more than the prediction does. It changes nothing."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist, fmean
from typing import Literal

from msgspec import Struct

from routerd.learning import chance
from routerd.learning.observations import Observation, observe
from routerd.ledger.ledger import Ledger

MAX_TURNS = 3000
ENOUGH_TURNS, ENOUGH_EACH = 30, 5  # turns with an outcome, and of each outcome
EDGES = (0.0, 0.02, 0.1, 0.2, 0.35, 0.5, 1.0)
SIGNAL_TURNS = 10  # a signal is tested once this many turns have it, and as many lack it
FALSE_ALARMS = 0.05  # the chance that noise makes any signal matter
LARGE_CONTEXT = 100_000
LIKELY = 0.5


class Band(Struct, frozen=True):
    """Turns whose predicted chance of too weak a route lay between `start` and `end`."""

    start: float
    end: float
    turns: int
    bad: int
    predicted: float
    observed: float
    low: float  # the 95% interval of `observed`
    high: float


class Signal(Struct, frozen=True):
    name: str
    turns: int
    bad: int
    expected: float  # failures, at the rate of all turns with a like prediction
    z: float
    effect: Literal["more failures", "fewer failures", "unclear"]


class Ranking(Struct, frozen=True):
    """The chance that a failed turn was given more risk than a good one, with its 95% interval."""

    auc: float
    low: float
    high: float


class Calibration(Struct, frozen=True):
    enough: bool
    summary: str
    turns: int  # with an outcome
    good: int
    bad: int
    evidence: dict[str, int]  # what settled those outcomes
    bands: list[Band]
    ranking: Ranking | None = None  # this and the rest only with enough data
    brier: float | None = None
    signals: list[Signal] = []  # clearest first


def calibrate(ledger: Ledger, repository: str | None = None, since: float = 0.0) -> Calibration:
    """It blocks, so call it in a thread."""
    with ledger.reading() as connection:
        return of(observe(connection, ledger.catalog, repository, since, MAX_TURNS, judged_only=True))


def of(turns: Sequence[Observation]) -> Calibration:
    bad = [_predicted(turn) for turn in turns if turn.outcome == "bad"]
    good = [_predicted(turn) for turn in turns if turn.outcome == "good"]
    grouped: list[list[Observation]] = [[] for _ in EDGES[1:]]
    for turn in turns:
        grouped[bisect_right(EDGES, _predicted(turn), hi=len(EDGES) - 1) - 1].append(turn)
    bands = [_band(group, *edges) for group, edges in zip(grouped, pairwise(EDGES), strict=True) if group]
    counts = (len(turns), len(good), len(bad), dict(Counter(turn.evidence for turn in turns).most_common()), bands)
    if len(turns) < ENOUGH_TURNS or min(len(good), len(bad)) < ENOUGH_EACH:
        summary = (
            f"Too little data to judge: {len(good)} good and {len(bad)} bad outcomes. It takes {ENOUGH_TURNS}, "
            f"with {ENOUGH_EACH} of each. They come from tests, reactions and `routerctl feedback`."
        )
        return Calibration(False, summary, *counts)
    ranking = _ranking(sorted(bad), sorted(good))
    brier = fmean([(1 - each) ** 2 for each in bad] + [each**2 for each in good])
    return Calibration(True, _summary(ranking, bad, good), *counts, ranking, brier, _signals(grouped))


def _predicted(turn: Observation) -> float:
    """As the router saw it at the time, with what it had learned by then."""
    return min(max(turn.forecast.assessment.above(turn.serves), 0.0), 1.0)


def _band(turns: Sequence[Observation], start: float, end: float) -> Band:
    bad = sum(turn.outcome == "bad" for turn in turns)
    predicted = fmean(map(_predicted, turns))
    return Band(start, end, len(turns), bad, predicted, bad / len(turns), *chance.interval(bad, len(turns)))


def _ranking(bad: Sequence[float], good: Sequence[float]) -> Ranking:
    auc = fmean(bisect_left(good, each) + bisect_right(good, each) for each in bad) / (2 * len(good))
    # The error that a ranking by chance would have, which errs on the wide side for a real one.
    reach = chance.Z_95 * math.sqrt((len(bad) + len(good) + 1) / (12 * len(bad) * len(good)))
    return Ranking(auc, max(auc - reach, 0.0), min(auc + reach, 1.0))


def _summary(ranking: Ranking, bad: Sequence[float], good: Sequence[float]) -> str:
    if not any(bad) and not any(good):
        return "Every one of these turns ran on a route that serves any demand, so there is no prediction to check."
    if ranking.low > 0.5:
        order = "Turns that were given more risk did fail more often."
    elif ranking.high < 0.5:
        order = "Turns that were given more risk failed less often, so weak routes do not explain your failures."
    else:
        order = "Failures do not follow the predicted risk clearly enough to tell it from chance."
    share, predicted = len(bad) / (len(bad) + len(good)), fmean([*bad, *good])
    return (
        f"{order} Of the turns with an outcome, {share:.0%} went badly; {predicted:.0%} were predicted to fall short."
    )


def _marks(turn: Observation) -> list[str]:
    assessment, facts = turn.forecast.assessment, turn.forecast.facts
    holds = {
        f"kind {turn.kind}": True,
        f"route {turn.route}": True,
        f"area {turn.area}": turn.area,
        "critical code": facts.critical,
        "risky code": facts.risk >= LIKELY,
        "a hard term": facts.hard_term,
        "files were located": facts.files,
        "an ambiguous prompt": assessment.ambiguity == "high",
        "a follow-up": assessment.follows >= LIKELY,
        "after a complaint": assessment.reaction == "bad",
        "after a switch of model": turn.switched,
        f"over {LARGE_CONTEXT // 1000}k tokens of context": turn.context_tokens > LARGE_CONTEXT,
    }
    return [name for name, value in holds.items() if value]


def _signals(bands: Sequence[Sequence[Observation]]) -> list[Signal]:
    """Mantel and Haenszel's test within the bands, so that a signal gets no credit for what was already predicted."""
    turns: Counter[str] = Counter()
    bad: Counter[str] = Counter()
    expected: dict[str, float] = defaultdict(float)
    variance: dict[str, float] = defaultdict(float)
    for band in filter(None, bands):
        marked = [(name, turn.outcome) for turn in band for name in _marks(turn)]
        counts, rate = Counter(name for name, _ in marked), fmean(turn.outcome == "bad" for turn in band)
        turns += counts
        bad.update(name for name, outcome in marked if outcome == "bad")
        for name, count in counts.items():
            expected[name] += count * rate
            variance[name] += count * rate * (1 - rate) * (len(band) - count) / max(len(band) - 1, 1)
    most = sum(map(len, bands)) - SIGNAL_TURNS
    tested = [name for name, count in turns.items() if SIGNAL_TURNS <= count <= most and variance[name]]
    clear = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / max(len(tested), 1))
    signals = []
    for name in tested:
        excess = bad[name] - expected[name]
        z = math.copysign(max(abs(excess) - 0.5, 0.0), excess) / math.sqrt(variance[name])  # counts are whole numbers
        row = (name, turns[name], bad[name], expected[name], z)
        signals.append(Signal(*row, "unclear" if abs(z) < clear else "more failures" if z > 0 else "fewer failures"))
    return sorted(signals, key=lambda signal: (-abs(signal.z), signal.name))
