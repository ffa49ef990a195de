"""The code graph's speed and size on Django, beside ccr's in the same run.

    python -m scripts.bench.code DJANGO_REPOSITORY CCR [--scale]

CCR is the `ccr` of claude-code-router 0.1.1. Both tools work on their own clone, with a scratch home.
--scale measures instead how time and memory grow on ten copies of the tree.
"""

import argparse
import contextlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

from routerd.daemon import wire
from routerd.home import Home

SESSIONS = 50
DECISIONS = 60  # measured together, since the system counts a process's CPU time in hundredths of a second
SETTLE_SECONDS = 3  # for what follows an index: setting watches and saving the cache
PROMPTS = {
    "file named": "Fix the off-by-one in django/core/paginator.py when the last page is empty",
    "no file named": "the admin changelist is slow when filtering on a related field, find out why",
    "stack trace": "Why does this happen?\nTraceback (most recent call last):\n"
    + "".join(
        f'  File "/venv/lib/site-packages/django/db/{path}.py", line 90, in {name}\n    return {name}(*args)\n'
        for path, name in [("models/query", "filter"), ("models/sql/query", "add_q"), ("backends/utils", "execute")]
    )
    + "django.db.utils.OperationalError: no such column",
}
serial = itertools.count(1)


class Cost(NamedTuple):
    wall: float
    cpu: float  # of every process involved


