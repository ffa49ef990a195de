"""Estimate what a prompt asks for: a linear model scores its text, and two small networks add the session."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import exp
from operator import mul
from pathlib import Path
from typing import Final

import msgspec
from msgspec.structs import replace

from routerd.routing import signals
from routerd.routing.assessment import AMBIGUITIES, DEMANDS, KINDS, Assessment, PastTurn
from routerd.routing.facts import Prompt
from routerd.routing.features import features
from routerd.routing.offer import accepted, agrees
from routerd.routing.reading import Reading, read
from routerd.routing.weights import Weights

WEIGHTS = Path(__file__).with_name("assessor.msgpack")
REACTIONS: Final = ("none", "good", "bad")
SIZES = (0.1, 0.35, 0.8, 1.8, 5.0)
# A network's outputs, in order: one for each value of each label.
HEADS: dict[str, Sequence[object]] = {
    "demand": range(len(DEMANDS)),
    "kind": KINDS,
    "ambiguity": AMBIGUITIES,
    "follows": (False, True),
    "reaction": REACTIONS,
    "size": SIZES,
}
SPANS = [slice(*ends) for ends in pairwise(accumulate(map(len, HEADS.values()), initial=0))]

SURE_REACTION = 0.55  # a false "bad" costs money and teaches the wrong thing, so precision comes first
OFFER_TRUST = 0.8  # the share of a "yes" that is judged by the offer it accepts

# Concepts, from scripts/training/concepts.txt.
EDITING = frozenset({"add", "change", "remove", "fix", "build", "refactor", "slip"})
COSMETIC = frozenset({"typo", "docs", "rename", "format", "version", "text", "style"})
ERRANDS = frozenset({"git", "run", "lookup"})


class Assessor:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> "Assessor":
        return cls(msgspec.msgpack.decode(path.read_bytes(), type=Weights))

    def assess(
        self, prompt: Prompt, past: Sequence[PastTurn], *, context_tokens: int, gap_s: float | None
    ) -> Assessment:
        """`past` is the session's earlier turns, oldest first."""
        lexicon = self.weights.lexicon
        reading = read(prompt.text, lexicon)
        own = interpret(self._chances(prompt, reading, past, context_tokens, gap_s))
        own = replace(own, alters=_alters(own.kind, reading.request.concepts))
        if not (offer := accepted(reading, prompt.previous_reply, lexicon)):
            return own
        offered = interpret(self._chances(Prompt(offer), read(offer, lexicon), (), 0, None))
        return replace(own, demands=tuple(mix(own.demands, offered.demands, OFFER_TRUST)), kind=offered.kind)

    def _chances(
        self, prompt: Prompt, reading: Reading, past: Sequence[PastTurn], context_tokens: int, gap_s: float | None
    ) -> list[float]:
        weights = self.weights
        parts = [table.scores(buckets) for table, buckets in zip(weights.tables, features(reading), strict=True)]
        scores: list[float] = [sum(column) for column in zip(*parts, strict=True)]
        own = scores + signals.of_prompt(prompt, reading)
        inputs = own + signals.of_session(prompt, past, context_tokens, gap_s, leaning(scores, reading))
        recorded, written = (
            [chance for span in SPANS for chance in _softmax(outputs[span])]
            for outputs in (weights.recorded(inputs), weights.written(inputs))
        )
        return mix(recorded, written, _softmax([0, *weights.style(own)])[1])


def leaning(scores: Sequence[float], reading: Reading) -> list[float]:
    return [agrees(reading), scores[signals.BAD], scores[signals.FOLLOWS]]


def mix(first: Sequence[float], second: Sequence[float], share: float) -> list[float]:
    return [a + share * (b - a) for a, b in zip(first, second, strict=True)]


def interpret(chances: Sequence[float]) -> Assessment:
    demands, kinds, ambiguities, follows, reactions, sizes = (chances[span] for span in SPANS)
    return Assessment(
        demands=tuple(demands),
        kind=KINDS[kinds.index(max(kinds))],
        ambiguity=AMBIGUITIES[ambiguities.index(max(ambiguities))],
        follows=follows[1],
        reaction=REACTIONS[reactions.index(max(reactions))] if max(reactions) >= SURE_REACTION else "none",
        size=sum(map(mul, sizes, SIZES)),
    )


def _alters(kind: str, concepts: list[str]) -> bool:
    """Demand and kind do not tell "round down instead" from "make it blue": both are easy tweaks."""
    if kind in ("chat", "docs", "question", "tests") or (kind == "chore" and ERRANDS.intersection(concepts)):
        return False
    return bool(EDITING.intersection(concepts)) and COSMETIC.isdisjoint(concepts)


def _softmax(logits: list[float]) -> list[float]:
    top = max(logits)
    odds = [exp(logit - top) for logit in logits]
    total = sum(odds)
    return [each / total for each in odds]
