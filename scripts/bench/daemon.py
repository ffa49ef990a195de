"""The daemon under load, over time and while it is being killed.

python -m scripts.bench.daemon DJANGO_REPOSITORY [load] [soak] [kills]
"""

import argparse
import os
import random
import signal
import sqlite3
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil

from routerd.daemon import lifecycle
from tests.support.dialogue import CHORE, HARD
from tests.support.machine import scratch_machine
from tests.support.mod import OWN, Client

PROMPTS = (CHORE, HARD, "Fix the off-by-one in django/core/paginator.py", "why is the admin changelist slow?", "thanks")


def load(machine, django):
    """50 sessions, each taking a turn about twice a second, for as long as the cold index takes."""
    machine.git("clone", "-q", django, machine.project)
    lifecycle.start(machine.home)
    indexed, late = threading.Event(), []

    def session(number):
        client, dice, times = Client(machine), random.Random(number), []
        while not indexed.wait(dice.random()):
            began = time.perf_counter()
            route = client.ask("turn", **client.opening(dice.choice(PROMPTS))).get("route")
            times.append((time.perf_counter() - began) * 1000)
            late.extend([] if route else [number])
            client.answered(**route or OWN)
            client.ask()
        return times

    with ThreadPoolExecutor(50) as pool:
        sessions = pool.map(session, range(50))
        began = time.perf_counter()
        machine.post("/explain", {"prompt": CHORE, "path": str(machine.project)})
        indexed.set()
        times = [each for times in sessions for each in times]
    print(
        f"load: {len(times)} decisions in the {time.perf_counter() - began:.1f} s of indexing, {len(late)} too late; "
        f"median {statistics.median(times):.1f} ms, 99th percentile {statistics.quantiles(times, n=100)[-1]:.1f} ms"
    )


def soak(machine, _django, turns=100_000):
    machine.commit({f"src/{number}/module.py": "import os\n" for number in range(20)})
    daemon = psutil.Process(lifecycle.start(machine.home)["pid"])
    idle(daemon, "before")
    late = 0
    for done in range(1, turns + 1):
        if done % 20 == 1:
            client = Client(machine)
        route = client.ask("turn", **client.opening(PROMPTS[done % len(PROMPTS)])).get("route")
        late += not route
        client.answered(**route or OWN)
        client.ask()
        if done % (turns // 5) == 0:
            watches = sum(each["watches"] for each in machine.post("/status")["repositories"])
            print(f"soak: {done} turns, {megabytes(daemon):.0f} MB, {daemon.num_fds()} descriptors, {watches} watches")
    machine.post("/ledger/flush")
    print(f"soak: {late} turns were too late to be routed")
    idle(daemon, "after")


def idle(daemon, when, seconds=20):
    time.sleep(2)
    daemon.cpu_percent()
    time.sleep(seconds)
    print(f"idle {when}: {megabytes(daemon):.0f} MB, {daemon.cpu_percent():.2f}% of a core")


def megabytes(daemon):
    return daemon.memory_info().rss / 2**20


def kills(machine, _django, count=200):
    done, acknowledged, waits = threading.Event(), [], []

    def session():
        client = Client(machine)
        while not done.wait(0.01):
            began = time.perf_counter()
            with suppress(OSError, KeyError):  # no daemon, or an answer too late to hold a route
                client.turn(CHORE)
                acknowledged.append(client.turn_id)
            waits.append(time.perf_counter() - began)

    with ThreadPoolExecutor(4) as pool:
        sessions = [pool.submit(session) for _ in range(4)]
        dice = random.Random(0)
        for _ in range(count):
            pid = lifecycle.start(machine.home)["pid"]
            time.sleep(dice.uniform(0, 0.8))
            os.kill(pid, signal.SIGKILL)
        done.set()
        for each in sessions:
            each.result()
    lifecycle.start(machine.home)
    machine.post("/ledger/flush")
    with closing(sqlite3.connect(machine.home.ledger)) as ledger:
        whole = "SELECT id FROM turns WHERE id IN (SELECT turn FROM requests) AND id IN (SELECT turn FROM endings)"
        lost = set(acknowledged) - {id for (id,) in ledger.execute(whole)}
    print(f"kills: {count}; {len(acknowledged)} turns acknowledged, {len(lost)} lost; longest wait {max(waits):.2f} s")


def main():
    parts = {"load": load, "soak": soak, "kills": kills}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("django", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.parts:
        with scratch_machine() as machine:
            os.environ["HOME"] = str(machine.user)
            parts[name](machine, arguments.django.resolve())


if __name__ == "__main__":
    main()
