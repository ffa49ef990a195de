"""Time every page on a long made-up history, and decisions with and without a browser at work.

python -m scripts.bench.dashboard [--turns 100000] [--keep DIR]
"""

import argparse
import itertools
import os
import re
import shutil
import statistics
import threading
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from tests.support.browser import Visitor
from tests.support.history import PROMPTS, REPOSITORIES, fill
from tests.support.machine import Machine, scratch_machine
from tests.support.mod import Client

REPEATS, DECISIONS, ROUNDS = 7, 50, 4
PAGES = (
    *("/", "/?days=30", f"/?repository={REPOSITORIES[0]}"),
    *("/turns", "/turns?page=1500", "/turns?q=the", "/turns?q=no+such+words", "/turns?outcome=bad&route=none"),
    *("/sessions", "/sessions?page=300", "/misroutes", "/tune", "/repositories"),
)
PAUSES = {"with a page a second": 1.0, "with pages back to back": 0.0}
PERIODS, TOUR = itertools.count(400), itertools.cycle(PAGES)  # a new period is never in the cache


def milliseconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def time_pages(visitor: Visitor, daemon: psutil.Process) -> None:
    one_of_each = [
        re.search(rf'"(/{name}\?id=[^"]+)', visitor.get(f"/{name}s").text)[1] for name in ("turn", "session")
    ]
    print(f"{'page':<36}{'first':>8}{'median':>8}{'CPU':>8}  ms")
    for address in (*PAGES, *one_of_each):
        first = milliseconds(visitor.get, address)
        filled = milliseconds(visitor.settled, address)
        spent = -sum(daemon.cpu_times()[:2])
        median = statistics.median(milliseconds(visitor.get, address) for _ in range(REPEATS))
        spent += sum(daemon.cpu_times()[:2])
        note = f"  (filled in after {(first + filled) / 1000:.1f} s)" if filled > 3 * median + 200 else ""
        print(f"{address[:35]:<36}{first:>8.0f}{median:>8.0f}{1000 * spent / REPEATS:>8.0f}{note}")


def decide(machine: Machine) -> list[float]:
    client, times = Client(machine), []
    for text in itertools.islice(itertools.cycle(PROMPTS), DECISIONS):
        times.append(milliseconds(client.ask, "turn", **client.opening(text)))
        client.answered("sonnet")
        time.sleep(0.02)
    return times


def browse(visitor: Visitor, pause: float, stop: threading.Event) -> None:
    """One page after another, with a replay for Tune running behind them."""
    visitor.get(f"/tune?days={next(PERIODS)}")
    while not stop.is_set():
        visitor.get(next(TOUR))
        stop.wait(pause)


def time_decisions(machine: Machine, visitor: Visitor) -> None:
    decide(machine)
    times: dict[str, list[float]] = {name: [] for name in ("alone", *PAUSES)}
    for _ in range(ROUNDS):
        times["alone"] += decide(machine)
        for name, pause in PAUSES.items():
            browser = threading.Thread(target=browse, args=(visitor, pause, stop := threading.Event()))
            browser.start()
            times[name] += decide(machine)
            stop.set()
            browser.join()
        visitor.settled(f"/tune?days={next(PERIODS)}")  # it is queued behind every replay that was begun
    for name, own in times.items():
        print(f"decision {name}: median {statistics.median(own):.1f} ms, p95 {statistics.quantiles(own, n=20)[-1]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the ledger here for the next run")
    options = parser.parse_args()
    with scratch_machine() as machine:
        kept = options.keep and options.keep / machine.home.ledger.name
        if kept and kept.exists():
            shutil.copy(kept, machine.home.ledger)
        else:
            fill(machine.home, options.turns, days=365, prompts=True)
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(machine.home.ledger, kept)
        machine.run("routerd", "start")
        while (stats := machine.post("/ledger/stats"))["problem"]:
            print(stats["problem"])
            time.sleep(5)
        print(f"{stats['turns']:,} turns and {stats['subagents']:,} subagent runs; load {os.getloadavg()[0]:.1f}")
        visitor = Visitor(machine)
        print(f"the first visit, with imports: {milliseconds(visitor.sign_in):.0f} ms")
        time_pages(visitor, psutil.Process(machine.post("/status")["pid"]))
        time_decisions(machine, visitor)
        print(f"--out: {milliseconds(machine.run, 'routerctl', 'dashboard', '--out', 'report.html'):.0f} ms")


if __name__ == "__main__":
    main()
