"""SIGTERM and Ctrl-C, put off until a step has ended and can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from polypc_mmdet3d.errors import Stopped

_WORKERS_GRACE = 25


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield a list that collects the signals. A second Ctrl-C stops at once."""
    received: list[int] = []

    def note(number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT and number in received:
            raise Stopped(number)
        received.append(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def outlast_the_save(_: int) -> None:
    """A terminal or Slurm signals loader processes too, and torch aborts the step if one of them dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: signal.alarm(_WORKERS_GRACE))
