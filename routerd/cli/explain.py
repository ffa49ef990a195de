import sys
from pathlib import Path
from typing import Any

import click

from routerd.claude import settings
from routerd.cli import options
from routerd.cli.output import fields, listed, route_name, say, show_json, table
from routerd.code.root import root_or_folder
from routerd.daemon.client import call
from routerd.errors import UserError
from routerd.home import Home

MAX_PROMPT_BYTES = 2 * 2**20
FILES_SHOWN = 5


@click.command("explain")
@click.argument("words", nargs=-1, required=True, metavar="PROMPT")
@click.option("--after", metavar="PROMPT", help="The prompt before it.")
@click.option("--llm", is_flag=True, help="Ask Haiku, through your `claude`, if the local model is unsure.")
@options.path
@options.as_json
def command(words: tuple[str, ...], after: str | None, llm: bool, path: Path, as_json: bool) -> None:
    """Preview the route for a prompt at a session's start. `-` reads it from standard input.

    Nothing is recorded, and Claude Code need not be installed.

    \b
    Example:
      routerctl explain "yes, do it" --after "plan the move to event sourcing"
    """
    report = preview(read_prompt(" ".join(words)), path, after=after, llm=llm)
    if as_json:
        show_json(report)
    else:
        _show(report)


def read_prompt(argument: str) -> str:
    """The argument, or standard input if it is `-`."""
    if argument == "-":
        data = sys.stdin.buffer.read(MAX_PROMPT_BYTES + 1)
        if len(data) > MAX_PROMPT_BYTES:
            raise UserError("the prompt is over 2 MB, which is more than a model can hold. Give a part of it.")
        argument = data.decode("utf-8-sig", errors="replace")
    if not argument.strip():
        raise UserError("the prompt is empty. Give one in quotes, or `-` to read standard input.")
    return argument


def preview(prompt: str, path: Path, *, after: str | None = None, llm: bool = False) -> dict[str, Any]:
    default = settings.own_route(root_or_folder(path))
    ask = {"prompt": prompt, "after": after, "path": str(path), "default": default, "llm": llm}
    report: dict[str, Any] = call(Home(), "/explain", ask)
    if "consult" in report:
        from routerd.claude.consulting import answer

        report = call(Home(), "/explain", ask | {"opinion": answer(report["consult"])})
    return report


def _show(report: dict[str, Any]) -> None:
    first, *reasons = report["reasons"]
    say(f"{route_name(report['route'])} · {first}", bold=True)
    for reason in reasons:
        say(f"  {reason}")
    say()
    rows = [
        ("Demand", ", ".join(f"{name} {chance:.0%}" for name, chance in report["demands"].items())),
        ("Kind", f"{report['kind']}, {report['ambiguity']} ambiguity"),
        ("Risk", f"{report['risk']:.2f}"),
    ]
    files = [f"{file['path']} ({file['why']})" for file in report["files"][:FILES_SHOWN]]
    fields(rows + listed("Files", files))
    if report["alternatives"]:
        say()
        headings = ("Route", ">This turn", ">Coming back", ">Too weak", ">Penalty", ">Expected", "")
        table(headings, [_alternative(each, report) for each in report["alternatives"]])


def _alternative(each: dict[str, Any], report: dict[str, Any]) -> list[str]:
    turn, comeback, penalty, expected = (f"${each[key]:.3f}" for key in ("turn", "comeback", "penalty", "expected"))
    remark = "← chosen" if each["route"] == report["route"] else each["excluded"]
    return [route_name(each["route"]), turn, comeback, f"{each['too_weak']:.0%}", penalty, expected, remark]
