"""A second opinion on a prompt's demand. The client asks for it, so that no key reaches the daemon."""

import json
import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from routerd.routing.assessment import Assessment
from routerd.routing.shifts import blend

Source = Literal["none", "haiku", "morph"]

SENT_CHARACTERS = 4000
MORPH_DEMANDS = {"easy": 1, "medium": 2, "hard": 3}
QUESTION = """Rate the ability that a coding agent needs for the request below. Do not carry it out.
0 mechanical: commit, run, look up, fix a typo
1 routine: a clear small change, an explanation, a plain error
2 substantial: a feature or refactor over several files, ordinary debugging, a review
3 hard: architecture, subtle concurrency or security, debugging that has resisted attempts
Answer with the digit alone.

<request>
{}
</request>"""


class OpinionSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[opinion]`: a second opinion where the local model is unsure. It sends the prompt off this machine."""

    source: Annotated[
        Source, Meta(description="`haiku` asks through your own Claude Code; `morph` needs `MORPH_API_KEY`.")
    ] = "none"
    seconds: Annotated[float, Meta(gt=0, le=30, description="How long a turn may wait for it.")] = 3.0
    morph_url: Annotated[str, Meta(description="The address of Morph's classifier.")] = (
        "https://api.morphllm.com/v1/router/classify"
    )


class Consultation(Struct, frozen=True):
    source: Source
    body: str  # Haiku's prompt, or the JSON to post to `url`
    url: str
    seconds: float


def consultation(settings: OpinionSettings, text: str) -> Consultation:
    half = SENT_CHARACTERS // 2
    text = f"{text[:half]}\n{text[-half:]}" if len(text) > SENT_CHARACTERS else text
    morph = json.dumps({"input": text, "classes": ["difficulty"]})
    body = QUESTION.format(text) if settings.source == "haiku" else morph
    return Consultation(settings.source, body, settings.morph_url, settings.seconds)


def weigh(source: Source, answer: str, local: Assessment) -> tuple[Assessment, str]:
    """The assessment with the answer mixed in, and a reason to show. A useless answer changes nothing."""
    demand = _haiku_demand(answer) if source == "haiku" else _morph_demand(answer)
    if demand is None:
        return local, f"no second opinion came from {source}"
    return blend(local, demand), f"second opinion from {source}: demand {demand}"


def _haiku_demand(answer: str) -> int | None:
    return int(digit[1]) if (digit := re.match(r"\W*([0-3])\b", answer)) else None


def _morph_demand(answer: str) -> int | None:
    try:
        difficulty = json.loads(answer)["classifications"]["difficulty"]
        return MORPH_DEMANDS[difficulty["label"]] if difficulty["meets_threshold"] else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
