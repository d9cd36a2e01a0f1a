"""Hearing of every call that a run makes: to track what new code names, and to refuse what cannot be replayed."""

from __future__ import annotations

import io
import re
import sys
import types
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any

from exactvat.model.execution.bytecode import names_in
from exactvat.model.execution.run import THREAD, Run, is_trusted
from exactvat.wording import option

if TYPE_CHECKING:
    from exactvat.model.execution.machine import Machine

_FILES = {"_io", "io", "posix", "nt"}
_OUTSIDE = _FILES | {"_socket", "select", "_ssl", "_sqlite3", "_posixsubprocess", "mmap", "_ctypes", "_signal"}
_OUTSIDE |= {"sqlite3", "socket", "ctypes", "_dbm", "_gdbm", "resource", "_winapi"}
_HIDDEN_RANDOMNESS = {"urandom", "getrandom", "getpid", "generate_time_safe", "RAND_bytes"}
_TORCH_DRAWS = re.compile(
    "_*(rand|bernoulli|multinomial|normal|uniform|poisson|binomial|.*dropout|exponential|cauchy|geometric|log_normal"
    "|standard_gamma|sample_|rrelu)"
)
_WHOLE_OBJECT = {"vars", "dir", "__dict__", "__reduce_ex__", "__reduce__", "__getstate__", "delattr"}
_CONSTRUCTORS = "__init__", "__post_init__", "__new__"
_SEE_EVERY_CALL = {"id", "hash"}


class Watch:
    def __init__(self, machine: Machine, has_constructor: bool) -> None:
        """A constructor may read files, since it runs once."""
        self.machine, self.may_read_files = machine, has_constructor
        self.calls = 0
        self.forces_attributes = self.parses_digits = False
        self._codes: dict[int, types.CodeType] = {}
        self._harmless: set[Any] = {list, dict, set, tuple, str, int, float, bytes, frozenset}
        self._importing: tuple[FrameType, Run] | None = None

    def listener(self) -> Callable[[FrameType, str, Any], None]:
        """For `sys.setprofile`. It is called four times for each call, so the usual case does next to nothing."""
        codes, harmless, module = self._codes, self._harmless, types.ModuleType

        def listen(frame: FrameType, event: str, function: Any) -> None:
            if event == "call":
                self.calls += 1
                if id(frame.f_code) not in codes:
                    self._guarded(self._new_code, frame)
            elif event == "c_call":
                owner = type(function.__self__)
                if (
                    owner not in harmless
                    and (function if owner is module else (owner, function.__name__)) not in harmless
                ):
                    self._guarded(self._native_call, frame, function)

        return listen

    def _guarded(self, handle: Callable[..., None], *arguments: Any) -> None:
        if (run := THREAD.run) is not None and run.stopped_by is None:
            try:
                handle(run, *arguments)
            except BaseException as error:  # it must not pass for an exception of the code's own
                run.stop(error)

    def _new_code(self, run: Run, frame: FrameType) -> None:
        code, machine = frame.f_code, self.machine
        if code.co_name == "_find_and_load" and "importlib" in code.co_filename:
            return self._import_unwatched(run, frame)
        if not is_trusted(frame.f_globals):
            names = names_in(code)
            used = names.globals | names.attributes
            for name, line in names.lines.items():
                machine.places.setdefault(name, f"{code.co_filename}, line {line}")
            machine.definitions[code.co_name] = f"{code.co_filename}, line {code.co_firstlineno}"
            machine.files[code.co_filename] = frame.f_globals.get("__name__")
            machine.memory.namespaces.learn(names, frame.f_globals)
            machine.memory.unread.note_reads(names.read_attributes)
            if used & _WHOLE_OBJECT:
                machine.memory.unread.note_reflection()
            if used & {"random_raw", "generate_state"}:
                run.refuse("it takes raw bits from a numpy generator; draw with integers() instead")
            self.forces_attributes |= code.co_name not in _CONSTRUCTORS and bool(used & {"__setattr__", "__dict__"})
            self.parses_digits |= "int" in names.globals and 16 in code.co_consts
        elif "__dict__" in code.co_names and frame.f_globals["__name__"] in ("copy", "copyreg", "inspect", "pprint"):
            machine.memory.unread.note_reflection()
        self._codes[id(code)] = code
        return None

    def _import_unwatched(self, run: Run, start: FrameType) -> None:
        """Importing is no part of the world, and must not bind a patched function for good."""

        def until_it_ends(frame: FrameType, event: str, argument: object) -> None:
            if frame is start and event == "return":
                self.machine.patches.install()
                THREAD.run = run
                self._guarded(lambda run: self.machine.memory.namespaces.meet_imports())
                sys.setprofile(self.listener())

        THREAD.run = None
        self.machine.patches.remove()
        sys.setprofile(until_it_ends)

    def _native_call(self, run: Run, frame: FrameType, function: Any) -> None:
        name, owner, is_own_code = function.__name__, function.__self__, not is_trusted(frame.f_globals)
        if function is id and not is_own_code:
            return
        is_function = owner is None or isinstance(owner, types.ModuleType)
        if is_function:
            module = function.__module__ or getattr(owner, "__name__", "")
        else:
            classes = owner.__mro__ if isinstance(owner, type) else ()
            defining = (k for k in (*classes, *type(owner).__mro__) if _is_native_method(vars(k).get(name)))
            module = next(defining, type(owner)).__module__
        module, what = module.partition(".")[0], f"{module}.{name}()".removeprefix("builtins.").lstrip("_")
        if module == "builtins" and name in _SEE_EVERY_CALL:
            if is_own_code and frame.f_code.co_name not in ("__hash__", "__deepcopy__"):
                run.refuse(f"{what} differs from run to run; use a counter or a key of your own")
        elif module == "_random":
            if id(owner) not in run.seeded:
                run.refuse(f"{what} is reached by a way that exactvat cannot answer; call it as random.{name}()")
        elif name in _HIDDEN_RANDOMNESS or (module == "torch" and _TORCH_DRAWS.match(name)):
            run.refuse(f"{what} is randomness that exactvat cannot answer; draw from random, numpy.random or secrets")
        elif module == "time" or (module == "datetime" and name in ("now", "utcnow", "today")):
            run.refuse(f"{what} reads the real clock; use time.time() or datetime.now(), with {option('tick')}")
        elif name in ("start_new_thread", "start_joinable_thread") or (module == "_contextvars" and is_own_code):
            run.refuse(f"{what} keeps state in a thread, which cannot be saved; use the object's own attributes")
        elif module in _OUTSIDE or name == "input":
            if not self._is_harmless_input_or_output(module, name, owner):
                run.refuse(f"{what} reaches outside the program, where nothing can be undone; replace it with a fake")
        elif name in _WHOLE_OBJECT or module == "_pickle":
            if not frame.f_globals.get("__name__", "").startswith("exactvat."):
                self.machine.memory.unread.note_reflection()
        else:
            if not is_trusted({"__name__": module}):
                self.machine.note_native_code(module)
            if not isinstance(owner, type) and module != "_contextvars":
                self._harmless.add(function if isinstance(owner, types.ModuleType) else (type(owner), name))

    def _is_harmless_input_or_output(self, module: str, name: str, owner: object) -> bool:
        is_console = name in ("write", "flush") and any(owner is x for x in (sys.stdout, sys.stderr))
        in_memory = isinstance(owner, io.StringIO | io.BytesIO)
        return name == "fspath" or is_console or in_memory or (self.may_read_files and module in _FILES)


def _is_native_method(entry: object) -> bool:
    return isinstance(entry, types.MethodDescriptorType | types.ClassMethodDescriptorType)
