import gc
from pathlib import Path
from typing import TYPE_CHECKING

import click

from routerd.cli import options
from routerd.cli.output import progress, say, show_json
from routerd.daemon.client import call
from routerd.figures import counted, dollars
from routerd.home import Home, claude_folder

if TYPE_CHECKING:
    from routerd.ledger.importing.unread import Report

SKIPPED = {
    "torn": "torn line",
    "unknown": "unknown line",
    "older": "older-format line",
    "unreadable": "unreadable path",
}


@click.command()
@click.argument(
    "folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="[DIR]",
    required=False,
)
@options.as_json
def command(folder: Path | None, as_json: bool) -> None:
    """Read Claude Code's transcripts into the ledger.

    DIR is searched at any depth. By default it is the `projects` folder in Claude Code's own. Only what has changed
    is read again, and a turn that routerd recorded live is never counted twice.

    \b
    Example:
      routerctl import
    """
    import msgspec

    report = bring_in(Home(), folder)
    if as_json:
        show_json(msgspec.to_builtins(report))
        return
    if not report.files:
        say(f"No transcripts in {folder or claude_folder()}. Name their folder, or set CLAUDE_CONFIG_DIR.")
    elif not report.requests:
        say(f"Nothing new in {counted(report.files, 'file')}.")
    else:
        say(
            f"Imported {counted(report.turns, 'turn')} and {counted(report.subagents, 'subagent run')} from "
            f"{counted(report.files_read, 'file')}: {dollars(report.cost_usd)} at list prices."
        )
    if skipped := [counted(count, SKIPPED[name]) for name, count in report.skipped.items() if count]:
        say(f"Skipped {', '.join(skipped)}.")
    if report.incomplete:
        say(f"Output may be undercounted for {counted(report.incomplete, 'response')} with no final line.")
    if report.requests:
        say(
            "Next: `routerctl stats` for where the money went, `routerctl replay` for what routing would save.",
            dim=True,
        )


def bring_in(home: Home, folder: Path | None = None) -> "Report":
    from routerd.ledger.importing.unread import unread

    call(home, "/ledger/flush")
    changed, report = unread(home, folder or (claude_folder() / "projects").resolve())
    if not changed:
        return report

    from routerd import config
    from routerd.ledger.database import opened
    from routerd.ledger.importing.batches import import_sessions
    from routerd.routing.catalog import Catalog

    gc.freeze()  # or the collector walks all these modules again and again, in every worker
    settings = config.load(home)
    with opened(home) as database, progress("Importing") as move:
        report = import_sessions(database, changed, report, settings.ledger, Catalog.load(settings.models), move)
    call(home, "/ledger/flush")
    return report
