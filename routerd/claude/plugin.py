"""The plugin's folder. A copy in the data folder, because Claude Code writes into it and an upgrade moves ours."""

import json
import shlex
import sys
from importlib.resources import files as resources

from routerd import __version__, files
from routerd.claude import delegates
from routerd.home import Home

ENTRY = "routerd_shim"
HOOK_SECONDS = 5  # the shim keeps its own, shorter deadline
# By their matchers. All are years old, since a client may reject the whole file for an event that it does not know.
HOOKS = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "StopFailure", "SubagentStart", "SubagentStop"), ""),
    "SessionEnd": "clear|resume|logout|prompt_input_exit",  # not the end of `claude -p`, which would wait for it
    "PreToolUse": "^(Agent|Task)$",
}


def write(home: Home) -> None:
    """Bring the folder up to date. A file that is right is left alone, since a change reloads running sessions."""
    home.prepare()
    for name, text in _contents(home).items():
        path = home.plugin / name
        if not path.is_file() or path.read_bytes() != text.encode():
            files.write(path, text)


def shim(home: Home, *arguments: str) -> list[str]:
    folder = json.dumps(str(home.plugin), ensure_ascii=False)  # double quotes read better inside a shell's single ones
    # With -c, a missing file is a failed import and exit 1. A missing script would be exit 2, which blocks the turn.
    return [
        sys.executable,
        "-IS",
        "-c",
        f"import sys; sys.path.append({folder}); import {ENTRY}",
        *arguments,
    ]


def status_line(home: Home, wrapping: str | None) -> str:
    return shlex.join(shim(home, "statusline", *([wrapping] if wrapping else [])))


def hook(home: Home) -> str:
    """A shell line, so that Python does not start where the mod is active. Unread input can show as a hook's error."""
    unwanted = '[ -n "$ROUTERD_OFF" ] || [ "${ROUTERD_MOD:-none}" = "$CLAUDE_PID" ]'
    return f"{unwanted} && exec cat >/dev/null; {shlex.join(shim(home, 'hook'))} 2>/dev/null; exit 0"


def unwrapped(command: str) -> str | None:
    """The user's own status line command: this one, or the one inside it if it is ours."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    if len(words) > 4 and words[3].endswith(f"import {ENTRY}"):
        return words[5] if words[5:] else None
    return command


def _contents(home: Home) -> dict[str, str]:
    package = resources("routerd.claude")
    start = [sys.executable, "-P", "-m", "routerd", "start"]
    manifest = {
        "name": "routerd",
        "version": __version__,
        "description": "Gives each turn the cheapest model and effort that is enough for it",
    }
    command = {"type": "command", "command": hook(home), "timeout": HOOK_SECONDS}
    hooks = {
        event: [{"matcher": matcher, "hooks": [command | {"async": event == "SessionStart"}]}]
        for event, matcher in HOOKS.items()
    }
    return {
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2),
        "hooks/hooks.json": json.dumps({"modules": ["./register.js"], "hooks": hooks}, indent=2),
        **{f"agents/{name}.md": text for name, text in delegates.definitions().items()},
        **{f"hooks/{file.name}": file.read_text(encoding="utf-8") for file in (package / "mod").iterdir()},
        "hooks/installation.js": (
            f"export const socket = {json.dumps(str(home.socket))}\n"
            f"export const wake = {json.dumps(shim(home, 'wake'))}\n"
        ),
        "shim.py": (package / "shim.py").read_text(encoding="utf-8"),
        f"{ENTRY}.py": f"import shim\n\nshim.main({str(home.socket)!r}, {start!r}, {home.variables!r})\n",
    }
