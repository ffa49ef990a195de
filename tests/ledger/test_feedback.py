import pytest

from routerd.errors import UserError
from routerd.ledger.feedback import feedback
from routerd.routing.route import Route
from tests.support.story import Story, rows

SHOP = "/home/me/shop"


@pytest.fixture(params=["in the spool", "in the database"])
def told(request, open_ledger):
    ledger = open_ledger()

    def told(story):
        for record in story.records:
            ledger.append(record)
        if request.param == "in the database":
            ledger.flush()
        return ledger

    return told


def test_the_last_turn_is_this_repositorys_last_main_one_even_while_it_runs(told):
    story = Story()
    story.turn("opus/low")
    running = story.turn("haiku/low", steps=0)
    story.records.pop()
    story.turn("sonnet/low", entry="subagent", agent="a", parent=running)
    story.turn("sonnet/low", source="shadow", parent=running)
    story.turn("sonnet/low", repository="/elsewhere")
    found = feedback(told(story), SHOP, None, None)
    assert (found.id, found.route, found.outcome) == (running, Route("haiku", "low"), "unknown")


def test_verdicts_are_appended_and_the_latest_wins(told):
    story = Story(at=1_700_000_000)
    turn = story.turn("haiku/low", ran=["sonnet/low"])
    story.judge(turn, "good", "tests")
    story.turn("opus/low")
    ledger = told(story)
    assert feedback(ledger, "", turn, "good").outcome == "good"
    found = feedback(ledger, "", turn, "bad")
    assert (found.outcome, found.route, len(found.evidence)) == ("bad", Route("sonnet", "low"), 3)
    ledger.flush()
    assert [row["outcome"] for row in rows(ledger)] == ["bad", "unknown"]


@pytest.mark.parametrize(
    ("repository", "prefix", "message"),
    [("/other", None, "no turn is recorded in /other"), (SHOP, "%", "no turn's id"), (SHOP, "turn-", "more than one")],
)
def test_a_turn_that_cannot_be_told_is_an_error(told, repository, prefix, message):
    story = Story()
    story.turn("opus/low")
    story.turn("opus/low")
    with pytest.raises(UserError, match=message):
        feedback(told(story), repository, prefix, "bad")
