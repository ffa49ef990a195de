"""How often the right file is located, for bug reports with known fixes.

    python scripts/bench/locate.py TASKS.jsonl REPOSITORY [--split dev]

Each line of TASKS has `prompt`, `files` and `split`. Tune on `dev`, and report `test`.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

from routerd.code.repositories import Repositories
from routerd.code.settings import CodeSettings


async def main(tasks: list[dict], root: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        repositories = Repositories(Path(cache), CodeSettings())
        await repositories.ready(root)
        hits, times = [], []
        for task in tasks:
            started = time.thread_time()
            facts = repositories.facts(root, task["prompt"])
            times.append(1000 * (time.thread_time() - started))
            hits.append([file.path in task["files"] for file in facts.files])
        await repositories.close()
    first, five = (statistics.mean(any(hit[:top]) for hit in hits) for top in (1, 5))
    print(f"{len(tasks)} tasks: first file {first:.1%}, first five {five:.1%}")
    print(f"CPU for each: median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    rows = map(json.loads, arguments.tasks.read_text().splitlines())
    asyncio.run(main([row for row in rows if row["split"] == arguments.split], arguments.repository))
