"""`import`, `stats`, `feedback`, `export-benchmark` and `purge`, as a user runs them."""

import json
import sqlite3
import time
from contextlib import closing

from pytest import approx

from routerd.ledger.database import opened
from tests.support.api import Reply
from tests.support.history import fill
from tests.support.story import Story, write
from tests.support.terminal import Terminal

HEADLESS = ("--output-format", "json", "--allowedTools", "Bash,Agent")
MIXED_WRITES = {"cache_creation": {"ephemeral_5m_input_tokens": 500, "ephemeral_1h_input_tokens": 1500}}


def delegate_once(api):
    waiting = [
        Reply(tools=[("Agent", {"description": "Look", "prompt": "list the files", "subagent_type": "Explore"})])
    ]
    api.script = lambda seen: waiting.pop() if waiting else Reply(usage=MIXED_WRITES)


def test_imported_cost_is_the_clients_own(machine, api):
    delegate_once(api)
    machine.claude("find the files", *HEADLESS)
    machine.claude("go on", "--continue", "--model", "haiku", *HEADLESS)
    surcharged = {"speed": "fast", "inference_geo": "us", "server_tool_use": {"web_search_requests": 2}}
    api.script = lambda seen: Reply(usage=surcharged)
    machine.claude("and quickly", "--continue", "--model", "opus", *HEADLESS)
    api.script = lambda seen: None
    forked = json.loads(machine.claude("and again", "--continue", "--fork-session", *HEADLESS).stdout)
    assert "Imported" in machine.run("routerctl", "import").stdout
    stats = machine.json("routerctl", "stats")
    assert stats["cost_usd"] == approx(forked["total_cost_usd"])  # the client's count runs on into a fork
    assert (stats["requests"], stats["subagents"]) == (len(api.requests), 1)
    assert stats["saved_usd"]["low"] == stats["saved_usd"]["high"] == 0
    assert "Nothing new" in machine.run("routerctl", "import").stdout


def test_import_finds_what_compaction_cost(machine):
    with Terminal(machine, "claude", "--permission-mode", "manual") as terminal:
        terminal.submit("hello")
        terminal.see("reply from")
        terminal.submit("/compact")
        terminal.see("Compacted")
        terminal.submit("/exit")
        terminal.exit_status()
    (transcript,) = machine.claude_folder.glob("projects/*/*.jsonl")
    bills = [line for line in map(json.loads, transcript.read_text().splitlines()) if line["type"] == "cost-state"]
    machine.run("routerctl", "import")
    stats = machine.json("routerctl", "stats")
    assert stats["cost_usd"] == approx(bills[-1]["totalCostUSD"])
    assert stats["spent_on"]["overhead"] > 0


def test_live_cost_is_the_clients_own_and_import_adds_only_what_was_not_seen(machine, api):
    unrouted = json.loads(machine.claude("before routerd", *HEADLESS).stdout)
    machine.run("routerctl", "install")
    delegate_once(api)
    machine.claude("commit this and push", "--continue", *HEADLESS)
    last = json.loads(machine.claude("run the tests", "--continue", "--fork-session", *HEADLESS).stdout)
    live = machine.json("routerctl", "stats")
    assert live["cost_usd"] == approx(last["total_cost_usd"] - unrouted["total_cost_usd"])
    assert live["changed"] > 0
    assert machine.json("routerctl", "import")["requests"] == 1
    assert machine.json("routerctl", "stats")["cost_usd"] == approx(last["total_cost_usd"])


def test_stats_export_and_replay_agree_on_a_history(machine):
    fill(machine.home, 60, days=20, prompts=True)
    whole, week = machine.json("routerctl", "stats"), machine.json("routerctl", "stats", "--days", "7")
    assert 0 < week["turns"] < whole["turns"] == 60
    assert sum(whole["spent_on"].values()) == approx(whole["cost_usd"])
    shown = machine.run("routerctl", "stats").stdout
    assert all(words in shown for words in ("60 turns", "Always Sonnet", "app/payments", "list prices"))
    assert "No turns in" in machine.run("routerctl", "stats", "--path", ".").stdout

    assert "commit this" not in machine.run("routerctl", "export-benchmark").stdout
    machine.run("routerctl", "export-benchmark", "--prompts", "--out", "turns.jsonl")
    assert "commit this" in (machine.project / "turns.jsonl").read_text()
    assert machine.json("routerctl", "replay", "turns.jsonl")["turns"] == 60 + whole["subagents"]


def test_feedback_from_a_subfolder_turns_a_saving_into_a_loss(machine):
    machine.commit({"src/a.py": ""})
    story = Story(at=time.time() - 60)
    turn = story.turn("haiku/low", repository=str(machine.project))
    with opened(machine.home) as database:
        write(database, story.records)
    assert "\nSaved " in machine.run("routerctl", "stats").stdout
    judged = machine.json("routerctl", "feedback", "BAD", cwd=machine.project / "src")
    assert (judged["id"], judged["route"], judged["outcome"]) == (turn, {"model": "haiku", "effort": "low"}, "bad")
    assert "bad: feedback" in machine.run("routerctl", "feedback", "--id", turn[:-1], cwd=machine.root).stdout
    assert "\nLost " in machine.run("routerctl", "stats").stdout
    assert "too weak" in machine.run("routerctl", "stats", "--misroutes").stdout


def test_purge_previews_and_then_leaves_no_trace(machine):
    def on_disk():
        return b"".join(path.read_bytes() for path in machine.home.data.glob("ledger.*"))

    def purge(*flags):
        return machine.json("routerctl", "purge", *flags)

    old, new, shadow = (Story(name, at=time.time() - days * 86400) for name, days in (("a", 20), ("b", 1), ("c", 1)))
    old.turn("haiku/low", prompt="older words", repository="/old-client")
    original = new.turn("opus/low", prompt="newer words TOKEN=hunter2", repository="/new-client")
    shadow.turn("haiku/low", source="shadow", parent=original)
    with opened(machine.home) as database:
        write(database, old.records + new.records + shadow.records)
    assert purge() == {"applied": False, "copies": [], "prompts": 2, "redact": 1, "shadow": 1, "all": 3}
    assert machine.run("routerctl", "purge", "--yes", check=False).returncode == 2
    assert b"hunter2" in on_disk()

    with closing(sqlite3.connect(machine.home.ledger)) as idle:
        idle.execute("SELECT * FROM prompts").fetchall()
        purge("--redact", "--shadow", "--yes")
        assert b"hunter2" not in on_disk()
    purge("--all", "--older-than", "10", "--yes")
    assert [words in on_disk() for words in (b"older words", b"old-client", b"newer words")] == [False, False, True]
    purge("--prompts", "--yes")
    assert b"newer words" not in on_disk()
    assert machine.json("routerctl", "stats")["cost_usd"] == approx(new.cost)
    for leftover in (machine.home.data / "ledger-corrupt-1.sqlite-wal", machine.home.sessions / "ended.json"):
        leftover.write_text("/new-client")
    assert len(purge("--prompts", "--yes")["copies"]) == 1
    assert "of 1 turn." in machine.run("routerctl", "purge", "--all", "--yes").stdout
    assert not any(b"new-client" in path.read_bytes() for path in machine.home.data.rglob("*") if path.is_file())
