"""What routerd adds to a whole `claude -p` turn: working, killed, frozen and answering garbage.

python -m scripts.bench.turn [REPOSITORY]
"""

import statistics
import sys
import time
from contextlib import nullcontext

from tests.support.api import StandInApi
from tests.support.dialogue import CHORE
from tests.support.faults import frozen, garbage, killed
from tests.support.machine import scratch_machine

PAIRS = 60
IDLE_MOD = {
    ".claude-plugin/plugin.json": '{"name": "idle"}',
    "hooks/hooks.json": '{"modules": ["./register.js"]}',
    "hooks/register.js": "export function register(on) { on('turn.start', ($, e, next) => next(e)) }",
}


def timed(machine):
    began = time.perf_counter()
    machine.claude(CHORE, timeout=None)  # with a time-out, Python polls for the exit
    return (time.perf_counter() - began) * 1000


def main():
    with StandInApi() as api, scratch_machine(api.url) as idle, scratch_machine(api.url) as routed:
        idle.project = routed.project  # the client runs `git status`, whose time differs from clone to clone
        if sys.argv[1:]:
            routed.git("clone", "-q", sys.argv[1], routed.project)
        for name, text in IDLE_MOD.items():
            path = idle.claude_folder / "skills/idle" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        routed.run("routerctl", "install")
        routed.run("routerctl", "graph")
        routed.run("git", "status", check=False)  # or git would hash the files of a new clone again in every turn
        for fault in (nullcontext, killed, frozen, garbage):
            routed.configure()
            routed.run("routerd", "start")
            if fault is not nullcontext:
                routed.home.config.write_text("[broken")  # no new daemon can start, so the fault lasts
            pairs = []
            with fault(routed):
                for _ in range({nullcontext: PAIRS, frozen: 3}.get(fault, 10)):
                    pairs.append((timed(idle), timed(routed)))
                    time.sleep(0.3 if fault in (killed, garbage) else 0)  # lets the failed restart end
            base, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
            name = "working" if fault is nullcontext else fault.__name__
            print(
                f"{name:8} idle mod {base:4.0f} ms, routerd {ours:4.0f} ms: {ours / base:.2f}x, {ours - base:+.0f} ms"
            )


if __name__ == "__main__":
    main()
