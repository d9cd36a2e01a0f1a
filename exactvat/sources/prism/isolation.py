"""Foreign code in a process of its own, where its memory can be capped, and a crash or Ctrl-C ends it at once.

The pools of multiprocessing and loky will not do: they cannot start inside a pool's worker, and hang after a fork.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from exactvat import wording
from exactvat.exact.numbers.expressions import one_file

Outcome = TypeVar("Outcome")

_idle: dict[int, list[subprocess.Popen[bytes]]] = {}
"""By the process that owns them. They are kept because they start slowly."""


def isolated(gigabytes: int, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Raises what `function` does, `MemoryError` at the cap, and `ChildProcessError` if the process crashes."""
    worker = _worker()
    assert worker.stdin and worker.stdout
    try:
        pickle.dump((gigabytes, wording._caller.get(), function, arguments), worker.stdin)
        worker.stdin.flush()
        outcome: Outcome
        error, outcome = pickle.load(worker.stdout)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        cause = _cause_of_death(worker, gigabytes)
        _end(worker)
        raise cause from None
    except BaseException:
        _end(worker)
        raise
    if isinstance(error, MemoryError):
        _end(worker)
    else:
        _idle[os.getpid()].append(worker)
    if error:
        raise error
    return outcome


def _cause_of_death(worker: subprocess.Popen[bytes], gigabytes: int) -> Exception:
    """C code may abort when it is refused memory. An array that doubles is refused at a third of the cap."""
    _, status, usage = os.wait4(worker.pid, 0)
    worker.returncode = code = os.waitstatus_to_exitcode(status)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if code == -signal.SIGKILL or 3 * peak >= gigabytes * 10**9:
        return MemoryError()
    return ChildProcessError(signal.strsignal(-code) if code < 0 else f"exit status {code}")


def _worker() -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):
        while (worker := _idle.setdefault(os.getpid(), []).pop()).poll() is not None:
            _end(worker)
        return worker
    # It finds modules where this process does, and in its own group it gets no Ctrl-C.
    program = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as module; module._serve()"
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([sys.executable, "-c", program, *map(os.path.abspath, sys.path)], process_group=0, **pipes)


def _end(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), worker:
        worker.kill()


@atexit.register
def _end_all() -> None:
    for worker in _idle.pop(os.getpid(), []):
        _end(worker)


def _serve() -> None:
    """Until the owner closes its end of the pipe."""
    answers, (soft, hard) = os.fdopen(os.dup(1), "wb"), resource.getrlimit(resource.RLIMIT_DATA)
    os.dup2(2, 1)  # so that nothing which the foreign code prints gets among the answers
    while True:
        gigabytes, caller, function, arguments = pickle.load(sys.stdin.buffer)
        most = min(gigabytes * 10**9, 2**62 if soft == resource.RLIM_INFINITY else soft)
        resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
        try:
            with wording.called_from(caller), one_file():
                answer: Any = None, function(*arguments)
        except Exception as error:
            answer = error.with_traceback(None), None
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
        pickle.dump(answer, answers)
        answers.flush()
