"""From outcomes to shifts.

Whether a route was too weak is never seen, only what was said of it. So two things are fitted together: how much
harder than predicted each area and kind is, and how verdicts fall when a route is too weak and when it is enough.
Verdicts that fall alike in both cases, as random ones do, then carry no weight; nor do complaints that come no more
often than predicted, or as often on a route that cannot have been too weak.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from routerd.learning.observations import DAY
from routerd.ledger.records import Outcome
from routerd.routing.experience import Experience, Shift

HALF_LIFE_DAYS = 45
TEAM_WEIGHT, TEAM_OUTCOMES = 0.5, 20  # what another person's outcome counts for, and the most in one area together
EVIDENCE_WEIGHT = {"interrupt": 0.5, "tests": 0.8}  # people interrupt for many reasons; the rest counts as silence

# How far the log-odds are expected to differ from the prediction, before any outcome.
SPREAD = {"repository": 0.5, "area": 2.0, "kind": 0.9}
SPREAD_DOWN = 0.5  # a mistaken shift down costs more than one up, so it is held closer
# A shift counts half when it rests on this many outcomes, this many on its side, or this many standard errors.
HALF_OUTCOMES, HALF_AGREEING, HALF_ERRORS = 6.0, 1.5, 0.5
HALF_CONTRAST = 1.4  # a shift up also needs failures that stand out from the rest by this many
HALF_LEAD = 2.5  # and a fit that foretells the verdicts better than a coin does, by this much log-likelihood
GOOD_PER_BAD = 3.0  # each failure cancels this many of the successes behind a shift down
LIMITS = (-1.0, 3.7)
SMALLEST_SHIFT = 0.05

# The usual share of turns that are called bad, and how many turns that belief is worth.
BAD_WHEN_TOO_WEAK, TOO_WEAK_TURNS = 0.75, 14.0
BAD_WHEN_ENOUGH, ENOUGH_TURNS = 0.06, 6.0
PRAISE_WHEN_TOO_WEAK = 0.5  # against how often this user praises at all
TROUBLE_FAILURES = 1.5  # the failures that it takes to believe that a subject fails on any route
MOST_SLIPS = 0.5  # the share of turns that may fail whatever their route, until top routes show more

ROUNDS = 8
MAX_STEP = 1.0
ODDS_STEP = 0.5  # turns whose predicted log-odds round to the same step are fitted as one
SUREST = 0.03  # no prediction is taken to be surer than this, unless the route serves every demand


class Lesson(NamedTuple):
    """All that is learned from one turn."""

    id: str
    at: float
    voice: str
    area: str
    kind: str
    too_weak: float  # as predicted for the route that ran
    outcome: Outcome
    evidence: str


class _Subject:
    """A repository, an area or a kind."""

    def __init__(self, spread: float) -> None:
        self.spread = spread
        self.log_odds = self.information = self.good = self.bad = 0.0
        self.trouble = 1.0  # its failures on a route that is enough, against the usual rate: flaky tests, say
        self.cells: list[_Cell] = []

    def shift(self) -> Shift | None:
        agreeing = self.bad if self.log_odds > 0 else max(self.good - GOOD_PER_BAD * self.bad, 0)
        trust = (
            _rising(self.good + self.bad, HALF_OUTCOMES)
            * _rising(agreeing, HALF_AGREEING)
            * _rising(self.log_odds * math.sqrt(self.information), HALF_ERRORS)
        )
        if self.log_odds > 0:
            lead = sum(voice.lead for voice in {cell.voice for cell in self.cells})
            trust *= _rising(self._contrast() ** 2, HALF_CONTRAST**2) * (1 + math.tanh(lead - HALF_LEAD)) / 2
        log_odds = trust * min(max(self.log_odds, LIMITS[0]), LIMITS[1])
        if abs(log_odds) < SMALLEST_SHIFT:
            return None
        return Shift(round(log_odds, 2), round(self.good, 1), round(self.bad, 1))

    def _contrast(self) -> float:
        """By how many standard errors its cheaper routes are called bad more often than the user's other turns."""
        excess = variance = 0.0
        for voice in {cell.voice for cell in self.cells}:
            bad, turns = _bad_of(cell for cell in self.cells if cell.voice is voice and cell.odds)
            others = voice.turns - turns + ENOUGH_TURNS
            usual = (voice.bad - bad + BAD_WHEN_ENOUGH * ENOUGH_TURNS) / others
            pooled = (bad + usual * others) / (turns + others)
            excess += bad - usual * turns
            variance += turns * pooled * (1 - pooled) * (1 + turns / others)
        return excess / math.sqrt(variance) if excess > 0 else 0.0


