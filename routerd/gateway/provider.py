"""One provider's model: asks it, and says in plain words what went wrong."""

import asyncio
import importlib
import os
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Self

import aiohttp
from yarl import URL

from routerd import __version__
from routerd.gateway import portable
from routerd.gateway.body import Json, decoded, encoded
from routerd.gateway.failure import OVERFLOW, Failure, quoted
from routerd.gateway.network import CONNECT_SECONDS, proxy_for
from routerd.gateway.reply import Reasoning, Reply
from routerd.gateway.settings import ProviderSettings
from routerd.routing.catalog import Model

if TYPE_CHECKING:
    from routerd.gateway.openai import Translator

MAX_ERROR_BYTES = 2**16
MAX_LINE_BYTES = 2**25
LINGER_SECONDS = 0.05  # for the end of the body, without which the connection cannot be used again
TOO_LONG = "prompt is too long"  # these words make the client compact the conversation
HEADERS = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": f"routerd/{__version__}"}
END_OF_STREAM = b"[DONE]"
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Provider:
    def __init__(self, session: aiohttp.ClientSession, target: Model, settings: ProviderSettings) -> None:
        self.session = session
        self.target = target
        self.reasoning = Reasoning()
        self.settings = settings
        self.translator: Translator | _Native | None = None if settings.api == "openai" else _Native()
        self.key = os.environ.get(settings.api_key_env or "", "").strip()
        self.label = f"{target.name} (provider {target.provider}, at {URL(settings.base_url).authority})"
        self.headers = HEADERS.copy()
        if self.key:
            self.headers["authorization"] = f"Bearer {self.key}"
        base = settings.base_url.rstrip("/")
        if settings.api == "openai":
            self.url = f"{base}/chat/completions"
        else:
            self.url = f"{base.removesuffix('/v1')}/v1/messages"
            self.headers |= {"anthropic-version": "2023-06-01"} | ({"x-api-key": self.key} if self.key else {})

    async def answer(self, body: Json, effort: str | None, reply: Reply) -> AsyncGenerator[list[Json]]:
        """The client's events, in batches as they arrive. Raises Failure unless the reply comes whole."""
        settings = self.settings
        if settings.api_key_env and not (self.key and self.key.isprintable()):
            raise Failure(f"{self.label} needs its key. Export {settings.api_key_env} and start the gateway again")
        translator = await self._translator()
        try:
            request = portable.rebuilt(body, self.target, effort, self.reasoning.recall)
            data = encoded(translator.request(request))
            reply.offer(body.get("tools", ()))
        except MALFORMED as error:
            raise Failure(f"this is not a Messages request that {self.label} can take ({_name(error)})") from None
        self._check_window(request, len(data))
        stream = translator.stream()
        try:
            async with self.session.post(
                self.url,
                data=data,
                headers=self.headers,
                allow_redirects=False,
                proxy=proxy_for(settings.base_url),
                timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=settings.timeout_seconds),
            ) as response:
                if response.status != 200:
                    words = (await response.content.read(MAX_ERROR_BYTES)).decode(errors="replace")
                    raise self._refusal(words, response.status, response.headers.get("retry-after"))
                async for payload in _payloads(response.content):
                    events = stream.end(marked=True) if payload == END_OF_STREAM else stream.take(self._parse(payload))
                    yield [shown for event in events for shown in reply.take(event)]
                    if reply.finished:
                        with suppress(TimeoutError):
                            await asyncio.wait_for(response.content.wait_eof(), LINGER_SECONDS)
                        return
            yield [shown for event in stream.end(marked=False) for shown in reply.take(event)]
        except aiohttp.SocketTimeoutError:
            remedy = f"Raise timeout_seconds under [providers.{self.target.provider}] if it needs longer"
            raise Failure(f"{self.label} was silent for {settings.timeout_seconds:g} s. {remedy}") from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise Failure(f"cannot reach {self.label} ({_name(error)}). Start it, or check its base_url") from None
        except aiohttp.ClientError:
            pass  # reported below, like a stream that merely ends too soon
        except MALFORMED:
            problem = f"did not answer with the stream that an {settings.api} API sends"
            raise Failure(f"{self.label} {problem}. Check its api and base_url") from None
        if not reply.finished:
            raise Failure(f"{self.label} broke off its reply. Send the prompt again, or tag another model")

    async def _translator(self) -> "Translator | _Native":
        """Imported at its first use and off the loop, so that neither the launch nor other streams wait for it."""
        if not self.translator:
            openai = await asyncio.to_thread(importlib.import_module, "routerd.gateway.openai")
            self.translator = self.translator or openai.Translator()
        return self.translator

    def _check_window(self, request: Json, size: int) -> None:
        """The client takes an unknown model to hold a million tokens, and some servers cut a prompt without a word."""
        window = self.target.window
        if size > window * portable.CHARACTERS_PER_TOKEN and (tokens := portable.estimated_tokens(request)) > window:
            remedy = f"If it holds more, raise window under [models.{self.target.name}]"
            raise Failure(f"{TOO_LONG}: {tokens} tokens > {window} maximum for {self.label}. {remedy}", 400)

    def _parse(self, payload: bytes) -> Json:
        event: Json = decoded(payload)
        if event.get("error"):
            raise self._refusal(payload.decode(errors="replace"))
        return event

    def _refusal(self, words: str, status: int | None = None, retry_after: str | None = None) -> Failure:
        said = f"{self.label} {f'answered {status}' if status else 'failed'}: {quoted(words, self.key)}"
        if status == 429:
            # A provider that says when to come back is obeyed; one that is out of credit is not asked again.
            return Failure(said, 429, {"retry-after": retry_after} if retry_after else None)
        if OVERFLOW.search(words):
            return Failure(f"{TOO_LONG}. {said}", 400)
        if status in (401, 403):
            return Failure(f"{said}. Check its key, which api_key_env names under [providers.{self.target.provider}]")
        if status == 404:
            return Failure(f"{said}. Check its base_url, and the id under [models.{self.target.name}]")
        return Failure(said)


class _Native:
    """The Messages API itself, which needs no translation."""

    def request(self, portable: Json) -> Json:
        return portable

    def stream(self) -> Self:
        return self

    def take(self, event: Json) -> Iterator[Json]:
        yield event

    def end(self, marked: bool) -> Iterator[Json]:
        return iter(())


async def _payloads(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """The data of each server-sent event."""
    unread = bytearray()
    data: list[bytes] = []
    found = False
    async for chunk in content.iter_any():
        unread += chunk
        if len(unread) > MAX_LINE_BYTES:
            raise ValueError("the line is too long")
        if b"\n" not in chunk:
            continue
        *lines, unread = unread.split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                data.append(bytes(line[5:].strip()))
            elif not line.strip() and (payload := b"\n".join(data)):
                data, found = [], True
                yield payload
    if not found:
        raise ValueError("there are no events")


def _name(error: Exception) -> str:
    """An exception's text may quote the request, so only its kind is told."""
    cause = getattr(error, "os_error", error)
    return type(cause).__name__
