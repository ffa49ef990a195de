import signal
import subprocess
import sys

import pytest

from routerd.code.frames import frame
from routerd.code.scanning import scanner
from routerd.code.scanning.changes import Scope


def test_at_the_systems_watch_limit_changes_are_found_by_rescanning(tree, monkeypatch):
    def refuse(*_):
        raise OSError("OS file watch limit reached")

    def receive(report):
        reports.append(report)
        if "later.py" in report.stamps:
            raise SystemExit
        if report.problems:
            tree.write({"later.py": ""})

    reports = []
    monkeypatch.setattr("watchfiles._rust_notify.RustNotify", refuse)
    monkeypatch.setattr(scanner, "reply", receive)
    monkeypatch.setattr(scanner, "WITHOUT_WATCHES", (0.01, 1))
    with pytest.raises(SystemExit):
        scanner.Scanner(Scope(bytes(tree.commit({"a.py": ""}).root), "", (), 100)).watch()
    assert reports[-2].watches == 0
    assert "max_user_watches" in reports[-2].problems[0]


def test_churn_is_read_where_refs_are_kept_in_a_reftable(tree, monkeypatch):
    reports = []
    monkeypatch.setattr(scanner, "head_commit", lambda _: "")
    monkeypatch.setattr(scanner, "reply", reports.append)
    scanner.Scanner(Scope(bytes(tree.commit({"a.py": ""}).root), "", (), 100)).rescan()
    assert reports[-1].churn == {"a.py": 1}


def test_a_stuck_parser_ends_itself_when_no_daemon_is_left_to():
    stuck = "import time; from routerd.code.parsing import parser as p; p.read_file = lambda *_: time.sleep(60)"
    command = [sys.executable, "-c", f"{stuck}; p.MAX_BATCH_SECONDS = 0.01; p.main()"]
    request = frame({"root": b"/", "batch": [("a.py", b"")]})
    assert subprocess.run(command, input=request).returncode == -signal.SIGALRM
