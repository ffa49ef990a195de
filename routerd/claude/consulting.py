"""Fetching a second opinion from a command, as the mod does inside a session."""

import os
import subprocess
import tempfile
from contextlib import suppress
from typing import Any

from routerd.claude.launch import executable

CLIENT_START_SECONDS = 10


def answer(consultation: dict[str, Any]) -> str:
    """The answer's text, or nothing if none came in time."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        return _haiku(consultation) if consultation["source"] == "haiku" else _morph(consultation)
    return ""


def _haiku(consultation: dict[str, Any]) -> str:
    # Safe mode leaves out plugins and hooks, so this request is neither routed nor recorded.
    alone = ["--safe-mode", "--tools", "", "--no-session-persistence", "--system-prompt", "You rate requests."]
    with tempfile.TemporaryDirectory() as folder:
        done: subprocess.CompletedProcess[str] = subprocess.run(
            [executable(), "-p", "--model", "haiku", "--effort", "low", *alone],
            input=consultation["body"],
            capture_output=True,
            text=True,
            check=True,
            cwd=folder,
            timeout=consultation["seconds"] + CLIENT_START_SECONDS,
        )
    return done.stdout


def _morph(consultation: dict[str, Any]) -> str:
    from urllib.request import Request, urlopen

    if not (key := os.environ.get("MORPH_API_KEY")):
        return ""
    request = Request(consultation["url"], consultation["body"].encode(), {"Content-Type": "application/json"})
    request.add_unredirected_header("Authorization", f"Bearer {key}")
    with urlopen(request, timeout=consultation["seconds"]) as response:
        return str(response.read(2**16).decode(errors="replace"))
