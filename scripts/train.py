"""Train the assessor.

uv run --group train python -m scripts.train TURNS.jsonl [--check]
"""

import argparse
from pathlib import Path

import msgspec

from routerd.routing.assessor import WEIGHTS, Assessor
from scripts.training.evaluation import figures, out_of_fold
from scripts.training.examples import DERIVED, folds, recorded, written
from scripts.training.fitting import fit


def save(assessor: Assessor, path: Path) -> None:
    unfinished = path.with_suffix(".tmp")
    unfinished.write_bytes(msgspec.msgpack.encode(assessor.weights))
    unfinished.replace(path)


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("turns", type=Path, help="labelled conversations, one turn a line")
    parser.add_argument("--folds", type=int, default=10, help="how many parts to split the authors into")
    parser.add_argument("--cache", type=Path, help="keep the folds' assessors in this folder, and reuse them")
    return parser


def fold_assessors(turns: Path, count: int, cache: Path | None) -> list[tuple[frozenset[str], Assessor]]:
    """For each fold, its authors and an assessor trained without them. Those found in `cache` are not retrained."""
    examples = recorded(turns) + written()
    trained = []
    for number, held_out in enumerate(folds(examples, count)):
        path = cache and cache / f"fold-{number}-of-{count}.msgpack"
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
    parser = options(__doc__)
    parser.add_argument("--check", action="store_true", help="cross-validate instead, and leave the weights alone")
    arguments = parser.parse_args()
    examples = recorded(arguments.turns) + written()
    if not arguments.check:
        save(fit(examples), WEIGHTS)
        return
    judged = out_of_fold(examples, fold_assessors(arguments.turns, arguments.folds, arguments.cache))
    real = figures([pair for pair in judged if not pair[0].source])
    made_up = figures([pair for pair in judged if pair[0].source not in ("", *DERIVED)])
    print(f"{'':32} recorded  written")
    for name in real:
        print(f"{name:32} {real[name]:8.3f} {made_up[name]:8.3f}")


if __name__ == "__main__":
    main()
