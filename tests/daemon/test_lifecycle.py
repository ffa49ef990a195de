import errno
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

import routerd
from routerd.daemon import lifecycle, lock
from routerd.home import Home, bundled
from tests.support.dialogue import CHORE, lines_shown, models
from tests.support.machine import until
from tests.support.mod import Client


def pid(machine, **options):
    return machine.json("routerd", "status", **options)["pid"]


def test_start_stop_and_status_can_be_repeated(machine):
    stopped = machine.run("routerd", "status", "--json", check=False)
    assert (stopped.returncode, '"running": false' in stopped.stdout) == (3, True)
    machine.run("routerd", "start")
    first = pid(machine)
    machine.run("routerd", "start")
    assert pid(machine) == first
    assert "Uptime" in machine.run("routerd", "status").stdout
    assert [path.stat().st_mode & 0o077 for path in (machine.home.socket, machine.home.data)] == [0, 0]
    machine.run("routerd", "restart")
    assert pid(machine) != first
    machine.run("routerd", "stop")
    machine.run("routerd", "stop")
    assert machine.run("routerd", "status", check=False).returncode == 3
    assert machine.run("routerd", "logs").stdout.count("started") == 2


def test_twenty_clients_at_once_get_one_daemon(machine):
    with ThreadPoolExecutor(20) as pool:
        outputs = set(pool.map(lambda _: machine.run("routerd", "start").stdout, range(20)))
    assert len(outputs) == 1
    assert machine.home.log.read_text().count("started") == 1


def test_a_second_daemon_is_refused(machine):
    machine.run("routerd", "start")
    assert "already running" in machine.run("routerd", "start", "--foreground", check=False).stderr
    assert lifecycle.probe(machine.home)


def test_no_credential_reaches_the_daemon(machine):
    machine.run("routerd", "start", env={"OPENAI_API_KEY": "secret"})
    assert not [name for name in psutil.Process(pid(machine)).environ() if "KEY" in name or "ANTHROPIC" in name]


