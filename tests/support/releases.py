"""A real Claude Code release from before mods, fetched once from the package index into the user's cache."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

WHEEL = "claude-agent-sdk==0.2.150"  # bundles Claude Code 2.1.257
# Taken at import, before a fixture moves HOME: the installer needs the user's own index settings.
ENVIRONMENT = dict(os.environ)
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "routerd-tests"


def before_mods():
    client = CACHE / "claude-2.1.257"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not client.exists():
            fetch(client)
    return client


def fetch(client):
    uv = shutil.which("uv")
    installer = [uv, "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-m", "pip", "install"]
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        command = [*installer, "--no-deps", "--target", folder, WHEEL]
        done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
        if done.returncode:
            give_up = pytest.fail if ENVIRONMENT.get("CI") else pytest.skip
            give_up(f"could not fetch {WHEEL}: {done.stderr[-500:]}")
        Path(folder, "claude_agent_sdk/_bundled/claude").rename(client)


def use(machine, client):
    (machine.root / "bin" / "claude").unlink()
    (machine.root / "bin" / "claude").symlink_to(client)
