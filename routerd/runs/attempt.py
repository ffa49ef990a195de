"""One attempt: Claude works on a route, then the tests judge it."""

import json
import os
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec
from msgspec.structs import replace

from routerd.claude import headless, launch, settings
from routerd.claude.transcripts import Exchange, Transcript, files_of
from routerd.config import RunSettings
from routerd.daemon.client import call
from routerd.errors import UserError
from routerd.home import Home
from routerd.ledger.evidence.signs import EDIT_TOOLS
from routerd.ledger.records import SMALLEST_OVERHEAD_USD, Evidence, Overhead, Record, Request, TurnEnded, TurnStarted
from routerd.routing.catalog import Catalog
from routerd.routing.route import Route
from routerd.runs.stopping import uninterrupted

OUTPUT_LINES, OUTPUT_CHARACTERS = 200, 6000  # kept from the end of the tests' output
CANNOT_EXECUTE = (126, 127)  # the shell's statuses
LEAST_BUDGET_USD = 1e-4

# "failed" is the route's doing, and the only reason to climb. "blocked" is not: an API error, a limit, a denied tool.
Outcome = Literal["passed", "untested", "failed", "over budget", "blocked", "interrupted"]


class Progress(Protocol):
    def begin(self, line: str) -> None: ...
    def step(self, line: str) -> None: ...
    def end(self, attempt: "Attempt") -> None: ...


def new_turn() -> tuple[str, str, float]:
    """The id, session and time with which an attempt's TurnStarted begins."""
    return uuid.uuid4().hex, str(uuid.uuid4()), time.time()


@dataclass(frozen=True)
class Job:
    """What the attempts at one task share."""

    folder: Path
    limits: RunSettings
    progress: Progress
    test_command: str = ""
    test_folder: Path | None = None
    arguments: Sequence[str] = ()
    settings: dict[str, Any] = field(default_factory=dict)  # Claude Code's, over those of its files
    variables: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    trial: bool = False  # it must change something to pass, and is denied only what lies outside its folder


