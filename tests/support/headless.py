"""What the tests of headless runs and hook mode share."""

import sqlite3
import subprocess
from contextlib import closing, suppress

import psutil

from tests.support.api import Reply
from tests.support.machine import until

ACCEPT_EDITS = ("--permission-mode", "acceptEdits")


def turns(machine, where="1"):
    machine.post("/ledger/flush")
    with closing(sqlite3.connect(machine.home.ledger)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(f"SELECT * FROM summaries WHERE {where} ORDER BY at")]


def writing(name, content):
    """A script in which Claude reads a file, writes `content(seen)` to it, and is done."""

    def script(seen):
        if seen.step == 0:
            return Reply(tools=[("Read", {"file_path": name})])
        return Reply(tools=[("Write", {"file_path": name, "content": content(seen)})]) if seen.step == 1 else None

    return script


def interrupted(machine, command, sign, ready, env=None):
    """Send a command a signal once `ready()` holds. Returns its status, its output and what it left running."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=machine.project, env=machine.env | (env or {}), **streams) as process:
        until(ready)
        children = psutil.Process(process.pid).children(recursive=True)
        assert children
        process.send_signal(sign)
        output = process.communicate(timeout=30)[0]
    return process.returncode, output, [child for child in children if is_alive(child.pid)]


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False