def is_refused(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.setblocking(False)
        return connection.connect_ex(str(path)) == errno.ECONNREFUSED


def test_a_child_that_outlives_the_daemon_holds_neither_its_lock_nor_its_socket(machine):
    machine.commit({"a.py": ""})
    machine.run("routerctl", "graph")
    daemon = psutil.Process(pid(machine))
    orphan = daemon.children()[0]
    orphan.suspend()
    daemon.kill()
    try:
        until(lambda: not lock.holder(machine.home))
        until(lambda: is_refused(machine.home.socket))
    finally:
        with suppress(psutil.NoSuchProcess):
            orphan.kill()


@pytest.mark.parametrize("sign", [signal.SIGTERM, signal.SIGKILL])
def test_an_acknowledged_turn_outlives_the_daemon(machine, sign):
    machine.run("routerd", "start")
    daemon = pid(machine)
    Client(machine).turn(CHORE)
    os.kill(daemon, sign)
    until(lambda: not lock.holder(machine.home))
    assert sign == signal.SIGKILL or not machine.home.ledger.with_suffix(".spool").exists()
    assert machine.json("routerctl", "stats")["tokens"]["output"] == 50


def corrupt(home):
    home.ledger.write_bytes(b"not a database" * 1000)


def from_the_future(home):
    with closing(sqlite3.connect(home.ledger)) as ledger:
        ledger.executescript("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")


def full_disk(home):
    home.ledger.with_suffix(".spool").symlink_to("/dev/full")


@pytest.mark.parametrize(("damage", "told"), [(corrupt, "corrupt"), (from_the_future, "newer"), (full_disk, "space")])
def test_routing_goes_on_whatever_is_wrong_with_the_ledger_and_the_user_is_told(machine, damage, told):
    damage(machine.home)
    machine.run("routerd", "start")
    client = Client(machine)

    def is_told():
        reply = client.ask("turn", **client.opening(CHORE))
        assert reply["route"]["model"] == "haiku"
        return told in reply["say"][-1]

    until(is_told)


def test_a_frozen_daemon_is_replaced(machine):
    machine.run("routerd", "start")
    os.kill(frozen := pid(machine), signal.SIGSTOP)
    machine.run("routerctl", "explain", "hello")
    assert pid(machine) != frozen


def test_a_stale_socket_and_a_reused_process_id_are_harmless(machine):
    machine.home.prepare()
    with socket.socket(socket.AF_UNIX) as stale, subprocess.Popen(["sleep", "60"]) as bystander:
        stale.bind(str(machine.home.socket))
        machine.home.lock.write_text(f"{bystander.pid}\n")
        machine.run("routerd", "stop")
        machine.run("routerd", "start")
        machine.home.lock.write_text(f"{bystander.pid}\n")
        assert "has stopped" in machine.run("routerd", "stop").stdout
        assert bystander.poll() is None
        bystander.kill()


def test_a_deleted_socket_comes_back_by_itself(machine):
    machine.run("routerd", "start")
    shutil.rmtree(machine.home.socket.parent)
    until(lambda: lifecycle.probe(machine.home))


def test_a_daemon_whose_home_is_deleted_gives_way(machine):
    machine.run("routerd", "start")
    old = psutil.Process(pid(machine))
    machine.home.data.rename(machine.root / "moved")
    machine.home.prepare()
    machine.configure()
    machine.run("routerd", "start")
    until(lambda: not old.is_running() or old.status() == psutil.STATUS_ZOMBIE)
    assert pid(machine) != old.pid


def test_a_long_awkward_home_with_a_bare_path(machine, api):
    machine.home = Home(machine.root / ("a home & 100% 'odd' $x " * 5))
    machine.home.prepare()
    machine.configure()
    machine.env["ROUTERD_HOME"] = str(machine.home.data)
    machine.run(sys.executable, "-m", "routerd", "start", env={"PATH": "/nowhere"})
    machine.run("routerctl", "install")
    machine.claude("commit this and push")
    assert "haiku" in api.requests[0].model
    machine.run("routerd", "stop")
    machine.home.socket.parent.rmdir()


def test_a_relative_home(machine, api):
    machine.run("routerctl", "install", env={"ROUTERD_HOME": "../routerd"})
    machine.claude(CHORE)
    assert models(api.requests) == ["haiku"]


def test_a_bad_configuration_is_named_and_left_alone(machine):
    machine.configure('[routing]\ndial = "cheap"')
    before = machine.home.config.read_text()
    done = machine.run("routerd", "start", check=False)
    assert (done.returncode, "routing.dial" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert machine.home.config.read_text() == before
    assert "routing.dial" in machine.run("routerd", "logs").stdout


def test_a_saved_configuration_applies_and_a_bad_edit_keeps_it(machine, api):
    machine.run("routerctl", "install")
    machine.configure('[routing]\nfloor = "sonnet"')
    machine.claude(CHORE)
    machine.configure("[routing]\nflor = 1")
    assert "last good configuration" in lines_shown(machine, CHORE)[-1]
    assert "last good configuration" in machine.run("routerd", "status").stdout
    assert "haiku" not in models(api.requests)


def test_a_busy_dashboard_port_does_not_stop_routing(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        machine.configure(f"[dashboard]\nport = {port}")
        machine.run("routerd", "start")
        assert not machine.json("routerd", "status")["dashboard"].endswith(f":{port}")


def test_logs_follow_a_rotation(machine):
    machine.home.log.write_text("old\nlast\n")
    command = [sys.executable, "-u", "-m", "routerd", "logs", "-f", "-n", "1"]
    with subprocess.Popen(command, env=machine.env, stdout=subprocess.PIPE, text=True) as follower:
        assert follower.stdout.readline() == "last\n"
        machine.home.log.rename(machine.root / "rotated")
        machine.home.log.write_text("new\n")
        assert follower.stdout.readline() == "new\n"
        follower.terminate()


@pytest.fixture
def newer(machine):
    """The command line of a later release, installed somewhere else."""
    package = machine.root / "newer" / "routerd"
    shutil.copytree(Path(routerd.__file__).parent, package)
    shutil.copytree(bundled("migrations"), package.parent / "migrations")
    (package / "__init__.py").write_text('__version__ = "99.0.0"\n')
    with (package / "claude/mod/register.js").open("a") as mod:
        mod.write("// newer\n")
    python = package.parent / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", python.parents[1]], check=True)
    paths = [str(package.parent), *(path for path in sys.path if path.endswith("site-packages"))]
    (next(python.parents[1].glob("lib/*/site-packages")) / "paths.pth").write_text("\n".join(paths))
    return python, "-m", "routerd"


def test_two_versions_meet_without_a_loop(machine, newer):
    machine.run("routerctl", "install")
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda command: machine.run(*command, "start"), [newer, ("routerd",)] * 5))
    assert machine.json("routerd", "status")["version"] == "99.0.0"
    assert machine.home.log.read_text().count("99.0.0 started") == 1
    assert (machine.home.plugin / "hooks/register.js").read_text().endswith("// newer\n")


def test_a_daemon_upgraded_in_place_restarts_by_itself(machine, newer):
    machine.run(*newer, "start")
    (machine.root / "newer/routerd/__init__.py").write_text('__version__ = "100.0.0"\n')
    until(lambda: "100.0.0 started" in machine.home.log.read_text())
    assert lock.holder(machine.home) == pid(machine)
