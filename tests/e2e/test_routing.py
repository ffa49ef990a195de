"""Plain `claude -p`, routed."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Reply
from tests.support.dialogue import CHORE, HARD, LARGE_WARM, SEARCH, lines_shown, models
from tests.support.machine import until


def test_a_chore_runs_on_haiku_and_hard_design_on_opus(user, api):
    shown = lines_shown(user, CHORE)
    user.claude(HARD)
    assert models(api.requests) == ["haiku", "opus"]
    assert len(shown) == 1
    assert shown[0].startswith(f"{api.routes[0]} · ")


def test_a_sonnet_user_is_not_moved_to_opus_until_they_raise_the_ceiling(machine, api):
    machine.settings.write_text('{"model": "sonnet"}')
    machine.run("routerctl", "install")
    shown = lines_shown(machine, HARD)
    machine.configure('[routing]\nceiling = "opus"')
    machine.claude(HARD)
    assert models(api.requests) == ["sonnet", "opus"]
    assert any("ceiling" in line for line in shown)


@pytest.mark.parametrize("routed_before", [True, False])
def test_thanks_stays_on_a_large_warm_cache(machine, api, routed_before):
    api.script = lambda seen: LARGE_WARM
    if routed_before:
        machine.run("routerctl", "install")
    machine.claude(HARD)
    machine.run("routerctl", "install")
    machine.claude("thanks", "--continue")
    assert models(api.requests) == ["opus", "opus"]


def test_continue_does_not_take_the_last_routed_model_for_the_users_own(user, api):
    user.claude(CHORE)
    user.claude(f"{CHORE} !noroute", "--continue")
    user.claude(CHORE)
    user.claude(HARD, "--continue")
    assert api.routes[1] == "opus/medium"
    assert models(api.requests) == ["haiku", "opus", "haiku", "opus"]


def test_two_sessions_at_once_do_not_affect_each_other(user, api):
    api.script = lambda seen: Reply(delay=0.5)
    with ThreadPoolExecutor() as pool:
        list(pool.map(user.claude, [f"#!sonnet/high {HARD}", CHORE]))
    routes = {seen.prompt: seen.route for seen in api.requests}
    assert routes[HARD] == "sonnet/high"
    assert routes[CHORE].startswith("haiku/")


def test_the_commit_trailer_names_no_model(user, api):
    user.claude(CHORE)
    request = json.dumps(api.requests[0].body)
    assert "Co-Authored-By: Claude <noreply@anthropic.com>" in request
    assert "Co-Authored-By: Claude Opus" not in request


def test_repeated_failures_move_the_turn_to_a_stronger_model(user, api):
    failing = Reply(tools=[("Bash", {"command": "sh -c 'echo broken; exit 2'"})])
    api.script = lambda seen: failing if seen.step < 3 else None
    shown = lines_shown(user, CHORE, "--allowedTools", "Bash")
    assert models(api.requests)[:3] == ["haiku"] * 3
    assert models(api.requests)[3] in ("sonnet", "opus")
    assert "3 failures in a row" in shown[-1]


@pytest.mark.parametrize("status", [404, 429])
def test_a_refused_model_fails_no_turn_and_is_set_aside(user, api, status):
    user.env["CLAUDE_CODE_MAX_RETRIES"] = "10"
    api.script = lambda seen: Reply(status=status) if "haiku" in seen.model else None
    assert "the API refused haiku" in lines_shown(user, CHORE)[-1]
    assert api.routes[-1] == "opus/medium"
    api.requests.clear()
    user.claude(CHORE)
    assert models(api.requests) in (["sonnet"], ["opus"])


def test_an_outage_sets_no_model_aside(user, api):
    api.script = lambda seen: Reply(status=529)
    assert user.claude(CHORE, check=False).returncode == 1
    api.script = lambda seen: None
    user.claude(CHORE)
    assert models(api.requests)[-1] == "haiku"


def test_a_passing_outage_sets_no_model_aside(user, api):
    api.script = lambda seen: Reply(status=500) if len(api.requests) <= 3 else None
    user.claude(CHORE, env={"CLAUDE_CODE_MAX_RETRIES": "10"})
    user.claude(CHORE)
    assert models(api.requests) == ["haiku", "haiku", "opus", "opus", "haiku"]


def test_the_clients_own_fallback_model_answers_when_the_users_is_overloaded(user, api):
    api.script = lambda seen: Reply(status=529, error="Overloaded") if "opus" in seen.model else None
    user.claude(HARD, "--fallback-model", "sonnet", env={"CLAUDE_CODE_MAX_RETRIES": "4"})
    assert models(api.requests) == ["opus"] * 3 + ["sonnet"]


def test_one_agents_errors_do_not_move_another(user, api):
    """The search is answered only after the other agent has failed twice."""
    call = {"description": "Help", "subagent_type": "general-purpose", "run_in_background": False}
    failures = []

    def script(seen):
        if not seen.agent:
            return None if seen.step else Reply(tools=[("Agent", call | {"prompt": each}) for each in (HARD, SEARCH)])
        if seen.prompt == SEARCH:
            until(lambda: len(failures) > 2)
            return None
        failures.append(seen)
        return Reply(status=429) if len(failures) <= 2 else None

    api.script = script
    user.claude(HARD, env={"CLAUDE_CODE_MAX_RETRIES": "10"})
    assert models(seen for seen in api.requests if seen.prompt == SEARCH) == ["haiku"]


def test_a_model_outside_the_users_policy_is_not_chosen(machine, api):
    machine.settings.write_text('{"availableModels": ["sonnet", "opus"]}')
    machine.run("routerctl", "install")
    shown = lines_shown(machine, CHORE)
    assert models(api.requests) != ["haiku"]
    assert shown[0].startswith(api.routes[0])


def test_feedback_marks_the_turn_survives_a_restart_and_raises_the_next_route(user, api):
    user.claude(CHORE)
    marked = user.json("routerctl", "feedback", "bad")
    user.run("routerd", "restart")
    shown = user.json("routerctl", "feedback")
    assert (shown["id"], shown["outcome"]) == (marked["id"], "bad")
    user.claude(CHORE, "--continue")
    assert api.routes[1] not in ("haiku/low", api.routes[0])


def test_the_ledger_agrees_with_the_clients_own_cost(user, api):
    api.script = lambda seen: Reply(tools=[("Bash", {"command": "true"})]) if seen.step == 0 else None
    user.claude(CHORE)
    total = json.loads(user.claude(HARD, "--continue", "--output-format", "json").stdout)["total_cost_usd"]
    stats = user.json("routerctl", "stats")
    assert stats["turns"] == 2
    assert stats["cost_usd"] == pytest.approx(total, rel=0.001)


def test_chat_routes_with_nothing_installed_and_passes_the_exit_status(machine, api):
    machine.run("routerctl", "chat", "--", "-p", CHORE)
    assert models(api.requests) == ["haiku"]
    assert not machine.settings.exists()
    api.script = lambda seen: Reply(status=400)
    assert machine.run("routerctl", "chat", "--", "-p", HARD, check=False).returncode == 1


def test_chat_passes_a_signal_on(machine, api):
    api.script = lambda seen: Reply(delay=60)
    command = ["routerctl", "chat", "--", "-p", CHORE]
    with subprocess.Popen(command, env=machine.env, cwd=machine.project, stdin=subprocess.DEVNULL) as chat:
        until(lambda: api.requests)
        chat.terminate()
        assert chat.wait(30) == 128 + signal.SIGTERM


def test_chat_with_routerd_installed_decides_once(user):
    user.run("routerctl", "chat", "--", "-p", CHORE)
    assert user.json("routerctl", "stats")["turns"] == 1


def test_a_project_install_routes_that_repository_alone(machine, api, tmp_path):
    machine.commit({"src/app.py": ""})
    machine.run("routerctl", "install", "--path", "src")
    machine.claude(CHORE)
    machine.claude(CHORE, cwd=tmp_path)
    assert models(api.requests) == ["haiku", "opus"]
    assert machine.git("status", "--porcelain") == ""


def test_no_credential_or_prompt_is_stored(machine):
    machine.settings.write_text('{"env": {"SOME_TOKEN": "hunter2-hunter2"}}')
    machine.configure("[daemon]\ntrace = true")
    machine.run("routerctl", "install")
    machine.claude("commit the zanzibar folder")
    machine.run("routerd", "stop")
    stored = [path for path in machine.home.data.rglob("*") if path.is_file() and path.parent.name != "backups"]
    assert "routed haiku" in machine.home.log.read_text()
    assert not [path for path in stored if b"zanzibar" in path.read_bytes() or b"hunter2" in path.read_bytes()]
