"""What the assessor's network is told about a turn, beside the scores of its text."""

from collections.abc import Sequence
from math import log1p

from routerd.routing.assessment import DEMANDS, KINDS, PastTurn
from routerd.routing.facts import Prompt
from routerd.routing.reading import Reading

FADE = 0.75  # how much a turn counts against the one after it
REMEMBERED_TURNS = 12


def of_prompt(prompt: Prompt, reading: Reading) -> list[float]:
    return [
        log1p(reading.said_length),
        log1p(reading.pasted_length),
        log1p(reading.list_items),
        log1p(reading.said.count("?")),
        reading.said.startswith("/"),
        prompt.entry == "subagent",
        prompt.has_image,
        prompt.previous_reply_asked,
        prompt.after_machine_turn,
    ]


def of_session(past: Sequence[PastTurn], context_tokens: int, gap_s: float | None) -> list[float]:
    recent = [past[-back] for back in range(1, min(len(past), REMEMBERED_TURNS) + 1)]
    fades = [FADE**back for back in range(len(recent))]
    summaries = [_summary(turn) for turn in recent] or [[0.0] * SUMMARY]
    usual = [sum(f * v for f, v in zip(fades, column)) / (sum(fades) or 1) for column in zip(*summaries)]
    kind = recent[0].assessment.kind if recent else ""
    return [
        bool(past),
        log1p(len(recent)),
        log1p(max(context_tokens, 20_000) / 20_000),
        log1p(min(max(gap_s or 0, 0), 3600)),
        *summaries[0],
        *usual,
        *(kind == name for name in KINDS),
    ]


SUMMARY = len(DEMANDS) + 9


def _summary(turn: PastTurn) -> list[float]:
    seen = turn.assessment
    return [
        *(seen.above(demand) for demand in range(len(DEMANDS) - 1)),
        seen.follows,
        seen.reaction == "bad",
        seen.ambiguity != "low",
        turn.requests > 0,
        log1p(turn.requests),
        log1p(turn.tool_calls),
        log1p(turn.tool_errors),
        log1p(turn.files_edited),
        turn.files_edited > 0,
        turn.interrupted,
    ]
