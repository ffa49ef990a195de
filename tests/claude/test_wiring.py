import json
import shutil
import signal
import subprocess

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from routerd.claude import plugin, settings
from routerd.claude.wiring import Wiring
from routerd.home import Home
from tests.support.machine import until

OWN_LINE = {"type": "command", "command": "echo \"it's $HOME\" 'é' | cat", "padding": 1}
FILES = {
    "empty object": b"{}",
    "blank": b"\n",
    "compact": b'{"model":"sonnet","hooks":{"Stop":[]}}',
    "tabs and CRLF": '{\r\n\t"model": "opus",\r\n\t"x": ["é"]\r\n}\r\n'.encode(),
    "byte-order mark": b'\xef\xbb\xbf{\n  "model": "opus"\n}\n',
    "null status line": b'{"statusLine": null}',
    "own status line": json.dumps({"a": 1, "statusLine": OWN_LINE}, indent=4).encode(),
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_install_then_uninstall_restores_every_byte(machine, content):
    machine.settings.write_bytes(content)
    before = tree(machine.user)
    machine.run("routerctl", "install")
    installed = tree(machine.user)
    line = json.loads(machine.settings.read_bytes())["statusLine"]
    assert ("routerd" in line["command"], "refreshInterval" in line) == (True, False)
    assert "already" in machine.run("routerctl", "install").stdout
    assert tree(machine.user) == installed
    machine.run("routerd", "stop")
    machine.run("routerctl", "uninstall")
    assert tree(machine.user) == before
    assert content in [path.read_bytes() for path in machine.home.backups.iterdir()]


def test_files_and_folders_that_install_created_are_removed(machine):
    machine.commit({"a.py": ""})
    before = tree(machine.user) | tree(machine.project)
    for command in ("install", "uninstall"):
        machine.run("routerctl", command)
        machine.run("routerctl", command, "--project")
    assert tree(machine.user) | tree(machine.project) == before


def test_a_symlink_its_mode_and_later_edits_are_kept(machine):
    real = machine.user / "dotfiles.json"
    real.write_text(json.dumps({"statusLine": OWN_LINE}))
    real.chmod(0o640)
    machine.settings.symlink_to(real)
    machine.run("routerctl", "install")
    real.write_text(json.dumps(json.loads(real.read_text()) | {"model": "haiku"}, sort_keys=True))
    machine.run("routerctl", "uninstall")
    assert machine.settings.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert json.loads(real.read_text()) == {"model": "haiku", "statusLine": OWN_LINE}


def test_a_lost_backup_or_a_link_to_nowhere_costs_no_setting(machine):
    real = machine.user / "dotfiles.json"
    machine.settings.symlink_to(real)
    for command in ("install", "uninstall"):
        machine.run("routerctl", command)
    assert (machine.settings.is_symlink(), real.exists()) == (True, False)
    real.write_text('{"model": "opus"}')
    machine.run("routerctl", "install")
    shutil.rmtree(machine.home.backups)
    machine.run("routerctl", "uninstall")
    assert real.read_text() == '{"model": "opus"}'


def test_settings_that_cannot_be_written_get_the_plugin_alone(tmp_path, monkeypatch):
    wiring = Wiring(Home())
    (tmp_path / "managed.json").write_text("{}")
    wiring.settings.parent.mkdir()
    wiring.settings.symlink_to(tmp_path / "managed.json")
    monkeypatch.setattr("os.access", lambda path, mode: path != tmp_path)  # no mode keeps root out
    assert [change.path for change in wiring.install()] == [wiring.link]


def test_a_dry_run_shows_the_change_and_makes_none(machine):
    machine.settings.write_text('{\n  "model": "opus"\n}\n')
    before = tree(machine.root)
    shown = machine.run("routerctl", "install", "--dry-run").stdout
    assert tree(machine.root) == before
    machine.run("routerctl", "install")
    assert f"+{machine.settings.read_text().splitlines()[1]}\n" in shown


def test_the_users_status_line_still_runs_with_no_daemon(machine):
    machine.settings.write_text(json.dumps({"statusLine": {"type": "command", "command": "wc -c"}}))
    machine.run("routerctl", "install", "--project")
    machine.run("routerd", "stop")
    command = json.loads((machine.project / ".claude/settings.local.json").read_text())["statusLine"]["command"]
    shown = subprocess.run(command, shell=True, input="{}", text=True, capture_output=True, env=machine.env).stdout
    assert shown.split()[0] == "2"
    assert "routerd off" in shown


@pytest.mark.parametrize("sign", [signal.SIGALRM, signal.SIGTERM], ids=["out of time", "cancelled"])
def test_a_status_line_that_hangs_is_ended_with_its_children(machine, sign):
    plugin.write(machine.home)
    mark = machine.root / "child"
    command = plugin.shim(machine.home, "statusline", f"cat; sleep 600 & echo $! > {mark}; wait")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as shim:
        child = int(until(lambda: mark.exists() and mark.read_text()))
        shim.send_signal(sign)
        assert b"routerd off" in shim.communicate(timeout=30)[0]  # the child held its parent's output open
    until(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize("content", ['{"a": 1, // why\n}', "[]", '{"statusLine": "echo"}'])
def test_broken_settings_are_refused_untouched(machine, content):
    machine.settings.write_text(content)
    done = machine.run("routerctl", "install", check=False)
    assert done.returncode == 1
    assert str(machine.settings) in done.stderr
    assert machine.settings.read_text() == content
    assert not (machine.claude_folder / "skills").exists()


def test_a_projects_variables_add_to_the_users(machine, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(machine.claude_folder))
    machine.settings.write_text('{"env": {"A": "user", "B": "user"}}')
    machine.commit({".claude/settings.json": '{"env": {"B": "project"}}', ".claude/settings.local.json": '{"env": 3}'})
    assert settings.effective(machine.project)["env"] == {"A": "user", "B": "project"}


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.sampled_from([None, 2, "\t"]))
def test_adding_then_removing_a_member_changes_nothing(members, indent):
    members.pop("new", None)
    text = json.dumps(members, indent=indent)
    added = settings.with_member(text, ("new",), {"a": "}"})
    assert json.loads(added) == members | {"new": {"a": "}"}}
    assert settings.with_member(added, ("new",), None) == text
    for key in members:
        assert json.loads(settings.with_member(text, (key,), None)) == {k: v for k, v in members.items() if k != key}
