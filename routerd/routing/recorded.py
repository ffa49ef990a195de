"""A turn that has already run, as `replay` reads it: one JSON object a line."""

import json
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from routerd.errors import UserError
from routerd.routing.assessment import DEMANDS, Assessment
from routerd.routing.catalog import Demand
from routerd.routing.facts import CodeFacts, Entry
from routerd.routing.route import Route
from routerd.routing.session import CLIENT_DEFAULT, ONE_HOUR

Count = Annotated[int, Meta(ge=0, le=10**12)]


class Label(Struct, frozen=True):
    demand: Demand


class RecordedTurn(Struct, frozen=True, kw_only=True, omit_defaults=True):
    session: str
    index: int

    # Known when the prompt arrived.
    prompt: str = ""
    assessment: Assessment | None = None  # stands in for a prompt that was not kept: `Decision.unshifted`
    facts: CodeFacts = CodeFacts()
    entry: Entry = "typed"
    agent_type: str = ""
    has_image: bool = False
    prev_reply_asked: bool = False
    after_machine_turn: bool = False
    gap_s: Annotated[float, Meta(ge=-1e12, le=1e12)] | None = None  # since the last reply
    context_tokens: Count = 0
    default: Route = CLIENT_DEFAULT
    pinned: Route | None = None  # the user chose this route, so a replay keeps it
    cache_seconds: Count = ONE_HOUR

    # Known only afterwards. The route of this turn never depends on them.
    calls: Count = 1
    tool_calls: Count = 0
    tool_errors: Count = 0
    files_edited: Count = 0
    interrupted: bool = False
    compacted: bool = False
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    first_call_cache_read: Count = 0
    first_call_cache_write: Count = 0
    output_tokens: Count | None = None
    ran: Route | None = None  # the route that spent these tokens; unset, they count as opus/medium's
    failed: bool = False  # the user marked it as bad
    label: Label | None = None

    def __post_init__(self) -> None:
        chances = self.assessment.demands if self.assessment else None
        if chances is not None and (len(chances) != len(DEMANDS) or not all(0 <= p <= 1 for p in chances)):
            raise ValueError(f"`assessment.demands` must be {len(DEMANDS)} probabilities")

    @property
    def growth(self) -> int:
        """The tokens that the turn added to the context."""
        return max(self.cache_write_tokens - self.first_call_cache_write, 0)


def parse(lines: Iterable[str], source: str) -> list[RecordedTurn]:
    """The turns of a file, with each session's together and in order."""
    sessions: dict[str, dict[int, RecordedTurn]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            # The standard decoder, because msgspec's refuses the half of an emoji that a cut prompt may end in.
            turn = msgspec.convert(fields := json.loads(line), RecordedTurn, strict=False)
            if "prompt" not in fields and not turn.assessment:
                raise ValueError("it has neither a `prompt` nor an `assessment`")
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise UserError(
                f"{source}, line {number}, is not a turn: {error}. "
                "Each line is a JSON object with at least `session`, `index` and `prompt`."
            ) from None
        if sessions.setdefault(turn.session, {}).setdefault(turn.index, turn) is not turn:
            raise UserError(
                f"{source}, line {number}, repeats turn {turn.index} of session {turn.session}. Remove one."
            )
    return [turns[index] for turns in sessions.values() for index in sorted(turns)]
