import random

import pytest

from routerd.learning import calibration, chance
from routerd.learning.observations import Forecast, Observation
from tests.support.users import ran


def turn(too_weak, bad, kind="bugfix"):
    made = ran(demands=(0, 1 - too_weak, too_weak, 0), kind=kind)
    forecast = Forecast(made.assessment, made.assessment, made.facts)
    outcome = "bad" if bad else "good"
    return Observation("", "", 0, "", "", "live", "sonnet/low", 1, outcome, "tests", 0, False, forecast)


def history(seed, fails, turns=600):
    dice = random.Random(seed)
    drawn = [(dice.random() ** 2, dice.choice(["bugfix", "docs", "perf"])) for _ in range(turns)]
    return [turn(too_weak, dice.random() < fails(too_weak, kind), kind) for too_weak, kind in drawn]


def mattering(report):
    return {signal.name: signal.effect for signal in report.signals if signal.effect != "unclear"}


@pytest.mark.parametrize("turns", [[], [turn(0.2, n < 10) for n in range(29)], [turn(0.2, n < 4) for n in range(90)]])
def test_too_little_data_is_said_plainly(turns):
    report = calibration.of(turns)
    assert (report.enough, report.ranking, report.signals) == (False, None, [])
    assert report.summary.startswith("Too little data")


def test_true_predictions_match_what_is_observed():
    report = calibration.of(history(0, lambda too_weak, _: too_weak))
    assert sum(band.turns for band in report.bands) == 600
    assert all(band.low <= band.predicted <= band.high for band in report.bands)
    assert report.ranking.low > 0.75
    assert "did fail more often" in report.summary
    assert mattering(report) == {}


def test_random_outcomes_seldom_show_anything():
    reports = [calibration.of(history(seed, lambda *_: 0.3, 200)) for seed in range(40)]
    assert sum(bool(mattering(report)) for report in reports) <= 3
    assert sum("from chance" not in report.summary for report in reports) <= 4


def test_a_signal_matters_only_beyond_the_prediction():
    report = calibration.of(history(0, lambda too_weak, kind: too_weak + 0.3 * (kind == "perf")))
    assert (report.signals[0].name, report.signals[0].effect) == ("kind perf", "more failures")
    foreseen = [turn(0.6, n < 60, "perf") for n in range(100)] + [turn(0.05, n < 5) for n in range(100)]
    assert mattering(calibration.of(foreseen)) == {}


def test_the_edges_of_prediction():
    report = calibration.of([turn(0, n < 9) for n in range(40)])
    assert "no prediction to check" in report.summary
    assert calibration.of([turn(float(n < 9), n < 9) for n in range(40)]).ranking.auc == 1


def test_chance_agrees_with_the_textbook():
    assert chance.interval(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)
    assert chance.at_least(8, 10, 0.5) == pytest.approx(56 / 1024)
    assert (chance.at_least(1, 5, 0), chance.at_least(5, 5, 1)) == (0, 1)
