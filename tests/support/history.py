"""A seeded, made-up history: `fill(home, 1000)` before the daemon starts, or append `made_up(50)` to a ledger."""

import random
import time
import uuid
from itertools import islice

from msgspec.structs import replace

from routerd.ledger import facts, summaries
from routerd.ledger.database import opened
from routerd.ledger.records import Evidence, Overhead, Request, TurnEnded, TurnStarted
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.facts import CodeFacts, LocatedFile, Prompt
from routerd.routing.policy import Policy
from routerd.routing.route import Route
from routerd.routing.router import Router
from routerd.routing.usage import Usage

DEFAULT = Route("opus", "medium")
REPOSITORIES = ("/home/me/shop", "/home/me/mobile-app", "/home/me/infra")
AREAS = {"app/payments": 0.8, "app/search": 0.4, "app/accounts": 0.6, "web/components": 0.2, "docs": 0.0, "": 0.0}
PROMPTS = (
    "commit this and push",
    "run the tests",
    "fix the typo in the heading",
    "what does the retry decorator do?",
    "rename total to subtotal in the cart module",
    "add a test for the empty basket",
    "update the README with the new flags",
    "add a --dry-run flag to the sync command",
    "the order page throws a KeyError when the coupon is missing, fix it",
    "add pagination to the orders API, with tests and docs",
    "refactor the notification senders behind one interface",
    "review this branch for bugs before I merge it",
    "search is slow on large catalogues. Profile it and make it fast",
    "two workers sometimes charge the same order twice. Find the race and design a fix",
    "design how we move the billing tables to a multi-tenant schema with no downtime",
)
STEPS = (2, 4, 9, 16)  # the mean number of requests at each demand
SYSTEM_TOKENS = 14_000


def made_up(turns, *, seed=0, days=90, now=None, prompts=False):
    """The records of this many main turns, with their subagents, that end at about `now`."""
    rng, catalog = random.Random(seed), Catalog.load({})
    router = Router(Policy(), catalog, Assessor.load())
    decisions = [
        (text, router.preview(Prompt(text), default=DEFAULT, facts=_facts(area, risk)))
        for text in PROMPTS
        for area, risk in AREAS.items()
    ]
    now, left = now or time.time(), turns
    while left:
        length = min(rng.randint(1, 16), left)
        start = now - days * 86400 * (left - length) / turns - 600 * length
        yield from _Session(rng, catalog, decisions, start, prompts).records(length)
        left -= length


def fill(home, turns, **options):
    """Write a made-up history straight into a home's database."""
    home.prepare()
    records, catalog = made_up(turns, **options), Catalog.load({})
    with opened(home) as database:
        while batch := list(islice(records, 50_000)):
            with database.writing() as connection:
                facts.add(connection, batch)
                summaries.rebuild(connection, catalog)


def _facts(area, risk):
    files = (LocatedFile(f"{area}/core.py", "named", risk),) if area else ()
    return CodeFacts(files, risk, area=area, reason=f"touches {area}/core.py" if area else "")


class _Session:
    def __init__(self, rng, catalog, decisions, start, prompts):
        self.rng, self.catalog, self.decisions, self.now, self.prompts = rng, catalog, decisions, start, prompts
        self.id, self.repository = self.new_id(), rng.choices(REPOSITORIES, (6, 3, 1))[0]
        self.context, self.cached, self.model = 20_000, {}, None

    def new_id(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def records(self, length):
        rng = self.rng
        for index in range(length):
            text, decision = rng.choice(self.decisions)
            if self.model == "opus" and decision.route.model != "opus" and rng.random() < 0.9:
                decision = replace(decision, route=Route("opus", "low"), reasons=("stays on the warm cache",))
            elif rng.random() < 0.04:
                decision = replace(decision, route=Route("sonnet", "high"), basis="pinned", reasons=("#!sonnet/high",))
            turn = self.start(decision, text, context_tokens=self.context)
            self.model = decision.route.model
            yield from self.run(turn, self.cached)
            if index == 0:
                yield Overhead(self.new_id(), turn.id, self.now, 0.002)
            if rng.random() < 0.15:
                text, decision = rng.choice(self.decisions[: 4 * len(AREAS)])
                child = self.start(decision, text, entry="subagent", parent=turn.id, agent=self.new_id()[:17])
                context, self.context = self.context, SYSTEM_TOKENS
                yield from self.run(child, {})
                self.context = context
            self.now += rng.uniform(20, 240)

    def start(self, decision, text, **fields):
        prompt = text if self.prompts else None
        return TurnStarted(
            self.new_id(), self.id, self.now, self.repository, DEFAULT, decision, prompt=prompt, **fields
        )

    def run(self, turn, cached):
        rng, route = self.rng, turn.decision.route
        demand = rng.choices(range(4), turn.decision.assessment.demands)[0]
        short = demand > self.catalog.serves(route)
        steps = rng.randint(1, 2 * STEPS[demand] - 1)
        escalated = DEFAULT if short and steps > 4 and route.model != "opus" and rng.random() < 0.4 else None
        yield turn
        for step in range(steps):
            route = escalated if escalated and step > 2 else route
            model, read = self.catalog.find(route.model).id, cached.get(route.model, 0)
            self.context = cached[route.model] = self.context + rng.randint(200, 2500)
            self.now += rng.uniform(2, 12)
            usage = Usage(3, rng.randint(60, 900), read, 0, self.context - read)
            yield Request(self.new_id(), turn.id, self.now, Route(model, route.effort), usage)
        edited = tuple(file.path for file in turn.decision.facts.files) if demand else ()
        yield TurnEnded(turn.id, self.now, "answer", steps - 1, int(short), edited, escalated)
        if not turn.parent and rng.random() < 0.4:
            verdict = "bad" if rng.random() < (0.5 if short else 0.04) else "good"
            yield Evidence(self.new_id(), turn.id, self.now, rng.choice(("tests", "reaction", "feedback")), verdict)
