"""Wiring plain `claude` to routerd, and undoing it: a link to the plugin, and the status line."""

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
    folders: set[str] = set()  # those that routerd created
    files: dict[str, tuple[str | None, str | None]] = {}  # as each was, and as routerd left it


@dataclass(frozen=True)
class Edit:
    path: Path
    before: str | None  # None where there is no file
    after: str | None

    def __str__(self) -> str:
        return files.diff(self.path, self.before or "", self.after or "")

    def apply(self, home: Home) -> None:
        if self.before is not None:
            files.back_up(self.path, home.backups)
        if self.after is None:
            self.path.unlink()
        else:
            files.write(self.path, self.after)


@dataclass(frozen=True)
class Link:
    path: Path
    target: Path
    wanted: bool

    def __str__(self) -> str:
        return f"{'+' if self.wanted else '-'}link {self.path} -> {self.target}"

    def apply(self, home: Home) -> None:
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

    def install(self) -> list[Edit | Link]:
        if self.link.exists() and not self.link.is_symlink():
            raise UserError(f"{self.link} is in the way, and is not routerd's. Move it, then try again.")
        changes: list[Edit | Link] = [] if self.installed else [Link(self.link, self.home.plugin, wanted=True)]
        text = settings.read(self.settings)
        changes += _edit(self.settings, self._with_status_line(text if text.strip("\ufeff \t\r\n") else NO_SETTINGS))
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
            original, last = receipt.files.get(str(edit.path), (edit.before, edit.before))
            receipt.files[str(edit.path)] = (original if last == edit.before else edit.before, edit.after)
        files.write(self._receipt_file, msgspec.json.encode(receipt))
        for change in changes:
            change.apply(self.home)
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
        line = settings.parse(text, self.settings).get("statusLine")
        command = line.get("command") if isinstance(line, dict) else None
        if not isinstance(command, str) or (own := plugin.unwrapped(command)) == command:
            return text
        if own and own != plugin.unwrapped(self._inherited().get("command", "")):
            return settings.with_member(text, ("statusLine", "command"), own)
        return settings.with_member(text, ("statusLine",), None)

    def _inherited(self) -> dict[str, str]:
        """The status line that a repository's local one would hide."""
        line = settings.effective(self.root, without=self.settings).get("statusLine") if self.root else None
        return line if isinstance(line, dict) else {}

    def _restore(self, path: Path, without_ours: Callable[[str], str]) -> list[Edit]:
        """The file as it was, or, if it has been edited since, with only our part taken out."""
        text = settings.read(path)
        if (stripped := without_ours(text)) == text:
            return []
        original, ours = self._receipt().files.get(str(path), (None, None))
        exact = text == ours and without_ours(original or "") == (original or "")
        return _edit(path, original if exact else stripped)

    def _receipt(self) -> Receipt:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._receipt_file.read_bytes(), type=Receipt)
        return Receipt()


def _edit(path: Path, after: str | None) -> list[Edit]:
    before = settings.read(path) if path.exists() else None
    return [] if before == after else [Edit(path, before, after)]
