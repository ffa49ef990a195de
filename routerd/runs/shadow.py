"""Shadow runs: past turns repeated on a cheaper route, each in a throwaway clone."""

import re
import shutil
from pathlib import Path

from routerd.claude import settings
from routerd.code.git import outside_git
from routerd.code.root import root_or_folder
from routerd.home import claude_project
from routerd.ledger.records import TurnStarted
from routerd.ledger.repository import repository_of
from routerd.routing import tags
from routerd.routing.catalog import Catalog
from routerd.runs.attempt import LEAST_BUDGET_USD, Attempt, Job, Progress, new_turn
from routerd.runs.clone import cloned
from routerd.runs.plans import Repeat, ShadowPlan
from routerd.runs.stopping import uninterrupted

# --restricted keeps the file tools inside the clone, and drops every settings file with what it allows.
# A shell could reach the network and the user's tree, so there is none.
CONFINED = (
    *("--restricted", "--strict-mcp-config", "--disable-slash-commands"),
    *("--tools", "Read,Edit,Write,Glob,Grep", "--permission-mode", "acceptEdits"),
)
SIGN_IN = ("env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "modelOverrides")


class Shadow:
    def __init__(self, folder: Path, plan: ShadowPlan, test_command: str, progress: Progress) -> None:
        self.repository, self.root = repository_of(folder), root_or_folder(folder)
        self.plan, self.test_command, self.progress = plan, test_command, progress
        self.attempts: list[Attempt] = []

    @property
    def cost_usd(self) -> float:
        return sum(attempt.cost_usd for attempt in self.attempts)

    def run(self, budget_usd: float) -> None:
        for number, repeat in enumerate(self.plan.repeats, 1):
            if (left := budget_usd - self.cost_usd) < LEAST_BUDGET_USD:
                return
            self.progress.begin(f"Turn {number} of {len(self.plan.repeats)}: {repeat.route} in place of {repeat.ran}")
            with cloned(Path(self.repository), repeat.commit) as clone:
                attempt = Attempt(self._job(clone), repeat.route, self._turn(repeat))
                self.attempts.append(attempt)
                try:
                    attempt.make(self._moved(tags.read(repeat.prompt, Catalog.load()).text, clone), left)
                finally:
                    with uninterrupted():
                        _forget(attempt.transcript, clone)
            if attempt.outcome not in ("passed", "failed"):
                return

    def _job(self, clone: Path) -> Job:
        chosen = settings.effective(None)
        kept = {key: chosen[key] for key in SIGN_IN if key in chosen}
        notes = (clone / "CLAUDE.md").resolve()  # which --restricted would leave out
        inside = notes.is_file() and notes.is_relative_to(clone)
        briefing = ("--append-system-prompt-file", str(notes)) if inside else ()
        return Job(
            clone,
            self.plan.limits,
            self.progress,
            self.test_command,
            arguments=(*CONFINED, *briefing),
            settings=kept | {"disableAllHooks": True, "autoMemoryEnabled": False},
            variables=outside_git() | {"PWD": str(clone)},
            trial=True,
        )

    def _moved(self, text: str, clone: Path) -> str:
        """Paths into the user's tree lead into the clone instead."""
        roots = sorted({self.repository, str(self.root)}, key=len, reverse=True)
        return re.sub(rf"(?:{'|'.join(map(re.escape, roots))})(?![\w-])", lambda _: str(clone), text)

    def _turn(self, repeat: Repeat) -> TurnStarted:
        return TurnStarted(
            *new_turn(),
            self.repository,
            default=repeat.ran,
            source="shadow",
            parent=repeat.turn,
            commit=repeat.commit,
            assessment=repeat.assessment,
        )


def _forget(transcript: Path | None, clone: Path) -> None:
    if transcript and transcript.parent == claude_project(clone):
        shutil.rmtree(transcript.parent, ignore_errors=True)
