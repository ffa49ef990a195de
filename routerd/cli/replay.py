from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from routerd.cli import options
from routerd.cli.output import progress, say, show_json, table
from routerd.errors import UserError
from routerd.figures import dollars
from routerd.home import Home
from routerd.ledger.repository import repository_of

if TYPE_CHECKING:
    from routerd.routing.policy import Dial
    from routerd.routing.recorded import RecordedTurn
    from routerd.routing.score import Report

TURNS_A_REDRAW = 200
SHARES = {"under": "under_served", "far under": "far_under_served", "over": "over_served", "hard served": "hard_served"}


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@click.option(
    "--routes",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT",
    help="Write each turn's session, index, model and effort here, one JSON object a line.",
)
@click.option("--dial", type=click.Choice(["economy", "balanced", "quality"]), help="Try another dial than your own.")
@options.days
@options.only_path
@options.as_json
def command(
    file: Path | None, routes: Path | None, dial: "Dial | None", days: int | None, path: Path | None, as_json: bool
) -> None:
    """Show what routerd would have done with past turns, and at what cost.

    FILE holds one turn a line, as `routerctl export-benchmark` writes them. With no FILE, your own Claude Code
    transcripts are imported and replayed. No model is called: costs are simulated at list prices.

    \b
    Example:
      routerctl replay --days 30
    """
    import msgspec

    from routerd import config
    from routerd.routing.assessor import Assessor
    from routerd.routing.catalog import Catalog
    from routerd.routing.replay import replay
    from routerd.routing.router import Router
    from routerd.routing.score import score

    if file and (days or path):
        raise UserError("--days and --path pick from your own history, not from a file. Leave them out, or the file.")
    if file and routes and routes.exists() and routes.samefile(file):
        raise UserError(f"--routes would overwrite {file}. Name another file.")
    settings = config.load(Home())
    policy = msgspec.structs.replace(settings.routing, dial=dial or settings.routing.dial)
    router = Router(policy, Catalog.load(settings.models), Assessor.load())
    turns = _read(file) if file else _history(days, path)
    with progress("Replaying") as move:
        decisions = replay(router, _counted(turns, move))
        report = score(router.catalog, turns, decisions)
    if routes:
        chosen = [
            {"session": turn.session, "index": turn.index, "model": made.route.model, "effort": made.route.effort}
            for turn, made in zip(turns, decisions, strict=True)
        ]
        try:
            routes.write_bytes(msgspec.json.Encoder().encode_lines(chosen))
        except OSError as error:
            raise UserError(f"cannot write {routes}: {error.strerror}. Give --routes another path.") from error
    if as_json:
        show_json(msgspec.to_builtins(report) | {"dial": policy.dial})
    elif turns:
        _show(report, policy.dial)
    else:
        say(
            f"{file} holds no turns."
            if file
            else "No turns found. Use Claude Code for a while, or name a file of turns."
        )


def _read(file: Path) -> list["RecordedTurn"]:
    from routerd.routing.recorded import parse

    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        return parse(lines, str(file))


def _history(days: int | None, path: Path | None) -> list["RecordedTurn"]:
    from routerd.cli.export_benchmark import past_turns
    from routerd.cli.import_ import bring_in
    from routerd.routing.recorded import parse

    home = Home()
    bring_in(home)
    with progress("Reading your history") as move:
        move(0, 1)
        pages = past_turns(home, days, repository_of(path) if path else None)
        return parse((line for page in pages for line in page.split("\n")), "your history")


def _counted(turns: list["RecordedTurn"], move: Callable[[int, int], None]) -> Iterator["RecordedTurn"]:
    for done, turn in enumerate(turns):
        if done % TURNS_A_REDRAW == 0:
            move(done, len(turns))
        yield turn


def _show(report: "Report", dial: str) -> None:
    say(f"{report.turns:,} turns in {report.sessions:,} sessions, on the {dial} dial", bold=True)
    say()
    shares = SHARES if report.labelled else {}
    rows = [
        [
            name,
            dollars(found.cost),
            *(_percent(share) for share in (found.saved, found.saved_same_tokens)),
            *(_percent(getattr(found, field)) for field in shares.values()),
        ]
        for name, found in (
            ("routerd", report.routed),
            ("your default", report.default),
            *((f"always {route}", found) for route, found in report.fixed.items()),
        )
    ]
    table(["", ">cost", ">saved", ">at same tokens", *(f">{heading}" for heading in shares)], rows)
    say()
    table(["route", ">turns", ">share"], [[r, f"{n:,}", f"{n / report.turns:.0%}"] for r, n in report.routes.items()])
    say()
    if report.unpriced:
        say(f"{report.unpriced:,} turns are left out of the costs: their model has no price. Set one in [models.NAME].")
    if report.labelled < report.turns:
        say("With no label, a turn is judged by routerd's own assessment, so how well routes served is not measured.")
    say('Simulated at list prices, with turns that fell short done again. "Saved" also counts extra steps.', dim=True)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1f}%"
