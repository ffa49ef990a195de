"""What a prompt seems to ask for."""

from typing import Final, Literal

from msgspec import Struct

DEMANDS = ("mechanical", "routine", "substantial", "hard")
AMBIGUITIES: Final = ("low", "medium", "high")
KINDS = (
    *("chore", "question", "docs", "tests", "tweak", "bugfix", "debug", "feature"),
    *("refactor", "review", "design", "migration", "security", "perf", "chat"),
)


class Assessment(Struct, frozen=True):
    demands: tuple[float, ...]  # the probability of each of DEMANDS
    kind: str = "chat"
    ambiguity: Literal["low", "medium", "high"] = "low"
    follows: float = 0.0  # the probability that the task cannot be told without the conversation
    reaction: Literal["none", "good", "bad"] = "none"  # what the prompt says of the previous turn
    size: float = 1.0  # the work expected, against the mean of turns of the same demand
    alters: bool = False  # it asks to change what the code does, however small the edit

    @property
    def demand(self) -> int:
        return max(range(len(self.demands)), key=self.demands.__getitem__)

    def above(self, demand: int) -> float:
        """The probability that the turn needs more than this demand."""
        return sum(self.demands[demand + 1 :])


class PastTurn(Struct, frozen=True):
    """An earlier turn of the session, with none of its text."""

    assessment: Assessment
    requests: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    files_edited: int = 0
    output_tokens: int = 0
    interrupted: bool = False
