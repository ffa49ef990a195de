"""How fast routerd learns, how little noise moves it, and how long its reports take.

python -m scripts.bench.learning simulate [--seeds N]    made-up users, through the real router, learner and ledger
python -m scripts.bench.learning noise [--seeds N]       how often tune and calibrate find something in nothing
python -m scripts.bench.learning speed [--turns N]       the commands, beside `routerctl stats` on the same ledger
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median

from routerd.home import Home
from routerd.learning import calibration
from routerd.learning.learner import Learner
from routerd.ledger.ledger import Ledger
from routerd.ledger.settings import LedgerSettings
from routerd.ledger.stats import Scope
from routerd.routing.experience import Experience
from routerd.tuning import proposals
from tests.support import history
from tests.support.machine import Machine
from tests.support.users import AREAS, CATALOG, SPECIAL, Life, User, live, router

ROUNDS = (3, 10, 20)
HARDER = {
    "one level harder": (User(harder=1), AREAS),
    "at least substantial": (User(at_least=2), AREAS),
    "one level harder, works only there": (User(harder=1), AREAS[:1]),
    "one level harder, reports only failures": (User(harder=1, reports_good=0), AREAS),
    "one level harder, reports seldom": (User(harder=1, reports_bad=0.4, reports_good=0.2), AREAS),
}
NOISE = {
    "as hard as it sounds": (User(), AREAS),
    "reports only failures": (User(reports_good=0), AREAS),
    "random, 20% bad": (User(tosses=0.2), AREAS),
    "random, 50% bad": (User(tosses=0.5), AREAS),
    "random, 50% bad, one area": (User(tosses=0.5), AREAS[:1]),
}


@contextmanager
def scratch_ledger() -> Iterator[Ledger]:
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger(Home(Path(folder)), LedgerSettings(store_prompts=True), CATALOG)
        try:
            yield ledger
        finally:
            ledger.close()


async def simulate(seeds: int) -> None:
    print(f"{seeds} seeds; mean (worst seed) after {', '.join(map(str, ROUNDS))} turns in each area")
    for name, (user, areas) in (HARDER | NOISE).items():
        lives = [Life(user, seed, f"/{seed}", areas) for seed in range(seeds)]
        measure = Life.under_routed if name in HARDER else Life.changed
        before, cells = measure(lives[0], SPECIAL, Experience()), []
        with scratch_ledger() as ledger:
            learner = Learner(ledger)
            for rounds in ROUNDS:
                learned = await live(ledger, learner, lives, rounds - lives[0].turns // len(areas))
                shares = [measure(life, SPECIAL, learned[life]) for life in lives]
                cells.append(f"{fmean(shares):4.0%} ({max(shares):3.0%})")
        halved = f"halved in {sum(share <= before / 2 for share in shares)}" if name in HARDER else ""
        print(f"{name:40} {'under-routed' if halved else 'routes moved'} {before:4.0%}", *cells, halved, flush=True)


def noise(seeds: int, turns: int = 240) -> None:
    print(f"Of {seeds} histories of {turns} turns, those with any proposal, and any signal that matters")
    for name, (user, areas) in (NOISE | {"one level harder": HARDER["one level harder"]}).items():
        proposed = signalled = 0
        with scratch_ledger() as ledger:
            for seed in range(seeds):
                repository = ledger.home.data / str(seed)
                repository.mkdir()
                Life(user, seed, str(repository), areas).fill(ledger, turns)
                proposed += bool(proposals.review(ledger, router(), Scope(repository=str(repository))).proposals)
                signals = calibration.calibrate(ledger, str(repository)).signals
                signalled += any(signal.effect != "unclear" for signal in signals)
        print(f"{name:40} {proposed:3} {signalled:3}", flush=True)


def speed(turns: int) -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as root, Machine(Path(root), "http://127.0.0.1:9") as machine:
        history.fill(machine.home, turns)
        machine.run("routerctl", "stats")

        def timed(action, *arguments, changed=True):
            times = []
            for _ in range(5):
                if changed:
                    machine.post("/ledger/flush")  # moves the revision, so nothing is answered from memory
                start = time.perf_counter()
                action(*arguments)
                times.append(time.perf_counter() - start)
            return median(times)

        base = timed(machine.run, "routerctl", "stats")
        for name, seconds in {
            "routerctl stats": base,
            "routerctl calibrate": timed(machine.run, "routerctl", "calibrate"),
            "routerctl tune": timed(machine.run, "routerctl", "tune"),
            "routerctl tune, nothing new": timed(machine.run, "routerctl", "tune", changed=False),
            "one refresh of learning": timed(machine.post, "/learning/experience", {"folder": history.REPOSITORIES[0]}),
        }.items():
            print(f"{name:30} {seconds * 1000:6.0f} ms  {seconds / base:5.1f} x stats")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("simulate", "noise", "speed"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--turns", type=int, default=100_000)
    asked = parser.parse_args()
    if asked.what == "simulate":
        asyncio.run(simulate(asked.seeds))
    elif asked.what == "noise":
        noise(asked.seeds)
    else:
        speed(asked.turns)
