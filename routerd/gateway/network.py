"""Outgoing connections, which honour the proxy and the extra certificates that Claude Code itself would use."""

import os
import ssl
from functools import cache
from urllib.request import getproxies_environment, proxy_bypass

import aiohttp
from yarl import URL

CONNECT_SECONDS = 10
BUFFER_BYTES = 2**20


def session() -> aiohttp.ClientSession:
    """A client that adds nothing of its own to a request, and keeps nothing of one for the next."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=_with_extra_certificates() or True),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        auto_decompress=False,
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        read_bufsize=BUFFER_BYTES,
    )


def _with_extra_certificates() -> ssl.SSLContext | None:
    if not (extra := os.environ.get("NODE_EXTRA_CA_CERTS")):
        return None
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(extra)
    except OSError:
        return None  # Claude Code too carries on without a file that it cannot read
    return context


@cache
def proxy_for(address: str) -> str | None:
    """Not aiohttp's `trust_env`, which would also send passwords from ~/.netrc."""
    url = URL(address)
    proxy = getproxies_environment().get(url.scheme)
    if not proxy or url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.authority):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
