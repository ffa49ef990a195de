"""Time a decision on real prompts and on huge ones, and `routerctl replay` on a file of turns.

uv run python -m scripts.bench.routing TURNS.jsonl
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from routerd.cli.output import table
from routerd.daemon import lifecycle, wire
from routerd.home import Home
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.policy import Policy
from routerd.routing.recorded import RecordedTurn, parse
from routerd.routing.replay import replay
from routerd.routing.router import Router

MODEL = "claude-opus-5-6"
SERIAL = itertools.count(1)
PAUSE_SECONDS = 0.01  # people do not send prompts back to back, so the ledger writes between them
MEGABYTE = 2**20
HUGE = {
    "prose": "Use the retry loop, and think about whether opus or haiku fits. ",
    "log": "2027-01-02 10:00:00 ERROR worker 17 timed out after 3000 ms\n",
    "one word": "x",
    "Chinese": "请分析这个并发问题的根本原因。",
    "backticks": "`",
    "blank lines": "\n",
}


class TimedRouter(Router):
    seconds: list[float]

    def decide(self, *arguments, **options):
        start = time.perf_counter()
        decision = super().decide(*arguments, **options)
        self.seconds.append(time.perf_counter() - start)
        return decision


def row(name: str, seconds: list[float]) -> list[object]:
    worst = statistics.quantiles(seconds, n=100, method="inclusive")[-1]
    return [name, len(seconds), f"{1000 * statistics.median(seconds):.2f}", f"{1000 * worst:.2f}"]


def in_process(turns: list[RecordedTurn]) -> list[float]:
    router = TimedRouter(Policy(), Catalog.load(), Assessor.load())
    router.seconds = []
    replay(router, turns)
    return router.seconds


def through_socket(home: Home, prompts: list[tuple[str, str]]) -> list[float]:
    """As the mod asks: each (session, text) opens a turn, and brings the end of the turn before."""
    seconds, notes = [], []
    for session, text in prompts:
        event = {"session": session, "turn": uuid.uuid4().hex, "at": time.time()}
        own = {"model": MODEL, "effort": "medium"}
        question = event | {"type": "turn", "n": next(SERIAL), "own": own, "cwd": str(home.cache), "text": text}
        batch = {"client": {"launch": "bench"}, "notes": notes, "question": question}
        start = time.perf_counter()
        reply = wire.post(home.socket, "/mod", batch, 10)
        seconds.append(time.perf_counter() - start)
        assert reply["say"], reply
        tokens = {"model": MODEL, "cache_read_input_tokens": 50_000, "output_tokens": 500}
        notes = [
            event | {"type": "answered", "n": next(SERIAL), "index": 0, "tokens": tokens},
            event | {"type": "complete", "n": next(SERIAL), "reason": "answer"},
        ]
        time.sleep(PAUSE_SECONDS)
    return seconds


def replay_command(path: Path, folder: str) -> float:
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("routerctl"), "replay", path]
    subprocess.run(command, env={"HOME": folder, "ROUTERD_HOME": folder}, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("turns", type=Path)
    path = parser.parse_args().turns
    with path.open(encoding="utf-8") as lines:
        turns = parse(lines, path.name)
    rows = [row("decision alone, real turns", in_process(turns))]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, ROUTERD_HOME=folder, CLAUDE_CONFIG_DIR=folder)
        home = Home()
        home.config.write_text("[dashboard]\nport = 0\n")
        lifecycle.start(home)
        try:
            rows.append(row("socket, real turns", through_socket(home, [(t.session, t.prompt) for t in turns])))
            for name, piece in HUGE.items():
                prompts = [(uuid.uuid4().hex, piece * (MEGABYTE // len(piece.encode()))) for _ in range(10)]
                rows.append(row(f"socket, 1 MB of {name}", through_socket(home, prompts)))
        finally:
            lifecycle.stop(home)
        rows.append(row("routerctl replay, whole command", [replay_command(path, folder) for _ in range(3)]))
    table(["", ">runs", ">median ms", ">p99 ms"], rows)
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
