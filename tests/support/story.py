"""Sessions told turn by turn, against an API that keeps one prompt cache for each model."""

from itertools import count

from routerd.ledger import facts, summaries
from routerd.ledger.records import Evidence, Request, TurnEnded, TurnStarted
from routerd.ledger.stats import Scope, stats
from routerd.routing.assessment import Assessment
from routerd.routing.catalog import Catalog
from routerd.routing.decision import Decision
from routerd.routing.route import Route
from routerd.routing.usage import Usage

CATALOG = Catalog.load({})
ROUTINE = Assessment((0.0, 1.0, 0.0, 0.0), kind="tweak")
IDS = count()


class Story:
    def __init__(self, session="session", default="opus/medium", context=50_000, at=1_790_000_000.0, long=False):
        self.session, self.default, self.context, self.now, self.long = session, Route.parse(default), context, at, long
        self.records, self.cached = [], {}

    def turn(self, route, basis="routed", *, steps=1, gap=10, ran=None, ending="answer", escalated=None, **started):
        """`ran` lists what answered each step, where that is not the route decided on. Returns the turn's id."""
        self.now += gap
        id, decision = f"turn-{next(IDS):06}", Decision(Route.parse(route), basis, ROUTINE)
        started = {"repository": "/home/me/shop", "default": self.default, "decision": decision} | started
        self.records.append(TurnStarted(id, self.session, self.now, **started))
        cached = {} if started.get("agent") else self.cached
        for step in map(Route.parse, ran or [route] * steps):
            model = found.id if (found := CATALOG.find(step.model)) else step.model
            tokens, until = cached.get(model, (0, 0))
            read = tokens if self.now <= until else 0
            self.now, self.context = self.now + 1, self.context + 1000
            cached[model] = (self.context, self.now + (3600 if self.long else 300))
            written = (0, self.context - read) if self.long else (self.context - read, 0)
            usage = Usage(0, 500, read, *written)
            self.records.append(Request(f"request-{next(IDS)}", id, self.now, Route(model, step.effort), usage))
        self.records.append(TurnEnded(id, self.now, ending, escalated=escalated and Route.parse(escalated)))
        return id

    def judge(self, turn, verdict, kind="feedback"):
        self.now += 1
        self.records.append(Evidence(f"evidence-{next(IDS)}", turn, self.now, kind, verdict))

    @property
    def cost(self):
        return sum(CATALOG.cost(r.route.model, r.usage) for r in self.records if isinstance(r, Request))


def write(database, records, catalog=CATALOG):
    with database.writing() as connection:
        facts.add(connection, records)
        summaries.rebuild(connection, catalog)


def figures(source, **scope):
    with source.reading() as connection:
        return stats(connection, Scope(**scope))


def rows(source, query="SELECT * FROM summaries ORDER BY at, id"):
    with source.reading() as connection:
        return [dict(row) for row in connection.exec_driver_sql(query).mappings()]
