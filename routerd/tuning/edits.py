"""One change to a settings file, made and taken back without disturbing the rest of it."""

import hashlib
import tomllib
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from msgspec import Struct

from routerd import config
from routerd.code.root import PROJECT_FILE
from routerd.code.settings import ProjectSettings, read_project
from routerd.errors import UserError
from routerd.home import Home

BYTE_ORDER_MARK = "\ufeff"


class Edit(Struct, frozen=True):
    table: str  # "" for the top of the file
    key: str
    value: str | dict[str, Any]
    adds: bool = False  # to the list under the key
    repository: str | None = None  # whose own file it changes; None for the user's configuration

    @property
    def id(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()[:8]

    def file(self, home: Home) -> Path:
        return Path(self.repository, PROJECT_FILE) if self.repository else home.config

    def read(self, home: Home) -> str:
        """The file exactly as it is saved. Raises UserError if it is not valid settings."""
        file = self.file(home)
        if not self.repository:
            config.load(home)
        elif file.is_symlink() or not file.parent.is_dir():
            raise UserError(f"{file} is a symbolic link, or its folder is gone. Make the change by hand.")
        else:
            read_project(file.parent)
        return file.read_bytes().decode() if file.exists() else ""

    def present(self, text: str) -> Any:
        """What the key holds in this text, or None."""
        settings = _values(text)
        return (settings.get(self.table, {}) if self.table else settings).get(self.key)

    def is_made(self, text: str) -> bool:
        present = self.present(text)
        return self.value in (present or ()) if self.adds else bool(self.value == present)

    def made(self, text: str, home: Home) -> str:
        document = _parse(text)
        if self.table and self.table not in document:
            document[self.table] = {self.key: [self.value] if self.adds else self.value}
        elif self.adds and self.key in (table := self._table(document)):
            table[self.key].append(self.value)
        elif isinstance(self.value, dict) and f"[{self.table}" not in text:
            # Under dotted keys, a [[table]] header would swallow the keys that follow it.
            document[self.table][self.key] = inline = tomlkit.array()
            inline.append(self.value)
        else:
            self._table(document)[self.key] = [self.value] if self.adds else self.value
        return self._checked(document, text, home)

    def taken_back(self, text: str, previous: Any, home: Home) -> str:
        document = _parse(text)
        table = self._table(document)
        if self.adds and (previous is not None or len(table[self.key]) > 1):
            del table[self.key][self.present(text).index(self.value)]
        elif previous is None:
            del table[self.key]
        else:
            table[self.key] = previous
        return self._checked(document, text, home)

    def _table(self, document: tomlkit.TOMLDocument) -> Any:
        return document[self.table] if self.table else document

    def _rest(self, text: str) -> dict[str, Any]:
        settings = _values(text)
        (settings.setdefault(self.table, {}) if self.table else settings).pop(self.key, None)
        return settings

    def _checked(self, document: tomlkit.TOMLDocument, before: str, home: Home) -> str:
        text = tomlkit.dumps(document)
        if self._rest(text) != self._rest(before):
            raise UserError(f"{self.file(home)} is laid out so that this would change more. Make the change by hand.")
        if not self.repository:
            config.parse(text, home.config)
        else:
            try:
                msgspec.convert(_values(text), ProjectSettings)
            except msgspec.ValidationError as error:
                raise UserError(f"{self.file(home)} cannot take this change: {error}. Shorten it first.") from None
        mark = BYTE_ORDER_MARK if before.startswith(BYTE_ORDER_MARK) else ""
        return mark + (text.replace("\n", "\r\n") if "\r\n" in before else text)


def _values(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix(BYTE_ORDER_MARK))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"the change would not be valid TOML ({error}). Make it by hand.") from None


def _parse(text: str) -> tomlkit.TOMLDocument:
    return tomlkit.parse(text.removeprefix(BYTE_ORDER_MARK).replace("\r\n", "\n"))
