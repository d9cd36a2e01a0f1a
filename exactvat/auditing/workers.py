"""Running jobs in this process, in local workers or on a Dask cluster, so that one death costs one job at most."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import joblib
from joblib.externals.loky import BrokenProcessPool

from exactvat.errors import InputError, extra, quoted
from exactvat.wording import option_name

Outcome = TypeVar("Outcome")

CONNECTION_SECONDS = 10


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[tuple[type[Exception], ...]]:
    """Gives the exceptions that mean that a worker died."""
    if scheduler is None:
        with joblib.parallel_config("loky", n_jobs=jobs, max_nbytes=None):
            yield (BrokenProcessPool,)
        return
    distributed = extra("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{option_name('scheduler')}: cannot reach {quoted(scheduler)}: {error}") from None
    with client, joblib.parallel_config("dask", n_jobs=-1, client=client):
        yield (distributed.KilledWorker,)


def completed(
    function: Callable[..., Outcome], jobs: Mapping[str, tuple[Any, ...]], deaths: tuple[type[Exception], ...]
) -> Iterator[tuple[str, Outcome | None]]:
    """Each job's name and outcome, as they finish. None is for a job whose worker died twice while it ran alone."""
    groups, suspects = [list(jobs)], set[str]()
    while groups:
        waiting = dict.fromkeys(group := groups.pop())
        try:
            calls = (joblib.delayed(_named)(name, function, *jobs[name]) for name in group)
            with _ctrl_c_held_back():
                outcomes = joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)
            for name, outcome in outcomes:
                del waiting[name]
                yield name, outcome
        except deaths:
            if len(rest := list(waiting)) != 1:
                groups += filter(None, (rest[1::2], rest[::2]))
            elif rest[0] in suspects:
                yield rest[0], None
            else:
                suspects.add(rest[0])
                groups.append(rest)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers that start inside never see Ctrl-C, and so print no traceback. This process sees it, and ends them."""
    if joblib.effective_n_jobs(None) == 1 or not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _named(name: str, function: Callable[..., Outcome], *arguments: Any) -> tuple[str, Outcome]:
    return name, function(*arguments)
