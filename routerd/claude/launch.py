"""Running Claude Code with the plugin for one launch, with nothing installed."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from routerd.claude import flags, plugin, settings
from routerd.errors import UserError
from routerd.home import Home

FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)
EFFORT_VARIABLE = "CLAUDE_CODE_EFFORT_LEVEL"
# For the `env` of --settings. A level in that of a settings file would outrank --effort.
NO_EFFORT_VARIABLE = {EFFORT_VARIABLE: ""}


def executable() -> str:
    if found := shutil.which("claude"):
        return found
    raise UserError('`claude` is not on PATH. Install Claude Code, or try `routerctl explain "..."` without it.')


def unrouted(variables: Mapping[str, str]) -> dict[str, str]:
    """For a client whose route is already chosen: an installed plugin does nothing, and --effort is not overridden."""
    return {name: value for name, value in variables.items() if name != EFFORT_VARIABLE} | {"ROUTERD_OFF": "1"}


def run(home: Home, arguments: Sequence[str], variables: Mapping[str, str], *, routed: bool = True) -> int:
    """Run the client to its end, and return its exit status as a shell would."""
    with started(home, arguments, variables, routed=routed) as client:
        return wait(client)


@contextmanager
def started(
    home: Home, arguments: Sequence[str], variables: Mapping[str, str], *, routed: bool = True, piped: bool = False
) -> Iterator[subprocess.Popen[bytes]]:
    """The running client, to which signals are passed on."""
    plugin.write(home)
    # A file, since the variables can hold the gateway's secret and a command line is public.
    with tempfile.NamedTemporaryFile("w", dir=home.socket.parent, suffix=".json") as file:
        json.dump(_settings(home, arguments, variables), file)
        file.flush()
        ours = ["--plugin-dir", str(home.plugin)] * routed + ["--settings", file.name]
        environment, pipe = os.environ | variables, subprocess.PIPE if piped else None
        with subprocess.Popen(
            [executable(), *ours, *flags.without(arguments, "--settings")],
            env=environment if routed else unrouted(environment),
            stdin=pipe,
            stdout=pipe,
        ) as client:
            for sign in FORWARDED:
                signal.signal(sign, lambda number, _: _forward(client, number))
            try:
                yield client
            finally:
                client.terminate()


def wait(client: subprocess.Popen[bytes]) -> int:
    status = client.wait()
    return 128 - status if status < 0 else status


def given_settings(arguments: Sequence[str]) -> dict[str, Any]:
    """What --settings holds, as JSON or in the file that it names."""
    given = flags.value(arguments, "--settings") or "{}"
    text = given if given.lstrip().startswith("{") else settings.read(Path(given).resolve(strict=True))
    return settings.parse(text, "--settings")


def _forward(client: subprocess.Popen[bytes], number: int) -> None:
    # The terminal sends Ctrl-C to both of us, and a second one would make the client quit.
    typed = number == signal.SIGINT and os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp()
    if not typed:
        client.send_signal(number)


def _settings(home: Home, arguments: Sequence[str], variables: Mapping[str, str]) -> dict[str, Any]:
    """The user's own --settings, with our status line and variables."""
    chosen = given_settings(arguments)
    # A repository's status line is not wrapped: this would run it before the user had trusted the folder.
    line = settings.table(chosen, "statusLine") or settings.table(settings.effective(None), "statusLine")
    command = plugin.status_line(home, plugin.unwrapped(str(line.get("command", ""))))
    return chosen | {
        "statusLine": line | {"type": "command", "command": command},
        "env": settings.table(chosen, "env") | dict(variables),
    }
