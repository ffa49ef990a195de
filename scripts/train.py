"""Train the assessor.

uv run --group train python scripts/train.py TURNS.jsonl
"""

import argparse
from pathlib import Path

import msgspec

from routerd.routing.assessor import WEIGHTS, Assessor
from scripts.training.examples import folds, recorded, written
from scripts.training.fitting import fit


def save(assessor: Assessor, path: Path) -> None:
    unfinished = path.with_suffix(".tmp")
    unfinished.write_bytes(msgspec.msgpack.encode(assessor.weights))
    unfinished.replace(path)


def fold_assessors(turns: Path, cache: Path | None = None) -> list[tuple[frozenset[str], Assessor]]:
    """For each fold, its authors and an assessor trained without them. Those found in `cache` are not retrained."""
    examples = recorded(turns) + written()
    trained = []
    for number, held_out in enumerate(folds(examples)):
        path = cache and cache / f"fold-{number}.msgpack"
        if path and path.exists():
            assessor = Assessor.load(path)
        else:
            assessor = fit([example for example in examples if example.group not in held_out])
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                save(assessor, path)
        trained.append((held_out, assessor))
    return trained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("turns", type=Path, help="labelled conversations, one turn a line")
    arguments = parser.parse_args()
    save(fit(recorded(arguments.turns) + written()), WEIGHTS)


if __name__ == "__main__":
    main()
