"""Installed as users install it, outside the checkout."""

import os
import shutil
import subprocess
import sys
import urllib.request
from http.cookiejar import CookieJar
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.dialogue import CHORE, models

CHECKOUT = Path(__file__).parents[1]
OUTSIDE = dict(os.environ)  # the installers keep their caches and their index


def run(*command, **variables):
    done = subprocess.run(command, env=OUTSIDE | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def uv_tool_from_git(machine):
    """From a fresh repository of the work tree, so that uncommitted changes are tested too."""
    source = machine.root / "source"
    for name in ("routerd", "migrations", "web", "systemd", "launchd"):
        shutil.copytree(CHECKOUT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    for command in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Release")):
        machine.git(*command, cwd=source)
    folders = {"UV_TOOL_DIR": str(machine.root / "tools"), "UV_TOOL_BIN_DIR": str(machine.root / "installed")}
    run(find_uv_bin(), "tool", "install", "--python", sys.executable, f"git+file://{source}", **folders)
    return machine.root / "installed"


def pip_from_wheel(machine):
    run(find_uv_bin(), "build", "--wheel", "--out-dir", machine.root, CHECKOUT)
    run(sys.executable, "-m", "venv", machine.root / "venv")
    run(machine.root / "venv/bin/pip", "install", "--no-compile", *machine.root.glob("*.whl"))
    return machine.root / "venv/bin"


@pytest.mark.parametrize("install", [uv_tool_from_git, pip_from_wheel])
def test_it_routes_the_real_client_and_serves_the_dashboard(machine, api, install):
    machine.env["PATH"] = f"{install(machine)}:{machine.root / 'bin'}:/usr/bin:/bin"
    machine.commit({"a.py": "import b", "b.py": ""})
    machine.run("routerctl", "install")
    assert str(CHECKOUT) not in machine.settings.read_text()
    assert machine.json("routerctl", "graph", "b.py")["dependents"] == ["a.py"]
    assert machine.json("routerctl", "stats")["turns"] == 0
    machine.claude(CHORE)
    assert models(api.requests) == ["haiku"]
    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(CookieJar())
    )
    browser.open(machine.run("routerctl", "dashboard", "--print-url").stdout.strip())
    assert "haiku" in browser.open(machine.json("routerd", "status")["dashboard"]).read().decode()
    assert "routerd" in machine.run("routerd", "service", "install", "--dry-run").stdout


@pytest.mark.parametrize(
    ("program", "typed", "offered"), [("routerctl", "ex", "explain"), ("routerd", "se", "service")]
)
def test_shell_completion(machine, program, typed, offered):
    script = f"""eval "$(_{program.upper()}_COMPLETE=bash_source {program})"
        COMP_WORDS=({program} {typed}) COMP_CWORD=1
        _{program}_completion {program}
        echo "${{COMPREPLY[@]}}"
    """
    assert offered in machine.run("bash", "-c", script).stdout.split()
