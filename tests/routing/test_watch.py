import pytest
from msgspec.structs import replace

from routerd.routing.account import Account
from routerd.routing.route import Pin, Route
from routerd.routing.session import Session
from routerd.routing.watch import Progress
from tests.support.routing import CHORE, NOW, ROUTINE, decide, router

HAIKU_HIGH = Route("haiku", "high")


def watch(progress, current=HAIKU_HIGH, session=None, assessment=ROUTINE, **policy):
    session = session or Session()
    return router(**policy).watch(decide(assessment, session), current, progress, session, Account(), NOW)


@pytest.mark.parametrize(
    ("progress", "reason"),
    [
        (Progress(failures=3), "3 failures in a row"),
        (Progress(files_edited=6), "edits spread to 6 files"),
        (Progress(critical_file="app/pay.py"), "edits critical code: app/pay.py"),
    ],
)
def test_trouble_moves_the_model_up_and_keeps_the_effort(progress, reason):
    moved = watch(progress)
    assert (moved.route, moved.reason) == (Route("sonnet", "high"), reason)


def test_at_low_effort_the_move_skips_a_model_that_would_not_be_enough():
    assert watch(Progress(failures=3), Route("haiku", "low")).route == Route("opus", "low")


def test_ordinary_progress_and_a_typo_in_critical_code_stay():
    assert watch(Progress(failures=1, files_edited=2, context_tokens=90_000)) is None
    assert watch(Progress(critical_file="app/pay.py"), assessment=replace(CHORE, kind="tweak")) is None


def test_it_never_moves_down_past_the_ceiling_or_against_a_pin():
    stuck = Progress(failures=9)
    assert watch(stuck, Route("opus", "low")) is None
    assert watch(stuck, Route("sonnet", "high"), Session(Route("sonnet"))) is None
    assert watch(stuck, session=Session(pin=Pin("haiku"))) is None
    assert watch(stuck, escalate=False) is None


def test_a_context_that_outgrows_the_window_moves_even_with_escalation_off():
    session = Session(aliases={"haiku": "claude-haiku-4-5"})
    assert watch(Progress(context_tokens=170_000), Route("haiku"), session, escalate=False).route.model == "sonnet"