class Attempt:
    def __init__(self, job: Job, route: Route, turn: TurnStarted) -> None:
        self.job, self.route, self.turn, self.session = job, route, turn, turn.session
        self.outcome: Outcome = "interrupted"
        self.detail = "interrupted"
        self.reply = self.test_output = ""
        self.cost_usd = 0.0
        self.transcript: Path | None = None
        self._result: headless.Event | None = None
        self._complaints: deque[str] = deque(maxlen=5)
        self._exchanges: list[Exchange] | None = None

    def make(self, prompt: str, budget_usd: float | None) -> None:
        """Work, test, and record it once, also when interrupted."""
        try:
            self.outcome, self.detail = self._work(prompt, budget_usd) or self._test()
        finally:
            with uninterrupted():
                records = list(self._records())
                try:
                    call(Home(), "/runs/record", {"records": msgspec.to_builtins(records)})
                except UserError as error:  # the work is done, and `routerctl import` can still count it
                    self.job.progress.step(f"not recorded: {error}")
        self.job.progress.end(self)

    def report(self) -> dict[str, object]:
        return {
            "route": msgspec.to_builtins(self.route),
            "passed": None if self.outcome == "untested" else self.outcome == "passed",
            "outcome": self.outcome,
            "detail": self.detail,
            "cost_usd": self.cost_usd,
            "session": self.session,
        }

    def _work(self, prompt: str, budget_usd: float | None) -> tuple[Outcome, str] | None:
        """Run Claude. The outcome, unless it is for the tests to say."""
        job, limits = self.job, self.job.limits
        status = self._claude(prompt, budget_usd)
        if status is None:
            return "blocked", f"Claude took over {limits.attempt_seconds:g} s. Raise run.attempt_seconds."
        if not (result := self._result):
            said = " ".join(self._complaints) or "no output"
            remedy = ". Run `claude update`." if "unknown option" in said else ""
            return "blocked", f"claude exited with status {status}: {said}{remedy}"
        if result.subtype == headless.OUT_OF_BUDGET:
            return "over budget", "the budget is spent"
        if result.is_error and result.subtype != headless.OUT_OF_TURNS:
            return "blocked", result.said or result.subtype
        self.reply = result.result
        # After a denial, only edits that then pass the tests show that the work could be done.
        if self._denied and (result.is_error or not (self._edited and job.test_command)):
            return "blocked", self._denial
        if result.is_error:
            return "failed", f"not finished after {limits.max_turns} turns"
        return ("failed", "changed nothing") if job.trial and not self._edited else None

    def _claude(self, prompt: str, budget_usd: float | None) -> int | None:
        from routerd.runs.processes import supervise  # slow to import, and a plan runs nothing

        job, limits = self.job, self.job.limits
        command = [launch.executable(), *headless.STREAMED, *headless.route_flags(self.route), *job.arguments]
        command += ["--session-id", self.session, "--max-turns", str(limits.max_turns)]
        command += ["--max-budget-usd", f"{budget_usd:.6f}"] if budget_usd else []
        # A file, since settings can hold a key and a command line is public.
        with tempfile.NamedTemporaryFile("w", prefix="routerd-", suffix=".json") as file:
            json.dump(job.settings | {"env": settings.table(job.settings, "env") | launch.NO_EFFORT_VARIABLE}, file)
            file.flush()
            command += ["--settings", file.name]
            variables = launch.unrouted(job.variables)
            return supervise(command, job.folder, variables, limits.attempt_seconds, self._heard, prompt)

    def _test(self) -> tuple[Outcome, str]:
        from routerd.runs.processes import supervise

        job, lines = self.job, deque[bytes](maxlen=OUTPUT_LINES)
        if not job.test_command:
            return "untested", "finished, with no tests run"
        job.progress.step(f"testing: {job.test_command}")
        command, seconds = ["/bin/sh", "-c", job.test_command], job.limits.test_seconds
        folder = job.test_folder or job.folder
        status = supervise(
            command, folder, job.variables, seconds, lambda line: lines.append(line[-OUTPUT_CHARACTERS:])
        )
        self.test_output = b"".join(lines).decode(errors="replace")[-OUTPUT_CHARACTERS:].strip()
        if status == 0:
            return "passed", "tests passed"
        if status in CANNOT_EXECUTE:
            return "blocked", f"the test command could not start: {self.test_output[-300:]}. Correct it."
        if self._denied:
            return "blocked", self._denial
        return "failed", f"tests took over {seconds:g} s" if status is None else f"tests failed with status {status}"

    def _heard(self, line: bytes) -> None:
        if not (event := headless.decode(line)):
            self._complaints.append(line[:500].decode(errors="replace").strip())
        elif event.type == "result":
            earlier = self._result.permission_denials if self._result else []
            self._result = replace(event, permission_denials=earlier + event.permission_denials)
        for each in event.tool_calls if event else ():
            self.job.progress.step(each.replace(f"{self.job.folder}/", ""))

    @property
    def _denied(self) -> list[str]:
        denials = self._result.permission_denials if self._result and not self.job.trial else []
        return sorted({denial.tool_name for denial in denials})

    @property
    def _denial(self) -> str:
        remedy = "Allow it in Claude Code's settings, or give --permission-mode, such as acceptEdits."
        return f"Claude was denied {' and '.join(self._denied)}. {remedy}"

    @property
    def _edited(self) -> tuple[str, ...]:
        calls = (call for exchange in self._read() for call in exchange.tools.values())
        return tuple(dict.fromkeys(c.path for c in calls if c.name in EDIT_TOOLS and c.path and c.at and not c.failed))

    def _read(self) -> list[Exchange]:
        """From the transcript, since the stream has no final token counts, and no result after an interruption."""
        if self._exchanges is None:
            self.transcript, found = headless.transcript_of(self.session), list[Exchange]()
            for path in files_of(self.transcript) if self.transcript else ():
                with suppress(OSError):
                    found += Transcript(path).read()
            self._exchanges = found
        return self._exchanges

    def _records(self) -> Iterator[Record]:
        yield (turn := self.turn)
        now, prices, costs = time.time(), Catalog.load(), list[float | None]()
        for exchange in self._read():
            owner = f"{turn.id}:{exchange.id}" if exchange.agent else turn.id
            if exchange.agent:
                route = exchange.first.route
                subagent = TurnStarted(owner, self.session, exchange.at, turn.repository, route, source=turn.source)
                yield replace(subagent, entry="subagent", parent=turn.id, agent=exchange.agent)
                yield TurnEnded(owner, exchange.until)
            for response in exchange.responses.values():
                costs.append(prices.cost(response.route.model, response.usage))
                yield Request(response.id, owner, response.at, response.route, response.usage)
        seen = sum(filter(None, costs))
        self.cost_usd = self._result.total_cost_usd if self._result else seen
        if None not in costs and self.cost_usd - seen > SMALLEST_OVERHEAD_USD:
            yield Overhead(turn.id, turn.id, now, self.cost_usd - seen)
        calls = [call for exchange in self._read() if not exchange.agent for call in exchange.tools.values()]
        judged = self.outcome in ("passed", "failed")
        ending: Literal["answer", "error"] = "answer" if judged or self.outcome == "untested" else "error"
        yield TurnEnded(turn.id, now, ending, len(calls), sum(call.failed for call in calls), self._edited)
        if judged:
            verdict: Literal["good", "bad"] = "good" if self.outcome == "passed" else "bad"
            yield Evidence(f"{turn.id}:tests", turn.id, now, "tests", verdict, self.detail)
