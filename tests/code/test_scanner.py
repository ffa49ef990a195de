import pytest

from routerd.code import scanner
from routerd.code.changes import Scope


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
