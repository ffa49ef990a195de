"""How the code, the user's own outcomes and a second opinion move an assessment."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from msgspec.structs import replace

from routerd.routing.assessment import Assessment
from routerd.routing.experience import Experience
from routerd.routing.facts import CodeFacts, Prompt

# How much of the code's risk a kind of work takes on. Kinds that are not listed take all of it.
EXPOSURE = {"chat": 0.0, "chore": 0.0, "docs": 0.0, "question": 0.0, "tests": 0.3, "tweak": 0.4}
RISK_LOG_ODDS = 1.2
HARD_TERM_LOG_ODDS = 1.5
SEARCH_LOG_ODDS = (-1.0, -3.0, -6.0)  # a search takes on the words of the hard task that it serves
SEARCH_AGENTS = ("explore", "claude-code-guide", "statusline-setup")
UNSURE_BELOW = 0.55
OPINION_WEIGHT = 0.5


def shifted(assessment: Assessment, log_odds: Sequence[float]) -> Assessment:
    """Add to the odds of needing at least routine, substantial and hard work, in that order."""
    above = [_moved(assessment.above(demand), by) for demand, by in enumerate(log_odds)]
    steps = pairwise([*accumulate([1.0, *above], min), 0.0])
    return replace(assessment, demands=tuple(upper - lower for upper, lower in steps))


def exposure(assessment: Assessment) -> float:
    """From 0 to 1, how far the prompt asks for a real edit. A typo or a question harms no code, however critical."""
    return 1.0 if assessment.alters else EXPOSURE.get(assessment.kind, 1.0) * assessment.above(0)


def apply(
    assessment: Assessment, prompt: Prompt, facts: CodeFacts, experience: Experience
) -> tuple[Assessment, list[str]]:
    """The assessment after every shift that applies, and a reason for each."""
    reasons = [facts.reason] if facts.reason else []
    edit = exposure(assessment)
    code, everywhere = RISK_LOG_ODDS * facts.risk * edit, 0.0
    if facts.hard_term and edit:
        code += HARD_TERM_LOG_ODDS * edit
        reasons.append(f'"{facts.hard_term}" is a hard term in this repository')
    if prompt.agent_type.lower() in SEARCH_AGENTS:
        assessment, code = shifted(assessment, SEARCH_LOG_ODDS), 0.0
        reasons.append(f"{prompt.agent_type} agents look things up, and change no code")
    for subject, shift in (
        ("work in this repository", experience.repository),
        (f"work in {facts.area}", experience.areas.get(facts.area)),
        (f"{assessment.kind} work", experience.kinds.get(assessment.kind)),
    ):
        if shift and shift.log_odds:
            everywhere += shift.log_odds
            reasons.append(
                f"{subject} has been {'harder' if shift.log_odds > 0 else 'easier'} than it sounds: "
                f"{shift.good:.0f} good, {shift.bad:.0f} bad, log-odds {shift.log_odds:+.2f}"
            )
    if code or everywhere:
        assessment = shifted(assessment, (everywhere, everywhere + code, everywhere + code))
    return assessment, reasons


def unsure(assessment: Assessment) -> bool:
    """Whether a second opinion is worth its wait. One that sees the prompt alone cannot judge a follow-up."""
    return max(assessment.demands) < UNSURE_BELOW and assessment.follows < 0.5


def blend(assessment: Assessment, demand: int) -> Assessment:
    """Mix in a second opinion. It never counts for more than the local model, which has seen the session."""
    demands = tuple(
        (1 - OPINION_WEIGHT) * p + OPINION_WEIGHT * (each == demand) for each, p in enumerate(assessment.demands)
    )
    return replace(assessment, demands=demands)


def _moved(probability: float, log_odds: float) -> float:
    probability = min(max(probability, 0.0), 1.0)
    raised = probability * math.exp(log_odds)
    return raised / (raised + 1 - probability)
