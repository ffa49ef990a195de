"""Fit a whole assessor, showing it earlier turns as it will see them live: assessed, not labelled."""

from collections import defaultdict

import numpy as np
from sklearn.linear_model import LogisticRegression

from routerd.routing import signals
from routerd.routing.assessment import PastTurn
from routerd.routing.assessor import Assessor, interpret, leaning
from routerd.routing.reading import read
from routerd.routing.weights import Layer, Weights
from scripts.training import network, text
from scripts.training.examples import Example
from scripts.training.lexicon import LEXICON
from scripts.training.network import Recipe

ROUNDS = 3
WRITTEN_ODDS = 0.25  # written prompts are over half of the examples, but real use is mostly like the recorded ones
# Real labels are noisy and come from few authors, so their network is held tighter.
RECORDED = Recipe(hidden=12, decay=0.04, smoothing=0.01, other=0.02, emphasis=2)
# Hard work is far more common among the written prompts than in real use.
WRITTEN = Recipe(hidden=32, decay=0.004, smoothing=0.003, other=0.6, prior=(1, 1, 0.8, 0.3))


def fit(examples: list[Example]) -> Assessor:
    readings = [read(example.prompt.text, LEXICON) for example in examples]
    tables, scores = text.fit(examples, readings)
    own = np.hstack([scores, [signals.of_prompt(e.prompt, r) for e, r in zip(examples, readings, strict=True)]])
    leanings = list(map(leaning, scores.tolist(), readings))
    known = np.array([example.label is not None for example in examples])
    labels = [example.label for example in examples if example.label]
    is_written = np.array([bool(example.source) for example in examples])[known]

    style = LogisticRegression(max_iter=1000).fit(own[known], is_written)
    style.intercept_ += np.log(WRITTEN_ODDS)
    share = style.predict_proba(own)[:, 1:]
    chances = None  # The first round knows no past; each later one sees the assessments of the round before.
    for _ in range(ROUNDS):
        inputs = np.hstack([own, _sessions(examples, leanings, chances)])
        recorded = network.fit(inputs[known], labels, is_written, RECORDED)
        written = network.fit(inputs[known], labels, ~is_written, WRITTEN)
        chances = (1 - share) * network.chances(recorded, inputs) + share * network.chances(written, inputs)
    gate = Layer((tuple(style.coef_[0].tolist()),), tuple(style.intercept_.tolist()))
    return Assessor(Weights(tables, recorded, written, gate, LEXICON))


def _sessions(examples: list[Example], leanings: list[list[float]], chances: np.ndarray | None) -> list[list[float]]:
    pasts: dict[str, list[PastTurn]] = defaultdict(list)
    rows = []
    for number, example in enumerate(examples):
        past = pasts[example.session]
        rows.append(signals.of_session(example.prompt, past, example.context_tokens, example.gap_s, leanings[number]))
        if chances is not None:
            past.append(PastTurn(interpret(chances[number].tolist()), **example.counts))
    return rows
