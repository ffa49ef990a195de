"""The linear model of a prompt's text: ridge regression on hashed features, for all labels at once."""

import numpy as np
from scipy import linalg, sparse

from routerd.routing.assessment import KINDS
from routerd.routing.features import BUCKETS, features
from routerd.routing.reading import read
from routerd.routing.weights import ZERO, Table
from scripts.training.examples import Example

GROUP_WEIGHTS = (1.0, 1.0, 0.3)
RIDGE = 3.0
WRITTEN_WEIGHT = 1.0


def targets(label: dict) -> list[float]:
    return [
        *(label["demand"] >= level for level in (1, 2, 3)),
        *(label["kind"] == kind for kind in KINDS),
        ("low", "medium", "high").index(label["ambiguity"]),
        label["follows"],
        label["reaction"] == "good",
        label["reaction"] == "bad",
    ]


def presence(rows: list[set[int]], size: int) -> sparse.csr_array:
    columns = np.fromiter((bucket for row in rows for bucket in sorted(row)), np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), size))


def fit(examples: list[Example]) -> tuple[tuple[Table, ...], np.ndarray]:
    """The tables, and each example's scores from a model that never saw its group."""
    found = [features(read(example.prompt.text)) for example in examples]
    known = np.array([example.label is not None for example in examples])
    labelled = [example for example in examples if example.label]
    rarities, blocks = [], []
    for number, (size, weight) in enumerate(zip(BUCKETS, GROUP_WEIGHTS, strict=True)):
        present = presence([groups[number] for groups in found], size)
        rarity = np.round((1 + np.log((1 + known.sum()) / (1 + present[known].sum(0)))) ** 2).astype(np.float32)
        norms = np.sqrt(np.maximum(present @ rarity, 1))
        rarities.append(rarity)
        blocks.append(sparse.diags_array(weight / norms) @ present @ sparse.diags_array(np.sqrt(rarity)))
    everything = sparse.hstack(blocks, format="csr")
    x = everything[known]
    y = np.array([targets(example.label) for example in labelled], np.float32)
    y -= y.mean(0)

    kernel = (x @ x.T).toarray()
    kernel[np.diag_indices_from(kernel)] += [RIDGE / (WRITTEN_WEIGHT if e.source else 1) for e in labelled]
    inverse = linalg.inv(kernel, overwrite_a=True, check_finite=False)
    duals = inverse @ y
    coefficients = x.T @ duals

    # Leaving a group out of a ridge regression has a closed form, so nothing is fitted twice.
    scores = np.zeros((len(examples), y.shape[1]), np.float32)
    groups = np.array([example.group for example in examples])
    for group in np.unique(groups):
        out = np.flatnonzero(groups[known] == group)
        without = duals - inverse[:, out] @ linalg.solve(inverse[np.ix_(out, out)], duals[out])
        scores[groups == group] = everything[groups == group] @ (x.T @ without)

    parts = np.split(coefficients, np.cumsum(BUCKETS)[:-1])
    return tuple(map(_table, parts, rarities, GROUP_WEIGHTS)), scores


def _table(coefficients: np.ndarray, rarity: np.ndarray, weight: float) -> Table:
    values = coefficients * np.sqrt(rarity)[:, None] * weight
    scales = np.maximum(np.abs(values).max(0), 1e-9) / (ZERO - 1)
    rows = np.column_stack([np.round(values / scales) + ZERO, rarity]).astype(np.uint8)
    return Table(rows.tobytes(), tuple(scales.tolist()))
