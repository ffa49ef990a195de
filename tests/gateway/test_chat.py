"""`routerctl chat --gateway`, with the real Claude Code, the mod and the daemon."""

import psutil
import pytest

from tests.gateway.servers import CLAUDE_THOUGHT, FOREIGN_THOUGHT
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


def test_usage_is_recorded_at_the_models_own_price(user):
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


def test_compaction_follows_the_tag(user, api, native):
    native.script = lambda seen: Reply("<summary>They said hello.</summary>")
    chat(user, "#!glm hello")
    chat(user, "/compact", "--continue")
    assert (len(api.requests), len(native.requests)) == (0, 2)


def test_a_tagged_session_carries_on_without_the_gateway(user):
    chat(user, "#!glm hello")
    assert "reply from claude" in user.run("routerctl", "chat", "--", "-p", "more", "--continue").stdout
    assert "reply from claude" in user.claude("and now", "--continue").stdout


def test_a_tagged_turn_that_fails_says_so_once_and_is_not_sent_to_claude(user, api, native):
    native.cut_after = 2
    assert "routerd gateway: glm (provider hosted" in chat(user, "#!glm hello", check=False).stdout
    assert (len(native.received), api.requests) == (1, [])


def test_where_mods_are_off_the_gateway_applies_the_tag(user, api, native):
    releases.use(user, releases.before_mods())
    read_two_files_each_turn(user, api, native)
    assert "reply from glm-5" in chat(user, "#!glm read both files").stdout
    assert "reply from claude-haiku" in chat(user, "#!haiku read them again", "--continue").stdout
    assert (len(native.requests), len(api.requests)) == (2, 2)
    assert user.json("routerctl", "stats")["tokens"]["output"] == 4 * 50

    native.cut_after = 2
    assert "broke off" in chat(user, "#!glm once more", "--continue", check=False).stdout
    assert (len(native.requests), len(api.requests)) == (3, 2)


def test_a_base_url_in_settings_does_not_bypass_the_gateway(user, api):
    user.settings.write_text(f'{{"env": {{"ANTHROPIC_BASE_URL": "{api.url}"}}}}')
    assert "reply from glm" in chat(user, "#!glm hello").stdout
