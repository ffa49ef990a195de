"""Estimate what a prompt asks for: a linear model scores its text, and a small network adds the session."""

from collections.abc import Sequence
from itertools import islice
from math import exp
from pathlib import Path

import msgspec

from routerd.routing import signals
from routerd.routing.assessment import DEMANDS, KINDS, Assessment, PastTurn
from routerd.routing.facts import Prompt
from routerd.routing.features import features
from routerd.routing.reading import Reading, read
from routerd.routing.weights import Weights

WEIGHTS = Path(__file__).with_name("assessor.msgpack")
AMBIGUITIES = ("low", "medium", "high")
REACTIONS = ("none", "good", "bad")
# The network's outputs, in order: a probability for each value of each label.
HEADS = {
    "demand": tuple(range(len(DEMANDS))),
    "kind": KINDS,
    "ambiguity": AMBIGUITIES,
    "follows": (False, True),
    "reaction": REACTIONS,
}


class Assessor:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> "Assessor":
        return cls(msgspec.msgpack.decode(path.read_bytes(), type=Weights))

    def assess(
        self, prompt: Prompt, past: Sequence[PastTurn], *, context_tokens: int, gap_s: float | None
    ) -> Assessment:
        reading = read(prompt.text)
        inputs = self.scores(reading) + signals.of_prompt(prompt, reading)
        return interpret(self.weights.network(inputs + signals.of_session(past, context_tokens, gap_s)))

    def scores(self, reading: Reading) -> list[float]:
        groups = zip(self.weights.tables, features(reading), strict=True)
        return [sum(parts) for parts in zip(*(table.scores(buckets) for table, buckets in groups), strict=True)]


def interpret(outputs: Sequence[float]) -> Assessment:
    rest = iter(outputs)
    demands, kinds, ambiguities, follows, reactions = (_softmax(list(islice(rest, len(h)))) for h in HEADS.values())
    return Assessment(
        demands=tuple(demands),
        kind=KINDS[kinds.index(max(kinds))],
        ambiguity=AMBIGUITIES[ambiguities.index(max(ambiguities))],
        follows=follows[1],
        reaction=REACTIONS[reactions.index(max(reactions))],
    )


def _softmax(logits: list[float]) -> list[float]:
    top = max(logits)
    odds = [exp(logit - top) for logit in logits]
    total = sum(odds)
    return [each / total for each in odds]
