"""How well the assessor judges prompts that it was not trained on."""

from collections import defaultdict

import numpy as np
from sklearn.metrics import roc_auc_score

from routerd.routing.assessment import Assessment, PastTurn
from routerd.routing.assessor import Assessor
from scripts.training.examples import Example

Judged = list[tuple[Example, Assessment]]
LEVELS = (1, 2, 3)
CALIBRATION_BINS = 10


def out_of_fold(examples: list[Example], folds: list[tuple[frozenset[str], Assessor]]) -> Judged:
    judged = []
    pasts: dict[str, list[PastTurn]] = defaultdict(list)
    for example in examples:
        assessor = next(assessor for held_out, assessor in folds if example.group in held_out)
        past = pasts[example.session]
        found = assessor.assess(example.prompt, past, context_tokens=example.context_tokens, gap_s=example.gap_s)
        past.append(PastTurn(found, **example.counts))
        if example.label:
            judged.append((example, found))
    return judged


def figures(judged: Judged) -> dict[str, float]:
    def true(name: str) -> np.ndarray:
        return np.array([example.label[name] for example, _ in judged])

    def said(name: str) -> np.ndarray:
        return np.array([getattr(found, name) for _, found in judged])

    above = {level: (true("demand") >= level, said("demands")[:, level:].sum(1)) for level in LEVELS}
    result = {f"AUC, demand at least {level}": roc_auc_score(*above[level]) for level in LEVELS}
    result |= {f"calibration error, at least {level}": _calibration_error(*above[level]) for level in LEVELS}
    result["log loss, demand"] = -np.log(said("demands")[np.arange(len(judged)), true("demand")]).mean()
    result |= {f"accuracy, {name}": np.mean(true(name) == said(name)) for name in ("demand", "kind", "ambiguity")}
    result["AUC, follows"] = roc_auc_score(true("follows"), said("follows"))
    for reaction in ("bad", "good"):
        was, seemed = true("reaction") == reaction, said("reaction") == reaction
        result[f"precision, {reaction} reaction"] = was[seemed].mean()
        result[f"recall, {reaction} reaction"] = seemed[was].mean()
    return result


def _calibration_error(happened: np.ndarray, chances: np.ndarray) -> float:
    """The mean gap between chance and frequency, over bins of equal size."""
    bins = np.array_split(np.argsort(chances), CALIBRATION_BINS)
    return np.mean([abs(happened[each].mean() - chances[each].mean()) for each in bins])
