"""Requests for Claude, and for any unknown path: relayed byte for byte, with nothing held back."""

from collections.abc import AsyncIterator, Mapping

import aiohttp
from aiohttp import web
from yarl import URL

from routerd.gateway.failure import Failure
from routerd.gateway.network import proxy_for

# These describe one connection, not the message (RFC 9110, section 7.6.1).
HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "transfer-encoding", "upgrade"}
)
NOT_FORWARDED = HOP_BY_HOP | {"host", "expect"}


class Upstream:
    def __init__(self, session: aiohttp.ClientSession, address: str) -> None:
        self.session = session
        self.address = address
        self.base = str(URL(address)).rstrip("/")

    async def send(
        self, request: web.BaseRequest, path: str, body: bytes | AsyncIterator[bytes]
    ) -> aiohttp.ClientResponse:
        # aiohttp measures bytes itself, and those may have been renamed.
        dropped = NOT_FORWARDED | {"content-length"} if isinstance(body, bytes) else NOT_FORWARDED
        try:
            return await self.session.request(
                request.method,
                URL(self.base + path, encoded=True),
                headers=_without(request.headers, dropped),
                data=body or None,
                allow_redirects=False,
                proxy=proxy_for(self.address),
            )
        except aiohttp.ClientError as error:
            # The client is left to retry, as it does without a gateway when the network drops for a moment.
            message = f"cannot reach Claude at {URL(self.base).authority} ({type(error).__name__}). Check the network"
            raise Failure(message, headers={}) from None


async def relay(answer: aiohttp.ClientResponse, request: web.BaseRequest) -> web.StreamResponse:
    """Pass an answer on as it arrives. Leaving early, as when the client hangs up, closes the upstream connection."""
    async with answer:
        headers = _without(answer.headers, HOP_BY_HOP)
        response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=headers)
        try:
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
        except aiohttp.ClientError:
            # A cut stream must look cut to the client too.
            if request.transport:
                request.transport.close()
        return response


def _without(headers: Mapping[str, str], names: frozenset[str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in names]
