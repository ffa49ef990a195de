import json
import os
import shlex
import signal
import subprocess
import sys
from urllib.request import urlopen

import psutil
import pytest

from routerd import config
from routerd.errors import UserError
from routerd.gateway.launch import gateway
from tests.gateway.asking import question
from tests.support.machine import until


@pytest.fixture
def launch(machine, monkeypatch):
    """`gateway` as it runs on the scratch machine."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in machine.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(machine.project)
    return lambda: gateway(machine.home, config.load(machine.home))


def write_settings(path, **variables):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"env": variables}, indent=2), encoding="utf-8-sig", newline="\r\n")


def test_the_upstream_in_the_users_settings_wins_as_it_does_in_the_client(launch, machine, api):
    write_settings(machine.settings, ANTHROPIC_BASE_URL=f"{api.url}/from-settings/", HTTPS_PROXY="http://127.0.0.1:9")
    with launch() as variables, pytest.raises(OSError, match="400"):
        urlopen(variables["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(question("claude-opus-5-6")).encode())
    assert "/from-settings/v1/messages" in api.rejected[0]
    assert variables["NO_PROXY"] == "127.0.0.1"


@pytest.mark.parametrize("file", ["sub/.claude/settings.json", ".claude/settings.local.json"])
def test_a_repositorys_upstream_is_neither_trusted_nor_passed_over(launch, machine, api, monkeypatch, file):
    machine.commit({"sub/file": ""})
    monkeypatch.chdir("sub")
    write_settings(machine.project / file, ANTHROPIC_BASE_URL=f"{api.url}/theirs")
    with pytest.raises(UserError, match="If you trust that address"), launch():
        pass
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{api.url}/theirs")
    with launch():
        pass


def test_what_a_base_url_turns_off_is_turned_on_again_unless_the_user_has_chosen(launch, monkeypatch):
    with launch() as variables:
        assert "ENABLE_TOOL_SEARCH" not in variables
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_DEFAULT_HAIKU_MODEL", "mine")
    with launch() as variables:
        assert variables["ENABLE_TOOL_SEARCH"] == "true" and "ANTHROPIC_DEFAULT_HAIKU_MODEL" not in variables


def test_a_missing_extra_is_named_before_anything_starts(launch, user, monkeypatch):
    monkeypatch.setitem(sys.modules, "any_llm", None)
    with pytest.raises(UserError, match=r"Install routerd\[openai\]"), launch():
        pass


@pytest.mark.parametrize(("name", "value"), [("CLAUDE_CODE_USE_BEDROCK", "1"), ("ANTHROPIC_BASE_URL", "nonsense")])
def test_an_unusable_upstream_is_refused(launch, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=f"{name}.*[Uu]nset it"), launch():
        pass


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_command_prints_its_variables_and_leaves_nothing_running(user, ending):
    del user.env["LOCAL_KEY"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(["routerctl", "gateway"], env=user.env, cwd=user.project, **pipes) as command:
        try:
            export, assignment = shlex.split(command.stdout.readline())
            address = assignment.removeprefix("ANTHROPIC_BASE_URL=")
            [child] = psutil.Process(command.pid).children()
            assert export == "export" and address.rpartition("/")[2] not in " ".join(child.cmdline())
            assert os.getpgid(child.pid) != os.getpgid(command.pid), "a Ctrl-C at the terminal would reach it"
            assert [link.laddr.ip for link in child.net_connections()] == ["127.0.0.1"]
            assert b"from glm-5" in urlopen(f"{address}/v1/messages", json.dumps(question("glm")).encode()).read()
        finally:
            command.send_signal(ending)
        notice = command.stderr.read()
    until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert all(words in notice for words in ("#!qwen, #!glm", "Remote Control", "LOCAL_KEY is not set"))
    assert command.returncode == (0 if ending == signal.SIGINT else -ending)
