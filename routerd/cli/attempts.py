"""What `run` and `shadow` share: the test command, progress, and exit statuses."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from routerd.cli.output import say
from routerd.code.root import PROJECT_FILE
from routerd.errors import UserError
from routerd.figures import dollars
from routerd.home import Home

if TYPE_CHECKING:
    from routerd.runs.attempt import Attempt

DONE, FAILED, COULD_NOT_RUN, INTERRUPTED = 0, 1, 2, 130
STEP_CHARACTERS = 110
COLOURS = {"passed": "green", "untested": "green", "failed": "red"}


def _finite(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("give a number of dollars.")
    return value


test_command = click.option(
    "--test-command", metavar="CMD", help=f"A shell command that passes with status 0. Default: {PROJECT_FILE}'s."
)
budget = click.option(
    "--max-budget-usd",
    "budget_usd",
    type=click.FloatRange(min=0.001),
    callback=_finite,
    metavar="USD",
    help="One budget for all attempts. The request that crosses it still completes.",
)


class Lines:
    """Progress on standard error, which leaves standard output to the result."""

    def begin(self, line: str) -> None:
        say(line, bold=True, err=True)

    def step(self, line: str) -> None:
        say(f"  {brief(line, STEP_CHARACTERS)}", dim=True, err=True)

    def end(self, attempt: "Attempt") -> None:
        colour = COLOURS.get(attempt.outcome, "yellow")
        say(f"  {attempt.detail} ({dollars(attempt.cost_usd)})", colour=colour, err=True)


def brief(text: str, width: int) -> str:
    line = " ".join(text[: 10 * width].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


@contextmanager
def refusals(context: click.Context) -> Iterator[None]:
    """Status 1 means that the work failed, so whatever keeps it from running must not exit with that."""
    try:
        yield
    except (UserError, OSError) as error:
        say(f"Error: {error}", err=True)
        context.exit(COULD_NOT_RUN)
    except KeyboardInterrupt:
        context.exit(INTERRUPTED)


def project_tests(root: Path, *, running: bool) -> str:
    """The repository's own test command. A stranger may have written it, so it runs only once the user agrees."""
    from routerd.code.settings import read_project
    from routerd.runs import trust

    command = read_project(root).test_command.strip()
    if not command or not running or trust.is_trusted(Home(), root, command):
        return command
    say(f"{root / PROJECT_FILE} asks to run: {command!r}", err=True)
    if not (sys.stdin.isatty() and click.confirm("Trust this command in this repository?", err=True)):
        raise UserError(
            "that test command is not trusted, so nothing was run. "
            "Agree to it once in a terminal, or give the command yourself with --test-command."
        )
    trust.trust(Home(), root, command)
    return command
