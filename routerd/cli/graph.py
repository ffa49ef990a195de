from pathlib import Path
from typing import Any

import click

from routerd.cli import options, output
from routerd.daemon import client
from routerd.home import Home

SHOWN = 15  # of each list; --json has them all


@click.command("graph")
@click.argument("subject", metavar="[FILE|SYMBOL]", default="")
@click.option("--rebuild", is_flag=True, help="Parse every file again, without the cache.")
@options.path
@options.as_json
def command(subject: str, rebuild: bool, path: Path, as_json: bool) -> None:
    """Show the code graph: the whole repository, one file or one symbol.

    Waits for the index. A file may be given by the end of its path, and a method as Class.method.

    \b
    Example:
      routerctl graph app/payments/ledger.py
    """
    answer = ask_indexed("/code/detail" if subject else "/code/summary", path, subject, rebuild)
    if as_json:
        output.show_json(answer)
    elif subject:
        _show_detail(answer)
    else:
        _show_summary(answer)


def ask_indexed(route: str, path: Path, subject: str = "", rebuild: bool = False) -> Any:
    """Ask about a repository once it is indexed, showing progress meanwhile."""
    home, body = Home(), {"path": str(path), "subject": subject, "rebuild": rebuild}
    with output.progress("Indexing") as move:
        progress = client.call(home, "/code/open", body)
        while not progress["ready"]:
            move(progress["done"], progress["total"])
            progress = client.call(home, "/code/progress", body)
    return client.call(home, route, body)


def _show_summary(summary: Any) -> None:
    languages = ", ".join(f"{name} {count:,}" for name, count in summary["languages"].items())
    output.fields(
        [
            ("Repository", summary["root"]),
            ("Files", f"{summary['files']:,}" + (f" ({languages})" if languages else "")),
            ("Lines of code", f"{summary['lines']:,}"),
            ("Definitions", f"{summary['definitions']:,}"),
            ("Imports", f"{summary['imports']:,}"),
        ]
    )
    if summary["riskiest"]:
        output.say()
        rows = [(f"{file['risk']:.2f}", file["path"], file["reason"]) for file in summary["riskiest"]]
        output.table([">Risk", "File", "Why"], rows)
    for problem in summary["problems"]:
        output.say(f"warning: {problem}", colour="yellow", err=True)


def _show_detail(detail: Any) -> None:
    output.say(f"{detail['symbol']} in {detail['path']}" if detail["symbol"] else detail["path"], bold=True)
    output.fields(
        [
            ("Language", detail["language"] or "not parsed"),
            *([("Lines", f"{detail['lines']:,}")] if detail["language"] else []),
            ("Risk", f"{detail['risk']:.2f}  {detail['reason']}".rstrip()),
            ("Recent commits", detail["commits"]),
        ]
    )
    tests = set(detail["tests"])
    width = max((len(place["name"]) for place in detail["definitions"][:SHOWN]), default=0)
    lists = {
        "Definitions": [f"{each['name']:<{width}}  {each['path']}:{each['line']}" for each in detail["definitions"]],
        "Imports": [] if detail["symbol"] else detail["imports"],
        "Dependents": [path for path in detail["dependents"] if path not in tests],
        "Indirect dependents": [path for path in detail["indirect_dependents"] if path not in tests],
        "Tests": detail["tests"],
    }
    for heading, lines in lists.items():
        if lines:
            output.say(f"\n{heading} ({len(lines):,})", bold=True)
            for line in lines[:SHOWN]:
                output.say(f"  {line}")
            if len(lines) > SHOWN:
                output.say(f"  and {len(lines) - SHOWN:,} more; --json lists them all", dim=True)
