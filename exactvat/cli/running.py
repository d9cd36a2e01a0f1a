"""What all commands share: progress on a terminal, one report on standard output, and the exit code."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NoReturn

import typer

from exactvat.errors import InputError, UndecidedError
from exactvat.model.phrases import printable
from exactvat.progress import reporting

QUIET_SECONDS = 0.5


class Exit(IntEnum):
    HOLDS = 0
    FAILS = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    FAULT = 70
    """Python's own code for an uncaught exception is 1, which would read as a verdict."""


@dataclass(frozen=True)
class Report:
    text: str
    data: Callable[[], dict[str, Any]]
    code: Exit = Exit.HOLDS


def run(work: Callable[[], Report], as_json: bool) -> NoReturn:
    try:
        with _progress():
            report = work()
        print(json.dumps(report.data()) if as_json else report.text)
    except InputError as error:
        raise typer.Exit(complain(str(error), Exit.BAD_INPUT, as_json)) from None
    except UndecidedError as error:
        raise typer.Exit(complain(str(error), Exit.UNKNOWN, as_json)) from None
    except MemoryError:
        raise typer.Exit(complain("out of memory", Exit.UNKNOWN, as_json)) from None
    except BrokenPipeError:
        raise typer.Exit(report.code) from None
    raise typer.Exit(report.code)


def complain(message: str, code: Exit, as_json: bool) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message} | ({"verdict": "unknown"} if code is Exit.UNKNOWN else {})))
    return int(code)


@contextmanager
def _progress() -> Iterator[None]:
    """A spinner on standard error, which work that ends quickly never pays for."""
    if not sys.stderr.isatty():
        yield
        return
    latest, done = ["reading"], threading.Event()

    def show() -> None:
        if done.wait(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as display:
            task = display.add_task(latest[0], total=None)
            while not done.wait(0.1):
                display.update(task, description=latest[0], refresh=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        with reporting(lambda activity: latest.__setitem__(0, activity)):
            yield
    finally:
        done.set()
        thread.join()
