"""`routerctl chat --gateway`, with the real Claude Code, the mod and the daemon."""

import json
import sys
from pathlib import Path

import psutil
import pytest

from tests.gateway.servers import CLAUDE_THOUGHT, FOREIGN_THOUGHT, Anthropic
from tests.support import releases
from tests.support.api import Reply
from tests.support.terminal import Terminal

MANUAL = ("--permission-mode", "manual")


def chat(user, prompt, *flags, **options):
    return user.run("routerctl", "chat", "--gateway", "--", "-p", prompt, *MANUAL, *flags, **options)


def read_two_files_each_turn(user, *servers):
    for name in ("one", "two"):
        (user.project / name).write_text(f"the words of {name}")
    calls = [("Read", {"file_path": str(user.project / name)}) for name in ("one", "two")]
    for server in servers:
        server.script = lambda seen: None if seen.step else Reply("Reading.", calls)


def test_one_session_moves_between_providers_and_no_secret_strays(user, api, openai, native):
    api.key = user.env["ANTHROPIC_API_KEY"] = "sk-ant-0123456789"
    onboarded = user.claude_folder / ".claude.json"
    onboarded.write_text(onboarded.read_text().replace("dummy", api.key))
    user.configure(user.providers + "[daemon]\ntrace = true\n[ledger]\nstore_prompts = true")
    read_two_files_each_turn(user, api, openai, native)

    with Terminal(user, "routerctl", "chat", "--gateway", "--", *MANUAL) as terminal:
        for number, tag in enumerate(["opus", "qwen", "glm", "sonnet"], 1):
            terminal.submit(f"#!{tag} read both files")
            terminal.see("reply from", times=number)
        [gateway] = [
            p for p in psutil.Process(terminal.process.pid).children() if "routerd.gateway.server" in p.cmdline()
        ]
        terminal.submit("/exit")
        assert terminal.exit_status() == 0
    assert not gateway.is_running()

    assert [seen.model.split("-")[1] for seen in api.requests] == ["opus", "opus", "sonnet", "sonnet"]
    assert len(openai.requests) == len(native.requests) == 2
    assert "the words of two" in openai.requests[0].text and "reply from glm-5" in api.requests[-1].text
    assert FOREIGN_THOUGHT not in api.wire and CLAUDE_THOUGHT not in openai.wire + native.wire
    assert user.json("routerctl", "stats")["turns"] == 4

    daemon = psutil.Process(user.json("routerd", "status")["pid"])
    kept = [path.read_bytes() for path in user.home.data.rglob("*") if path.is_file()]
    assert user.home.ledger.exists() and user.home.log.exists()
    for owner in (api, openai, native):
        assert [server for server in (api, openai, native) if owner.key in server.wire] == [owner]
        assert owner.key not in str(daemon.environ()) and not any(owner.key.encode() in each for each in kept)


def test_usage_is_recorded_at_the_models_own_price_and_settings_do_not_bypass_the_gateway(user, api):
    user.settings.write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": api.url}}))
    assert "reply from qwen3-coder" in chat(user, "#!qwen hello").stdout
    stats = user.json("routerctl", "stats")
    assert [stats["tokens"][kind] for kind in ("input", "output", "cache_read")] == [600, 20, 400]
    assert stats["cost_usd"] == pytest.approx((600 * 1 + 20 * 2 + 400 * 0.5) / 1e6)


def test_a_subagent_follows_the_tag_unless_it_has_its_own(user, api, openai, native):
    def spawn(prompt):
        return ("Agent", {"description": "look", "prompt": prompt, "run_in_background": False})

    calls = [spawn("look around"), spawn("#!glm look around")]
    openai.script = lambda seen: None if seen.step or "look around" in seen.text else Reply(tools=calls)
    chat(user, "#!qwen delegate")
    assert (len(api.requests), len(openai.requests), len(native.requests)) == (0, 3, 1)


def test_the_ladder_uses_a_provider_only_behind_the_gateway(user, api, openai):
    user.configure(user.providers + '[routing]\nladder = ["qwen", "opus/medium"]')
    prompt = "fix the typo 'teh' in README.md"
    chat(user, prompt)
    user.run("routerctl", "chat", "--", "-p", prompt, *MANUAL)
    assert (len(openai.requests), api.routes) == (1, ["opus/medium"])


def test_compaction_follows_the_tag_and_the_session_carries_on_without_the_gateway(user, api, native):
    native.script = lambda seen: Reply("<summary>They said hello.</summary>")
    user.run("routerctl", "chat", "--gateway", input="#!glm hello\n/compact\nagain\n")
    assert (len(api.requests), len(native.requests)) == (0, 3)

    done = user.run("routerctl", "chat", "--", "-p", "#!glm more", "--continue")
    assert "reply from claude" in done.stdout and "routerctl chat --gateway" in done.stderr


def test_many_mcp_tools_stay_deferred_and_any_of_them_works_on_a_provider(user, api, openai):
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("many_tools.py"))]}
    flags = ("--mcp-config", json.dumps({"mcpServers": {"many": server}}), "--allowedTools", "mcp__many")

    def find_and_call(seen):
        offered = [tool["function"]["name"] for tool in seen.body["tools"]]
        steps = [[("ToolSearch", {"query": "number7_"})], [(name, {}) for name in offered if "number7_" in name], []]
        return Reply(tools=steps[seen.step])

    openai.script = find_and_call
    user.run("routerctl", "chat", "--", *flags, input="#!opus hello")
    user.run("routerctl", "chat", "--gateway", "--", *flags, input="#!opus hello\n#!qwen use one")

    direct, through = api.requests
    assert [seen.headers.get("x-claude-code-request-class") for seen in api.requests] == [None, "main"]
    assert through.body["tools"] == direct.body["tools"] and len(direct.body["tools"]) < 50
    assert len(through.text) == pytest.approx(len(direct.text), rel=0.02)
    assert "called number7_" in openai.requests[-1].text


def test_a_tagged_turn_that_fails_says_so_once_and_is_not_sent_to_claude(user, api, native):
    native.cut_after = 2
    assert "routerd gateway: glm (provider hosted" in chat(user, "#!glm hello", check=False).stdout
    assert (len(native.received), api.requests) == (1, [])


def test_where_mods_are_off_the_gateway_applies_the_route(user, api, native):
    releases.use(user, releases.before_mods())
    read_two_files_each_turn(user, api, native)
    read = native.script

    def cut_the_last(seen):
        native.cut_after = 2 if "once more" in seen.text else None
        return read(seen)

    native.script = cut_the_last
    prompts = ["commit this and push", "list them !noroute", "#!glm read both", "#!haiku again", "#!glm once more"]
    done = user.run("routerctl", "chat", "--gateway", input="\n".join(prompts), check=False)

    routed, left_alone, tagged, back = done.stdout.splitlines()
    assert "opus" not in routed and "opus" in left_alone and "glm-5" in tagged and "haiku" in back
    assert "broke off" in done.stderr and "hand this task" not in api.wire
    assert (len(native.requests), len(api.requests)) == (3, 6)
    assert user.json("routerctl", "stats")["tokens"]["output"] == 8 * 50


def test_a_credential_in_given_settings_goes_to_the_address_beside_it(user, api):
    with Anthropic("the proxy's key") as proxy:
        given = {"env": {"ANTHROPIC_BASE_URL": proxy.url, "ANTHROPIC_API_KEY": proxy.key}}
        assert "reply from claude" in chat(user, "hello", "--settings", json.dumps(given)).stdout
    assert (len(proxy.requests), api.received) == (1, [])
