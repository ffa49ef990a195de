"""A run: attempts in the user's own tree, each a step up from the last, until one passes."""

from msgspec.structs import replace

from routerd.code.root import find_root, head_commit
from routerd.ledger.records import TurnStarted
from routerd.ledger.repository import repository_of
from routerd.routing.route import Route
from routerd.runs.attempt import LEAST_BUDGET_USD, Attempt, Job, new_turn
from routerd.runs.plans import RunPlan

RETRY = """\
{task}

An earlier attempt at this task fell short: {detail}. Its edits are still in the working tree, beside any uncommitted \
work of the user's, so do not reset, stash or clean the tree. Find the cause and finish the task, without weakening \
the tests."""
TEST_OUTPUT = "\n\nThe output of `{command}` ended with:\n<test_output>\n{output}\n</test_output>"


class Climb:
    def __init__(self, job: Job, plan: RunPlan, budget_usd: float | None) -> None:
        self.job, self.plan, self.budget_usd = job, plan, budget_usd
        self.routes = plan.routes[: job.limits.max_escalations + 1]
        self.attempts: list[Attempt] = []
        self.over_budget = False

    @property
    def cost_usd(self) -> float:
        return sum(attempt.cost_usd for attempt in self.attempts)

    def run(self) -> None:
        prompt = self.plan.task
        for route in self.routes:
            left = None if self.budget_usd is None else self.budget_usd - self.cost_usd
            if left is not None and left < LEAST_BUDGET_USD:
                self.over_budget = True
                return
            attempt = Attempt(self.job, route, self._turn(route, prompt))
            self.attempts.append(attempt)
            why = "one step up" if len(self.attempts) > 1 else self.plan.decision.reasons[0]
            self.job.progress.begin(f"Attempt {len(self.attempts)}: {route} · {why}")
            attempt.make(prompt, left)
            if attempt.outcome != "failed":
                self.over_budget = attempt.outcome == "over budget"
                return
            prompt = RETRY.format(task=self.plan.task, detail=attempt.detail)
            if attempt.test_output:
                prompt += TEST_OUTPUT.format(command=self.job.test_command, output=attempt.test_output)

    def _turn(self, route: Route, prompt: str) -> TurnStarted:
        decision, root = self.plan.decision, find_root(self.job.folder)
        if self.attempts:
            decision = replace(decision, route=route, basis="routed", reasons=("the last attempt failed",))
        return TurnStarted(
            *new_turn(),
            repository=repository_of(self.job.folder),
            default=self.plan.default,
            decision=decision,
            source="run",
            entry="button" if self.attempts else "typed",  # a retry's prompt is routerd's, and cannot stand alone
            commit=(root and head_commit(root)) or None,
            prompt=prompt,
        )
