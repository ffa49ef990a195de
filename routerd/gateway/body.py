"""A request's body, read no further than is needed to route it, and JSON in and out."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web

from routerd.gateway.failure import Failure
from routerd.surrogates import mended_json

Json = dict[str, Any]

MAX_BYTES = 64 * 2**20  # twice what Anthropic takes, so that its own refusal is the one that the client sees
# Claude Code writes the model first, so a request for Claude is on its way before the rest has arrived.
LEADING_MODEL = re.compile(rb'\s*\{\s*"model"\s*:\s*"([^"\\]*)"')


class Body:
    def __init__(self, request: web.BaseRequest) -> None:
        self.content = request.content
        self.read = b""
        self.size = request.content_length
        _limit(self.size or 0)

    async def model(self) -> str:
        """The model that it names, or nothing if it is not that kind of request."""
        self.read = self.read or await self.content.readany()
        if leading := LEADING_MODEL.match(self.read):
            return leading[1].decode(errors="replace")
        return str((await self.fields()).get("model", ""))

    async def fields(self) -> Json:
        """Empty unless it is a JSON object."""
        with suppress(ValueError, RecursionError):
            if isinstance(fields := decoded(await self.whole()), dict):
                return fields
        return {}

    async def whole(self) -> bytes:
        chunks, size = [self.read], len(self.read)
        while chunk := await self.content.readany():
            chunks.append(chunk)
            _limit(size := size + len(chunk))
        self.read = b"".join(chunks)
        return self.read

    async def naming(self, model: str) -> bytes | None:
        """The same bytes, but for the model's name."""
        leading = LEADING_MODEL.match(whole := await self.whole())
        return whole[: leading.start(1)] + model.encode() + whole[leading.end(1) :] if leading else None

    async def flowing(self) -> bytes | AsyncIterator[bytes]:
        """What to forward: the bytes if they are all here, else each part as it comes."""
        return await self.whole() if self.size is None or self.content.is_eof() else self._parts()

    async def _parts(self) -> AsyncIterator[bytes]:
        yield self.read
        while chunk := await self.content.readany():
            yield chunk


def _limit(size: int) -> None:
    if size > MAX_BYTES:
        raise Failure(f"the request is over {MAX_BYTES >> 20} MB. Send fewer or smaller attachments", 413)


def decoded(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        return json.loads(data)  # slower, but it takes the half of an emoji that JavaScript sends for a cut string


def encoded(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeError:
        return mended_json(value)
