"""`routerctl shadow`, with the real client."""

import json
import signal

import pytest

from tests.support.api import Reply
from tests.support.headless import ACCEPT_EDITS, interrupted, turns, writing

TASK = "Fix the bug in {}/parser.py where parse_date crashes on an empty string"
CHECK = ("--test-command", "grep -q fixed parser.py")
SHADOW = ("routerctl", "shadow", *CHECK, "--max-budget-usd", "1", "--yes")


@pytest.fixture
def past(machine, api):
    """A turn that went well on Opus, in a repository that has moved on since."""
    machine.commit({"parser.py": "broken\n", "CLAUDE.md": "Dates are in UTC.\n"})
    api.script = writing("parser.py", lambda seen: "fixed\n")
    machine.run("routerctl", "run", TASK.format(machine.project), "--route", "opus/medium", *CHECK, *ACCEPT_EDITS)
    machine.commit({"later.txt": "a later commit\n"})
    machine.git("remote", "add", "origin", machine.root / "origin")
    machine.git("branch", "feature")
    (machine.project / "parser.py").write_text("uncommitted\n")
    machine.env["TMPDIR"] = str(machine.root / "scratch")
    (machine.root / "scratch").mkdir()
    api.requests.clear()


def everything(machine):
    """The user's tree with its .git, and whatever a run could leave lying about."""
    tree = {path: path.read_bytes() for path in machine.project.rglob("*") if path.is_file()}
    return tree, list((machine.root / "scratch").iterdir()), list((machine.claude_folder / "projects").iterdir())


def test_a_turn_is_repeated_one_step_down_and_nothing_of_the_users_changes(machine, api, past):
    machine.settings.write_text(json.dumps({"permissions": {"allow": ["Write", "Edit", "Bash", "WebFetch"]}}))
    before = everything(machine)
    plan = machine.json("routerctl", "shadow")
    assert (len(plan["plan"]), plan["attempts"], api.requests) == (1, [], [])
    assert plan["likely_usd"] > 0
    assert "--max-budget-usd" in machine.run("routerctl", "shadow", "--yes", check=False).stderr

    fix, stray = api.script, ("Write", {"file_path": str(machine.project / "stray.txt"), "content": "x"})
    api.script = lambda seen: Reply(tools=[stray]) if seen.step == 2 else fix(seen)
    alone = 'grep -q fixed parser.py && [ ! -e later.txt ] && [ -z "$(git remote; git for-each-ref)" ]'
    report = machine.json(*SHADOW, "--test-command", alone)

    assert [attempt["passed"] for attempt in report["attempts"]] == [True]
    first = api.requests[0]
    assert first.route != "opus/medium"
    assert str(machine.project) not in first.prompt
    assert "Dates are in UTC." in json.dumps(first.body)
    tools = {tool["name"] for tool in first.body["tools"]} - {"DeferredToolPlaceholder"}
    assert tools == {"Read", "Edit", "Write", "Glob", "Grep"}
    assert everything(machine) == before
    original, shadow = turns(machine)
    assert (shadow["parent"], shadow["outcome"], shadow["misroute"]) == (original["id"], "good", "too strong")
    assert shadow["cost_shadow"] == pytest.approx(report["cost_usd"])
    assert machine.json("routerctl", "shadow")["plan"] == []


def test_an_interrupted_run_cleans_up_and_doing_nothing_does_not_pass(machine, api, past):
    before = everything(machine)
    fix = api.script
    api.script = lambda seen: Reply(delay=60) if seen.step == 2 else fix(seen)

    status, _, left = interrupted(machine, SHADOW, signal.SIGTERM, lambda: len(api.requests) == 3)

    assert (status, left) == (130, [])
    assert everything(machine) == before
    assert turns(machine)[-1]["outcome"] == "unknown"

    api.script = lambda seen: None
    attempts = machine.json(*SHADOW, "--test-command", "true")["attempts"]
    assert [attempt["detail"] for attempt in attempts] == ["changed nothing"]


def test_a_turn_that_also_deploys_is_not_repeated(machine, api):
    machine.commit({"parser.py": "broken\n"})
    api.script = writing("parser.py", lambda seen: "fixed\n")
    task = f"{TASK.format('.')}, then deploy it"
    machine.run("routerctl", "run", task, "--route", "opus/medium", *CHECK, *ACCEPT_EDITS)

    report = machine.json(*SHADOW)

    assert (report["plan"], report["passed_over"]) == ([], {"asks to push, publish or deploy": 1})
