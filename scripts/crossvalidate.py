"""Measure routing on conversations by authors whom the assessor has not seen.

uv run --group train python -m scripts.crossvalidate TURNS.jsonl [--routes OUT]
"""

import json
from pathlib import Path

import msgspec

from routerd.cli.output import table
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.decision import Decision
from routerd.routing.ladder import HARD
from routerd.routing.policy import DIALS, Policy
from routerd.routing.recorded import RecordedTurn
from routerd.routing.replay import replay
from routerd.routing.route import Route
from routerd.routing.router import Router
from routerd.routing.score import FIXED, Score, summarise, tallies
from scripts.train import fold_assessors, options

HARDER_SHARE = 0.13
FIGURES = ("under_served", "far_under_served", "hard_served", "saved", "saved_same_tokens")


def out_of_fold(
    policy: Policy, turns: list[RecordedTurn], authors: list[str], folds: list[tuple[frozenset[str], Assessor]]
) -> list[Decision]:
    decisions: dict[int, Decision] = {}
    for held_out, assessor in folds:
        numbers = [number for number, author in enumerate(authors) if author in held_out]
        router = Router(policy, Catalog.load(), assessor)
        decisions.update(zip(numbers, replay(router, [turns[number] for number in numbers]), strict=True))
    return [decisions[number] for number in range(len(turns))]


def scores(turns: list[RecordedTurn], routes: list[Route]) -> tuple[Score, Score]:
    """As labelled, and with the hard turns weighted up to HARDER_SHARE of all."""
    catalog = Catalog.load()
    demands = [[float(each == turn.label.demand) for each in range(HARD + 1)] for turn in turns]
    found = tallies(catalog, turns, routes, demands)
    rows = list(zip(turns, found, tallies(catalog, turns, [turn.default for turn in turns], demands), strict=True))
    share = sum(chances[HARD] for chances in demands) / len(turns)
    weight = HARDER_SHARE / (1 - HARDER_SHARE) * (1 - share) / share
    return summarise(rows), summarise(rows, [weight if chances[HARD] else 1.0 for chances in demands])


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--routes", type=Path, help="write the default dial's routes here, for an outside scorer")
    arguments = parser.parse_args()

    lines = [json.loads(line) for line in arguments.turns.read_text(encoding="utf-8").splitlines() if line.strip()]
    turns, authors = msgspec.convert(lines, list[RecordedTurn]), [line["author"] for line in lines]
    folds = fold_assessors(arguments.turns, arguments.folds, arguments.cache)
    routes = {dial: [made.route for made in out_of_fold(Policy(dial), turns, authors, folds)] for dial in DIALS}
    if arguments.routes:
        rows = zip(turns, routes[Policy().dial], strict=True)
        chosen = [{"session": t.session, "index": t.index, "model": r.model, "effort": r.effort} for t, r in rows]
        arguments.routes.write_bytes(msgspec.json.Encoder().encode_lines(chosen))

    routes |= {f"always {route}": [route] * len(turns) for route in FIXED}
    results = {name: scores(turns, chosen) for name, chosen in routes.items()}
    for part, title in enumerate(("as labelled", f"{HARDER_SHARE:.0%} hard")):
        rows = [[name, *(f"{getattr(pair[part], each):.1f}" for each in FIGURES)] for name, pair in results.items()]
        table([title, *(f">{each}" for each in FIGURES)], rows)
        print()


if __name__ == "__main__":
    main()
