import copy
import json
import time

import pytest
from pytest import approx

from routerd.home import claude_folder
from routerd.ledger.history import history, page
from routerd.ledger.importing import batches
from routerd.ledger.importing.unread import unread
from routerd.ledger.prompts import prompt_of
from routerd.ledger.records import Request, TurnStarted
from routerd.ledger.settings import LedgerSettings
from routerd.ledger.stats import Scope
from routerd.routing.recorded import parse
from routerd.routing.route import Route
from routerd.routing.usage import Usage
from tests.support.story import CATALOG, Story, figures, rows, write
from tests.support.transcripts import HAIKU, SONNET, Script


@pytest.fixture
def bring_in(home, database):
    def bring_in(*scripts, **settings):
        for script in scripts:
            script.save(claude_folder())
        found = unread(home, claude_folder())
        return batches.import_sessions(database, *found, LedgerSettings(**settings), CATALOG, lambda *_: None)

    return bring_in


def fork(script, session="a-fork"):
    forked = copy.deepcopy(script)
    forked.session = session
    for line in forked.lines:
        line |= {"sessionId": session, "promptId": "the fork's", "turnPromptId": "the original's"}
    return forked


def test_an_import_is_incremental_and_safe_to_repeat(database, bring_in):
    script = Script().ask("one").answer(id="msg_1", output=9, stop=None)
    first = bring_in(script, Script("other").ask("other").answer(SONNET))
    assert (first.files_read, first.turns, first.incomplete) == (2, 2, 1)
    assert (bring_in().files_read, bring_in().turns) == (0, 0)
    again = bring_in(script.answer(id="msg_1", output=159).ask("two").answer())
    assert (again.files_read, again.turns, again.requests) == (1, 1, 1)
    found = figures(database)
    assert (found.turns, found.tokens["output"], found.saved_usd.low, found.saved_usd.high) == (3, 259, 0, 0)
    assert found.cost_usd == approx(first.cost_usd + again.cost_usd)
    assert rows(database, "SELECT * FROM prompts") == []


@pytest.mark.parametrize("same_ids", [True, False])
def test_responses_repeated_in_a_resumed_file_count_once(database, bring_in, same_ids):
    script = Script().ask("one").answer()
    resumed = fork(script).ask("two").answer()
    if not same_ids:
        resumed.lines[0]["uuid"] = "another"
    bring_in(script, resumed)
    assert (figures(database).turns, figures(database).requests) == (2, 2)


def test_prompts_are_found_again_where_times_do_not_tell_turns_apart(database, bring_in):
    script = Script().ask("one").answer().ask("two").answer()
    for line in script.lines:
        del line["timestamp"]
    bring_in(script)
    with database.reading() as connection:
        assert sorted(prompt_of(connection, row["id"]) for row in rows(database)) == ["one", "two"]


def test_a_price_that_the_client_guessed_is_not_taken_for_overhead(database, bring_in):
    script = Script().ask("go").answer("qwen3").answer(SONNET, write=0, output=1000)
    totals = {"qwen3": {"costUSD": 5}, f"{SONNET}[1m]": {"costUSD": 0.25}}
    bring_in(script.add("cost-state", startTime=0, modelUsage=totals))
    assert (figures(database).cost_usd, figures(database).unpriced_requests) == (approx(0.25), 1)


def partly_live():
    """Three turns, of which routerd saw the second, with its subagent."""
    script = Script().ask("before").answer()
    story = Story(at=script.at + 100, context=1000)
    live = story.turn("haiku/low", gap=0)
    script.at = story.now - 2.1
    script.ask("live").answer(HAIKU, output=500).lines[-1]["message"]["usage"]["input_tokens"] = 0
    story.turn("haiku/low", gap=1, entry="subagent", agent="a1", parent=live)
    child = Script(at=story.now - 2.1, agent="a1").ask("look around").answer(HAIKU)
    return story, script.ask("after").answer(), child


@pytest.mark.parametrize("live_first", [True, False])
def test_a_turn_recorded_live_is_never_counted_again(database, bring_in, live_first):
    story, script, child = partly_live()
    steps = [lambda: write(database, story.records), lambda: bring_in(script, child)]
    for step in steps if live_first else reversed(steps):
        step()
    assert [row["source"] for row in rows(database)] == ["import", "mod", "import", "mod"]
    assert (figures(database).turns, figures(database).requests) == (3, 4)
    with database.reading() as connection:
        assert [prompt_of(connection, row["id"]) for row in rows(database)] == [
            "before",
            "live",
            "after",
            "look around",
        ]


