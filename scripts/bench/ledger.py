"""Time `import` beside ccusage, `stats` on a long history, and decisions while the ledger is locked.

    python -m scripts.bench.ledger [--ccusage PROGRAM] [--megabytes 1000] [--turns 100000] [--keep DIR]

The transcripts and the history are made up. Tool output is cut from Python's own library.
"""

import argparse
import itertools
import json
import os
import random
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

import psutil

from routerd.daemon import lifecycle, wire
from routerd.daemon.client import call
from routerd.home import Home
from tests.support.history import PROMPTS, fill
from tests.support.transcripts import HAIKU, OPUS, Script

ROUTERCTL = Path(sys.executable).with_name("routerctl")
KILLS = 10
COMMANDS = ("git status", "python -m pytest -q tests", "ls -la src && grep -rn basket src | head", "npm run build")


def write_transcripts(folder: Path, megabytes: int) -> None:
    """About 9 responses a turn, two lines a response and 10 KB for each, with a subagent in every third session."""
    rng, written = random.Random(0), 0
    source = "".join(path.read_text() for path in sorted(Path(os.__file__).parent.glob("asyncio/*.py")))

    def text(mean: int) -> str:
        start = rng.randrange(len(source) // 2)
        return source[start : start + int(rng.expovariate(1 / mean))]

    def talk(script: Script, model: str, turns: int) -> int:
        context = 20_000
        for _ in range(turns):
            script.ask(rng.choice(PROMPTS) + (f"\n{text(1500)}" if rng.random() < 0.1 else ""))
            for _ in range(rng.randint(0, 16)):
                call = {"model": model, "id": f"msg_{uuid.uuid4().hex[:24]}", "read": context, "write": 900}
                script.answer(**call, block={"type": "thinking", "thinking": text(600)}, output=9, stop=None)
                name, given = rng.choice(
                    [
                        ("Bash", {"command": rng.choice(COMMANDS)}),
                        ("Read", {"file_path": "/home/me/shop/cart.py"}),
                        ("Edit", {"file_path": "/home/me/shop/cart.py", "new_string": text(800)}),
                    ]
                )
                script.use(name, given, text(3500), **call, output=rng.randint(50, 900))
                context += 900
            script.answer(model, read=context, block={"type": "text", "text": text(600)})
            script.at += 60
        return script.save(folder).stat().st_size

    while written < megabytes * 10**6:
        session, at = str(uuid.uuid4()), time.time() - rng.uniform(1, 30) * 86400
        project = f"/home/me/project{rng.randrange(5)}"
        written += talk(Script(session, at, project), OPUS, rng.randint(1, 30))
        if rng.random() < 1 / 3:
            written += talk(Script(session, at + 5, project, agent=uuid.uuid4().hex[:17]), HAIKU, 1)


def timed(command: list[object], env: dict[str, str]) -> tuple[float, dict]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, check=True)
    return time.perf_counter() - start, json.loads(done.stdout)


def watched(command: list[object], env: dict[str, str]) -> tuple[str, float, dict]:
    """Also the processor time, and the peak memory of the command and its workers together."""
    with tempfile.TemporaryFile() as output:
        start, before, peak = time.perf_counter(), os.times(), 0
        child = psutil.Popen(list(map(str, command)), env=env, stdout=output)
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (child, *child.children(recursive=True))))
            time.sleep(0.03)
        wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
        output.seek(0)
        return f"{wall:.2f} s, {cpu:.2f} s of CPU, {peak / 1e6:.0f} MB", wall, json.load(output)


def bench_import(root: Path, megabytes: int, ccusage: str | None) -> None:
    claude = root / f"claude-{megabytes}"
    if not claude.exists():
        write_transcripts(claude, megabytes)
    with tempfile.TemporaryDirectory() as scratch:
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "ROUTERD_HOME": scratch, "CLAUDE_CONFIG_DIR": str(claude)}
        Path(scratch, "config.toml").write_text("[dashboard]\nport = 0\n")
        try:
            timed([ROUTERCTL, "stats", "--json"], env)
            first, ours, report = watched([ROUTERCTL, "import", "--json"], env)
            again = statistics.median(timed([ROUTERCTL, "import", "--json"], env)[0] for _ in range(5))
            reporting, stats = timed([ROUTERCTL, "stats", "--json"], env)
        finally:
            lifecycle.stop(Home(Path(scratch)))
        print(f"{megabytes} MB: {report['files']:,} files, {report['turns']:,} turns, {report['requests']:,} responses")
        print(f"  import        {first}\n  import again  {again:.2f} s\n  stats         {reporting:.2f} s")
        if ccusage:
            figures, theirs, daily = watched([ccusage, "claude", "daily", "--json", "--offline"], env)
            print(f"  ccusage       {figures}, every time")
            print(f"  ccusage's time over ours: first {theirs / ours:.2f}, later {theirs / (again + reporting):.2f}")
            names = {"input": "input", "output": "output", "cache_read": "cacheRead", "cache_write": "cacheCreation"}
            for name, their_name in names.items():
                print(
                    f"  {name:<12}  {stats['tokens'][name]:>15,}  ccusage {daily['totals'][f'{their_name}Tokens']:>15,}"
                )


