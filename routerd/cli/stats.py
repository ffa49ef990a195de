from pathlib import Path
from typing import Any

import click

from routerd.cli import options
from routerd.cli.output import fields, moment, say, show_json, table
from routerd.daemon.client import call
from routerd.figures import counted, dollars
from routerd.home import Home
from routerd.ledger.repository import repository_of

MAX_ROWS = 8
SPENDING = {
    "cache_read": "cache reads",
    "cache_write": "cache writes",
    "output": "output",
    "input": "uncached input",
    "overhead": "titles, compaction, other",
    "subagents": "of which subagents",
    "switches": "of which switches",
    "shadow": "of which shadow runs",
}


@click.command()
@click.option("--misroutes", is_flag=True, help="List routes that were too weak or too strong, and wasted switches.")
@options.days
@options.only_path
@options.as_json
def command(misroutes: bool, days: int | None, path: Path | None, as_json: bool) -> None:
    """Show what your turns cost, what routing saved, and how each route did.

    Savings are against your own default route with its own cache. The range runs between counting the same tokens and
    allowing for the extra steps that a weaker model or a higher effort takes.

    \b
    Example:
      routerctl stats --days 7
    """
    repository = path and repository_of(path)
    stats = call(Home(), "/ledger/stats", {"days": days, "repository": repository})
    if stats["problem"]:
        say(f"Warning: {stats['problem']}", colour="yellow", err=True)
    scope = (f" in the last {counted(days, 'day')}" if days else "") + (f" in {repository}" if repository else "")
    if as_json:
        show_json(stats)
    elif not stats["routes"]:
        say(f"No turns{scope}. `routerctl import` reads your past sessions, and `routerctl install` routes new ones.")
    elif misroutes:
        _show_misroutes(stats, scope)
    else:
        say(f"{counted(stats['turns'], 'turn')} and {counted(stats['subagents'], 'subagent run')}{scope}", bold=True)
        _show_money(stats)
        for heading in ("route", "kind", "area"):
            _show_groups(heading, stats[f"{heading}s"][: None if heading == "route" else MAX_ROWS], stats["cost_usd"])
        say()
        say("Dollars are list prices. On a subscription they stand for quota, not for a bill.", dim=True)


def _show_money(stats: dict[str, Any]) -> None:
    cost, tokens, unpriced = stats["cost_usd"], stats["tokens"], stats["unpriced_requests"]
    missing = (
        f", without {counted(unpriced, 'request')} to models with no price (set one in [models.NAME])"
        if unpriced
        else ""
    )
    say()
    fields(
        [
            ("cost", dollars(cost) + missing),
            _saving(stats["saved_usd"], cost),
            (
                "routed",
                f"{stats['changed']:,} moved off your default, of which {stats['redone']:,} went badly (a loss)",
            ),
            *(
                (f"always {name.capitalize()}", _range(span["low"], span["high"]))
                for name, span in stats["always_usd"].items()
            ),
            (
                "tokens",
                ", ".join(f"{tokens[n]:,} {SPENDING[n]}" for n in ("cache_read", "cache_write", "output", "input")),
            ),
        ]
    )
    say()
    spent = (stats["spent_on"] | stats["of_which"]).items()
    table(["spent on", ">cost", ">share"], [[SPENDING[n], dollars(usd), _share(usd, cost)] for n, usd in spent if usd])


def _saving(saved: dict[str, float], cost: float) -> tuple[str, str]:
    low, high = saved["low"], saved["high"]
    if low == high == 0:
        return "saved", "nothing"
    name, ends = ("lost", (-high, -low)) if high <= 0 else ("saved", (low, high))
    shares = [_share(end, cost + (end if name == "saved" else -end)) for end in ends]
    return name, f"{_range(*ends)} ({' to '.join(dict.fromkeys(shares))}) against your default route"


def _show_groups(heading: str, groups: list[dict[str, Any]], cost: float) -> None:
    if groups:
        say()
        table(
            [heading, ">turns", ">subagents", ">cost", ">share", ">good", ">bad", ">success", ">moved up"],
            [
                [
                    *(group["name"], f"{group['turns']:,}", f"{group['subagents']:,}"),
                    *(dollars(group["cost_usd"]), _share(group["cost_usd"], cost)),
                    *(f"{group['good']:,}", f"{group['bad']:,}", _share(group["good"], group["good"] + group["bad"])),
                    f"{group['escalations']:,}",
                ]
                for group in groups
            ],
        )


def _show_misroutes(stats: dict[str, Any], scope: str) -> None:
    if not stats["misroutes"]:
        say(f"No misroutes{scope}. `routerctl feedback bad` marks one, and `routerctl shadow` looks for waste.")
        return
    fields([(cause, f"{count:,}") for cause, count in stats["misroutes"].items()])
    say()
    table(
        ["turn", "when", "cause", "route", "kind", "area", "evidence", ">cost", ">saved"],
        [
            [
                *(turn["id"][:8], moment(turn["at"])),
                *(turn[name] for name in ("cause", "route", "kind", "area", "evidence")),
                *(dollars(turn["cost_usd"]), dollars(turn["saved_usd"])),
            ]
            for turn in stats["latest_misroutes"]
        ],
    )


def _range(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys((dollars(low), dollars(high))))


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.0%}" if whole > 0 else "-"
