"""Where routerd and Claude Code keep their files. Every command imports this, so it stays light."""

import os
import re
import zlib
from pathlib import Path

from routerd.errors import UserError

MAX_SOCKET_PATH = 100  # bytes; sockaddr_un holds 104 on macOS and 108 on Linux


class Home:
    """One instance's files: all under ROUTERD_HOME where it is set, else in the XDG folders."""

    def __init__(self, folder: Path | None = None) -> None:
        if not folder and (named := os.environ.get("ROUTERD_HOME")):
            # The mod cannot reach a path with "..".
            folder = Path(os.path.normpath(Path(named).expanduser().absolute()))
        self.folder = folder
        self.data = folder or _xdg("XDG_DATA_HOME", ".local/share")
        self.cache = folder / "cache" if folder else _xdg("XDG_CACHE_HOME", ".cache")
        self.config = (folder or _xdg("XDG_CONFIG_HOME", ".config")) / "config.toml"
        self.ledger = self.data / "ledger.sqlite"
        self.sessions = self.data / "sessions"
        self.backups = self.data / "backups"
        self.plugin = self.data / "plugin"
        self.lock = self.data / "routerd.lock"
        self.log = self.data / "routerd.log"
        self.socket = self.data / "run" / "routerd.sock"
        if len(bytes(self.socket)) > MAX_SOCKET_PATH:
            # Not TMPDIR: every client must find the same path, whatever its environment.
            private = Path(f"/run/user/{os.getuid()}")
            self.socket = (private if private.is_dir() else Path("/tmp")) / self.name / "routerd.sock"

    @property
    def name(self) -> str:
        """Tells this home from the user's others, and from other users'."""
        return f"routerd-{zlib.crc32(bytes(self.data.resolve())):08x}"

    @property
    def variables(self) -> dict[str, str]:
        """The environment in which another process finds this same home."""
        if self.folder:
            return {"ROUTERD_HOME": str(self.folder)}
        folders = {"XDG_DATA_HOME": self.data, "XDG_CACHE_HOME": self.cache, "XDG_CONFIG_HOME": self.config.parent}
        return {"ROUTERD_HOME": ""} | {name: str(folder.parent) for name, folder in folders.items()}

    def prepare(self) -> None:
        """Create the folders, readable by the user alone."""
        for folder in (self.data, self.cache, self.sessions, self.socket.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder == self.socket.parent and folder.lstat().st_uid != os.getuid():
                raise UserError(f"{folder} belongs to another user. Remove it, or set a shorter ROUTERD_HOME.")
            folder.chmod(0o700)


def _xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "routerd"


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def claude_project(folder: Path) -> Path:
    """Where Claude Code keeps the transcripts and the memory of work in this folder."""
    return claude_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder))


def bundled(name: str) -> Path:
    """A folder that ships with routerd: inside the wheel's package, or beside the package in a checkout."""
    package = Path(__file__).parent
    return package / "_data" / name if (package / "_data").is_dir() else package.parent / name