def middle(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


class Bench:
    def __init__(self, folder: Path) -> None:
        self.home = Home(folder / "routerd")
        self.home.prepare()
        self.home.config.write_text("[dashboard]\nport = 0\n")
        self.env = {"HOME": str(self.home.data), "ROUTERD_HOME": str(self.home.data)}
        self.env["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"

    def run(self, root: Path, *command: str | Path, text: str = "") -> str:
        options = {"capture_output": True, "text": True, "check": True}
        return subprocess.run(command, cwd=root, env=self.env, input=text, **options).stdout

    def decide(self, root: Path, prompt: str, session: str = "") -> None:
        number = next(serial)
        turn = {"type": "turn", "session": session or f"s{number}", "n": number, "at": time.time(), "cwd": str(root)}
        turn |= {"turn": f"t{number}", "text": prompt, "own": {"model": "claude-opus-5-5", "effort": "medium"}}
        reply = wire.post(self.home.socket, "/mod", {"client": {"launch": "bench"}, "question": turn}, 30)
        assert session or reply["say"]  # a new session is always told its route

    def edit_seconds(self, root: Path, path: str) -> float:
        """From saving a new function to a decision that finds it."""
        name = f"newly_saved_{next(serial)}"
        with (root / path).open("a") as file:
            file.write(f"\n\ndef {name}():\n    pass\n")
        started, ask = time.perf_counter(), {"prompt": f"fix {name}()", "path": str(root)}
        while not any(file["why"] == "symbol" for file in wire.post(self.home.socket, "/explain", ask, 30)["files"]):
            time.sleep(0.005)
        return time.perf_counter() - started

    def cost(self, action: Callable[[], object], times: int = 1) -> Cost:
        time.sleep(SETTLE_SECONDS)
        before = self._cpu_seconds()
        wall = statistics.median(timed(action) for _ in range(times))
        return Cost(wall, (self._cpu_seconds() - before) / times)

    def restart(self, root: Path, cached: bool = True) -> Cost:
        """From no daemon to a graph that is ready."""
        self.run(root, "routerd", "stop")
        if not cached:
            shutil.rmtree(self.home.cache, ignore_errors=True)
        return self.cost(lambda: self.run(root, "routerctl", "graph"))

    def megabytes(self) -> tuple[float, float]:
        """Resident in the daemon, and in its children."""
        time.sleep(SETTLE_SECONDS)
        daemon = self._daemon()
        return daemon.memory_info().rss / 1e6, sum(child.memory_info().rss for child in daemon.children()) / 1e6

    def latencies(self, root: Path, meanwhile: Callable[[], object]) -> list[float]:
        """Each session decides once a second."""

        def session(number: int) -> list[float]:
            times, prompts = [], itertools.cycle(PROMPTS.values())
            time.sleep(number / SESSIONS)
            while not other.done():
                times.append(timed(lambda: self.decide(root, next(prompts), f"busy{number}")))
                time.sleep(1)
            return times

        with ThreadPoolExecutor(SESSIONS + 1) as pool:
            other = pool.submit(meanwhile)
            return sorted(itertools.chain(*pool.map(session, range(SESSIONS))))

    def _daemon(self) -> psutil.Process:
        return psutil.Process(wire.post(self.home.socket, "/status", {}, 30)["pid"])

    def _cpu_seconds(self) -> float:
        seconds = sum(os.times()[:4])  # each process's own time, and that of its children that have ended
        if self.home.socket.exists():
            for process in (daemon := self._daemon(), *daemon.children()):
                with contextlib.suppress(psutil.NoSuchProcess):
                    seconds += sum(process.cpu_times()[:4])
        return seconds


def beside_ccr(bench: Bench, folder: Path, source: Path, ccr: Path, rounds: int) -> None:
    ours, theirs = folder / "ours", folder / "theirs"
    for clone in (ours, theirs):
        bench.run(folder, "git", "clone", "--quiet", source, clone)
    bench.run(theirs, ccr, "init", "--no-graph")

    def compare(what: str, mine: Callable[[], Cost], other: Callable[[], object]) -> None:
        us, them = map(middle, zip(*[(mine(), bench.cost(other)) for _ in range(rounds)], strict=True))
        print(what)
        for clock, one, another in zip(Cost._fields, us, them, strict=True):
            ratio = f"{one / another:.3f} of its time, {another / one:.1f} times as fast"
            print(f"  {clock:4} {one * 1000:,.1f} ms, ccr {another * 1000:,.0f} ms: {ratio}")

    def rebuild_ours() -> object:
        return bench.run(ours, "routerctl", "graph", "--rebuild")

    def rebuild() -> object:
        return bench.run(theirs, ccr, "graph", "--rebuild")

    compare("cold index, with the daemon's start (goal: 0.8 of the time)", lambda: bench.restart(ours, False), rebuild)
    compare("graph --rebuild (goal: 0.8 of the time)", lambda: bench.cost(rebuild_ours), rebuild)
    print("memory: daemon {:.0f} MB (goal: 150), its scanner and parser {:.0f} MB".format(*bench.megabytes()))
    for kind, prompt in PROMPTS.items():
        event = json.dumps({"session_id": kind[:2], "cwd": str(theirs), "prompt": prompt})
        compare(
            f"decision, {kind} (goal: 50 times as fast)",
            lambda prompt=prompt: bench.cost(lambda: bench.decide(ours, prompt), DECISIONS),
            lambda event=event: bench.run(theirs, ccr.with_name("python"), "-m", "ccr", "hook", "prompt", text=event),
        )
    edits = [1000 * bench.edit_seconds(ours, "django/db/models/query.py") for _ in range(10)]
    print(f"saved edit to decision (goal: 300 ms): median {statistics.median(edits):.0f} ms, worst {max(edits):.0f} ms")
    for state, meanwhile in {"at rest": lambda: time.sleep(5), "while indexing": rebuild_ours}.items():
        times = bench.latencies(ours, meanwhile)
        median, tail = (1000 * times[int(share * len(times))] for share in (0.5, 0.99))
        print(f"{len(times)} decisions of {SESSIONS} sessions {state}: median {median:.1f} ms, p99 {tail:.1f} ms")
    restart = middle(bench.restart(ours) for _ in range(rounds))
    print(f"restart to ready (goal: 1 s): wall {restart.wall:.2f} s, cpu {restart.cpu:.2f} s")


def scale(bench: Bench, folder: Path, source: Path) -> None:
    def measure(copies: int) -> dict[str, float]:
        root, prompts = folder / f"times{copies}", itertools.cycle(PROMPTS.values())
        for number in range(copies):
            shutil.copytree(source, root / f"copy{number}", ignore=shutil.ignore_patterns(".git"))
        bench.run(root, "git", "init", "--quiet")
        bench.run(root, "git", "add", "--all")
        cold = bench.restart(root, cached=False)
        memory = sum(bench.megabytes())
        decision = bench.cost(lambda: bench.decide(root, next(prompts)), DECISIONS)
        edit = statistics.median(bench.edit_seconds(root, "copy0/django/db/models/query.py") for _ in range(5))
        costs = {"cold index": cold, "restart": bench.restart(root), "decision": decision}
        times = {
            f"{what}, {clock} ms": 1000 * getattr(cost, clock) for what, cost in costs.items() for clock in Cost._fields
        }
        return times | {"saved edit, wall ms": 1000 * edit, "memory with children, MB": memory}

    one, ten = measure(1), measure(10)
    print(f"{'':26}{'1 copy':>10}{'10 copies':>12}  growth (goal: 10)")
    for what in one:
        print(f"{what:26}{one[what]:10,.1f}{ten[what]:12,.1f}  {ten[what] / one[what]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("ccr", type=Path)
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, source = Path(name).resolve(), arguments.repository.resolve()
        bench = Bench(folder)
        stack.callback(bench.run, folder, "routerd", "stop")
        if arguments.scale:
            scale(bench, folder, source)
        else:
            beside_ccr(bench, folder, source, arguments.ccr.absolute(), arguments.rounds)
    print(f"load {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")


if __name__ == "__main__":
    main()
