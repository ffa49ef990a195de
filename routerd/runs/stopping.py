"""The signals that ask a run to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@contextmanager
def _handling_stops(handler: Any) -> Iterator[None]:
    # One that is ignored stays so, as under nohup.
    before = {sign: signal.signal(sign, handler) for sign in STOPS if signal.getsignal(sign) != signal.SIG_IGN}
    try:
        yield
    finally:
        for sign, previous in before.items():
            signal.signal(sign, previous)


@contextmanager
def interruptible() -> Iterator[None]:
    """Every signal to stop raises KeyboardInterrupt, so that each is cleaned up after alike."""
    with _handling_stops(signal.default_int_handler):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For cleaning up: a signal to stop takes effect afterwards."""
    received: list[int] = []
    with _handling_stops(lambda number, _: received.append(number)):
        yield
    if received:
        raise KeyboardInterrupt
