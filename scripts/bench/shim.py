"""The prompt hook and the status line beside ccr's, and what the idle hooks add to a turn where the mod is active.

uv run python -m scripts.bench.shim DJANGO CCR

CCR is the `ccr` of claude-code-router 0.1.1. Each tool has its own clone and a scratch home. Each command runs
through a shell, as Claude Code runs it, and the tools take turns.
"""

import argparse
import json
import os
import shutil
import statistics
import tempfile
import time
import uuid
from collections import defaultdict
from pathlib import Path

from routerd.claude import plugin
from routerd.cli.output import table
from tests.support.api import StandInApi
from tests.support.machine import Machine

PROMPTS = (
    "fix the bug where QuerySet.bulk_create ignores update_conflicts on SQLite",
    "add a test for django/utils/text.py Truncator",
    "why does the admin changelist run two count queries?",
    "rename get_valid_filename and update its callers",
    "make the password reset token expire after a login",
    "Traceback (most recent call last):\n" + '  File "django/db/models/query.py", line 633, in get\n' * 400,
)
ROUNDS, TURN_ROUNDS = 5, 30
PAUSE_SECONDS = 0.05  # lets the daemon finish writing, as it would between two prompts


def timed(machine: Machine, *command: object, **options) -> tuple[float, str]:
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    output = machine.run(*command, timeout=None, **options).stdout  # with a timeout, Python polls for the exit
    return time.perf_counter() - start, output


def beside_ccr(machine: Machine, django: Path, ccr: Path) -> list[tuple[str, float, float]]:
    ours, theirs = machine.root / "ours", machine.root / "theirs"
    for clone in (ours, theirs):
        machine.git("clone", "-q", django, clone)
    machine.env |= {"CCR_OFFLINE": "1", "CCR_HOOK_WATCHDOG_MS": "60000"}  # so that it answers on a busy machine too
    machine.run(ccr, "init", cwd=theirs, timeout=900)
    machine.run("routerctl", "graph", cwd=ours, timeout=900)
    plugin.write(machine.home)
    wired = json.loads((theirs / ".claude/settings.json").read_text())
    commands = {
        ours: (plugin.hook(machine.home), plugin.status_line(machine.home, None)),
        theirs: (wired["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"], wired["statusLine"]["command"]),
    }
    seconds = defaultdict(list)
    for prompt in PROMPTS * ROUNDS:
        for clone, (hook, status_line) in commands.items():
            session = {"session_id": str(uuid.uuid4()), "cwd": str(clone), "prompt_id": str(uuid.uuid4())}
            events = {
                "Prompt hook": (hook, {"hook_event_name": "UserPromptSubmit", "prompt": prompt}),
                "Status line": (status_line, {"model": {"id": "claude-opus-5-6", "display_name": "Opus 5.6"}}),
            }
            for name, (command, event) in events.items():
                took, output = timed(machine, "sh", "-c", command, input=json.dumps(session | event), cwd=clone)
                assert output and "did not answer" not in output, (clone.name, name, prompt[:40])
                seconds[name, clone].append(took)
    return [(name, *(statistics.median(seconds[name, clone]) for clone in commands)) for name in events]


def idle_hooks(machine: Machine) -> tuple[str, float, float]:
    """A whole `claude -p` turn with the plugin, and with the same plugin without its command hooks."""
    bare = shutil.copytree(machine.home.plugin, machine.root / "bare")
    (bare / "hooks/hooks.json").write_text(json.dumps({"modules": ["./register.js"]}))
    seconds = {machine.home.plugin: [], bare: []}
    for _ in range(TURN_ROUNDS):
        for folder, times in seconds.items():
            times.append(timed(machine, "claude", "-p", PROMPTS[0], "--plugin-dir", folder)[0])
    return "Turn, against no command hooks", *map(statistics.median, seconds.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("django", type=Path)
    parser.add_argument("ccr", type=Path)
    arguments = parser.parse_args()
    with (
        StandInApi() as api,
        tempfile.TemporaryDirectory(prefix="rd-", dir="/tmp") as root,
        Machine(Path(root).resolve(), api.url) as machine,
    ):
        rows = [*beside_ccr(machine, arguments.django.absolute(), arguments.ccr.absolute()), idle_hooks(machine)]
    table(
        ("Median", ">routerd", ">Other", ">Times as fast"),
        [(name, f"{us * 1000:.1f} ms", f"{them * 1000:.1f} ms", f"{them / us:.2f}") for name, us, them in rows],
    )
    print(f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
