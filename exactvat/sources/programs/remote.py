"""A program in a process of its own, so that it can have another interpreter or other versions of its packages."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import subprocess
import sys
import weakref
from pathlib import Path
from typing import Any

from exactvat.errors import ExactvatError, InputError
from exactvat.model.world.base import StartAgain
from exactvat.wording import called_from, current_caller, option_name

# Its own packages come first. Ours follow, so that it need not have exactvat installed.
_START = "import sys; sys.path[:0] = sys.argv[1:2]; sys.path += sys.argv[2:]; import {} as m; m.serve()"


class RemoteProgram:
    """It has the methods of `Program`."""

    def __init__(self, name: str, data: bytes | None, tick: Any, python: str) -> None:
        """`python` is an interpreter, a virtual environment, or a folder of packages for this interpreter."""
        place = Path(python).absolute()
        inside = [path for path in (place / "bin" / "python", place / "Scripts" / "python.exe") if path.exists()]
        folder = str(place) if place.is_dir() and not inside else ""
        interpreter = sys.executable if folder else str(inside[0]) if inside else python
        ours = [str(Path(__file__).parents[3]), *sys.path]
        command = [interpreter, "-c", _START.format(__name__), folder, *ours]
        try:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            raise InputError(f"{option_name('python')}: cannot run {python}: {error.strerror}") from None
        self._python = python
        weakref.finalize(self, _end, self._process)
        self._ask("open", name, data, tick)

    def running(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def __getattr__(self, method: str) -> Any:
        return functools.partial(self._ask, method)

    def _ask(self, method: str, *arguments: Any) -> Any:
        process: Any = self._process
        try:
            pickle.dump((current_caller(), method, arguments), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError):
            advice = "an interpreter of another Python version needs exactvat installed"
            raise InputError(f"the process of {self._python} ended with the code {process.wait()}; {advice}") from None
        except BaseException:  # an answer that is half read would be taken for the next one
            process.kill()
            raise
        if isinstance(answer, BaseException):
            raise answer
        return answer


def _end(process: Any) -> None:
    process.kill()
    process.wait()
    for pipe in (process.stdin, process.stdout):
        with contextlib.suppress(OSError):
            pipe.close()


def serve() -> None:
    """Answer until the other end closes."""
    from exactvat.sources.programs.opening import open_program

    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the program prints must not get among the answers
    program: Any = None
    with contextlib.suppress(EOFError, KeyboardInterrupt, BrokenPipeError), contextlib.ExitStack() as stack:
        while True:
            caller, method, arguments = pickle.load(questions)
            try:
                with called_from(caller):
                    if method == "open":
                        program, answer = open_program(*arguments), None
                        stack.enter_context(program.running())
                    else:
                        answer = getattr(program, method)(*arguments)
            except (ExactvatError, StartAgain) as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()
