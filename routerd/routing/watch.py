"""Signs, inside a turn, that the work is more than its model was chosen for."""

from msgspec import Struct

from routerd.routing.assessment import Assessment
from routerd.routing.ladder import USABLE_WINDOW, Rung
from routerd.routing.route import Route
from routerd.routing.shifts import exposure

# By the demand that the route serves. Few turns that are no harder than that go this far.
FAILURES = (3, 3, 4, 5)
FILES = (3, 5, 12, 20)
REAL_EDIT = 0.5
OUTGROWN = "the context is outgrowing its window"


class Progress(Struct, frozen=True):
    """A turn so far. Count from the last move, so that one sign moves it once."""

    failures: int = 0  # tool calls in a row that failed
    files_edited: int = 0
    critical_file: str = ""  # one that the turn has edited
    context_tokens: int = 0


class Escalation(Struct, frozen=True):
    route: Route
    reason: str


def trouble(rung: Rung, assessment: Assessment, progress: Progress) -> str:
    """Why the turn should leave this route, or nothing."""
    if progress.context_tokens > USABLE_WINDOW * rung.model.window:
        return OUTGROWN
    if progress.failures >= FAILURES[rung.serves]:
        return f"{progress.failures} failures in a row"
    if progress.files_edited >= FILES[rung.serves]:
        return f"edits spread to {progress.files_edited} files"
    if progress.critical_file and rung.serves <= 1 and exposure(assessment) >= REAL_EDIT:
        return f"edits critical code: {progress.critical_file}"
    return ""
