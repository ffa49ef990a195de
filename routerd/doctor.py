"""Checking the whole chain, from Claude Code to the ledger. No finding quotes a setting's value, which may be a key."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from routerd import config
from routerd.claude import launch, plugin, settings
from routerd.claude.wiring import Wiring
from routerd.daemon import lifecycle, service, wire
from routerd.daemon.client import call
from routerd.errors import UserError
from routerd.home import Home

LINKS_SINCE = (2, 1, 157)  # the first to load a plugin from the skills folder
MODS_SINCE = (2, 1, 287)
CLIENT_SECONDS = 30
SLOW_MS = 100
OVERRIDES = {
    "CLAUDE_CODE_EFFORT_LEVEL": "pins every session",
    "CLAUDE_CODE_SUBAGENT_MODEL": "chooses every subagent's model",
    "ANTHROPIC_MODEL": "sets your default model, which is routerd's ceiling",
    "ANTHROPIC_BASE_URL": "sends requests through a proxy, which may change the model after routerd has chosen it",
    "ROUTERD_OFF": "turns routing off",
    "availableModels": "limits the models that routerd may choose",
    "maxEffortLevel": "caps the effort that routerd may choose",
}
RIVALS = re.compile(r"\bccr\b|claude-(?:code-|model-)?router|morph-?router|lunaroute|llm-router", re.IGNORECASE)

Level = Literal["ok", "warning", "failure"]
Finding = tuple[Level, str]  # anything but "ok" ends with its remedy


class Check(Struct, frozen=True):
    name: str
    level: Level
    detail: str


class Doctor:
    def __init__(self, home: Home, root: Path) -> None:
        self.home, self.root = home, root
        self.settings = settings.effective(root)
        self.wirings = [wiring for wiring in (Wiring(home), Wiring(home, root)) if wiring.installed]
        self.mods_load = False
        self.status: dict[str, Any] | None = None

    def checks(self) -> Iterator[Check]:
        steps: dict[str, Callable[[], Iterator[Finding]]] = {
            "Claude Code": self._client,
            "Wiring": self._wiring,
            "Configuration": self._configuration,
            "Daemon": self._daemon,
            "Round trip": self._round_trip,
            "Service": self._service,
            "Ledger": self._ledger,
            "Code graph": self._graph,
            "Permissions": self._permissions,
            "Overrides": self._overrides,
            "Other routers": self._rivals,
        }
        for name, step in steps.items():
            try:
                yield from (Check(name, level, detail) for level, detail in step())
            except UserError as error:
                yield Check(name, "failure", str(error))
            except (OSError, subprocess.SubprocessError) as error:
                yield Check(name, "failure", f"{error}. Mend that, then run this again.")

    def _client(self) -> Iterator[Finding]:
        version = (_claude("--version").split() or ["of unknown version"])[0]
        release = tuple(map(int, re.findall(r"\d+", version)))
        if self.settings.get("disableAllHooks"):
            yield "failure", f"{version}, with plugins' hooks off. Remove disableAllHooks from its settings."
        elif release < LINKS_SINCE:
            yield "failure", f"{version} does not load the installed plugin. Run `claude update`."
        elif release < MODS_SINCE:
            yield "warning", f"{version} has no mods, so routerd only hints and routes subagents. Run `claude update`."
        elif _mods_load():
            self.mods_load = True
            yield "ok", f"{version}, and mods load"
        else:
            yield "warning", f"{version}, with mods off, so routerd only hints and routes subagents. Ask your admin."

    def _wiring(self) -> Iterator[Finding]:
        if not self.wirings:
            yield "failure", "plain `claude` is not routed. Run `routerctl install`, or use `routerctl chat`."
            return
        yield "ok", f"installed for {'this repository' if self.wirings[0].root else 'this user'}"
        command = str(settings.table(self.settings, "statusLine").get("command", ""))
        if plugin.unwrapped(command) == command:
            yield "warning", "routerd's status line is not the one in force here. Run `routerctl install --project`."
        elif not Path(shlex.split(command)[0]).exists():
            yield "failure", "the status line runs a Python that has been removed. Run `routerctl install` again."
        if not (self.home.plugin / "hooks/register.js").exists():
            yield "failure", "the plugin's files have been removed. Run `routerctl install` again."

    def _configuration(self) -> Iterator[Finding]:
        yield "ok", f"valid, with the dial at {config.load(self.home).routing.dial}"

    def _daemon(self) -> Iterator[Finding]:
        self.status = call(self.home, "/status")
        ask = {"prompt": "commit this", "path": "/"}  # never indexed, so nothing is waited for
        call(self.home, "/explain", ask)
        began = time.perf_counter()
        wire.post(self.home.socket, "/explain", ask, CLIENT_SECONDS)
        took = (time.perf_counter() - began) * 1000
        if took > SLOW_MS:
            yield "warning", f"a decision took {took:.0f} ms. If the machine is not busy, run `routerd restart`."
        else:
            yield "ok", f"process {lifecycle.start(self.home)['pid']} decides in {took:.1f} ms"

    def _round_trip(self) -> Iterator[Finding]:
        if not (self.mods_load and self.wirings and self.status):
            return
        # /route costs no request. Without the mod it would be a prompt, so a hook stands by to block that.
        guard = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}
        alone = ("--no-session-persistence", "--strict-mcp-config", "--settings", json.dumps(guard))
        began = time.perf_counter()
        output = _claude("-p", "/route", "--model", "haiku", *alone, cwd=self.root)
        if "/route takes" in output:
            yield "ok", f"claude reached the daemon through the mod in {(time.perf_counter() - began) * 1000:.0f} ms"
        else:
            yield "failure", "claude did not reach the daemon. Trust this folder, and see `claude plugin list`."

    def _service(self) -> Iterator[Finding]:
        native = service.native(self.home)
        if not native.written:
            yield "ok", "none; clients start the daemon when they need it"
        elif native.available():
            yield "ok", f"installed under {native.manager}"
        else:
            yield "warning", f"installed, but {native.manager} cannot be reached. Run `routerd service uninstall`."

    def _ledger(self) -> Iterator[Finding]:
        if self.status:
            call(self.home, "/ledger/stats", {"days": 1})
            problem = call(self.home, "/status")["problems"]["ledger"]
            yield ("failure", problem) if problem else ("ok", f"{self.home.ledger.stat().st_size / 2**20:.1f} MB")

    def _graph(self) -> Iterator[Finding]:
        if not self.status:
            return
        call(self.home, "/code/progress", {"path": str(self.root)})
        for each in call(self.home, "/status")["repositories"]:
            if Path(each["root"]) == self.root:
                yield from (("warning", problem) for problem in each["problems"])
                yield "ok", f"{each['state']}: {each['files']:,} files, {each['watches']:,} watches"

    def _permissions(self) -> Iterator[Finding]:
        private = (self.home.data, self.home.cache, self.home.socket, self.home.ledger)
        exposed = [path for path in private if path.exists() and path.stat().st_mode & 0o077]
        for path in exposed:
            yield "failure", f"others can read {path}. Run `chmod go= {shlex.quote(str(path))}`."
        if not exposed:
            yield "ok", "routerd's files are yours alone"

    def _overrides(self) -> Iterator[Finding]:
        variables = settings.table(self.settings, "env")
        found = [name for name in OVERRIDES if os.environ.get(name) or variables.get(name) or self.settings.get(name)]
        for name in found:
            yield "warning", f"{name} {OVERRIDES[name]}. Unset it if you do not mean that."
        if not found:
            yield "ok", "none"

    def _rivals(self) -> Iterator[Finding]:
        places = [settings.parse(settings.read(path), path) for path in settings.paths(self.root)]
        enabled = [name for place in places for name, on in settings.table(place, "enabledPlugins").items() if on]
        text = json.dumps([enabled, *(place.get("hooks") for place in places)])
        rivals = sorted({name.lower() for name in RIVALS.findall(text)})
        for name in rivals:
            yield "failure", f"{name} also routes these turns. Remove its hooks or plugin from Claude Code's settings."
        if not rivals:
            yield "ok", "none"


def _mods_load() -> bool:
    with tempfile.TemporaryDirectory() as empty:
        return "no hooks module to load" in _claude("plugin", "test", cwd=Path(empty))


def _claude(*arguments: str, cwd: Path | None = None) -> str:
    done = subprocess.run(
        [launch.executable(), *arguments], input="", capture_output=True, text=True, cwd=cwd, timeout=CLIENT_SECONDS
    )
    return done.stdout + done.stderr
