"""A program in a process of its own, so that it can have another interpreter or other versions of its packages."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import subprocess
import sys
import threading
import weakref
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, cast

from exactvat.errors import ExactvatError, InputError
from exactvat.model.world.base import StartAgain
from exactvat.model.world.code import is_among_libraries
from exactvat.progress import OWN_THREAD
from exactvat.sources.programs.checkouts import OtherCheckout, is_another_checkout
from exactvat.sources.programs.importing import PREFERRED
from exactvat.sources.programs.names import ProgramName
from exactvat.sources.programs.program import Program
from exactvat.wording import called_from, current_caller, option_name

# The given folder comes first, and then the interpreter's own packages. Ours follow, so that it need not have exactvat.
_START = f"""import sys
folder, *ours = sys.argv[1:]
lent = [path for path in ours if path not in sys.path]
sys.path[:] = [*filter(None, [folder]), *sys.path, *lent]
from {__name__} import serve
serve(folder, lent)"""


class RemoteProgram:
    """It has the methods of `Program`."""

    def __init__(self, name: str, data: bytes | None, tick: Fraction | None, python: str) -> None:
        """`python` is an interpreter, a virtual environment, or a folder of packages for this interpreter."""
        place = Path(python).absolute()
        inside = [path for path in (place / "bin" / "python", place / "Scripts" / "python.exe") if path.exists()]
        folder = str(place) if place.is_dir() and not inside else ""
        interpreter = sys.executable if folder else str(inside[0]) if inside else python
        ours = [str(Path(__file__).parents[3]), *filter(None, sys.path)]
        command = [interpreter, "-P", "-c", _START, folder, *ours]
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
        process = self._process
        questions, answers = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        try:
            pickle.dump((current_caller(), method, arguments), questions)
            questions.flush()
            answer = pickle.load(answers)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            process.kill()  # if it still runs, it is no Python
            advice = "it must be Python 3.11 or later, and another version than this one needs exactvat installed"
            ending = f"the process of {self._python} ended with the code {process.wait()}"
            raise InputError(ending if self._python == sys.executable else f"{ending}; {advice}") from None
        except BaseException:  # an answer that is half read would be taken for the next one
            process.kill()
            raise
        if isinstance(answer, BaseException):
            raise answer
        return answer


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with contextlib.suppress(OSError):
            pipe.close()


def serve(folder: str, lent: list[str]) -> None:
    """Answer until the other end closes."""
    from exactvat.sources.programs.opening import open_program

    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the program prints must not get among the answers
    threading.Thread(target=_end_with, name=OWN_THREAD, args=[os.getppid()], daemon=True).start()
    PREFERRED.extend(filter(None, [folder]))
    checkout = OtherCheckout(folder) if is_another_checkout(folder) else None
    program: Program | None = None
    with contextlib.suppress(EOFError, KeyboardInterrupt, BrokenPipeError), contextlib.ExitStack() as stack:
        while True:
            caller, method, arguments = pickle.load(questions)
            try:
                with called_from(caller):
                    if method == "open":
                        if checkout and (file := ProgramName.of(arguments[0]).file):
                            checkout.note(str(file))  # its text comes with the question
                        program, answer = open_program(*arguments), None
                        stack.enter_context(program.running())
                        _check_its_origin(program, folder, lent)
                    else:
                        answer = getattr(program, method)(*arguments)
            except (ExactvatError, StartAgain) as error:
                answer = error
            answer = (checkout and checkout.refusal()) or answer
            pickle.dump(answer, answers)
            answers.flush()


def _end_with(parent: int) -> None:
    """A step without end would never find that the other end has closed."""
    while os.getppid() == parent:
        threading.Event().wait(1)
    os._exit(1)


def _check_its_origin(program: Program, folder: str, lent: list[str]) -> None:
    """With our packages standing in for missing ones, a version would be compared with itself."""
    if folder:
        imported = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        if not any(Path(file).is_relative_to(folder) for file in imported if isinstance(file, str)):
            raise InputError(f"{option_name('python')}: the program imports nothing from {folder}")
        return
    lent_packages = [path for path in lent if is_among_libraries(path)]
    for file, module in program.files.items():
        if any(map(Path(file).is_relative_to, lent_packages)):
            package = str(module).partition(".")[0]
            raise InputError(f"{option_name('python')}: {package} is not installed for {sys.executable}")
