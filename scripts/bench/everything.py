"""Every command, socket route and dashboard page, on a small and a large input, beside ccr where it has the same job.

python -m scripts.bench.everything DJANGO_REPOSITORY CCR [--turns 10000] [--only WORD]

CCR is the `ccr` of claude-code-router 0.1.1. Each tool has its own clone and as many turns of made-up history, and
they take turns. Routes that edit the configuration or sign browsers out are left out.
"""

import argparse
import json
import os
import random
import socket
import statistics
import subprocess
import time
import uuid
from functools import partial
from pathlib import Path

import psutil

from routerd.cli.output import table
from scripts.bench.dashboard import time_pages
from tests.support.api import StandInApi
from tests.support.browser import Visitor
from tests.support.history import fill
from tests.support.machine import scratch_machine
from tests.support.mod import Client

ROUNDS, SMALL_TURNS, PATIENCE_SECONDS = 9, 100, 10
PROMPT = "the delete confirmation page in the admin is slow for objects with many relations, find out why and fix it"
SMALL = {f"shop/module{n}.py": f"from shop import module{n - 1}\n\n\ndef work{n}():\n    pass\n" for n in range(30)}


def commands(file, symbol):
    """Ours, and ccr's arguments for the same job."""
    return [
        (["routerctl", "--help"], ["--help"]),
        (["routerctl", "explain", PROMPT], ["explain", PROMPT]),
        (["routerctl", "feedback", "good"], ["feedback", "good"]),
        (["routerctl", "stats"], ["stats"]),
        (["routerctl", "stats", "--misroutes"], ["stats", "--misroutes"]),
        (["routerctl", "dashboard", "--out", "../ours.html"], ["dashboard", "--out", "../theirs.html"]),
        (["routerctl", "calibrate"], ["calibrate"]),
        (["routerctl", "tune"], ["tune"]),
        (["routerctl", "export-benchmark", "--out", "../ours.jsonl"], ["export-benchmark", "--out", "../theirs.json"]),
        (["routerctl", "purge", "--prompts"], ["purge", "--prompts"]),
        (["routerctl", "graph"], ["graph"]),
        (["routerctl", "graph", file], None),
        (["routerctl", "graph", symbol], ["graph", "--query", symbol]),
        (["routerctl", "profile"], ["profile"]),
        (["routerctl", "init", "--dry-run"], ["init", "--dry-run"]),
        (["routerctl", "run", PROMPT, "--dry-run"], ["run", PROMPT, "--dry-run", "--no-llm"]),
        (["routerctl", "shadow", "--test-command", "true"], ["shadow", "--max-budget-usd", "1"]),
        (["routerctl", "doctor"], ["doctor"]),
        (["routerctl", "install"], None),
        (["routerctl", "uninstall", "--dry-run"], None),
        (["routerctl", "config", "show"], None),
        (["routerctl", "import"], None),
        (["routerctl", "replay"], None),
        (["routerctl", "team", "export"], None),
        (["routerctl", "team", "import"], None),
        (["routerctl", "dashboard", "--print-url"], None),
        (["routerctl", "chat", "--", "-p", "/route"], None),
        (["routerd", "status"], None),
        (["routerd", "logs"], None),
        (["routerd", "service", "install", "--dry-run"], None),
        (["routerd", "restart"], None),
    ]


def routes(machine, file):
    client, here = Client(machine), str(machine.project)
    prompt = {"cwd": here, "hook_event_name": "UserPromptSubmit", "prompt": PROMPT}
    launch = {"path": here, "default": {"model": "opus", "effort": "medium"}}
    return {
        "/mod": lambda: client.batch("turn", **client.opening(PROMPT)),
        "/hook": lambda: {"payload": prompt | {"session_id": str(uuid.uuid4())}},
        "/statusline": lambda: {"session_id": client.session},
        "/gateway/route": lambda: {"session_id": client.session},
        "/explain": lambda: {"prompt": PROMPT, "path": here},
        "/runs/plan": lambda: {"launch": launch, "task": PROMPT},
        "/runs/shadow": lambda: {"launch": launch, "sample": 3},
        "/runs/record": lambda: {"records": []},
        **{f"/code/{name}": lambda: {"path": here, "subject": file} for name in ("open", "progress", "summary")},
        **{f"/code/{name}": lambda: {"path": here, "subject": file} for name in ("detail", "profile")},
        **dict.fromkeys(("/learning/experience", "/team/export", "/team/import"), lambda: {"folder": here}),
        "/ledger/feedback": lambda: {"repository": here},
        "/ledger/history": dict,
        "/ledger/purge": lambda: {"what": "prompts"},
        **dict.fromkeys(("/hello", "/status", "/ledger/stats", "/ledger/flush", "/learning/calibrate"), dict),
        **dict.fromkeys(("/tune/review", "/dashboard/link", "/dashboard/report"), dict),
    }


