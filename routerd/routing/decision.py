"""The route chosen for a turn, and why."""

from typing import Literal

from msgspec import Struct

from routerd.routing.assessment import Assessment
from routerd.routing.facts import CodeFacts
from routerd.routing.route import Route

# "routed" is routerd's choice, "pinned" the user's, and "untouched" leaves the request as the client made it.
Basis = Literal["routed", "pinned", "untouched"]


class Alternative(Struct, frozen=True):
    """One route's expected cost in dollars."""

    route: Route
    serves: int
    turn: float  # this turn, given what the model has cached
    comeback: float  # the likely cost of coming back
    too_weak: float  # the probability that the route falls short
    penalty: float  # what that chance is worth
    excluded: str = ""  # why the route is out, if it is

    @property
    def expected(self) -> float:
        return self.turn + self.comeback + self.penalty


class Decision(Struct, frozen=True):
    route: Route
    basis: Basis
    assessment: Assessment  # what the choice rests on: after the shifts from code and experience
    facts: CodeFacts = CodeFacts()
    alternatives: tuple[Alternative, ...] = ()
    reasons: tuple[str, ...] = ()  # the first is short enough for the line that the user sees
    notice: str = ""  # advice worth a line of its own, such as what /clear would save
    unshifted: Assessment | None = None  # before those shifts: give this one back to `Router.decide` in a replay
