"""`graph`, `profile`, `init` and `explain`, as a user runs them."""

from routerd.code.settings import ProjectSettings, read_project

LEDGER = "app/payments/ledger.py"
FILES = {
    LEDGER: "import flask\n\n\ndef post_entry(): ...\ndef void_entry(): ...\n",
    "app/views.py": "from app.payments.ledger import post_entry\n",
    "app/jobs.py": "from app.payments.ledger import void_entry\n",
    "lib/jobs.py": "",
    "tests/test_books.py": "from app.payments import ledger\n",
    "pyproject.toml": "",
}


def test_graph_describes_the_repository_a_file_and_a_symbol(machine):
    machine.commit(FILES)
    summary = machine.json("routerctl", "graph", "--rebuild", "--path", machine.project / "app")
    assert (summary["files"], summary["imports"], summary["riskiest"][0]["path"]) == (6, 3, LEDGER)

    file = machine.json("routerctl", "graph", "ledger.py", cwd=machine.project / "app/payments")
    assert file["dependents"] == ["app/jobs.py", "app/views.py", "tests/test_books.py"]
    assert file["tests"] == ["tests/test_books.py"]

    shown = machine.run("routerctl", "graph", "post_entry").stdout
    assert f"{LEDGER}:4" in shown
    assert "app/views.py" in shown
    assert "app/jobs.py" not in shown

    assert "fits 2 files" in machine.run("routerctl", "graph", "jobs.py", check=False).stderr
    assert "no file or symbol called nothing" in machine.run("routerctl", "graph", "nothing", check=False).stderr
    assert "home folder" in machine.run("routerctl", "graph", "--path", machine.user, check=False).stderr

    explained = machine.json("routerctl", "explain", "make post_entry() round down")
    assert explained["files"][0]["path"] == LEDGER
    assert f"touches {LEDGER}: 2 dependents, critical path payments" in explained["reasons"]


def test_profile_and_init(machine):
    machine.commit(FILES)
    profile = machine.json("routerctl", "profile")
    assert (profile["frameworks"], profile["size"], profile["languages"][0]["name"]) == (["Flask"], "small", "Python")
    assert profile["suggested"]["dial"] == "quality"

    file = machine.project / ".routerd.toml"
    assert "+#   app/payments/ (payments)" in machine.run("routerctl", "init", "--dry-run").stdout
    assert not file.exists()
    machine.run("routerctl", "init", cwd=machine.project / "app")
    assert read_project(machine.project) == ProjectSettings()
    assert machine.git("status", "--short") == "?? .routerd.toml"

    file.write_text('hard_terms = ["mine"]\n')
    assert "left as it is" in machine.run("routerctl", "init").stdout
    assert "mine" in file.read_text()
    machine.run("routerctl", "init", "--force")
    assert '# test_command = "pytest"' in file.read_text()
    assert "mine" in next(machine.home.backups.iterdir()).read_text()