def milliseconds(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return (time.perf_counter() - began) * 1000


def race(ours, theirs):
    """Our first and median times, theirs, and the ratio. There is no time-out, with which Python polls for the exit."""
    first = milliseconds(ours, timeout=None)
    try:
        rivals = [ours, theirs] if theirs and milliseconds(theirs, timeout=PATIENCE_SECONDS) else [ours]
    except subprocess.TimeoutExpired:
        return [f"{first:.0f}", race(ours, None)[1], f"over {PATIENCE_SECONDS * 1000}", ""]
    rounds = [[milliseconds(rival, timeout=None) for rival in rivals] for _ in range(ROUNDS)]
    us, *them = map(statistics.median, zip(*rounds, strict=True))
    return [f"{first:.0f}", f"{us:.0f}", *((f"{them[0]:.0f}", f"{them[0] / us:.1f}") if them else ("", ""))]


def exchange(machine, route, body):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(machine.home.socket))
        connection.sendall(b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (route.encode(), len(body), body))
        reply = connection.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.0 200"), (route, reply)


def prepare_ccr(machine, ccr, clone, turns):
    """Its history is copies of one record that it wrote itself, with varied outcomes."""
    machine.run(ccr, "init", cwd=clone, timeout=900)
    for prompt in (PROMPT, "add a test for it"):
        event = json.dumps({"session_id": "s", "cwd": str(clone), "prompt": prompt})
        machine.run(ccr, "hook", "prompt", input=event, cwd=clone)
    history, dice = clone / ".ccr/history.jsonl", random.Random(0)
    record = json.loads(history.read_text().splitlines()[0])
    with history.open("w") as file:
        for number in range(turns):
            outcome = dice.choices(("success", "failure", "unknown"), (3, 1, 6))[0]
            varied = {"id": uuid.uuid4().hex[:16], "outcome": outcome, "ts": record["ts"] - 600 * (turns - number)}
            print(json.dumps(record | varied | {"risk": dice.random()}), file=file)


def measure(machine, ccr, file, symbol, turns, only):
    theirs = machine.root / "theirs"
    machine.git("clone", "-q", machine.project, theirs)
    machine.env |= {"CCR_OFFLINE": "1", "CCR_HOOK_WATCHDOG_MS": "60000"}
    prepare_ccr(machine, ccr, theirs, turns)
    fill(machine.home, turns)
    machine.run("routerctl", "install")
    machine.run("routerctl", "graph")
    machine.claude(PROMPT)
    rows = []
    for ours, other in commands(file, symbol):
        name = " ".join(word for word in ours if word != PROMPT and not word.startswith("../"))
        if only not in name:
            continue
        peer = other and partial(machine.run, ccr, *other, cwd=theirs, check=False)
        rows.append([name, *race(partial(machine.run, *ours), peer)])
    table(("Command", ">First ms", ">Median ms", ">ccr ms", ">Times as fast"), rows)
    if only:
        return
    machine.run("routerctl", "graph")
    rows = []
    for route, body in routes(machine, file).items():
        times = [milliseconds(exchange, machine, route, json.dumps(body()).encode()) for _ in range(2 * ROUNDS)]
        rows.append([route, f"{times[0]:.1f}", f"{statistics.median(times):.1f}"])
    table(("Route", ">First ms", ">Median ms"), rows)
    (visitor := Visitor(machine)).sign_in()
    time_pages(visitor, psutil.Process(machine.post("/hello")["pid"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("django", type=Path)
    parser.add_argument("ccr", type=Path)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--only", default="", metavar="WORD", help="only the commands that have this word")
    arguments = parser.parse_args()
    ccr = arguments.ccr.absolute()
    with StandInApi() as api:
        print(f"30 files and {SMALL_TURNS} turns; load {os.getloadavg()[0]:.1f}")
        with scratch_machine(api.url) as machine:
            machine.commit(SMALL)
            measure(machine, ccr, "shop/module7.py", "work7", SMALL_TURNS, arguments.only)
        print(f"\nDjango and {arguments.turns:,} turns; load {os.getloadavg()[0]:.1f}")
        with scratch_machine(api.url) as machine:
            machine.git("clone", "-q", arguments.django.absolute(), machine.project)
            measure(machine, ccr, "django/utils/text.py", "slugify", arguments.turns, arguments.only)


if __name__ == "__main__":
    main()
