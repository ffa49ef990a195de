"""The gateway's errors, in the forms that make Claude Code show one message and stop.

Claude Code 2.1.358 answers a 400 or a 404 with up to twelve more requests, the last of them to other models, and takes
a 401 to mean that the user's own login has failed. So a provider's status is passed on only where the client's reaction
is the right one: a rate limit, and a prompt that is too long.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from aiohttp import web

KINDS = {400: "invalid_request_error", 403: "permission_error", 413: "request_too_large", 429: "rate_limit_error"}
OVERFLOW = re.compile(
    r"prompt is too long|context_length_exceeded|maximum context length|exceeds? the (available )?context",
    re.IGNORECASE,
)
MAX_QUOTED_CHARACTERS = 400


class Failure(Exception):
    """A request that cannot be served. The message names the cause and the remedy."""

    def __init__(self, message: str, status: int = 502, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = {"x-should-retry": "false"} if headers is None else headers

    def response(self) -> web.Response:
        return web.json_response(
            self._error(KINDS.get(self.status, "api_error")), status=self.status, headers=self.headers
        )

    def event(self) -> dict[str, Any]:
        """After any other type of error in a stream, the client asks the model to resume, again and again."""
        return self._error(KINDS[400])

    def _error(self, kind: str) -> dict[str, Any]:
        return {"type": "error", "error": {"type": kind, "message": f"routerd gateway: {self}"}}


def quoted(answer: str, key: str) -> str:
    """A provider's own words, fit for a terminal and a transcript. Some repeat the key that they were sent."""
    try:
        error = json.loads(answer)["error"]
        answer = error if isinstance(error, str) else str(error["message"])
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    words = answer.replace(key, "[key]") if key else answer
    printable = "".join(character if character.isprintable() else " " for character in words)
    return " ".join(printable.split())[:MAX_QUOTED_CHARACTERS].rstrip(".") or "no reason given"
