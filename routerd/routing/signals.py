"""What the assessor's networks are told about a turn, beside the scores of its text."""

from collections.abc import Sequence
from math import log, log1p
from operator import mul

from routerd.routing.assessment import PastTurn
from routerd.routing.facts import Prompt
from routerd.routing.offer import agrees
from routerd.routing.reading import Reading
from routerd.routing.session import PAST_TURNS

BAD, FOLLOWS = 3, 4  # where these are among the scores of a text

FADE = 0.8  # how much a turn counts against the one after it
SMALL_CONTEXT = 20_000  # any context up to this is a session's start
LONG_GAP_SECONDS = 3600
BRIEFING = 200  # characters; a model briefs a subagent at length whatever the task, so more tells nothing
USUAL_LOG_ODDS = (0.9, -0.6, -2.8)  # of needing more than each demand
USUAL_LOG_REQUESTS = (1.2, 1.5, 2.2, 2.2)  # at each demand
NO_TURN = [0.0] * 12  # as long as a turn's summary
LEANED_ON = 6  # the first facts of a summary, which matter most to a prompt that rests on that turn
PLANNING = frozenset({"design", "review"})
REPAIRING = frozenset({"debug", "bugfix"})


def of_prompt(prompt: Prompt, reading: Reading) -> list[float]:
    subagent = prompt.entry == "subagent"
    return [
        log1p(min(reading.said_length, BRIEFING) if subagent else reading.said_length),
        log1p(reading.pasted_length),
        0 if subagent else log1p(reading.list_items),
        log1p(reading.said.count("?")),
        reading.said.startswith("/"),
        agrees(reading),
        subagent,
        prompt.agent_type == "Explore",
        prompt.has_image,
    ]


def of_session(
    prompt: Prompt, past: Sequence[PastTurn], context_tokens: int, gap_s: float | None, leaning: Sequence[float]
) -> list[float]:
    """`leaning` holds measures of how far the prompt rests on the turn before it."""
    recent = [_summary(past[-back]) for back in range(1, min(len(past), PAST_TURNS) + 1)] or [NO_TURN]
    fades = [FADE**back for back in range(len(recent))]
    usual = [sum(map(mul, fades, column)) / (sum(fades) + 1) for column in zip(*recent, strict=True)]
    return [
        bool(past),
        log(len(recent)),
        log(max(context_tokens / SMALL_CONTEXT, 1)),
        log1p(min(max(gap_s or 0, 0), LONG_GAP_SECONDS)),
        prompt.previous_reply_asked,
        prompt.after_machine_turn,
        *recent[0],
        *usual,
        *(lean * fact for lean in leaning for fact in recent[0][:LEANED_ON]),
    ]


def _summary(turn: PastTurn) -> list[float]:
    """How a turn differed from the usual. Counts that are not known tell nothing."""
    seen, counted = turn.assessment, turn.requests > 0
    return [
        *(log((seen.above(d) + 0.02) / (1.02 - seen.above(d))) - usual for d, usual in enumerate(USUAL_LOG_ODDS)),
        seen.kind in PLANNING,
        counted and (turn.files_edited > 0) - 0.5,
        counted and log(turn.requests) - sum(map(mul, seen.demands, USUAL_LOG_REQUESTS)),
        seen.kind in REPAIRING,
        seen.reaction == "bad",
        seen.kind == "chore",
        log1p(turn.tool_errors),
        log1p(turn.files_edited),
        turn.interrupted,
    ]