def bench_stats(root: Path, turns: int) -> None:
    home = Home(root / f"history-{turns}")
    if not home.ledger.exists():
        fill(home, turns, days=365)
    home.config.write_text("[dashboard]\nport = 0\n")
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "ROUTERD_HOME": str(home.data)}
    try:
        _, stats = timed([ROUTERCTL, "stats", "--json"], env)
        print(f"{stats['turns']:,} turns, {stats['requests']:,} requests, {home.ledger.stat().st_size / 1e6:.0f} MB")
        for flags in ([], ["--days", "30"], ["--misroutes"]):
            times = [timed([ROUTERCTL, "stats", "--json", *flags], env)[0] for _ in range(9)]
            print(f"  stats {' '.join(flags):<12}  {statistics.median(times) * 1000:.0f} ms")
    finally:
        lifecycle.stop(home)


def converse(home: Home, seconds: float, acknowledged: list[str]) -> str:
    """Turns as the mod reports them, each with feedback. Returns how long their decisions took."""
    times, deadline, launch = [], time.monotonic() + seconds, str(uuid.uuid4())
    serial = itertools.count(1)

    def event(kind: str, **fields: object) -> dict[str, object]:
        return {"type": kind, "session": launch, "n": next(serial), "at": time.time(), "turn": turn, **fields}

    while time.monotonic() < deadline:
        turn, own = str(uuid.uuid4()), {"model": OPUS, "effort": "medium"}
        question = event("turn", own=own, cwd=str(home.data), text=random.choice(PROMPTS))
        start = time.perf_counter()
        wire.post(home.socket, "/mod", {"client": {"launch": launch}, "question": question}, 10)
        times.append((time.perf_counter() - start) * 1000)
        tokens = {"model": OPUS, "output_tokens": 200, "cache_read_input_tokens": 30_000}
        notes = [event("answered", index=0, tokens=tokens), event("complete", reason="answer")]
        wire.post(home.socket, "/mod", {"client": {"launch": launch}, "notes": notes}, 10)
        acknowledged.append(wire.post(home.socket, "/ledger/feedback", {"id": turn, "verdict": "good"}, 10)["id"])
        time.sleep(0.02)
    return f"median {statistics.median(times):.1f} ms, 99th percentile {statistics.quantiles(times, n=100)[98]:.1f} ms"


def bench_trouble() -> None:
    """Decisions while another program holds the database, and feedback across kills."""
    acknowledged: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch))
        home.config.write_text("[dashboard]\nport = 0\n")
        try:
            call(home, "/ledger/stats")
            print(f"decisions, database free    {converse(home, 5, acknowledged)}")
            with closing(sqlite3.connect(home.ledger)) as other:
                other.execute("BEGIN EXCLUSIVE")
                print(f"decisions, locked for 10 s  {converse(home, 10, acknowledged)}")
            for _ in range(KILLS):
                threading.Timer(random.uniform(0.2, 1), os.kill, (lifecycle.start(home)["pid"], signal.SIGKILL)).start()
                with suppress(OSError):
                    converse(home, 60, acknowledged)
            kept = call(home, "/ledger/stats")["outcomes"]["good"]
            with closing(sqlite3.connect(home.ledger)) as other:
                lost = set(acknowledged) - {id for (id,) in other.execute("SELECT id FROM summaries WHERE good")}
        finally:
            lifecycle.stop(home)
    print(f"feedback after that and {KILLS} kills: {len(acknowledged)} acknowledged, {kept} kept, {len(lost)} lost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ccusage", help="the ccusage program")
    parser.add_argument("--megabytes", type=int, default=1000, help="of transcripts; 0 leaves import out")
    parser.add_argument("--turns", type=int, default=100_000, help="of history; 0 leaves stats out")
    parser.add_argument("--keep", type=Path, help="make the data in this folder, and reuse it next time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).absolute()
        if options.megabytes:
            bench_import(root, options.megabytes, options.ccusage)
        if options.turns:
            bench_stats(root, options.turns)
    bench_trouble()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