class _Voice:
    """The shares of bad, good and no verdict when a route is too weak, and when it is enough."""

    def __init__(self, bad: float, good: float, silent: float) -> None:
        self.bad, self.turns = bad, bad + good + silent
        praise = (good + 0.5) / (good + silent + 1)
        self.weak = self.usual_weak = _shares(BAD_WHEN_TOO_WEAK, PRAISE_WHEN_TOO_WEAK * praise)
        self.enough = self.usual_enough = _shares(BAD_WHEN_ENOUGH, praise)
        self.cells: list[_Cell] = []

    @cached_property
    def lead(self) -> float:
        """Once fitted, its log-likelihood less that of a coin, which takes no notice of the route."""
        bad, good = (sum(cell.counts[verdict] for cell in self.cells) for verdict in range(2))
        coin = min((bad + 0.5) / (bad + good + 1), MOST_SLIPS)
        lead = -bad * math.log(coin) - good * math.log(1 - coin)
        for cell in self.cells:
            weak, enough = cell.chances()
            chances = [enough[verdict] + weak * (self.weak[verdict] - enough[verdict]) for verdict in range(2)]
            lead += sum(cell.counts[verdict] * math.log(chances[verdict] / sum(chances)) for verdict in range(2))
        return lead


class _Cell:
    """Turns that are alike in all but their outcome."""

    def __init__(self, voice: _Voice, subjects: tuple[_Subject, _Subject, _Subject], odds: float) -> None:
        self.voice, self.subjects, self.odds = voice, subjects, odds
        self.counts = [0.0, 0.0, 0.0]  # bad, good, silent

    def chances(self) -> tuple[float, tuple[float, float, float]]:
        """The chance that the route was too weak, and that of each verdict if it was not."""
        repository, area, kind = self.subjects
        odds = self.odds * math.exp(repository.log_odds + area.log_odds + kind.log_odds)
        bad, good, silent = self.voice.enough
        troubled = min(bad * area.trouble * kind.trouble, max(bad, 0.95))
        rest = (1 - troubled) / (1 - bad)
        return odds / (1 + odds), (troubled, good * rest, silent * rest)


def learn(lessons: Sequence[Lesson], now: float) -> Experience:
    repository = _Subject(SPREAD["repository"])
    areas: dict[str, _Subject] = defaultdict(lambda: _Subject(SPREAD["area"]))
    kinds: dict[str, _Subject] = defaultdict(lambda: _Subject(SPREAD["kind"]))
    tally = _tally(telling(lessons), now)
    voices = {
        name: _Voice(*(sum(counts[verdict] for key, counts in tally.items() if key[0] == name) for verdict in range(3)))
        for name in {key[0] for key in tally}
    }
    nowhere = _Subject(0.0)
    for (voice, area, kind, odds), counts in tally.items():
        cell = _Cell(voices[voice], (repository, areas[area] if area else nowhere, kinds[kind]), odds)
        cell.counts = counts
        cell.voice.cells.append(cell)
        for subject in cell.subjects:
            subject.cells.append(cell)
            subject.bad += counts[0]
            subject.good += counts[1]
    for _ in range(ROUNDS):
        for subject in (*areas.values(), *kinds.values(), repository):
            _fit_subject(subject)
        for each in voices.values():
            _fit_voice(each)
    return Experience(repository.shift(), _shifts(areas), _shifts(kinds))