@pytest.mark.parametrize("heard", [0, 1])
def test_a_turn_that_the_daemon_lost_track_of_is_completed_from_its_transcript(database, bring_in, heard):
    story = Story(at=Script().at + 1.1)
    story.turn("haiku/low", gap=0, steps=heard)
    write(database, story.records[:-1])
    bring_in(Script().ask("go").answer(HAIKU).answer(HAIKU).answer())
    assert [(row["source"], row["requests"]) for row in rows(database)] == [("mod", 3)]


def test_a_forks_copy_of_a_live_turn_is_not_counted_even_when_the_original_file_is_gone(database, bring_in):
    story, script, _ = partly_live()
    write(database, story.records)
    assert bring_in(fork(script)).turns == 2


def test_a_headless_run_covers_its_subagents(database, bring_in):
    story = Story()
    story.turn("opus/low", steps=5, gap=0, source="run")
    write(database, story.records)
    assert bring_in(Script().ask("task").answer(), Script(agent="a").ask("look").answer()).requests == 0


def test_imported_turns_have_outcomes_from_evidence(database, bring_in):
    script = Script()
    for failed, output in ((False, "3 passed in 0.1s"), (True, "Exit code 1\n1 failed, 2 passed in 0.1s")):
        script.ask("/fix").use("Edit", {"file_path": "/home/me/shop/cart.py"})
        script.use("Bash", {"command": "pytest"}, output, failed=failed).answer()
        script.lines[-6]["message"]["content"] = "<command-name>/fix</command-name>"
    script.ask("<command-name>/explain</command-name>").answer(SONNET)
    script.ask("<command-name>/model</command-name>").ask("<local-command-stdout>Opus</local-command-stdout>")
    bring_in(script.ask("<command-name>/explain</command-name>").answer())
    outcomes = [(row["outcome"], row["outcome_kind"]) for row in rows(database)]
    assert outcomes == [("good", "tests"), ("bad", "tests"), ("bad", "stronger"), ("unknown", "")]


def test_history_is_replayable_and_has_prompts_only_when_asked(database, bring_in):
    script = Script().ask("rename the basket").answer(long=1000, write=0).ask("thanks").answer(read=1000)
    bring_in(script, Script(agent="a").ask("find it").answer(HAIKU))
    with database.reading() as connection:
        plain, texts = ([past.turn for past in history(connection, Scope(), prompts=p)] for p in (False, True))
        assert [past.turn.gap_s for past in history(connection, Scope(), latest=1)] == [None]
    assert sorted((t.session, t.index, t.prompt, t.gap_s, t.cache_seconds) for t in texts) == [
        ("session", 0, "rename the basket", None, 3600),
        ("session", 1, "thanks", 1, 3600),
        ("session/a", 0, "find it", None, 300),
    ]
    assert all(turn.assessment and not turn.prompt for turn in plain)


def test_pages_hold_each_session_whole_and_once(database, bring_in, monkeypatch):
    monkeypatch.setattr("routerd.ledger.history.PAGE_TURNS", 3)
    bring_in(*(Script(name, 1.79e9 + at).ask("a").answer().ask("b").answer() for at, name in enumerate("edcba")))
    pages, skip = [], 0
    with database.reading() as connection:
        while skip is not None:
            lines, skip = page(connection, Scope(), skip, prompts=False)
            pages.append("".join(json.loads(line)["session"] for line in lines.splitlines()))
    assert pages == ["eedd", "ccbb", "aa"]


def test_replay_can_read_a_turn_that_was_never_assessed(database):
    started = TurnStarted("id", "session", 1.79e9, "/shop", Route(HAIKU), source="run", entry="subagent")
    write(database, [started, Request("request", "id", 1.79e9, Route(HAIKU), Usage(output=5))])
    with database.reading() as connection:
        assert len(parse(page(connection, Scope(), 0, prompts=False)[0].splitlines(), "history")) == 1


def test_stored_prompts_are_redacted_and_recent(database, bring_in):
    old, new = Script("old", time.time() - 40 * 86400), Script("new", time.time())
    bring_in(old.ask("long ago").answer(), new.ask("use DB_PASSWORD=hunter2").answer(), store_prompts=True)
    assert [row["text"] for row in rows(database, "SELECT * FROM prompts")] == ["use DB_PASSWORD=[redacted]"]


def test_workers_give_the_same_result(database, bring_in, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    assert bring_in(*(Script(f"s{number}").ask("go").answer() for number in range(9))).turns == 9
