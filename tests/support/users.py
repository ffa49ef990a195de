"""Made-up users, whose turns go through the real assessor and router, and who report on them in different ways."""

import random
import time
from functools import cache

from msgspec import Struct

from routerd.ledger.ledger import Ledger
from routerd.ledger.records import Evidence, Request, TurnEnded, TurnStarted
from routerd.ledger.settings import LedgerSettings
from routerd.routing.assessment import Assessment
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.costs import SIZES
from routerd.routing.decision import Decision
from routerd.routing.experience import Experience
from routerd.routing.facts import CodeFacts, Prompt
from routerd.routing.policy import Policy
from routerd.routing.route import Route
from routerd.routing.router import Router
from routerd.routing.session import CLIENT_DEFAULT, OPENING_TOKENS
from routerd.routing.usage import Usage

AREAS = ("app/sync", "app/views", "app/reports")
SPECIAL = AREAS[0]
THINGS = ("date filter", "export button", "retry counter", "status field", "page size", "user list")
PROMPTS = [
    wording.format(thing)
    for wording in (
        *("fix the {}, it shows the wrong value", "add a test for the {}", "make the {} optional"),
        *("rename the {} to something clearer", "handle an empty {}", "log a warning when the {} changes"),
        *("where is the {} set?", "add a {} to the settings page", "the {} is off by one", "clean up the {} code"),
    )
    for thing in THINGS
]
CATALOG = Catalog.load()


class User(Struct, frozen=True):
    harder: int = 0  # by how many levels work in the special area is harder than it sounds
    at_least: int = 0  # and the least that it needs
    reports_bad: float = 0.9
    reports_good: float = 0.6
    slips: float = 0.05  # turns that fail whatever their route
    flaky: float = 0.0  # more of those, in the special area
    tosses: float | None = None  # where set, the chance of saying "bad" whatever happened

    def verdict(self, dice, area, too_weak):
        if self.tosses is not None:
            return "bad" if dice.random() < self.tosses else "good"
        failed = too_weak or dice.random() < self.slips + self.flaky * (area == SPECIAL)
        if dice.random() < (self.reports_bad if failed else self.reports_good):
            return "bad" if failed else "good"
        return None

    def need(self, area, sounds):
        return min(max(sounds + self.harder, self.at_least), 3) if area == SPECIAL else sounds


@cache
def router():
    return Router(Policy(), CATALOG, Assessor.load())


@cache
def assessed(text):
    return router().preview(Prompt(text)).unshifted


def decide(text, area, experience):
    return router().preview(Prompt(text), facts=CodeFacts(area=area), experience=experience, assessment=assessed(text))


def ran(route="sonnet/low", demands=(0.1, 0.7, 0.2, 0.0), area=SPECIAL, kind="bugfix"):
    assessment = Assessment(demands, kind)
    return Decision(Route.parse(route), "routed", assessment, CodeFacts(area=area), unshifted=assessment)


def turn_records(id, at, repository, decision, verdict, *, session=None, size=1.0, kind="feedback", **started):
    """One finished turn at a session's start, `size` times as large as the router expects."""
    route, chances = decision.route, decision.assessment.demands
    size *= decision.assessment.size
    factors = [size * chance * CATALOG.work_factor(route, demand) for demand, chance in enumerate(chances)]

    def mean(of):
        return round(sum(factor * of(each) for factor, each in zip(factors, SIZES, strict=True)))

    rest = Usage(
        output=mean(lambda each: each.output),
        cache_read=mean(lambda each: each.requests * OPENING_TOKENS + each.reread),
        cache_write_1h=mean(lambda each: each.growth),
    )
    ran = Route(CATALOG.find(route.model).id, route.effort)
    return [
        TurnStarted(id, session or id, at, repository, CLIENT_DEFAULT, decision, **started),
        Request(f"{id}-1", id, at + 0.001, ran, Usage(cache_write_1h=OPENING_TOKENS)),
        Request(f"{id}-2", id, at + 0.002, ran, rest),
        TurnEnded(id, at + 0.003),
        *([Evidence(f"{id}:{kind}", id, at + 0.004, kind, verdict)] if verdict else []),
    ]


def fill_with_a_pattern(home, repository, name="turn"):
    """80 turns in which speed work fails on a cheap route, so that `tune` proposes a rule. No daemon may be up."""
    usual = ran("sonnet/low", (0.3, 0.67, 0.03, 0), area="docs")
    hard = ran("sonnet/low", (0.3, 0.67, 0.03, 0), kind="perf")
    ledger = Ledger(home, LedgerSettings(), CATALOG)
    for number in range(80):
        decision, bad = (hard, number < 15) if number < 20 else (usual, number < 23)
        at, verdict = time.time() - 600 + number, "bad" if bad else "good"
        for record in turn_records(f"{name}{number}", at, str(repository), decision, verdict):
            ledger.append(record)
    assert ledger.flush()
    ledger.close()


class Life:
    """One user's turns in one repository, taking the areas in turn."""

    def __init__(self, user, seed, repository, areas=AREAS):
        self.user, self.repository, self.areas, self.turns = user, repository, areas, 0
        self._dice = random.Random(seed)

    def turn(self, at, experience=Experience()):  # noqa: B008
        area, text = self.areas[self.turns % len(self.areas)], self._dice.choice(PROMPTS)
        [sounds] = self._dice.choices(range(4), assessed(text).demands)
        decision = decide(text, area, experience)
        verdict = self.user.verdict(self._dice, area, CATALOG.serves(decision.route) < self.user.need(area, sounds))
        self.turns += 1
        return turn_records(f"{self.repository}-{self.turns}", at, self.repository, decision, verdict, prompt=text)

    def fill(self, ledger, turns):
        """A past of this many turns, a quarter of an hour apart, in which nothing was learned."""
        start = time.time() - 900 * turns
        for number in range(turns):
            for record in self.turn(start + 900 * number):
                ledger.append(record)
        assert ledger.flush()

    def served(self, area, experience):
        """The demand that each prompt's route would now serve."""
        return [CATALOG.serves(decide(text, area, experience).route) for text in PROMPTS]

    def changed(self, area, experience):
        """The share of this area's prompts whose route now serves another demand."""
        pairs = zip(self.served(area, Experience()), self.served(area, experience), strict=True)
        return sum(before != after for before, after in pairs) / len(PROMPTS)

    def under_routed(self, area, experience):
        """The share of this area's work that would now get too weak a route."""
        return sum(
            chance * (serves < self.user.need(area, sounds))
            for text, serves in zip(PROMPTS, self.served(area, experience), strict=True)
            for sounds, chance in enumerate(assessed(text).demands)
        ) / len(PROMPTS)


async def live(ledger, learner, lives, rounds):
    """Give each life this many more turns in each of its areas, learning as it goes. Returns what each has learned."""
    learned = {life: await learner.fresh(life.repository) for life in lives}
    for _ in range(rounds):
        for life in lives:
            for _ in life.areas:
                for record in life.turn(time.time(), learned[life]):
                    ledger.append(record)
        learned = {life: await learner.fresh(life.repository) for life in lives}
    return learned