def telling(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Silence is only the measure of how often verdicts come, so a day with none at all says nothing."""
    spoken = {(lesson.voice, lesson.at // DAY) for lesson in lessons if lesson.outcome != "unknown"}
    return [lesson for lesson in lessons if (lesson.voice, lesson.at // DAY) in spoken]


def _tally(lessons: Sequence[Lesson], now: float) -> dict[tuple[str, str, str, float], list[float]]:
    shared = Counter(lesson.area for lesson in lessons if lesson.voice == "team" and lesson.outcome != "unknown")
    judged_areas = {lesson.area for lesson in lessons if lesson.outcome != "unknown"}
    cells: dict[tuple[str, str, str, float], list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
    for _, at, voice, area, kind, too_weak, outcome, evidence in lessons:
        weight = min(TEAM_WEIGHT, TEAM_OUTCOMES / max(shared[area], 1)) if voice == "team" else 1.0
        weight *= 0.5 ** (max((now - at) // DAY, 0) / HALF_LIFE_DAYS)
        said = 0.0 if outcome == "unknown" else EVIDENCE_WEIGHT.get(evidence, 1.0)
        counts = cells[voice, area if area in judged_areas else "", kind, _odds(too_weak)]
        counts[outcome == "good"] += weight * said
        counts[2] += weight * (1 - said)
    return cells


def _odds(chance: float) -> float:
    if not chance:
        return 0.0
    chance = min(max(chance, SUREST), 1 - SUREST)
    return math.exp(round(math.log(chance / (1 - chance)) / ODDS_STEP) * ODDS_STEP)


def _fit_subject(subject: _Subject) -> None:
    """One step of Fisher scoring for its shift. Its trouble shows on routes that serve every demand."""
    slope = information = failures = expected = 0.0
    for cell in subject.cells:
        weak, enough = cell.chances()
        turns, swing = sum(cell.counts), weak * (1 - weak)
        for verdict, count in enumerate(cell.counts):
            gap = cell.voice.weak[verdict] - enough[verdict]
            chance = enough[verdict] + weak * gap
            slope += count * swing * gap / chance
            information += turns * (swing * gap) ** 2 / chance
        if not cell.odds:
            failures += cell.counts[0]
            expected += turns * enough[0] / subject.trouble
    pull = slope + information * subject.log_odds
    subject.information = information + (subject.spread * (SPREAD_DOWN if pull < 0 else 1)) ** -2
    subject.log_odds += min(max(pull / subject.information - subject.log_odds, -MAX_STEP), MAX_STEP)
    subject.trouble = (failures + TROUBLE_FAILURES) / (expected + TROUBLE_FAILURES)


def _fit_voice(voice: _Voice) -> None:
    when_weak = [share * TOO_WEAK_TURNS for share in voice.usual_weak]
    when_enough = [share * ENOUGH_TURNS for share in voice.usual_enough]
    for cell in voice.cells:
        weak, enough = cell.chances()
        for verdict, count in enumerate(cell.counts):
            blame = weak * voice.weak[verdict]
            blame /= blame + (1 - weak) * enough[verdict]
            when_weak[verdict] += count * blame
            when_enough[verdict] += count * (1 - blame)
    voice.weak = [count / sum(when_weak) for count in when_weak]
    # Failure after failure could be put down to anything. That is believed only once the top routes fail as well.
    failed, turns = _bad_of(cell for cell in voice.cells if not cell.odds)
    believed = MOST_SLIPS + (1 - MOST_SLIPS) * failed / (turns + 1)
    bad, good, silent = when_enough
    voice.enough = _shares(min(bad / sum(when_enough), believed), good / (good + silent))


def _bad_of(cells: Iterable[_Cell]) -> tuple[float, float]:
    """How many turns were called bad, and of how many."""
    counts = [cell.counts for cell in cells]
    return sum(each[0] for each in counts), sum(map(sum, counts))


def _shares(bad: float, praise: float) -> list[float]:
    return [bad, (1 - bad) * praise, (1 - bad) * (1 - praise)]


def _rising(count: float, half: float) -> float:
    return count**2 / (count**2 + half**2)


def _shifts(subjects: dict[str, _Subject]) -> dict[str, Shift]:
    return {name: shift for name, subject in sorted(subjects.items()) if (shift := subject.shift())}
