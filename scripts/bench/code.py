"""The code graph's speed and size on Django, beside ccr's in the same run.

    python -P scripts/bench/code.py DJANGO_REPOSITORY CCR [--scale]

CCR is the `ccr` of claude-code-router 0.1.1. Both tools work on their own clone, with a scratch home.
--scale measures instead how time and memory grow on ten copies of the tree.
"""

import argparse
import contextlib
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from routerd.daemon import wire
from routerd.home import Home

SESSIONS = 50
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

    def restart_seconds(self, root: Path, cached: bool = True) -> float:
        """From no daemon to a graph that is ready."""
        self.run(root, "routerd", "stop")
        if not cached:
            shutil.rmtree(self.home.cache)
        return timed(lambda: self.run(root, "routerctl", "graph"))

    def megabytes(self) -> tuple[float, float]:
        """Resident in the daemon, and in its children."""
        time.sleep(3)  # for the cache to be saved
        daemon = psutil.Process(wire.post(self.home.socket, "/status", {}, 30)["pid"])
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


def beside_ccr(bench: Bench, folder: Path, source: Path, ccr: Path, rounds: int) -> None:
    ours, theirs = folder / "ours", folder / "theirs"
    for clone in (ours, theirs):
        bench.run(folder, "git", "clone", "--quiet", source, clone)
    bench.run(theirs, ccr, "init", "--no-graph")

    def compare(what: str, rounds: int, mine: Callable[[], float], other: Callable[[], object]) -> None:
        us, them = map(statistics.median, zip(*[(mine(), timed(other)) for _ in range(rounds)], strict=True))
        print(f"{what}: {us * 1000:,.1f} ms, ccr {them * 1000:,.0f} ms: {us / them:.3f} of its time, {them / us:.1f}x")

    def rebuild_ours() -> object:
        return bench.run(ours, "routerctl", "graph", "--rebuild")

    def rebuild() -> object:
        return bench.run(theirs, ccr, "graph", "--rebuild")

    compare("cold index, with the daemon's start", rounds, lambda: bench.restart_seconds(ours, cached=False), rebuild)
    compare("rebuild", rounds, lambda: timed(rebuild_ours), rebuild)
    print("memory: daemon {:.0f} MB, its scanner and parser {:.0f} MB".format(*bench.megabytes()))
    for kind, prompt in PROMPTS.items():
        event = json.dumps({"session_id": kind[:2], "cwd": str(theirs), "prompt": prompt})
        compare(
            f"decision, {kind}",
            3 * rounds,
            lambda prompt=prompt: timed(lambda: bench.decide(ours, prompt)),
            lambda event=event: bench.run(theirs, ccr.with_name("python"), "-m", "ccr", "hook", "prompt", text=event),
        )
    edits = [bench.edit_seconds(ours, "django/db/models/query.py") for _ in range(10)]
    print(f"saved edit to decision: median {statistics.median(edits) * 1000:.0f} ms, worst {max(edits) * 1000:.0f} ms")
    for state, meanwhile in {"at rest": lambda: time.sleep(5), "while indexing": rebuild_ours}.items():
        times = bench.latencies(ours, meanwhile)
        middle, tail = (1000 * times[int(share * len(times))] for share in (0.5, 0.99))
        print(f"{len(times)} decisions of {SESSIONS} sessions {state}: median {middle:.1f} ms, p99 {tail:.1f} ms")
    print(f"restart to ready: {statistics.median(bench.restart_seconds(ours) for _ in range(5)):.2f} s")


def scale(bench: Bench, folder: Path, source: Path) -> None:
    for copies in (1, 10):
        root = folder / f"times{copies}"
        for number in range(copies):
            shutil.copytree(source, root / f"copy{number}", ignore=shutil.ignore_patterns(".git"))
        bench.run(root, "git", "init", "--quiet")
        bench.run(root, "git", "add", "--all")
        cold = bench.restart_seconds(root, cached=False)
        memory = sum(bench.megabytes())
        prompts = list(PROMPTS.values()) * 5
        decision = statistics.median(timed(lambda: bench.decide(root, each)) for each in prompts)  # noqa: B023
        edit = statistics.median(bench.edit_seconds(root, "copy0/django/db/models/query.py") for _ in range(5))
        print(
            f"{copies:2} x: cold {cold:.1f} s, restart {bench.restart_seconds(root):.2f} s, "
            f"{memory:.0f} MB with children, decision {decision * 1000:.1f} ms, edit {edit * 1000:.0f} ms"
        )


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
