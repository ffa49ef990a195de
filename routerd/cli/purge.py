import click

from routerd.cli import options
from routerd.cli.output import say, show_json
from routerd.daemon.client import call
from routerd.figures import counted
from routerd.home import Home

# What would be done, what was done, and to what.
WORDS = {
    "prompts": ("delete", "Deleted", "stored prompt"),
    "redact": ("scrub secrets from", "Scrubbed secrets from", "stored prompt"),
    "shadow": ("delete", "Deleted", "shadow run"),
    "all": ("delete all records of", "Deleted all records of", "turn"),
}


@click.command()
@click.option("--prompts", is_flag=True, help="Delete stored prompt text, and keep the turns.")
@click.option("--redact", is_flag=True, help="Scrub secrets from stored prompts again, with today's patterns.")
@click.option("--shadow", is_flag=True, help="Delete shadow runs and their results.")
@click.option("--all", is_flag=True, help="Delete turns, with all that is known of them and learned from them.")
@click.option("--older-than", type=options.Count(1, 36500), metavar="DAYS", help="Only what is older than this.")
@click.option("--yes", is_flag=True, help="Do it. Without this, purge only says what it would do.")
@options.as_json
def command(older_than: int | None, yes: bool, as_json: bool, **flags: bool) -> None:
    """Delete from the ledger, leaving no trace in its file.

    Claude Code's own transcripts and files that you exported are not touched.

    \b
    Example:
      routerctl purge --prompts --older-than 7 --yes
    """
    chosen = [what for what in WORDS if flags[what]]
    if yes and not chosen:
        raise click.UsageError("Say what to purge: --prompts, --redact, --shadow or --all.")
    home = Home()
    done = {
        what: call(home, "/ledger/purge", {"what": what, "older_than_days": older_than, "apply": yes}, timeout=None)
        for what in chosen or WORDS
    }
    copies = list(done.values())[-1]["copies"]
    if as_json:
        show_json({"applied": yes, "copies": copies} | {what: result["count"] for what, result in done.items()})
        return
    for what, result in done.items():
        would, did, thing = WORDS[what]
        say(f"{did if yes else f'--{what} would {would}'} {counted(result['count'], thing)}.")
    if not yes:
        say(f"Nothing was changed. Add {'--yes' if chosen else 'one of those flags and --yes'} to do it.")
    for copy in copies:
        say(f"An older copy of the ledger, which only --all with no --older-than deletes: {copy}")
