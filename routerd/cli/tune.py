import time
from pathlib import Path
from typing import Any

import click

from routerd.cli import options
from routerd.cli.output import say, show_diff, show_json, table
from routerd.daemon.client import call
from routerd.figures import dollars
from routerd.home import Home
from routerd.ledger.repository import repository_of

ACTIONS = {
    "apply": "/tune/apply",
    "dismiss": "/tune/dismiss",
    "undo": "/tune/undo",
    "reset_learning": "/learning/reset",
}


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--apply", is_flag=True, help="Make the proposals with these ids, or all. Each file is backed up first.")
@click.option("--dismiss", is_flag=True, help="Stop showing the proposals with these ids.")
@click.option("--undo", is_flag=True, help="Take back the edit or dismissal with this id, or the latest edit.")
@click.option("--reset-learning", is_flag=True, help="Forget learned shifts, turn sizes and imported team outcomes.")
@options.days
@options.only_path
@options.as_json
def command(ids: tuple[str, ...], days: int | None, path: Path | None, as_json: bool, **flags: bool) -> None:
    """Propose edits to your settings, from how your turns went.

    Each comes with its evidence and its effect on your replayed history. It also shows what each setting of the dial
    would have done. Without a flag it changes nothing.

    \b
    Example:
      routerctl tune --apply
    """
    action, *others = [name for name, given in flags.items() if given] or [""]
    if others:
        raise click.UsageError("Give only one of --apply, --dismiss, --undo and --reset-learning.")
    if ids and action not in ("apply", "dismiss", "undo"):
        raise click.UsageError("An ID goes with --apply, --dismiss or --undo.")
    if (action == "dismiss" and not ids) or (action == "undo" and len(ids) > 1):
        raise click.UsageError(f"Give --{action} one ID. `routerctl tune` lists them.")
    ids = tuple(id.lower() for id in ids)
    ask = {"days": days, "repository": path and repository_of(path), "ids": ids, "id": ids[0] if ids else None}
    answer = call(Home(), ACTIONS.get(action, "/tune/review"), ask)
    if as_json:
        show_json(answer)
    elif action == "apply":
        _show_applied(answer["applied"])
    elif action == "dismiss":
        for proposal in answer["dismissed"]:
            say(f"Dismissed: {proposal['title']}. `routerctl tune --undo {proposal['id']}` brings it back.")
    elif action == "undo":
        say(answer["message"])
    elif action:
        say(f"Learning starts afresh in {answer['repository'] or 'every repository'}. Your history is kept.")
    else:
        _show_review(answer)


def _show_review(review: dict[str, Any]) -> None:
    present = review["present"]
    say(review["summary"])
    waiting = [proposal for proposal in review["proposals"] if not proposal["dismissed"]]
    for proposal in waiting:
        outlook = proposal["outlook"]
        say()
        say(f"{proposal['id']}  {proposal['title']}", bold=True)
        for line in proposal["evidence"]:
            say(line)
        say(
            f"Replayed: {outlook['changed']:,} turns change route, the cost goes from {dollars(present['cost'])} to "
            f"{dollars(outlook['cost'])}, and the share expected to be too weak from "
            f"{present['too_weak']:.1f}% to {outlook['too_weak']:.1f}%."
        )
        show_diff(proposal["diff"])
    if review["turns"]:
        say()
        _show_dials(review)
    notes = [f"{each['id']}  dismissed: {each['title']}" for each in review["proposals"] if each["dismissed"]]
    for each in review["applied"]:
        notes.append(f"{each['id']}  applied {time.strftime('%Y-%m-%d', time.localtime(each['at']))}: {each['title']}")
    if waiting:
        notes.append("Nothing was changed. `routerctl tune --apply [ID]` makes these edits.")
    if notes:
        say("\n".join(["", *notes]), dim=True)


def _show_dials(review: dict[str, Any]) -> None:
    rows = []
    for dial, outlook in review["dials"].items():
        low, high = sorted((outlook["saved"], outlook["saved_same_tokens"]))
        rows.append(
            [
                *(f"{dial} (yours)" if dial == review["dial"] else dial, dollars(outlook["cost"])),
                *(f"{round(low)}% to {round(high)}%", f"{outlook['too_weak']:.1f}%", f"{outlook['changed']:,}"),
            ]
        )
    table(["dial", ">replayed cost", ">saved", ">too weak", ">turns changed"], rows)
    say("A replay routes imported turns too, and simulates its costs. `routerctl stats` has the real ones.", dim=True)


def _show_applied(applied: list[dict[str, Any]]) -> None:
    if not applied:
        say("Nothing to apply. `routerctl tune` says why.")
    for each in applied:
        say(f"Applied: {each['title']}", bold=True)
        show_diff(each["diff"])
        backup = f"The old file is at {each['backup']}. " if each["backup"] else ""
        say(f"{backup}`routerctl tune --undo {each['id']}` takes it back.", dim=True)
