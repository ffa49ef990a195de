"""`routerctl chat` with no terminal, and with --once."""

from tests.support.api import Reply
from tests.support.headless import turns

EASY, HARD = "run git status", "design a lock-free queue and prove it correct under weak memory ordering"


def test_each_line_is_a_routed_turn_of_one_conversation(machine, api):
    lines = f"\ufeff{HARD}\r\n\r\n#!sonnet/low and a summary\n#!haiku/low\n{EASY}"

    done = machine.run("routerctl", "chat", EASY, input=lines)

    assert [seen.prompt for seen in api.requests] == [EASY, HARD, "and a summary", EASY]
    assert [route.partition("/")[0] for route in api.routes] == ["haiku", "opus", "sonnet", "haiku"]
    assert len({seen.session for seen in api.requests}) == 1
    assert [line for line in done.stdout.splitlines() if "reply" in line] == [
        f"reply from {seen.model}" for seen in api.requests
    ]
    assert all(route in done.stderr for route in api.routes)
    assert [turn["source"] for turn in turns(machine)] == ["mod"] * 4


def test_a_failed_turn_shows_in_the_status_and_print_mode_keeps_its_input_whole(machine, api):
    api.script = lambda seen: Reply(status=400, error="no such luck") if seen.prompt == "first" else None
    done = machine.run("routerctl", "chat", input="first\nsecond\n", check=False)
    assert done.returncode == 1
    assert "no such luck" in done.stderr
    assert "reply from" in done.stdout

    machine.run("routerctl", "chat", "--", "-p", input="one\ntwo")
    assert api.requests[-1].prompt == "one\ntwo"
    assert "Claude Code" in machine.run("routerctl", "chat", "--", "--version").stdout


def test_once_routes_the_first_prompt_and_no_more(machine, api):
    machine.run("routerctl", "install")

    done = machine.run("routerctl", "chat", "--once", input=f"{EASY}\n{HARD}\n")

    assert [seen.prompt for seen in api.requests] == [EASY, HARD]
    assert api.routes[0] == api.routes[1]
    assert api.routes[0].startswith("haiku")
    assert f"{api.routes[0]} for the whole session" in done.stderr

    machine.settings.write_text('{"env": {"CLAUDE_CODE_EFFORT_LEVEL": "max"}}')  # which would outrank --effort
    machine.run("routerctl", "chat", "--once", "#!sonnet/high hello", "--", "-p")
    assert (api.requests[-1].prompt, api.routes[-1]) == ("hello", "sonnet/high")
