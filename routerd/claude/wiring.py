"""Wiring plain `claude` to routerd, and undoing it: a link to the plugin, and the status line."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from routerd import files
from routerd.claude import plugin, settings
from routerd.code.root import main_root
from routerd.errors import UserError
from routerd.home import Home, claude_folder

NO_SETTINGS = "{}\n"
EXCLUDED = "# routerd\n/.claude/skills/routerd\n/.claude/settings.local.json\n"


class Receipt(msgspec.Struct):
    """It quotes no file, since settings can hold keys."""

    folders: set[str] = set()  # those that routerd created
    # The backup of each, if it existed, and its digest as routerd left it.
    files: dict[str, tuple[str | None, str]] = {}


@dataclass(frozen=True)
class Edit:
    path: Path
    before: str | None  # None where there is no file
    after: str | None

    def __str__(self) -> str:
        return files.diff(self.path, self.before or "", self.after or "")

    def apply(self) -> None:
        if self.after is None:
            self.path.resolve().unlink()  # a link that led nowhere stays
        else:
            files.write(self.path, self.after)


@dataclass(frozen=True)
class Link:
    path: Path
    target: Path
    wanted: bool

    def __str__(self) -> str:
        return f"{'+' if self.wanted else '-'}link {self.path} -> {self.target}"

    def apply(self) -> None:
        self.path.unlink(missing_ok=True)
        if self.wanted:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.symlink_to(self.target, target_is_directory=True)


class Wiring:
    """For the user, or for the repository at `root`. It is recognised by its content, never by a marker."""

    def __init__(self, home: Home, root: Path | None = None) -> None:
        self.home, self.root = home, root
        folder = root / ".claude" if root else claude_folder().absolute()
        self.link = folder / "skills" / "routerd"
        self.settings = folder / ("settings.local.json" if root else "settings.json")
        self._exclude = main_root(root) / ".git/info/exclude" if root and (main_root(root) / ".git").is_dir() else None
        self._receipt_file = home.data / "install.json"

    @property
    def installed(self) -> bool:
        return self.link.is_symlink() and self.link.resolve() == self.home.plugin.resolve()

    @property
    def read_only(self) -> bool:
        """Whether the settings are a link into a folder that cannot be written, as Nix makes them."""
        return self.settings.is_symlink() and not os.access(self.settings.resolve().parent, os.W_OK)

    def install(self) -> list[Edit | Link]:
        if self.link.exists() and not self.link.is_symlink():
            raise UserError(f"{self.link} is in the way, and is not routerd's. Move it, then try again.")
        changes: list[Edit | Link] = [] if self.installed else [Link(self.link, self.home.plugin, wanted=True)]
        text = settings.read(self.settings)
        if not self.read_only:
            text = text if text.strip("\ufeff \t\r\n") else NO_SETTINGS
            changes += _edit(self.settings, self._with_status_line(text))
        if self._exclude and EXCLUDED not in (text := settings.read(self._exclude)):
            changes += _edit(self._exclude, EXCLUDED + text)
        return changes

    def uninstall(self) -> list[Edit | Link]:
        changes: list[Edit | Link] = []
        if self.link.is_symlink():
            changes.append(Link(self.link, self.link.readlink(), wanted=False))
        changes += self._restore(self.settings, self._without_status_line)
        if self._exclude:
            changes += self._restore(self._exclude, lambda text: text.replace(EXCLUDED, ""))
        return changes

    def apply(self, changes: list[Edit | Link]) -> None:
        """Make the changes, keeping a receipt from which they can be undone to the byte."""
        self.home.prepare()
        receipt, folders = self._receipt(), {folder for change in changes for folder in change.path.parents}
        receipt.folders |= {str(folder) for folder in folders if not folder.exists()}
        for edit in (change for change in changes if isinstance(change, Edit)):
            backup = None if edit.before is None else files.back_up(edit.path, self.home.backups).name
            first, digest = receipt.files.get(str(edit.path), (None, ""))
            receipt.files[str(edit.path)] = (first if digest == _digest(edit.before) else backup, _digest(edit.after))
        files.write(self._receipt_file, msgspec.json.encode(receipt))
        for change in changes:
            change.apply()
        for folder in sorted(folders, reverse=True):
            if str(folder) in receipt.folders:
                with suppress(OSError):
                    folder.rmdir()

    def _with_status_line(self, text: str) -> str:
        line = settings.parse(text, self.settings).get("statusLine")
        if line is not None and not (isinstance(line, dict) and isinstance(line.get("command"), str)):
            raise UserError(f"statusLine in {self.settings} has no command. Mend or remove it, then try again.")
        if line:
            command = plugin.status_line(self.home, plugin.unwrapped(line["command"]))
            return settings.with_member(text, ("statusLine", "command"), command)
        inherited = self._inherited()
        command = plugin.status_line(self.home, plugin.unwrapped(inherited.get("command", "")))
        return settings.with_member(text, ("statusLine",), inherited | {"type": "command", "command": command})

    def _without_status_line(self, text: str) -> str:
        command = settings.table(settings.parse(text, self.settings), "statusLine").get("command")
        if not isinstance(command, str) or (own := plugin.unwrapped(command)) == command:
            return text
        if own and own != plugin.unwrapped(self._inherited().get("command", "")):
            return settings.with_member(text, ("statusLine", "command"), own)
        return settings.with_member(text, ("statusLine",), None)

    def _inherited(self) -> dict[str, str]:
        """The status line that a repository's local one would hide."""
        return settings.table(settings.effective(self.root, without=self.settings), "statusLine") if self.root else {}

    def _restore(self, path: Path, without_ours: Callable[[str], str]) -> list[Edit]:
        """The file as it was, or, if it has been edited since, with only our part taken out."""
        text = settings.read(path)
        if (stripped := without_ours(text)) == text:
            return []
        backup, digest = self._receipt().files.get(str(path), (None, ""))
        if digest != _digest(text):
            return _edit(path, stripped)
        original = _text(self.home.backups / backup) if backup else None
        exact = not backup or (original is not None and without_ours(original) == original)
        return _edit(path, original if exact else stripped)

    def _receipt(self) -> Receipt:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._receipt_file.read_bytes(), type=Receipt)
        return Receipt()


def _edit(path: Path, after: str | None) -> list[Edit]:
    return [] if (before := _text(path)) == after else [Edit(path, before, after)]


def _text(path: Path) -> str | None:
    return settings.read(path) if path.exists() else None


def _digest(text: str | None) -> str:
    return hashlib.sha256(repr(text).encode()).hexdigest()
