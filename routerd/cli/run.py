import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from routerd.cli import attempts, options
from routerd.cli.attempts import COULD_NOT_RUN, DONE, FAILED, INTERRUPTED
from routerd.cli.explain import read_prompt
from routerd.cli.output import fields, say, show_json
from routerd.code.root import project_root
from routerd.figures import counted, dollars

if TYPE_CHECKING:
    from routerd.runs.climb import Climb

STATUSES = {"passed": DONE, "untested": DONE, "blocked": COULD_NOT_RUN, "interrupted": INTERRUPTED}
WORDS = {DONE: "done", FAILED: "failed", COULD_NOT_RUN: "could not run", INTERRUPTED: "interrupted"}


@click.command("run")
@click.argument("words", nargs=-1, metavar="[TASK]")
@attempts.test_command
@click.option("--no-test", is_flag=True, help="Run no tests.")
@click.option("--route", metavar="MODEL/EFFORT", help="The first attempt's route. Default: routerd's choice.")
@attempts.budget
@click.option("--max-escalations", type=options.Count(min=0), metavar="N", help="Default: run.max_escalations.")
@click.option("--max-turns", type=options.Count(min=1), metavar="N", help="For each attempt. Default: run.max_turns.")
@click.option("--permission-mode", metavar="MODE", help="As for `claude`. Default: your Claude Code settings.")
@options.path
@options.dry_run
@options.as_json
@click.pass_context
def command(
    context: click.Context,
    words: tuple[str, ...],
    test_command: str | None,
    no_test: bool,
    route: str | None,
    budget_usd: float | None,
    max_escalations: int | None,
    max_turns: int | None,
    permission_mode: str | None,
    path: Path,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Do a task headless on the cheapest route that should serve, and climb if its tests fail.

    `-`, or no task, reads it from standard input. Exits with 0 if it is done, 1 if it failed or spent its budget,
    and 2 if it could not run: an API error, a usage limit, a denied tool or a time-out.

    \b
    Example:
      routerctl run "fix the date parser" --test-command pytest --permission-mode acceptEdits
    """
    if no_test and test_command:
        raise click.UsageError("Give --test-command or --no-test, not both.")
    from msgspec.structs import replace

    from routerd.claude import launch
    from routerd.runs.attempt import Job
    from routerd.runs.climb import Climb
    from routerd.runs.planning import plan_run
    from routerd.runs.stopping import interruptible

    task = " ".join(words) if words else "-"
    with attempts.refusals(context):
        if task == "-" and sys.stdin.isatty():
            say("Type the task, then Ctrl-D.", err=True)
        task, root = read_prompt(task), project_root(path)
        if not dry_run:
            launch.executable()
        tests = "" if no_test else test_command or attempts.project_tests(root, running=not dry_run)
        plan = plan_run(task, path, route)
        if plan.decision.notice:
            say(plan.decision.notice, colour="yellow", err=True)
        given = {"max_escalations": max_escalations, "max_turns": max_turns}
        limits = replace(plan.limits, **{name: value for name, value in given.items() if value is not None})
        arguments = [f"--permission-mode={permission_mode}"] if permission_mode else []
        job = Job(path, limits, attempts.Lines(), tests, path if test_command else root, arguments)
        climb = Climb(job, plan, budget_usd)
        if dry_run:
            _show_plan(climb, as_json)
            return
        status = INTERRUPTED
        with suppress(KeyboardInterrupt), interruptible():
            climb.run()
            status = STATUSES.get(climb.attempts[-1].outcome, FAILED)
    _show_result(climb, status, as_json)
    context.exit(status)


def _show_plan(climb: "Climb", as_json: bool) -> None:
    routes = [{"model": route.model, "effort": route.effort} for route in climb.routes]
    reasons, tests = climb.plan.decision.reasons, climb.job.test_command
    if as_json:
        plan = {"route": routes[0], "routes": routes, "reasons": reasons, "test_command": tests or None}
        show_json(plan | {"attempts": [], "cost_usd": 0})
        return
    fields(
        [
            ("Route", f"{climb.routes[0]} · {reasons[0]}"),
            ("On failure", ", then ".join(map(str, climb.routes[1:])) or "stop"),
            ("Tests", repr(tests) if tests else "none"),
            ("Budget", dollars(climb.budget_usd) if climb.budget_usd else "none"),
        ]
    )


def _show_result(climb: "Climb", status: int, as_json: bool) -> None:
    last = climb.attempts[-1] if climb.attempts else None
    reason = "the budget is spent" if climb.over_budget else last.detail if last else "interrupted"
    if as_json:
        outcome = {"status": WORDS[status], "reason": reason, "result": last.reply if last else ""}
        show_json(outcome | {"attempts": [each.report() for each in climb.attempts], "cost_usd": climb.cost_usd})
        return
    if last and status == FAILED and last.test_output:
        say(last.test_output, err=True)
    if last and last.reply:
        say(last.reply)
    count, why = counted(len(climb.attempts), "attempt"), ""
    if climb.over_budget:
        why = f": {reason}"
    elif status == FAILED and len(climb.attempts) <= climb.job.limits.max_escalations:
        why = ": no stronger route is allowed by your pin, ceiling or ladder"
    say(f"{WORDS[status].capitalize()}{why}. {count}, {dollars(climb.cost_usd)}.", bold=True, err=True)
