"""Work that a page cannot wait for. The page shows what is known, and is drawn again when more is."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple


class Job(NamedTuple):
    version: Hashable
    started: float
    future: Future[Any]
    earlier: Any  # the last version's result, which stands until this one's is ready


class Slow:
    def __init__(self, kept: int, rest_seconds: float = 0) -> None:
        """Keep this many results, and leave this long between two workings of the same one."""
        self._kept, self._rest_seconds = kept, rest_seconds
        self._jobs: OrderedDict[Hashable, Job] = OrderedDict()
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "dashboard-slow")

    def start(self, key: Hashable, version: Hashable, work: Callable[[], object]) -> Job:
        """The latest job for a key. A new one is begun only when the last is done and out of date."""
        with self._lock:
            job, now = self._jobs.get(key), time.monotonic()
            failed = job and job.future.done() and job.future.exception()
            rested = job and job.future.done() and now - job.started >= self._rest_seconds
            if not job or (rested and (failed or job.version != version)):
                earlier = job.future.result() if job and not failed else None
                job = self._jobs[key] = Job(version, now, self._thread.submit(work), earlier)
            self._jobs.move_to_end(key)
            if len(self._jobs) > self._kept:
                self._jobs.popitem(last=False)
            return job

    def forget(self) -> None:
        with self._lock:
            self._jobs.clear()

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
