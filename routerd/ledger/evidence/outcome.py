"""How a turn went, judged from its evidence."""

from collections.abc import Iterable

from routerd.ledger.records import Evidence

# The user's word beats the user's acts, which beat what a tool reported.
WEIGHT = {"feedback": 3, "revert": 2, "stronger": 2, "reaction": 2, "interrupt": 1, "tests": 0}


def deciding(signs: Iterable[Evidence], ending: str | None) -> Evidence | None:
    """The latest sign of the weightiest kind, whose verdict is the outcome. With none, the outcome is unknown.

    A turn that ended in an API error or at a usage limit is not the route's failure, unless the user says it is.
    """
    fair = [sign for sign in signs if ending != "error" or sign.kind == "feedback"]
    return max(reversed(fair), key=lambda sign: (WEIGHT[sign.kind], sign.at), default=None)
