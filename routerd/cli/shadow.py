from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from routerd.cli import attempts, options
from routerd.cli.attempts import COULD_NOT_RUN, DONE, INTERRUPTED, brief
from routerd.cli.output import say, show_json, table
from routerd.code.root import PROJECT_FILE, find_root
from routerd.errors import UserError
from routerd.figures import dollars

if TYPE_CHECKING:
    from routerd.runs.shadow import Shadow

PROMPT_CHARACTERS = 50


@click.command("shadow")
@click.option("--sample", type=options.Count(1, 100), default=3, metavar="N", help="How many turns. Default: 3.")
@attempts.budget
@attempts.test_command
@click.option("--yes", is_flag=True, help="Run the plan, which needs --max-budget-usd. Otherwise it is only printed.")
@options.days
@options.path
@options.as_json
@click.pass_context
def command(
    context: click.Context,
    sample: int,
    budget_usd: float | None,
    test_command: str | None,
    yes: bool,
    days: int | None,
    path: Path,
    as_json: bool,
) -> None:
    """Find over-routing: repeat past turns one step down, and run the tests.

    It draws turns that went well on a strong route. Each is repeated in a throwaway clone, at the commit where it
    began, with no shell, network tool or MCP server.

    \b
    Example:
      routerctl shadow --test-command pytest --max-budget-usd 2 --yes
    """
    if yes and not budget_usd:
        raise click.UsageError("A shadow run spends money, so --yes needs --max-budget-usd.")
    from routerd.runs.planning import plan_shadow
    from routerd.runs.shadow import Shadow
    from routerd.runs.stopping import interruptible

    status = DONE
    with attempts.refusals(context):
        if not (root := find_root(path)):
            raise UserError(f"{path} is not in a git repository, and a shadow run needs its commits. Give --path.")
        plan = plan_shadow(path, sample, days)
        running = yes and bool(plan.repeats)
        tests = test_command or attempts.project_tests(root, running=running)
        if running and not tests:
            raise UserError(f"only tests can judge a shadow run. Give --test-command, or set one in {PROJECT_FILE}.")
        shadow = Shadow(path, plan, tests, attempts.Lines())
        if running and budget_usd:
            status = INTERRUPTED
            with suppress(KeyboardInterrupt), interruptible():
                shadow.run(budget_usd)
                status = COULD_NOT_RUN if shadow.attempts[-1].outcome == "blocked" else DONE
    if as_json:
        show_json(_report(shadow))
    elif running:
        _show_results(shadow)
    else:
        _show_plan(shadow)
    context.exit(status)


def _report(shadow: "Shadow") -> dict[str, object]:
    from msgspec import to_builtins

    repeats = shadow.plan.repeats
    shown = ("turn", "commit", "ran", "cost_usd", "route", "likely_usd")
    return {
        "plan": [{name: to_builtins(getattr(repeat, name)) for name in shown} for repeat in repeats],
        "likely_usd": sum(repeat.likely_usd for repeat in repeats),
        "passed_over": shadow.plan.passed_over,
        "attempts": [{"turn": attempt.turn.parent, **attempt.report()} for attempt in shadow.attempts],
        "cost_usd": shadow.cost_usd,
    }


def _show_plan(shadow: "Shadow") -> None:
    repeats = shadow.plan.repeats
    if repeats:
        rows = [
            (r.turn[:8], brief(r.prompt, PROMPT_CHARACTERS), r.ran, dollars(r.cost_usd), r.route, dollars(r.likely_usd))
            for r in repeats
        ]
        table(("Turn", "Prompt", "Ran on", ">Cost", "Would try", ">Likely cost"), rows)
        likely = dollars(sum(repeat.likely_usd for repeat in repeats))
        say(f"\nLikely cost: {likely}. Nothing was run. To run this plan, add --yes and --max-budget-usd.")
    else:
        say("Nothing to repeat. It takes a change to code that stands alone, and that went well on a strong route.")
    for reason, count in shadow.plan.passed_over.items():
        say(f"Passed over {count}: {reason}.", dim=True)


def _show_results(shadow: "Shadow") -> None:
    rows = [
        (r.turn[:8], brief(r.prompt, PROMPT_CHARACTERS), r.ran, r.route, attempt.outcome, dollars(attempt.cost_usd))
        for r, attempt in zip(shadow.plan.repeats, shadow.attempts, strict=False)
    ]
    table(("Turn", "Prompt", "Ran on", "Tried", "Result", ">Cost"), rows)
    outcomes = [attempt.outcome for attempt in shadow.attempts]
    passed, judged = outcomes.count("passed"), outcomes.count("passed") + outcomes.count("failed")
    left = len(shadow.plan.repeats) - judged
    say(f"\nThe cheaper route passed {passed} of {judged}, for {dollars(shadow.cost_usd)}.", bold=True)
    if left:
        say(f"{left} of the plan's turns had no verdict, and may be drawn again.")
