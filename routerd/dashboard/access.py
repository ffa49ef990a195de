"""Who may look: a one-time link from the Unix socket is swapped for a signed cookie."""

import hashlib
import hmac
import secrets
import time
import zlib
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from routerd import files
from routerd.home import Home

LINK_SECONDS = 600
COOKIE_SECONDS = 30 * 86400
KEY_BYTES = 32


class Link(Struct, frozen=True):
    url: str
    file: str  # a private page that leads to the link, so that a browser can be started without it in `ps`


class Access:
    def __init__(self, home: Home) -> None:
        self._links = home.data / "dashboard" / "links"
        self._key_file = home.data / "dashboard" / "key"
        # Browsers share cookies between a host's ports, and several homes can run at once.
        self.cookie_name = f"routerd-{zlib.crc32(bytes(home.data)):08x}"

    def link(self, origin: str, path: str = "/sign-in") -> Link:
        """A link is good for as long as its file exists, and at most LINK_SECONDS."""
        for old in self._links.glob("*.html"):
            with suppress(FileNotFoundError):
                if _expired(old):
                    old.unlink()
        token = secrets.token_urlsafe(KEY_BYTES)
        url, file = f"{origin}{path}?token={token}", self._file(token)
        files.write(
            file, f'<!doctype html><meta http-equiv="refresh" content="0;url={url}"><a href="{url}">routerd</a>'
        )
        return Link(url, str(file))

    def redeem(self, token: str) -> bool:
        file = self._file(token)
        try:
            expired = _expired(file)
            file.unlink()
        except FileNotFoundError:
            return False
        return not expired

    def cookie(self) -> str:
        if not self._key():
            files.write(self._key_file, secrets.token_bytes(KEY_BYTES))
        return _signed(self._key(), str(int(time.time()) + COOKIE_SECONDS))

    def admits(self, cookie: str) -> bool:
        key, expires = self._key(), cookie.partition(".")[0]
        genuine = bool(key) and cookie.isascii() and hmac.compare_digest(cookie, _signed(key, expires))
        return genuine and time.time() < int(expires)

    def sign_out(self) -> None:
        """Every browser, and every link that is still unused."""
        for file in (self._key_file, *self._links.glob("*.html")):
            file.unlink(missing_ok=True)

    def _key(self) -> bytes:
        return self._key_file.read_bytes() if self._key_file.exists() else b""

    def _file(self, token: str) -> Path:
        return self._links / f"{hashlib.sha256(token.encode(errors='replace')).hexdigest()[:32]}.html"


def _signed(key: bytes, expires: str) -> str:
    return f"{expires}.{hmac.new(key, expires.encode(), 'sha256').hexdigest()}"


def _expired(link: Path) -> bool:
    return time.time() - link.stat().st_mtime > LINK_SECONDS
