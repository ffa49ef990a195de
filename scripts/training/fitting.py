"""Fit a whole assessor, showing it earlier turns as it will see them live: assessed, not labelled."""

from collections import defaultdict

import numpy as np

from routerd.routing import signals
from routerd.routing.assessment import PastTurn
from routerd.routing.assessor import Assessor, interpret
from routerd.routing.reading import read
from routerd.routing.weights import Weights
from scripts.training import network, text
from scripts.training.examples import Example

ROUNDS = 3


def fit(examples: list[Example]) -> Assessor:
    tables, scores = text.fit(examples)
    own = np.hstack([scores, [signals.of_prompt(e.prompt, read(e.prompt.text)) for e in examples]])
    known = np.array([example.label is not None for example in examples])
    labels = [example.label for example in examples if example.label]
    importance = np.array([0.5 if example.source else 1.0 for example in examples])
    # The first round knows no past; each later one sees the assessments of the round before.
    sessions = [signals.of_session((), e.context_tokens, e.gap_s) for e in examples]
    for _ in range(ROUNDS):
        inputs = np.hstack([own, sessions])
        fitted = network.fit(inputs[known], labels, importance[known])
        pasts = defaultdict(list)
        sessions = []
        for example, outputs in zip(examples, network.apply(fitted, inputs).tolist(), strict=True):
            sessions.append(signals.of_session(pasts[example.session], example.context_tokens, example.gap_s))
            pasts[example.session].append(PastTurn(interpret(outputs), **example.counts))
    return Assessor(Weights(tables, fitted))
