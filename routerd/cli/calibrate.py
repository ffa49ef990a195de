from pathlib import Path
from typing import Any

import click

from routerd.cli import options
from routerd.cli.output import fields, say, show_json, table
from routerd.daemon.client import call
from routerd.home import Home
from routerd.ledger.repository import repository_of
from routerd.routing.assessment import DEMANDS

MAX_UNCLEAR = 5


@click.command()
@options.days
@options.only_path
@options.as_json
def command(days: int | None, path: Path | None, as_json: bool) -> None:
    """Compare predicted with observed failure, and show which signals matter.

    It also shows what was learned here. Only turns with an outcome count, and a turn can go badly on any route,
    so expect the observed share to lie above the predicted one. What matters is that the two rise together. It changes
    nothing.

    \b
    Example:
      routerctl calibrate --days 90
    """
    report = call(Home(), "/learning/calibrate", {"days": days, "repository": path and repository_of(path)})
    folder = path or Path.cwd()
    learned = call(Home(), "/learning/experience", {"folder": str(folder)})
    if as_json:
        return show_json(report | {"learned": learned})
    say(report["summary"], bold=report["enough"])
    if report["enough"]:
        _show_prediction(report)
        _show_signals(report["signals"])
    _show_learned(learned, repository_of(folder))
    return None


def _show_prediction(report: dict[str, Any]) -> None:
    ranking = report["ranking"]
    say()
    table(
        ["chance of too weak a route", ">turns", ">predicted", ">went badly", ">95% interval"],
        [
            [
                *(f"{band['start']:.0%} to {band['end']:.0%}", f"{band['turns']:,}"),
                *(f"{band['predicted']:.0%}", f"{band['observed']:.0%}", f"{band['low']:.0%} to {band['high']:.0%}"),
            ]
            for band in report["bands"]
        ],
    )
    say()
    fields(
        [
            ("outcomes", f"{report['good']:,} good, {report['bad']:,} bad"),
            ("from", ", ".join(f"{kind} {count:,}" for kind, count in report["evidence"].items())),
            ("AUC", f"{ranking['auc']:.2f} ({ranking['low']:.2f} to {ranking['high']:.2f}); 0.50 is chance"),
            ("Brier score", f"{report['brier']:.3f}; 0 is perfect"),
        ]
    )


def _show_signals(signals: list[dict[str, Any]]) -> None:
    clear = sum(signal["effect"] != "unclear" for signal in signals)
    say()
    if not clear:
        say(f"No signal adds to the prediction beyond chance, of {len(signals)} that had enough turns to test.")
        return
    table(
        ["signal", ">turns", ">went badly", ">expected", "effect"],
        [
            [each["name"], f"{each['turns']:,}", f"{each['bad']:,}", f"{each['expected']:.1f}", each["effect"]]
            for each in signals[: clear + MAX_UNCLEAR]
        ],
    )
    say()
    say("`routerctl tune` proposes an edit where one would help.", dim=True)


def _show_learned(learned: dict[str, Any], repository: str) -> None:
    shifts = {"all work": learned["repository"]} if learned["repository"] else {}
    shifts |= {f"{group} {name}": shift for group in ("area", "kind") for name, shift in learned[f"{group}s"].items()}
    if shifts:
        say()
        table(
            [f"learned in {repository}", ">log-odds", ">good", ">bad"],
            [[name, f"{s['log_odds']:+.2f}", f"{s['good']:.0f}", f"{s['bad']:.0f}"] for name, s in shifts.items()],
        )
    if set(learned["sizes"]) != {1}:
        sizes = ", ".join(f"{name} {size:.2f}" for name, size in zip(DEMANDS, learned["sizes"], strict=True))
        say()
        say(f"Turn sizes here, against the default ones: {sizes}.")
