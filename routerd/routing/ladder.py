"""The routes that one session may take, and why the others are out."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from routerd.routing.account import Account
from routerd.routing.catalog import Catalog, Model, Strength, plain_name, strength
from routerd.routing.policy import Policy
from routerd.routing.route import EFFORTS, Route
from routerd.routing.session import Session

SUBSTANTIAL, HARD = 2, 3
USABLE_WINDOW = 0.8  # the rest is room for the turn itself
ABOVE_CEILING = "above the ceiling"


class Rung(Struct, frozen=True):
    route: Route
    model: Model
    strength: Strength
    excluded: str = ""
    reserve: bool = False  # more effort than hard work needs: for critical code, or after a failure

    @property
    def serves(self) -> int:
        return self.strength[0]

    @property
    def dearness(self) -> float:
        """Orders routes by what they cost on a task that they just serve, from a cold start."""
        return self.model.rank[1] * self.model.work_factor(self.route.effort, self.serves)


class Ladder:
    """The configured ladder as one session sees it, weakest first. `own` is the model of the session's default."""

    def __init__(
        self, policy: Policy, catalog: Catalog, own: Model, session: Session, account: Account, now: float
    ) -> None:
        self.catalog, self.own = catalog, own
        self._policy, self._session = policy, session
        self._refused = [catalog.find(name) for name, until in account.refused_until.items() if until > now]
        self.last = self.rung(session.route, exact=True) if session.route else None
        found = self._named(policy.ladder)
        if all(rung.excluded for rung in found.values()):
            # The bounds hold even where the ladder has nothing between them.
            found |= self._named(filter(None, (policy.floor, policy.ceiling)))
        rungs = sorted((rung for rung in found.values() if rung.model.price), key=lambda rung: rung.strength)
        enough = next((rung for rung in rungs if rung.serves == HARD and not rung.excluded), None)
        self.rungs = [replace(r, reserve=True) if enough and r.strength > enough.strength else r for r in rungs]

    @property
    def open(self) -> list[Rung]:
        return [rung for rung in self.rungs if not rung.excluded]

    def above(self, rung: Rung) -> list[Rung]:
        """The open rungs that serve more than this one. Once hard work is served, those with more effort."""
        stronger = [each for each in self.open if each.strength > rung.strength]
        return [each for each in stronger if each.serves > rung.serves] or stronger

    def rung(self, route: Route, *, exact: bool = False) -> Rung | None:
        if not (model := self.catalog.find(route.model)):
            return None
        name = route.model
        if not exact and self._stands_in_for(model, route):
            name, model = self._session.default.model, self.own
        effort = model.fit(route.effort)
        rung = Rung(Route(name, effort), model, strength(model, effort))
        return replace(rung, excluded=self._unavailable(rung) or self._out_of_bounds(rung))

    def _named(self, texts: Iterable[str]) -> dict[Route, Rung]:
        return {rung.route: rung for text in texts if (rung := self.rung(Route.parse(text)))}

    def _stands_in_for(self, model: Model, route: Route) -> bool:
        """The user's own model replaces another version of itself, and takes the hard work if it is above them all."""
        if model is self.own or model.provider or self.own.provider:
            return False
        if model.name == self.own.name:
            return plain_name(route.model) == model.name
        return not self._policy.ceiling and model.serves(route.effort) == HARD and self.own.rank > model.rank

    def _unavailable(self, rung: Rung) -> str:
        model, effort, session = rung.model, rung.route.effort, self._session
        if effort and session.max_effort in EFFORTS and EFFORTS.index(effort) > EFFORTS.index(session.max_effort):
            return "above the client's maxEffortLevel"
        if model is self.own:
            return ""
        if model.provider and not session.gateway:
            return "needs the gateway"
        if model in self._refused:
            return "the API refused it lately"
        if session.allowed is not None and not any(_names(entry, model) for entry in session.allowed):
            return "not in the client's availableModels"
        return "cannot hold the context" if session.context > USABLE_WINDOW * model.window else ""

    def _out_of_bounds(self, rung: Rung) -> str:
        floor, floor_effort = self._bound(self._policy.floor)
        ceiling, ceiling_effort = self._bound(self._policy.ceiling)
        # A floor that the user set above their own model lifts the ceiling with it.
        ceiling = ceiling or max(self.own, floor or self.own, key=lambda model: model.rank)
        if rung.model.rank > ceiling.rank or (ceiling_effort and rung.strength > strength(ceiling, ceiling_effort)):
            return ABOVE_CEILING
        if floor and (rung.model.rank < floor.rank or (floor_effort and rung.strength < strength(floor, floor_effort))):
            return "below the floor"
        lock = self._policy.max_tokens
        if lock and self._session.context > lock and rung.model.rank < min(self._held().rank, ceiling.rank):
            return "past max_tokens the model only moves up"
        return ""

    def _held(self) -> Model:
        return (self._session.route and self.catalog.find(self._session.route.model)) or self.own

    def _bound(self, text: str | None) -> tuple[Model | None, str | None]:
        if not text or not (model := self.catalog.find((route := Route.parse(text)).model)):
            return None, None
        return self.own if model.name == self.own.name else model, route.effort


def _names(entry: str, model: Model) -> bool:
    """Whether an entry of availableModels covers a model: by its family, its id or the start of its id."""
    entry = plain_name(entry)
    return entry == model.name or f"{model.id}-".startswith(f"{entry}-")
