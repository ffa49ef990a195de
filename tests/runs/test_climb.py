"""`routerctl run`, with the real client."""

import json
import signal
import sys

import pytest

from tests.support.api import Reply
from tests.support.headless import ACCEPT_EDITS, interrupted, is_alive, turns, writing
from tests.support.machine import until
from tests.support.terminal import Terminal

TASK = "fix the typo in answer.txt"
CHECK = "grep -q right answer.txt || { echo 'expected right, got' $(cat answer.txt); exit 1; }"


@pytest.fixture(autouse=True)
def project(machine):
    machine.commit({"answer.txt": "unset\n", "notes.txt": "committed\n"})


def run(machine, *arguments, **options):
    done = machine.run("routerctl", "run", *arguments, "--json", check=False, **options)
    return done.returncode, json.loads(done.stdout) if done.stdout else done.stderr


def test_a_task_that_fails_its_tests_passes_one_step_up(machine, api):
    machine.settings.write_text('{"env": {"CLAUDE_CODE_EFFORT_LEVEL": "max"}}')  # which would outrank --effort
    machine.run("routerctl", "install")  # the plugin must neither route the attempts nor record them again
    (machine.project / "notes.txt").write_text("uncommitted\n")
    api.script = writing("answer.txt", lambda seen: "right" if "expected right, got wrong" in seen.prompt else "wrong")

    status, report = run(machine, "--test-command", CHECK, "--route", "haiku/low", *ACCEPT_EDITS, input=TASK)

    assert status == 0
    assert [(each["route"]["effort"], each["passed"]) for each in report["attempts"]] == [
        ("low", False),
        ("high", True),
    ]
    assert api.routes == ["haiku/low"] * 3 + ["haiku/high"] * 3
    assert TASK in api.requests[-1].prompt
    assert (machine.project / "notes.txt").read_text() == "uncommitted\n"
    machine.run("routerctl", "import")
    recorded = turns(machine)
    assert [(turn["source"], turn["outcome"], turn["requests"]) for turn in recorded] == [
        ("run", "bad", 3),
        ("run", "good", 3),
    ]
    assert sum(turn["cost"] for turn in recorded) == pytest.approx(report["cost_usd"])


def test_one_budget_covers_all_attempts(machine, api):
    api.script = writing("answer.txt", lambda seen: "wrong")
    flags = ("--test-command", CHECK, "--route", "opus/low", *ACCEPT_EDITS)

    status, report = run(machine, TASK, *flags, "--max-budget-usd", "0.05")  # a request costs $0.0134

    assert (status, report["reason"]) == (1, "the budget is spent")
    assert [each["outcome"] for each in report["attempts"]] == ["failed", "over budget"]
    assert api.routes == ["opus/low"] * 3 + ["opus/medium"]
    assert [turn["outcome"] for turn in turns(machine)] == ["bad", "unknown"]


def test_what_is_not_the_routes_fault_does_not_climb(machine, api):
    api.script = lambda seen: Reply(status=429, error="usage limit reached")
    status, report = run(machine, TASK, "--test-command", "false")
    assert (status, len(report["attempts"]), len(set(api.routes))) == (2, 1, 1)
    assert "usage limit reached" in report["reason"]

    api.script = writing("answer.txt", lambda seen: "right")
    status, report = run(machine, TASK, "--test-command", "true", "--permission-mode", "manual")
    assert (status, len(report["attempts"])) == (2, 1)
    assert "denied Write" in report["reason"]
    assert (machine.project / "answer.txt").read_text() == "unset\n"

    status, report = run(machine, TASK, "--test-command", "./no-such-tests", *ACCEPT_EDITS)
    assert (status, len(report["attempts"])) == (2, 1)
    assert {turn["outcome"] for turn in turns(machine)} == {"unknown"}


