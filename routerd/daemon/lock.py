"""The lock that makes a daemon its home's only one. A process id is believed only while the lock is held."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from routerd.errors import UserError
from routerd.home import Home

_TRIES = 20  # a client that is looking holds the lock for an instant


@contextmanager
def hold(home: Home) -> Iterator[None]:
    with home.lock.open("a") as file:
        for _ in range(_TRIES):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(0.005)
        else:
            raise UserError(f"a daemon is already running for {home.data}. Stop it first with `routerd stop`.")
        file.truncate(0)
        print(os.getpid(), file=file, flush=True)
        yield


def holder(home: Home) -> int | None:
    """The process id of the daemon that holds the lock."""
    try:
        with home.lock.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read() or 0) or None
    except FileNotFoundError:
        pass
    return None
