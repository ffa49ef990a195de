"""How far a count could be from the truth by chance alone."""

import math

Z_95 = 1.96


def interval(hits: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a rate."""
    middle = hits + Z_95**2 / 2
    reach = Z_95 * math.sqrt(hits * (trials - hits) / trials + Z_95**2 / 4)
    return max(middle - reach, 0.0) / (trials + Z_95**2), min((middle + reach) / (trials + Z_95**2), 1.0)


def at_least(hits: int, trials: int, rate: float) -> float:
    """The chance of this many hits or more."""
    if not 0 < rate < 1:
        return float(rate >= 1 or not hits)
    hit, miss, orders = math.log(rate), math.log1p(-rate), math.lgamma(trials + 1)
    return sum(
        math.exp(orders - math.lgamma(n + 1) - math.lgamma(trials - n + 1) + n * hit + (trials - n) * miss)
        for n in range(hits, trials + 1)
    )
