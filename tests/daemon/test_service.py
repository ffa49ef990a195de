import plistlib
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from routerd.daemon import lifecycle
from routerd.daemon.service import Launchd, Systemd
from routerd.home import Home
from tests.support.machine import until

AWKWARD = "my home & 100% <$x>"
on_linux = pytest.mark.skipif(not Path("/usr/bin/systemd-socket-activate").exists(), reason="systemd is not installed")


@on_linux
def test_the_units_pass_systemds_own_check(tmp_path):
    home = Home(Path("/tmp") / AWKWARD)
    python = tmp_path / AWKWARD / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    for path, text in Systemd(home).render([str(python), "-m", "routerd"], home.variables).items():
        (tmp_path / path.name).write_text(text)
    command = ["systemd-analyze", "--user", "verify", "--recursive-errors=no", *tmp_path.glob("routerd-*")]
    environment = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "PATH": "/usr/bin:/bin"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_plist_parses_and_keeps_awkward_text():
    home = Home(Path("/tmp") / AWKWARD)
    [text] = Launchd(home).render([f"/{AWKWARD}/python", "-m"], home.variables).values()
    agent = plistlib.loads(text.encode())
    assert agent["ProgramArguments"] == [f"/{AWKWARD}/python", "-m"]
    assert agent["EnvironmentVariables"] == {"ROUTERD_HOME": str(home.data)}


def test_launchd_is_given_time_to_unload_the_job(machine, monkeypatch):
    """The stand-in holds the job for two more looks after a bootout, and refuses a bootstrap meanwhile."""
    (manager := machine.root / "bin/launchctl").write_text(
        '#!/bin/sh\necho "$1" >> "$0.log"; looks=$(grep -c print "$0.log")\n'
        'case $1 in print) [ "$looks" -le 2 ];; bootstrap) [ "$looks" -gt 2 ];; esac'
    )
    manager.chmod(0o755)
    monkeypatch.setenv("PATH", machine.env["PATH"])
    Launchd(machine.home).start(lifecycle.FOREGROUND, {})
    assert manager.with_suffix(".log").read_text().split() == ["bootout", "print", "print", "print", "bootstrap"]


@on_linux
def test_socket_activation_and_readiness(machine):
    machine.home.prepare()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(machine.root / "notify"))
        manager.settimeout(30)
        passed = [f"-E{name}={machine.env[name]}" for name in ("HOME", "ROUTERD_HOME")]
        command = ["systemd-socket-activate", "-l", machine.home.socket, f"-ENOTIFY_SOCKET={machine.root}/notify"]
        with subprocess.Popen([*command, *passed, *lifecycle.FOREGROUND], env=machine.env) as activator:
            until(machine.home.socket.exists)
            assert machine.post("/status")["pid"] == activator.pid
            assert manager.recv(100) == b"READY=1"
            activator.terminate()
    assert activator.returncode == 0
    assert machine.home.socket.exists()


@on_linux
def test_once_installed_everything_goes_through_the_manager(machine):
    manager = machine.root / "bin/systemctl"
    manager.write_text(f"#!{sys.executable}\n" + (Path(__file__).parent / "systemctl.py").read_text())
    manager.chmod(0o755)
    machine.run("routerd", "start")
    assert "under systemd" in machine.run("routerd", "service", "install").stdout
    for command in (("routerd", "restart"), ("routerd", "stop"), ("routerctl", "explain", "hello")):
        machine.run(*command)
        if greeting := lifecycle.probe(machine.home):
            assert "LISTEN_FDS" in psutil.Process(greeting["pid"]).environ()
        assert bool(greeting) == ("stop" not in command)
    [unit] = machine.user.glob(".config/systemd/user/*.service")
    unit.write_text((whole := unit.read_text()).replace(sys.executable, "/removed/by/an/upgrade/python"))
    machine.run("routerd", "restart")
    assert unit.read_text() == whole
    machine.run("routerd", "service", "uninstall")
    assert not lifecycle.probe(machine.home)
    assert not list(machine.user.glob(".config/systemd/user/*"))


def test_with_no_manager_it_says_so_and_runs_on_its_own(machine):
    bare = {"PATH": str(Path(sys.executable).parent)}
    assert str(machine.home.data) in machine.run("routerd", "service", "install", "--dry-run", env=bare).stdout
    assert "runs on its own" in machine.run("routerd", "service", "install", env=bare).stdout
    assert lifecycle.probe(machine.home)
    assert not (machine.user / ".config").exists()
