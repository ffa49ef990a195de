"""Hook mode, on a real release from before mods and on the current one without its mod."""

import asyncio
import json
import re
import shutil
import threading
import time

import pytest

from routerd.claude import plugin
from routerd.daemon.hooks.settling import WRITTEN_WITHIN_SECONDS
from routerd.daemon.hooks.trail import Trail
from tests.support import releases
from tests.support.api import Reply
from tests.support.headless import turns
from tests.support.machine import until
from tests.support.terminal import Terminal
from tests.support.transcripts import Script

ROUTINE = "write unit tests for the date parser in dates.py"
HARD = "design a lock-free queue and prove it correct under weak memory ordering"
INTERRUPTED = "[Request interrupted by user]"
LOOK = "list the files in the docs folder"


@pytest.fixture
def installed(machine):
    machine.commit({"dates.py": "def parse(text): ...\n"})
    machine.run("routerctl", "install")
    machine.run("routerd", "start")


@pytest.fixture
def old(machine, installed):
    releases.use(machine, releases.before_mods())


def ask(machine, prompt, *flags):
    """What the user is told during one turn."""
    done = machine.run("claude", "-p", prompt, "--output-format", "stream-json", "--verbose", *flags)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert not done.stderr
    return "\n".join(event["content"] for event in events if event.get("subtype") == "informational")


def settled(machine, api):
    """The ledger's turns, once each of the API's requests has been read from a transcript."""
    until(lambda: sum(turn["requests"] for turn in turns(machine, "ending NOT NULL")) == len(api.requests))
    return turns(machine)


def first_calls(api, *tools):
    """The next request is answered with these tool calls."""
    count = len(api.requests) + 1
    api.script = lambda seen: Reply(tools=list(tools)) if len(api.requests) == count else None


def agent(prompt, kind="general-purpose", **more):
    return "Agent", {"description": "a task", "prompt": prompt, "subagent_type": kind, **more}


def subagents(api):
    return {seen.prompt: seen.route for seen in api.requests if seen.agent}


def test_a_hint_is_given_where_it_pays_and_saves_only_if_followed(machine, api, old):
    told = ask(machine, ROUTINE)
    assert "hook mode" in told
    model, effort = re.search(r"suggests a subagent on (haiku|sonnet)/(\w+)", told).groups()
    assert f"routerd:routerd-{model}-{effort}` subagent" in api.requests[0].text
    (ignored,) = settled(machine, api)
    assert (ignored["source"], ignored["requests"], ignored["saved"]) == ("hooks", 1, 0)

    assert "suggests" not in ask(machine, HARD)
    assert "suggests" not in ask(machine, f"{ROUTINE} !noroute")
    assert not any("hand this task" in seen.text for seen in api.requests[1:])

    first_calls(api, agent("write the tests", "routerd:routerd-sonnet-low"))
    ask(machine, ROUTINE)
    assert subagents(api) == {"write the tests": "sonnet/low"}
    settled(machine, api)
    machine.run("routerctl", "import")
    recorded = turns(machine)
    assert {turn["source"] for turn in recorded} == {"hooks"}
    assert sum(turn["requests"] for turn in recorded) == len(api.requests)
    assert [turn["entry"] for turn in recorded if turn["saved"]] == ["subagent"]


def test_subagents_are_routed_and_the_users_choices_win(machine, api, old):
    first_calls(api, agent(LOOK, "Explore"), agent("#!sonnet tagged"), agent("named", model="opus"))
    ask(machine, "look around")
    models = {prompt: route.partition("/")[0] for prompt, route in subagents(api).items()}
    assert models == {LOOK: "haiku", "tagged": "sonnet", "named": "opus"}
    bases = {turn["route"].split("-")[1]: turn["basis"] for turn in settled(machine, api) if turn["subagents"]}
    assert bases == {"haiku": "routed", "sonnet": "pinned", "opus": "untouched"}

    count = len(api.requests)
    assert "Pinned to sonnet" in ask(machine, "#!sonnet", "--continue")
    assert len(api.requests) == count
    first_calls(api, agent(f"{LOOK} again", "Explore"))
    ask(machine, "and again", "--continue")
    assert subagents(api)[f"{LOOK} again"].startswith("sonnet")


def test_the_agent_hook_sets_effort_where_the_tool_takes_one_and_grants_no_permission(machine, api, installed):
    no_mod = shutil.copytree(machine.home.plugin, machine.root / "no-mod")
    hooks = json.loads((no_mod / "hooks/hooks.json").read_text())
    (no_mod / "hooks/hooks.json").write_text(json.dumps({"hooks": hooks["hooks"]}))
    flags = ("--plugin-dir", no_mod, "--permission-mode", "manual")

    first_calls(api, agent("#!sonnet/xhigh tagged"))
    ask(machine, "look around", *flags)
    assert subagents(api) == {"tagged": "sonnet/xhigh"}

    first_calls(api, agent(LOOK, "Explore"))
    ask(machine, "look around", *flags, "--settings", json.dumps({"permissions": {"ask": ["Agent"]}}))
    assert LOOK not in subagents(api)


