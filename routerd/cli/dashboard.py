from pathlib import Path

import click

from routerd.cli import options
from routerd.cli.output import say
from routerd.daemon.client import call
from routerd.errors import UserError
from routerd.home import Home
from routerd.ledger.repository import repository_of


@click.command()
@click.option("--print-url", is_flag=True, help="Print a sign-in link, and open no browser.")
@click.option("--sign-out", is_flag=True, help="Sign every browser out.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Write one HTML report instead."
)
@options.days
@options.only_path
@click.option("--prompts", is_flag=True, help="Put prompt text in the report, with secrets masked.")
@click.option("--open", "opens", is_flag=True, help="Open the report once it is written.")
def command(
    print_url: bool, sign_out: bool, out: Path | None, days: int | None, path: Path | None, prompts: bool, opens: bool
) -> None:
    """Open the dashboard: savings, turns, sessions, misroutes and tune proposals.

    A sign-in link works once, within ten minutes, and the browser then stays signed in for 30 days. With --out, the
    report is one file that needs no network; --days, --path, --prompts and --open apply to it.

    \b
    Example:
      routerctl dashboard --out report.html --days 7
    """
    if print_url + sign_out + bool(out) > 1:
        raise click.UsageError("Give only one of --print-url, --sign-out and --out.")
    if not out and (days or path or prompts):
        raise click.UsageError("--days, --path and --prompts are for a report. Add --out FILE.")
    home = Home()
    if out:
        ask = {"days": days, "repository": path and repository_of(path), "prompts": prompts}
        _write(out, call(home, "/dashboard/report", ask)["html"])
        say(f"Wrote {out}, {'with' if prompts else 'with no'} prompt text.", err=not out.is_file())
        if opens and not _browse(out):
            say("No browser was found to open it in.", err=True)
    elif sign_out:
        call(home, "/dashboard/sign-out")
        say("Every browser is signed out.")
    else:
        link = call(home, "/dashboard/link")
        if print_url:
            say(link["url"])
        elif _browse(Path(link["file"])):
            say(f"Opened {link['url'].partition('/sign-in')[0]}. If no page appears, use --print-url.")
        else:
            say(f"No browser was found. This link works once:\n{link['url']}")


def _write(out: Path, html: str) -> None:
    from routerd import files

    try:
        files.write(out, html.encode(errors="replace"))
    except OSError as error:
        raise UserError(f"{out} could not be written: {error.strerror}. Choose another place with --out.") from None


def _browse(file: Path) -> bool:
    import webbrowser

    return webbrowser.open(file.absolute().as_uri())
