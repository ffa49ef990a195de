"""Work that a page cannot wait for. The page shows what is known, and is drawn again when more is.

Replays and transcripts keep the interpreter busy for seconds, so they go to a child process, where no decision waits
for them. It starts with the first job and ends when there has been none for a while.
"""

import os
import pickle
import sys
import threading
import time
import traceback
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen
from typing import Any, NamedTuple

from routerd.errors import UserError

IDLE_SECONDS = 120
RETRY_SECONDS = 10  # after a job has failed
REST = 4  # times the processor time of the last job, before any result is worked out again
NICENESS = 5
# -P and a neutral folder: no module is ever imported from a repository.
CHILD = (sys.executable, "-P", "-m", __name__)


class Job(NamedTuple):
    version: Hashable
    started: float
    future: Future[Any]
    earlier: Any  # the last version's result, which stands until this one's is ready
    outdated: bool = False  # and waiting for the rest to end


class Slow:
    def __init__(self, kept: int) -> None:
        """Keep this many results."""
        self._kept, self._rested_at = kept, 0.0
        self._jobs: OrderedDict[Hashable, Job] = OrderedDict()
        self._lock = threading.Lock()
        self._waiting: SimpleQueue[tuple[Future[Any], Callable[[], object]] | None] = SimpleQueue()
        self._closed = False
        threading.Thread(target=self._run, name="dashboard-slow", daemon=True).start()

    def start(self, key: Hashable, version: Hashable, work: Callable[[], object]) -> Job:
        """The latest job for a key. A new one begins only when the last is done and out of date. `work` is pickled."""
        with self._lock:
            job = self._jobs.get(key)
            if not job or self._is_due(job, version):
                earlier = job.future.result() if job and not job.future.exception() else None
                job = self._jobs[key] = Job(version, time.monotonic(), Future(), earlier)
                self._waiting.put((job.future, work))
            self._jobs.move_to_end(key)
            if len(self._jobs) > self._kept:
                self._jobs.popitem(last=False)
            return job._replace(outdated=job.version != version)

    def forget(self) -> None:
        with self._lock:
            self._jobs.clear()

    def close(self) -> None:
        self._closed = True
        self._waiting.put(None)

    def _is_due(self, job: Job, version: Hashable) -> bool:
        if not job.future.done():
            return False
        if job.future.exception():
            return time.monotonic() >= job.started + RETRY_SECONDS
        return job.version != version and time.monotonic() >= self._rested_at

    def _run(self) -> None:
        while not self._closed and (task := self._waiting.get()):
            try:
                with suppress(Empty), Popen(CHILD, stdin=PIPE, stdout=PIPE, cwd="/") as child:
                    while task and not self._closed:
                        self._ask(child, *task)
                        task = self._waiting.get(timeout=IDLE_SECONDS)
            except (OSError, EOFError, pickle.PickleError) as error:
                if task:
                    task[0].set_exception(UserError(f"background work stopped ({error}). Run `routerd restart`."))

    def _ask(self, child: "Popen[bytes]", future: Future[Any], work: Callable[[], object]) -> None:
        assert child.stdin
        assert child.stdout
        child.stdin.write(pickle.dumps(work))
        child.stdin.flush()
        result, error, seconds = pickle.load(child.stdout)
        self._rested_at = time.monotonic() + REST * seconds
        if error:
            future.set_exception(error)
        else:
            future.set_result(result)


def _answer() -> None:
    """The child's whole life, which ends when the daemon closes its input or dies."""
    while True:
        work, start = pickle.load(sys.stdin.buffer), time.process_time()
        try:
            answer = pickle.dumps((work(), None, time.process_time() - start))
        except Exception as error:
            failure = error if isinstance(error, UserError) else RuntimeError(traceback.format_exc())
            answer = pickle.dumps((None, failure, 0))
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    os.nice(NICENESS)
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        _answer()
