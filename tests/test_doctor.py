import json


def findings(machine, **options):
    done = machine.run("routerctl", "doctor", "--json", check=False, **options)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    return {(check["name"], check["level"]): check["detail"] for check in report["checks"]}


def failures(found):
    return {name: detail for (name, level), detail in found.items() if level == "failure"}


def test_a_sound_install_passes_without_a_request(machine, api):
    machine.commit({"a.py": "import b", "b.py": ""})
    machine.run("routerctl", "install")
    machine.run("routerctl", "graph")
    found = findings(machine)
    assert failures(found) == {}
    assert " ms" in found["Round trip", "ok"]
    assert "2 files" in found["Code graph", "ok"]
    assert api.requests == []


def test_each_failure_has_its_remedy(machine):
    machine.configure("[routing]\ndail = 1")
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "ccr hook prompt"}]}]}
    machine.settings.write_text(json.dumps({"hooks": hooks, "disableAllHooks": True}))
    found = findings(machine, env={"CLAUDE_CODE_EFFORT_LEVEL": "high"})
    assert "routerctl install" in found["Wiring", "failure"]
    assert "Did you mean `dial`?" in found["Configuration", "failure"]
    assert "Remove disableAllHooks" in found["Claude Code", "failure"]
    assert "ccr also routes" in found["Other routers", "failure"]


def test_a_plugin_that_does_not_load_fails_the_round_trip_at_no_cost(machine, api):
    machine.settings.write_text('{"enabledPlugins": {"routerd@skills-dir": false}}')
    machine.run("routerctl", "install")
    assert list(failures(findings(machine))) == ["Round trip"]
    assert api.requests == []


def test_a_missing_client_and_an_exposed_ledger(machine):
    machine.run("routerctl", "install")
    machine.run("routerctl", "stats")
    machine.home.ledger.chmod(0o644)
    (machine.root / "bin/claude").unlink()
    found = failures(findings(machine))
    assert "not on PATH" in found["Claude Code"]
    assert "chmod" in found["Permissions"]


def test_a_client_too_old_for_the_install_is_a_failure(machine):
    machine.settings.write_text('{"enabledPlugins": ["not", "a", "table"]}')
    (old := machine.root / "bin/claude").unlink()
    old.write_text("#!/bin/sh\necho '2.1.111 (Claude Code)'")
    old.chmod(0o755)
    assert "claude update" in findings(machine)["Claude Code", "failure"]


def test_the_verbose_report_is_safe_to_paste(machine):
    machine.settings.write_text('{"env": {"ANTHROPIC_MODEL": "private-value"}}')
    machine.commit({".routerd.toml": "broken ["})
    report = machine.run("routerctl", "doctor", "--verbose", check=False).stdout
    assert "ANTHROPIC_MODEL" in report
    secrets = ("private-value", "dummy", machine.env["ANTHROPIC_BASE_URL"], str(machine.project), str(machine.user))
    assert [secret for secret in secrets if secret in report] == []