def test_outcomes_come_from_the_transcript_and_the_terminal_shows_the_mode(machine, api, old):
    machine.settings.write_text(
        json.dumps(json.loads(machine.settings.read_text()) | {"permissions": {"allow": ["Bash", "Write"]}})
    )
    (machine.root / "bin" / "pytest").write_text("#!/bin/sh\necho '1 passed in 0.01s'\n")
    (machine.root / "bin" / "pytest").chmod(0o755)
    steps = [("Write", {"file_path": str(machine.project / "new.py"), "content": "x"}), ("Bash", {"command": "pytest"})]

    def script(seen):
        if seen.prompt == "take your time":
            return Reply(delay=60) if seen.step else Reply(tools=[("Bash", {"command": "true"})])
        return Reply(tools=[steps[seen.step]]) if seen.prompt == "add a module" and seen.step < 2 else None

    api.script = script
    with Terminal(machine, "claude", "--permission-mode", "manual") as terminal:
        terminal.submit("add a module")
        terminal.see("reply from", 3)
        terminal.see("routerd hook mode · claude-opus-5")
        terminal.submit("take your time")
        until(lambda: len(api.requests) == 5)
        terminal.press("\x1b")
        (transcript,) = machine.claude_folder.glob("projects/*/*.jsonl")
        until(lambda: INTERRUPTED in transcript.read_text())
        terminal.submit("what is in the docs folder?")
        until(lambda: [turn["ending"] for turn in turns(machine)] == ["answer", "interrupted", "answer"])
        assert terminal.text.count("mods are off") == 1
        assert "error" not in terminal.text
        terminal.submit("/clear")
        until(lambda: "mods are off" not in terminal.text and len(list(machine.home.sessions.glob("*.json"))) == 2)
        terminal.submit("/model sonnet")
        terminal.see("pinned by /model")
    assert [(turn["outcome"], turn["requests"]) for turn in turns(machine)] == [("good", 3), ("bad", 1), ("unknown", 1)]


async def test_an_interruption_that_is_written_after_the_next_prompts_hook_is_seen(tmp_path, monkeypatch):
    async def write_it(seconds):
        script.ask(INTERRUPTED).save(tmp_path)

    script = Script().ask("take your time").use("Bash", {"command": "true"})
    monkeypatch.setattr(asyncio, "sleep", write_it)
    seconds = 100 * WRITTEN_WITHIN_SECONDS[None]  # for a busy machine
    (exchange,) = await Trail().exchanges(script.save(tmp_path), None, 0, seconds)
    assert exchange.ending == "interrupted"


def test_a_prompt_typed_during_a_turn_is_recorded_though_no_hook_marks_its_start(machine, api, old):
    typed = threading.Event()
    api.script = lambda seen: typed.wait(30) and None

    with Terminal(machine, "claude", "--permission-mode", "manual") as terminal:
        terminal.submit("first")
        until(lambda: api.requests)
        terminal.submit("second")
        terminal.see("queued")
        typed.set()
        terminal.see("reply from", 2)
        assert [turn["requests"] for turn in settled(machine, api)] == [1, 1]


def test_two_turns_that_stop_before_their_lines_are_written_stay_two(machine):
    script = Script()
    transcript = script.save(machine.claude_folder)
    payload = {"session_id": script.session, "cwd": str(machine.project), "transcript_path": str(transcript)}

    def now():
        script.at = time.time() - 1  # each line moves the script's clock on by a second
        return script

    def hook(event, **more):
        body = json.dumps(payload | {"hook_event_name": event, **more})
        machine.run("sh", "-c", plugin.hook(machine.home), input=body, env={"CLAUDE_PID": "0"})

    machine.run("routerd", "start")
    plugin.write(machine.home)
    hook("UserPromptSubmit", prompt="first")
    for prompt in ("first", "second"):
        now().ask(prompt)
        now().answer()
        hook("Stop")
    script.save(machine.claude_folder)
    until(lambda: sum(turn["requests"] for turn in turns(machine, "ending NOT NULL")) == 2)
    assert [turn["requests"] for turn in turns(machine)] == [1, 1]


def test_a_pin_outlasts_clear_as_it_does_with_the_mod(machine):
    def hook(session, event, **more):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(machine.project), **more}
        return machine.run("sh", "-c", plugin.hook(machine.home), input=json.dumps(payload), env={"CLAUDE_PID": "0"})

    machine.run("routerd", "start")
    plugin.write(machine.home)
    hook("first", "UserPromptSubmit", prompt="#!sonnet")
    hook("first", "SessionEnd", reason="clear")
    hook("second", "SessionStart", source="clear")
    until(lambda: "subagents pinned to sonnet" in machine.status_line({"session_id": "second"}))


def test_with_the_mod_the_hooks_start_no_python(machine, api, installed):
    started = machine.root / "started"
    (machine.home.plugin / "routerd_shim.py").write_text(f"open({str(started)!r}, 'w')")
    first_calls(api, agent(LOOK, "Explore"), ("Bash", {"command": "true"}))

    machine.claude("look around")

    assert not started.exists()
    assert {turn["source"] for turn in turns(machine)} == {"mod"}
    assert "routerd-haiku" not in json.dumps(api.requests[0].body)