def test_a_repositorys_test_command_runs_only_once_its_exact_text_is_trusted(machine, api):
    settings, ran = machine.project / ".routerd.toml", machine.project / "ran"
    settings.write_text('test_command = "touch ran"')
    status, message = run(machine, TASK)
    assert (status, api.requests, ran.exists()) == (2, [], False)
    assert "not trusted" in message

    with Terminal(machine, "routerctl", "run", TASK) as terminal:
        terminal.see("Trust this command")
        terminal.press("y\r")
        assert terminal.exit_status() == 0
    ran.unlink()
    assert run(machine, TASK)[0] == 0
    assert ran.exists()

    settings.write_text('test_command = "touch ran again"')
    assert run(machine, TASK)[0] == 2


def test_a_run_that_cannot_climb_says_why(machine, api):
    machine.settings.write_text('{"model": "haiku"}')
    done = machine.run("routerctl", "run", TASK, "--route", "haiku/high", "--test-command", "false", check=False)
    assert (done.returncode, api.routes) == (1, ["haiku/high"])
    assert "Failed: no stronger route is allowed" in done.stderr


def test_a_dry_run_shows_the_steps_and_a_pin_has_none(machine, api):
    _, plan = run(machine, TASK, "--dry-run", "--route", "sonnet/low", "--max-escalations", "1")
    assert plan["routes"] == [{"model": "sonnet", "effort": "low"}, {"model": "sonnet", "effort": "high"}]
    assert run(machine, f"#!haiku/low {TASK}", "--dry-run")[1]["routes"] == [{"model": "haiku", "effort": "low"}]
    assert "#!sonet is not a model" in machine.run("routerctl", "run", f"#!sonet {TASK}", "--dry-run").stderr
    status, message = run(machine, TASK, "--route", "sonet")
    assert (status, api.requests) == (2, [])
    assert "'sonet' is not a route" in message


def test_a_claude_that_hangs_or_is_too_old_could_not_run(machine):
    machine.configure("[run]\nattempt_seconds = 1")
    claude, pid = machine.root / "bin" / "claude", machine.project / "pid"
    claude.unlink()
    claude.write_text("#!/bin/sh\nsleep 300 & echo $! > pid; wait")
    claude.chmod(0o755)
    status, report = run(machine, TASK, "--test-command", "false")
    assert (status, len(report["attempts"])) == (2, 1) and "Raise run.attempt_seconds" in report["reason"]
    assert not is_alive(int(pid.read_text()))

    claude.write_text("#!/bin/sh\necho error: unknown option; exit 1")
    assert "Run `claude update`" in run(machine, TASK)[1]["reason"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process of its parent's death")
def test_claude_stops_when_the_run_is_killed_outright(machine, api):
    machine.run("routerd", "start")
    api.script = lambda seen: Reply(delay=60)
    _, _, left = interrupted(machine, ["routerctl", "run", TASK], signal.SIGKILL, lambda: api.requests)
    until(lambda: not any(is_alive(each.pid) for each in left))


def test_an_interruption_or_a_time_out_leaves_no_child(machine, api):
    machine.configure("[run]\ntest_seconds = 1")
    machine.settings.write_text('{"permissions": {"allow": ["Bash"]}}')
    pid = machine.project / "pid"
    stubborn = "trap '' TERM; (sleep 300 & echo $! > pid.new; mv pid.new pid); sleep 300"

    status, report = run(machine, TASK, "--test-command", "sleep 300 & echo $! > pid; wait", "--max-escalations", "0")
    assert (status, report["reason"]) == (1, "tests took over 1 s")
    assert not is_alive(int(pid.read_text()))

    pid.unlink()
    (machine.project / "stubborn.sh").write_text(stubborn)
    api.script = lambda seen: Reply(tools=[("Bash", {"command": "sh stubborn.sh"})])
    command = ["routerctl", "run", TASK, "--permission-mode", "manual", "--json"]
    status, output, left = interrupted(machine, command, signal.SIGINT, pid.exists)
    assert (status, left) == (130, [])
    assert not is_alive(int(pid.read_text()))
    assert json.loads(output)["cost_usd"] == pytest.approx(turns(machine)[-1]["cost"])
    assert turns(machine)[-1]["requests"] == 1
