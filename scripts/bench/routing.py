"""Time a decision on real prompts and on huge ones, and `routerctl replay` on a file of turns.

uv run python scripts/bench/routing.py TURNS.jsonl
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from routerd.cli.output import table
from routerd.routing.account import Account
from routerd.routing.assessor import Assessor
from routerd.routing.catalog import Catalog
from routerd.routing.facts import Prompt
from routerd.routing.policy import Policy
from routerd.routing.recorded import parse
from routerd.routing.replay import replay
from routerd.routing.router import Router
from routerd.routing.session import Session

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("turns", type=Path)
    path = parser.parse_args().turns
    router = TimedRouter(Policy(), Catalog.load(), Assessor.load())

    router.seconds = []
    with path.open(encoding="utf-8") as lines:
        replay(router, parse(lines, path.name))
    rows = [row("decide: real turns, in their sessions", router.seconds)]
    for name, piece in HUGE.items():
        router.seconds = []
        for _ in range(10):
            router.decide(Prompt(piece * (MEGABYTE // len(piece.encode()))), Session(), Account(), 0)
        rows.append(row(f"decide: 1 MB, {name}", router.seconds))

    seconds = []
    with tempfile.TemporaryDirectory() as home:
        for _ in range(3):
            start = time.perf_counter()
            command = [Path(sys.executable).with_name("routerctl"), "replay", path]
            subprocess.run(command, env={"HOME": home, "ROUTERD_HOME": home}, check=True, stdout=subprocess.DEVNULL)
            seconds.append(time.perf_counter() - start)
    table(["", ">runs", ">median ms", ">p99 ms"], [*rows, row("routerctl replay, whole command", seconds)])
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
