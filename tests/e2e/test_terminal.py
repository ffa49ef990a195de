"""The terminal client, through a pseudo-terminal."""

import json
import threading

import pytest

from tests.support.api import Reply
from tests.support.dialogue import CHORE, HARD, LARGE_WARM, delegating, models
from tests.support.machine import until
from tests.support.terminal import Terminal

CLAUDE = ("claude", "--permission-mode", "manual")


def test_turns_are_routed_and_the_status_line_shows_what_answered(machine, api):
    machine.settings.write_text('{"statusLine": {"type": "command", "command": "echo my own line"}}')
    machine.run("routerctl", "install")
    api.script = lambda seen: LARGE_WARM if seen.prompt != CHORE else None
    with Terminal(machine, *CLAUDE) as terminal:
        terminal.turn(CHORE)
        terminal.see(f"routerd: {api.routes[0]} · ")
        terminal.see(f"routerd {api.routes[0]} · cache warm")
        terminal.see("my own line")
        terminal.turn(HARD)
        terminal.turn("thanks")
    assert models(api.requests) == ["haiku", "opus", "opus"]


def test_tags_and_the_route_command_steer_without_a_request(user, api):
    with Terminal(user, *CLAUDE) as terminal:
        terminal.submit("#!sonnet/low")
        terminal.see("Pinned to sonnet/low")
        until(lambda: "#!" not in terminal.box)
        terminal.turn(HARD)
        terminal.see("pinned to sonnet/low")
        terminal.command("/route bad", "Marked the last turn")
        terminal.command("/route", "Last turn: sonnet/low")
        terminal.command("/route off", "Routing is off")
        terminal.turn(CHORE)
        terminal.see("routerd off")
        terminal.command("/route haiku/high", "Pinned to haiku/high")
        terminal.submit("/clear")
        until(lambda: "reply from" not in terminal.text)
        terminal.turn(HARD)
        terminal.command("/route auto", "automatic")
        terminal.turn(f"{CHORE} !noroute")
    assert api.routes == ["sonnet/low", "opus/medium", "haiku/high", "opus/medium"]
    assert not any("/route" in seen.text for seen in api.requests[:1])


def test_model_and_effort_commands_are_pins(user, api):
    with Terminal(user, *CLAUDE) as terminal:
        terminal.command("/model opus", "Set model to")  # the session's own, so the client reports no switch
        terminal.turn(CHORE)
        terminal.command("/model default", "Set model to")
        terminal.command("/route", "Routing is automatic")
        terminal.submit("/clear")
        until(lambda: "reply from" not in terminal.text)
        terminal.command("/model sonnet", "Set model to")
        terminal.turn(CHORE)
        terminal.command("/route auto", "automatic")
        terminal.command("/effort high", "effort level to high")
        terminal.turn(CHORE)
    assert api.routes == ["opus/medium", "sonnet/medium", "sonnet/high"]


def test_chat_respects_a_sonnet_default_and_routes_subagents(machine, api):
    machine.settings.write_text('{"model": "sonnet"}')
    api.script = delegating()
    with Terminal(machine, "routerctl", "chat", "--", *CLAUDE[1:]) as terminal:
        terminal.submit(HARD)
        terminal.see("Explore agent: haiku")
        until(lambda: len(api.requests) >= 3)
        assert terminal.leave() == 0
    assert set(models(seen for seen in api.requests if not seen.agent)) == {"sonnet"}
    assert json.loads(machine.settings.read_text()) == {"model": "sonnet"}


@pytest.mark.parametrize(("settings", "own"), [({}, "opus"), ({"model": "sonnet"}, "sonnet")])
def test_continue_does_not_take_the_last_routed_model_for_the_users_own(machine, api, settings, own):
    machine.run("routerctl", "install")
    with Terminal(machine, *CLAUDE) as terminal:
        terminal.turn(CHORE)
        terminal.leave()
    machine.settings.write_text(json.dumps(settings))
    with Terminal(machine, *CLAUDE, "--continue") as terminal:
        terminal.see("reply from")
        terminal.turn(f"{CHORE} !noroute")
        terminal.submit("/clear")
        until(lambda: "reply from" not in terminal.text)
        terminal.turn(HARD)
    assert models(api.requests) == ["haiku", own, own]


def test_opusplan_still_plans_on_opus_after_a_resume(user, api):
    user.settings.write_text('{"model": "opusplan"}')
    user.claude(CHORE)
    with Terminal(user, *CLAUDE, "--resume", api.requests[0].session) as terminal:
        terminal.see("reply from")
        terminal.turn(HARD)
        terminal.command("/plan", "plan mode on")
        terminal.turn(HARD)
    assert models(api.requests) == ["haiku", "sonnet", "opus"]


def test_two_terminals_keep_their_own_pins(user, api):
    with Terminal(user, *CLAUDE) as one, Terminal(user, *CLAUDE) as other:
        one.turn(f"#!opus/high {CHORE}")
        other.turn(CHORE)
        one.turn(CHORE)
    assert models(api.requests) == ["opus", "haiku", "opus"]


def test_a_hard_prompt_typed_during_a_cheap_turn_moves_it_up(user, api):
    typed = threading.Event()

    def script(seen):
        if len(api.requests) == 1:
            typed.wait(30)
            return Reply(tools=[("Bash", {"command": "true"})])
        return None

    api.script = script
    with Terminal(user, *CLAUDE) as terminal:
        terminal.submit(CHORE)
        until(lambda: api.requests)
        terminal.submit(HARD)
        terminal.see("queued")
        typed.set()
        terminal.see("your new prompt")
        until(lambda: len(api.requests) == 2)
    assert models(api.requests) == ["haiku", "opus"]


def test_queued_prompts_are_assessed_together(user, api):
    typed = threading.Event()
    api.script = lambda seen: typed.wait(30) and None
    with Terminal(user, *CLAUDE) as terminal:
        terminal.submit(CHORE)
        until(lambda: api.requests)
        terminal.submit(HARD)
        terminal.see("queued")
        terminal.submit("thanks")
        terminal.see("thanks")
        until(lambda: "thanks" not in terminal.box)
        typed.set()
        until(lambda: len(api.requests) == 2)
    assert models(api.requests) == ["haiku", "opus"]


def test_a_task_notification_carries_on_the_work_and_cannot_pin(user, api):
    background = ("Bash", {"command": "sleep 1", "description": "wait #!haiku now", "run_in_background": True})
    api.script = lambda seen: Reply(tools=[background]) if len(api.requests) == 1 else None
    with Terminal(user, *CLAUDE, "--allowedTools", "Bash") as terminal:
        terminal.submit(HARD)
        until(lambda: any("task-notification" in seen.text for seen in api.requests))
        assert "Pinned" not in terminal.text
    assert set(models(api.requests)) == {"opus"}


def test_compaction_frees_the_next_turn_to_switch(user, api):
    api.script = lambda seen: LARGE_WARM
    with Terminal(user, *CLAUDE) as terminal:
        terminal.turn(HARD)
        terminal.command("/compact", "Compacted")
        terminal.submit(CHORE)
        until(lambda: api.requests[-1].prompt == CHORE)
    assert models(api.requests)[-1] == "haiku"
