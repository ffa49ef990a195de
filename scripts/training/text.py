"""The linear model of a prompt's text: ridge regression on hashed features, for all labels at once.

Recorded and written prompts differ in style and in how often they are hard. So each feature has a weight that both
share and a weight for each alone, and the network is told how much a prompt reads like a written one.
"""

from math import log

import numpy as np
from scipy import linalg, sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from routerd.routing import signals
from routerd.routing.assessment import AMBIGUITIES, KINDS
from routerd.routing.features import BUCKETS, features
from routerd.routing.reading import Reading
from routerd.routing.weights import ZERO, Table
from scripts.training.examples import Example

GROUP_WEIGHTS = (0.8, 0.8, 0.45, 0.4, 0.25)
SHAPE_WEIGHT = 0.3
AUTHOR_WEIGHT = 0.3
RIDGE = 3.0
CONTRASTED = 5  # the first targets, which also get a score for how the two sources differ
USUAL_SIZE = 0.6


def targets(label: dict) -> list[float]:
    return [
        *(label["demand"] >= level for level in (1, 2, 3)),
        label["reaction"] == "bad",
        label["follows"],
        label["reaction"] == "good",
        AMBIGUITIES.index(label["ambiguity"]),
        log(label.get("size", USUAL_SIZE)),
        *(label["kind"] == kind for kind in KINDS),
    ]


def fit(examples: list[Example], readings: list[Reading]) -> tuple[tuple[Table, ...], np.ndarray]:
    """The tables, and each example's scores from a model that never saw its group."""
    known = np.array([example.label is not None for example in examples])
    groups = np.array([example.group for example in examples])
    everything, rarities = _matrix(readings, known)
    x = everything[known]
    y = np.array([targets(example.label) for example in examples if example.label], np.float32)
    shapes = np.array([signals.of_prompt(e.prompt, r) for e, r in zip(examples, readings, strict=True)], np.float32)
    written = np.array([bool(example.source) for example in examples])
    side = np.where(written[known], 1, -1).astype(np.float32)[:, None]

    def coefficients(duals: np.ndarray) -> np.ndarray:
        return x.T @ np.hstack([1.5 * duals, 0.5 * side * duals[:, :CONTRASTED]])

    inverse = _inverse_kernel(x, shapes[known], side, groups[known])
    duals = inverse @ y
    scores = np.zeros((len(examples), y.shape[1] + CONTRASTED))
    for group in np.unique(groups):  # Leaving a group out has a closed form, so nothing is fitted twice.
        out = np.flatnonzero(groups[known] == group)
        without = duals - inverse[:, out] @ linalg.solve(inverse[np.ix_(out, out)], duals[out])
        scores[groups == group] = everything[groups == group] @ coefficients(without)

    style, target = Ridge(1, fit_intercept=False, solver="lsqr"), np.where(written, 1.0, -1.0)
    styles = cross_val_predict(style, everything, target, groups=groups, cv=GroupKFold())
    columns = np.column_stack([coefficients(duals), style.fit(everything, target).coef_])
    tables = map(_table, np.split(columns, np.cumsum(BUCKETS)[:-1]), rarities, GROUP_WEIGHTS)
    return tuple(tables), np.column_stack([scores, styles])


def _matrix(readings: list[Reading], known: np.ndarray) -> tuple[sparse.csr_array, list[np.ndarray]]:
    """A row for each prompt, in which rare features count more and each group has a fixed length."""
    blocks, rarities = [], []
    for rows, size, weight in zip(zip(*map(features, readings), strict=True), BUCKETS, GROUP_WEIGHTS, strict=True):
        columns = np.fromiter((bucket for row in rows for bucket in sorted(row)), np.int32)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        present = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), size))
        rarity = np.round((1 + np.log((1 + known.sum()) / (1 + present[known].sum(0)))) ** 2).astype(np.float32)
        norms = np.sqrt(np.maximum(present @ rarity, 1))
        blocks.append(sparse.diags_array(weight / norms) @ present @ sparse.diags_array(np.sqrt(rarity)))
        rarities.append(rarity)
    return sparse.hstack(blocks, format="csr"), rarities


def _inverse_kernel(x: sparse.csr_array, shapes: np.ndarray, side: np.ndarray, groups: np.ndarray) -> np.ndarray:
    kernel = (x @ x.T).toarray()
    # Words get no credit for what a prompt's length and shape explain.
    shapes = SHAPE_WEIGHT * (shapes - shapes.mean(0)) / (shapes.std(0) + 0.1)
    kernel += shapes @ shapes.T + 1
    kernel *= 1.5 + 0.5 * (side @ side.T)
    # Nor for how hard their author's work tends to be.
    for group in np.unique(groups):
        kernel[np.ix_(groups == group, groups == group)] += AUTHOR_WEIGHT
    kernel[np.diag_indices_from(kernel)] += RIDGE
    return linalg.inv(kernel, overwrite_a=True, check_finite=False, assume_a="pos")


def _table(coefficients: np.ndarray, rarity: np.ndarray, weight: float) -> Table:
    values = coefficients * np.sqrt(rarity)[:, None] * weight
    scales = np.maximum(np.abs(values).max(0), 1e-9) / (ZERO - 1)
    rows = np.column_stack([np.round(values / scales) + ZERO, rarity]).astype(np.uint8)
    return Table(rows.tobytes(), tuple(scales.tolist()))
