"""A user's machine in a scratch folder: an empty environment, a dummy key, routerd and the real Claude Code."""

import importlib.util
import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from routerd.claude import plugin
from routerd.daemon import lifecycle, wire
from routerd.home import Home

CLAUDE = Path(importlib.util.find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"
SCRIPTS = Path(sys.executable).parent


def until(condition, seconds=30, what=lambda: "the condition never held"):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, what()
        time.sleep(0.02)
    return value


class Machine:
    def __init__(self, root, api_url):
        self.root = root
        self.user = root / "user"
        self.project = root / "project"
        self.claude_folder = self.user / ".claude"
        self.settings = self.claude_folder / "settings.json"
        self.home = Home(root / "routerd")
        for folder in (self.claude_folder, self.project, self.home.data, root / "tmp", root / "bin"):
            folder.mkdir(parents=True)
        (root / "bin" / "claude").symlink_to(CLAUDE)
        self.env = {
            "PATH": f"{root / 'bin'}:{SCRIPTS}:/usr/bin:/bin",
            "HOME": str(self.user),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "ROUTERD_HOME": str(self.home.data),
            "CLAUDE_CONFIG_DIR": str(self.claude_folder),
            "CLAUDE_CODE_TMPDIR": str(root / "tmp"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": api_url,
        }
        onboarded = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.claude_folder / ".claude.json").write_text(json.dumps(onboarded))
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        lifecycle.stop(self.home)
        until(lambda: not self._end_latecomers())

    def _end_latecomers(self):
        """A client may have just woken a daemon, which would make the deleted home anew."""
        ended = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                words = process.cmdline()
                starting = words[2:5] == ["-m", "routerd", "start"] or words[1:2] + words[4:] == ["-IS", "wake"]
                if starting and process.environ().get("HOME") == str(self.user):
                    ended.append(process.pid)
                    process.kill()
        return ended

    def configure(self, toml=""):
        self.home.config.write_text(f"{toml}\n" + ("" if "[dashboard]" in toml else "[dashboard]\nport = 0\n"))

    def run(self, *command, input="", check=True, cwd=None, env=None, timeout=120):
        done = subprocess.run(
            [str(word) for word in command],
            input=input,
            capture_output=True,
            text=True,
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            timeout=timeout,
        )
        assert not check or done.returncode == 0, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *command, **options):
        return json.loads(self.run(*command, "--json", **options).stdout)

    def post(self, route, body=None):
        return wire.post(self.home.socket, route, body or {}, 60)

    def status_line(self, payload):
        return self.run("sh", "-c", plugin.status_line(self.home, None), input=json.dumps(payload)).stdout

    def claude(self, prompt, *flags, **options):
        """Plain `claude -p`, which is routed once `routerctl install` has run."""
        return self.run("claude", "-p", prompt, "--permission-mode", "manual", *flags, **options)

    def git(self, *arguments, **options):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        return self.run("git", *identity, *arguments, **options).stdout.strip()

    def commit(self, files):
        """Write files into the project, which becomes a git repository, and commit them."""
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "Change files")


@contextmanager
def scratch_machine(api_url=""):
    # Directly under /tmp, since a longer path could not hold a Unix socket.
    with (
        tempfile.TemporaryDirectory(prefix="rd-", dir="/tmp", ignore_cleanup_errors=True) as root,
        Machine(Path(root).resolve(), api_url) as machine,
    ):
        yield machine
