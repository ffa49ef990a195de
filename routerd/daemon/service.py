"""Running under the user's service manager: systemd on Linux, launchd on macOS."""

import json
import os
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from routerd import files
from routerd.errors import UserError
from routerd.home import Home, bundled

COMMAND_SECONDS = 90


class Service(ABC):
    manager: str
    templates: Sequence[str]

    def __init__(self, home: Home, folder: Path) -> None:
        self.home = home
        self.name = home.name if home.folder else "routerd"
        self.paths = [folder / f"{self.name}{Path(template).suffix}" for template in self.templates]

    @abstractmethod
    def available(self) -> bool: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def _launch(self, *, changed: bool) -> None: ...

    @property
    def written(self) -> bool:
        return self.paths[0].exists()

    def render(self, command: Sequence[str], environment: Mapping[str, str]) -> dict[Path, str]:
        import jinja2

        engine = jinja2.Environment(
            loader=jinja2.FileSystemLoader(bundled(self.manager)),
            autoescape=jinja2.select_autoescape(["plist"]),
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        engine.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False).replace("%", "%%")
        values = {"name": self.name, "command": command, "environment": environment, "socket": str(self.home.socket)}
        texts = (engine.get_template(template).render(values) for template in self.templates)
        return dict(zip(self.paths, texts, strict=True))

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Start it afresh. The files are written each time, since an upgrade can move the interpreter."""
        rendered = self.render(command, environment)
        stale = {path: text for path, text in rendered.items() if not path.exists() or path.read_text() != text}
        for path, text in stale.items():
            files.write(path, text)
        self._launch(changed=bool(stale))

    def uninstall(self) -> None:
        for path in self.paths:
            path.unlink(missing_ok=True)


class Systemd(Service):
    manager = "systemd"
    templates = ("routerd.service", "routerd.socket")

    def __init__(self, home: Home) -> None:
        super().__init__(home, Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user")
        self._units = [path.name for path in self.paths]

    def available(self) -> bool:
        return not _failure("systemctl", "--user", "show-environment")

    def stop(self) -> None:
        _run("systemctl", "--user", "stop", *self._units)

    def uninstall(self) -> None:
        _failure("systemctl", "--user", "disable", *self._units)
        super().uninstall()
        _failure("systemctl", "--user", "daemon-reload")

    def _launch(self, *, changed: bool) -> None:
        if changed:
            _run("systemctl", "--user", "daemon-reload")
            _run("systemctl", "--user", "enable", *self._units)
        self.stop()  # the socket too, whose file may have been deleted
        _failure("systemctl", "--user", "reset-failed", *self._units)
        _run("systemctl", "--user", "start", *self._units)


class Launchd(Service):
    manager = "launchd"
    templates = ("routerd.plist",)

    def __init__(self, home: Home) -> None:
        super().__init__(home, Path.home() / "Library/LaunchAgents")
        self._domain = f"gui/{os.getuid()}"

    def available(self) -> bool:
        return not _failure("launchctl", "print", self._domain)

    def stop(self) -> None:
        job, deadline = f"{self._domain}/{self.name}", time.monotonic() + COMMAND_SECONDS
        _failure("launchctl", "bootout", job)  # fails if it was not loaded
        # bootout returns seconds before the job has gone, and until then bootstrap fails.
        while not _failure("launchctl", "print", job) and time.monotonic() < deadline:
            time.sleep(0.1)

    def _launch(self, *, changed: bool) -> None:
        self.stop()
        _run("launchctl", "bootstrap", self._domain, str(self.paths[0]))


def native(home: Home) -> Service:
    return Launchd(home) if sys.platform == "darwin" else Systemd(home)


def installed(home: Home) -> Service | None:
    """The service, if it is installed and its manager can be reached from here."""
    service = native(home)
    return service if service.written and service.available() else None


def _failure(*command: str) -> str:
    """Run a manager's command, and return why it failed, if it did."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return done.stderr.strip() or f"exit status {done.returncode}" if done.returncode else ""


def _run(*command: str) -> None:
    if failure := _failure(*command):
        raise UserError(f"`{' '.join(command)}` failed: {failure}. See `routerd logs`, or `routerd service uninstall`.")
