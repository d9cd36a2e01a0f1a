"""Foreign code in a process of its own, where its memory can be capped, and a crash or Ctrl-C ends it at once."""

from __future__ import annotations

import functools
import resource
import signal
from collections.abc import Callable
from typing import Any, TypeVar

from joblib.externals import loky

Outcome = TypeVar("Outcome")


@functools.cache
def _worker() -> Any:
    return loky.ProcessPoolExecutor(1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))


def _capped(gigabytes: int, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    before = resource.getrlimit(resource.RLIMIT_DATA)
    most = min(gigabytes * 10**9, 2**62 if before[0] == resource.RLIM_INFINITY else before[0])
    resource.setrlimit(resource.RLIMIT_DATA, (most, before[1]))
    try:
        return function(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def isolated(gigabytes: int, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Raises `MemoryError` at the cap, or if the process dies. It is kept for the next call, since it starts slowly."""
    try:
        job = _worker().submit(_capped, gigabytes, function, *arguments)
    except loky.BrokenProcessPool:  # it was killed while idle, which says nothing of this job
        _worker.cache_clear()
        job = _worker().submit(_capped, gigabytes, function, *arguments)
    try:
        outcome: Outcome = job.result()
    except (KeyboardInterrupt, MemoryError, loky.BrokenProcessPool) as error:
        _worker().shutdown(kill_workers=True)
        _worker.cache_clear()
        raise error if isinstance(error, KeyboardInterrupt) else MemoryError from None
    return outcome
