"""What all commands share: progress on a terminal, one report on standard output, and the exit code."""

from __future__ import annotations

import json
import os
import pkgutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from exactvat.cli import arguments
from exactvat.cli.reports import Exit, plain
from exactvat.errors import InputError, UndecidedError
from exactvat.exact.parametric.solver import DEFAULT_SOLVER_LIMIT, solver_limit
from exactvat.progress import OWN_THREAD, reporting
from exactvat.wording import called_from, printable

QUIET_SECONDS = 0.5


@called_from("shell")
def run(words: list[str]) -> int:
    as_json = "--json" in words
    try:
        options = arguments.parse(words)
        with _progress(), solver_limit(getattr(options, "solver_limit", DEFAULT_SOLVER_LIMIT)):
            report = pkgutil.resolve_name(f"{__package__}.{options.runner}")(options)
            extra = {"format_notes": options.notes} if getattr(options, "notes", None) else {}
            output = json.dumps(plain(report.data()) | extra) if as_json else report.text
    except InputError as error:
        return _complain(str(error), Exit.BAD_INPUT, as_json)
    except (UndecidedError, MemoryError) as error:
        return _complain(str(error) or "out of memory", Exit.UNKNOWN, as_json)
    except KeyboardInterrupt:
        return _complain("interrupted", Exit.INTERRUPTED, as_json)
    except Exception:
        import traceback

        traceback.print_exc()
        return _complain("a fault in exactvat; no verdict was reached", Exit.FAULT, as_json)
    try:
        print(output, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again on the way out
        if not isinstance(error, BrokenPipeError):
            return _complain(f"cannot write the report: {error.strerror}", Exit.BAD_INPUT, as_json=False)
    return int(report.code)


def _complain(message: str, code: Exit, as_json: bool) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": message} | ({"verdict": "unknown"} if code is Exit.UNKNOWN else {})))
    return int(code)


@contextmanager
def _progress() -> Iterator[None]:
    """A bar on standard error, which work that ends quickly never pays for."""
    if not sys.stderr.isatty():
        yield
        return
    latest, done = ["reading"], threading.Event()

    def show() -> None:
        if done.wait(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TimeElapsedColumn(), BarColumn(20), TextColumn("{task.description}", markup=False)
        with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as display:
            task = display.add_task(latest[0], total=None)
            while not done.wait(0.1):
                share = getattr(latest[0], "done", None)
                display.tasks[0].total = None if share is None else 1  # without a total, the bar only pulses
                display.update(task, description=latest[0], completed=share, refresh=True)

    thread = threading.Thread(target=show, name=OWN_THREAD, daemon=True)
    thread.start()
    try:
        with reporting(lambda activity: latest.__setitem__(0, activity)):
            yield
    finally:
        done.set()
        thread.join()
