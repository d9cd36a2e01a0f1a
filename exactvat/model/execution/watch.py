"""Hearing of every call that a run makes: to track what new code names, and to refuse what cannot be replayed."""

from __future__ import annotations

import contextlib
import gc
import inspect
import io
import re
import sys
import types
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np

from exactvat.errors import InputError
from exactvat.model.execution.bytecode import (
    compares_identities,
    drops_result,
    may_catch_type_errors,
    may_make_sets,
    names_in,
)
from exactvat.model.execution.draws.clock import FROZEN_REMEDY
from exactvat.model.execution.draws.uniform import as_python_number
from exactvat.model.execution.memory.states import SET_ORDER
from exactvat.model.execution.memory.unread import shows_no_attributes
from exactvat.model.execution.run import THREAD, Run, is_installed, is_trusted, user_frames, user_line
from exactvat.model.world.base import StartAgain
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
_DIFFERS = "differs from run to run; use a counter or a key of your own"
_SEE_TRACEBACKS = {"__traceback__", "format_exception", "print_exception", "from_exception"}
_CHANGES_A_LIBRARY = re.compile(
    r"(set(?!attr|item|diff1d|xor1d|recursionlimit)|add_|install_|register|unregister)\w*|getcontext|__subclasses__"
    r"|addLevelName|field_size_limit"
    r"|singledispatch\.<locals>\.register|ABCMeta\.register|finalize\.__init__"
)
"""Functions that reach a setting or a registry which the whole process shares, such as `locale.setlocale`."""
_GYMNASIUM_MAKE = "gymnasium.envs.registration"
"""Its one set is of render modes, and is never listed."""
_FINDING_BY_PATH = {("pkgutil", "resolve_name"), ("pydoc", "locate")}
"""They turn a text such as "shop.stock.COUNT" into the object."""
_PARSERS = {"unpack", "unpack_from", "frombuffer"}


class Watch:
    def __init__(self, machine: Machine, has_constructor: bool) -> None:
        """A constructor may read files, since it runs once."""
        self.machine, self.may_read_files = machine, has_constructor
        self.calls = 0
        self.forces_attributes = self.parses_digits = self.sees_tracebacks = self.takes_addresses = ""
        """A place where the code does so."""
        self.may_ask_for_floats = False
        """Whether some function names both `type` and `float`."""
        self.may_ask_for_types = False
        self.catching: set[int] = set()
        """The ids of the code that may catch a `TypeError`. A stand-in for a float can cause one that is not real."""
        self._cleaning_up: set[int] = set()
        """The ids of the code of generators that may do something when they are thrown away."""
        self._codes: dict[int, types.CodeType] = {}
        self._learnt: list[types.CodeType] = []
        """Their ids must not be used again."""
        self._harmless: set[Any] = {list, dict, tuple, str, int, float, bytes, frozenset}
        self.listen = self._listener()

    def _listener(self) -> Callable[[FrameType, str, Any], None]:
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
        """Even a run that was stopped is watched, since its `finally` and `except` clauses still change things."""
        if (run := THREAD.run) is not None:
            try:
                handle(run, *arguments)
            except StartAgain as error:  # raising it would switch this watch off
                run.stopped_by = run.stopped_by or error
            except BaseException as error:  # it must not pass for an exception of the code's own
                run.stop(error)

    def _new_code(self, run: Run, frame: FrameType) -> None:
        code = frame.f_code
        if code.co_name == "_find_and_load" and "importlib" in code.co_filename:
            self._import_unwatched(run, frame)
            return
        if not is_trusted(frame.f_globals):
            if id(code) not in self.catching:
                self._learnt.append(code)
                self._new_own_code(code, frame.f_globals)
            if id(code) in self.catching:
                self.machine.trace(run, frame)
                return  # so that its next call is heard too
        elif _CHANGES_A_LIBRARY.fullmatch(code.co_qualname) and not frame.f_globals["__name__"].startswith("exactvat."):
            if frame.f_back and not is_trusted(frame.f_back.f_globals):
                _refuse_shared_setting(run, f"{frame.f_globals['__name__']}.{code.co_qualname}()")
            return  # the next caller may be the program
        elif (frame.f_globals.get("__name__"), code.co_name) in _FINDING_BY_PATH:
            self.machine.memory.namespaces.reach_any_attribute()
            if code.co_name == "locate":  # it imports by `__import__`, whose result is not heard
                self.machine.memory.namespaces.reach_any_module()
        elif "__dict__" in code.co_names and not shows_no_attributes(frame):
            self.machine.memory.unread.note_reflection()
        self._codes[id(code)] = code

    def _new_own_code(self, code: types.CodeType, module: dict[str, Any]) -> None:
        if module.get("__package__") == "freezegun":
            raise InputError(f"freezegun replaces the clock; {FROZEN_REMEDY}")
        machine, names = self.machine, names_in(code)
        used = names.globals | names.attributes
        places = {name: f"{code.co_filename}, line {line}" for name, line in names.lines.items()}
        machine.places = places | machine.places
        machine.definitions[code.co_name] = f"{code.co_filename}, line {code.co_firstlineno}"
        machine.files[code.co_filename] = module.get("__name__")
        machine.memory.namespaces.learn(names, module)
        machine.memory.namespaces.learn_stores(code, names, module)
        machine.memory.namespaces.learn_computed_names(code, names, module)
        for name in sorted(names.passed_globals & _SEE_EVERY_CALL - module.keys()):  # C would call it unheard
            raise InputError(f"{places[name]}: {name}() {_DIFFERS}")
        for name in sorted(used & {"random_raw", "generate_state"}):
            raise InputError(f"{places[name]}: it takes raw bits from a numpy generator; draw with integers() instead")
        if code.co_name not in _CONSTRUCTORS and (forcing := used & {"__setattr__", "__dict__"}):
            self.forces_attributes = places[min(forcing)]
        if parsing := used & _PARSERS | ({"int"} & names.globals if 16 in code.co_consts else set()):
            self.parses_digits = places[min(parsing)]
        if module.get("__name__") != _GYMNASIUM_MAKE and may_make_sets(code, names):
            machine.remarks[SET_ORDER] = None
        self.may_ask_for_floats |= {"type", "float"} <= names.globals
        self.may_ask_for_types |= "type" in names.globals or "__class__" in names.attributes
        if seeing := used & _SEE_TRACEBACKS:
            self.sees_tracebacks = places[min(seeing)]
        if code.co_flags & inspect.CO_GENERATOR and code.co_exceptiontable and code.co_name != "<genexpr>":
            self._cleaning_up.add(id(code))
        machine.memory.compares_identities |= compares_identities(code, module) or bool(used & {"is_", "is_not"})
        machine.memory.unread.learn(code, names)
        if used & _WHOLE_OBJECT or "__class__" in names.stored_attributes:
            machine.memory.unread.note_reflection()
        if may_catch_type_errors(code, names):
            self.catching.add(id(code))

    def has_left_cleaning_undone(self) -> bool:
        """Whether such a generator outlives the run. No collection may have happened since that began."""
        new = gc.get_objects(0) if self._cleaning_up else ()
        return any(
            type(x) is types.GeneratorType and x.gi_suspended and id(x.gi_code) in self._cleaning_up for x in new
        )

    def _import_unwatched(self, run: Run, start: FrameType) -> None:
        """Importing is no part of the world, so it may not draw. Nor may it bind a patched function for good."""
        watching = contextlib.ExitStack()

        def until_it_ends(frame: FrameType, event: str, argument: object) -> None:
            if frame is not start or event != "return":
                guard.listen(frame, event, argument)
                return
            try:
                with watching:
                    guard.finish()
            except Exception as error:  # it must not pass for an exception of the code's own
                run.stop(error)
            finally:
                self.machine.patches.install()
                THREAD.run = run
            self._guarded(meet_modules)
            sys.setprofile(self.listen)

        def meet_modules(run: Run) -> None:
            namespaces = self.machine.memory.namespaces
            namespaces.meet_imports()
            namespaces.meet_own(sys.modules.get(name))  # the name may have been worked out, as for `import_module`

        THREAD.run, name = None, start.f_locals["name"]
        self.machine.patches.remove(keeping_stubs=True)
        guard = watching.enter_context(self.machine.importing(name, self.may_read_files)).guard
        sys.setprofile(until_it_ends)

    def _native_call(self, run: Run, frame: FrameType, function: Any) -> None:
        name, owner, is_own_code = function.__name__, function.__self__, not is_trusted(frame.f_globals)
        if function is id and not is_own_code:
            return
        if function is id and is_installed(frame.f_globals):  # mostly as a key, which the user cannot change
            package = frame.f_globals["__name__"].partition(".")[0]
            self.machine.remarks[f"taking id() in {package} as only telling objects apart"] = None
            self.takes_addresses = user_line()
            return
        if name == "pop" and issubclass(type(owner), set):
            if len(owner) > 1 and self.machine.memory.is_from_before_the_run(owner) and not self.may_read_files:
                run.popped_sets.append((owner, user_line()))
            return
        if name in ("add", "update") and issubclass(type(owner), set):
            if not is_own_code:  # as in the `repr` of a dataclass
                return
            self.machine.remarks[SET_ORDER] = None
        if name in ("tolist", "item") and type(owner) is np.ndarray:
            if owner.dtype == object and owner.flags.writeable:
                self._with_python_numbers(owner)
            return
        module = _module_of(function)
        module, what = module.partition(".")[0], f"{module}.{name}()".removeprefix("builtins.").lstrip("_")
        if module == "builtins" and name in _SEE_EVERY_CALL:
            if is_own_code and frame.f_code.co_name not in ("__hash__", "__deepcopy__") and not drops_result(frame):
                run.refuse(f"{what} {_DIFFERS}{_way_into_a_library()}")
        elif module == "_random":
            if id(owner) not in run.seeded:
                run.refuse(f"{what} is reached by a way that exactvat cannot answer; call it as random.{name}()")
        elif name in _HIDDEN_RANDOMNESS or (module == "torch" and _TORCH_DRAWS.match(name)):
            run.refuse(f"{what} is randomness that exactvat cannot answer; draw from random, numpy.random or secrets")
        elif module == "time" or (module == "datetime" and name in ("now", "utcnow", "today")):
            run.refuse(f"{what} reads the real clock; use time.time() or datetime.now(), with {option('tick')}")
        elif module == "_time_machine":
            run.refuse(f"time-machine replaces the clock; {FROZEN_REMEDY}")
        elif name in ("start_new_thread", "start_joinable_thread") or (module == "_contextvars" and is_own_code):
            run.refuse(f"{what} keeps state in a thread, which cannot be saved; use the object's own attributes")
        elif module == "_asyncio" and name == "get_name":
            run.refuse(f"the name of a task {_DIFFERS}")
        elif module in _OUTSIDE or name == "input":
            if not self._is_harmless_input_or_output(module, name, owner):
                run.refuse(f"{what} reaches outside the program, where nothing can be undone; replace it with a fake")
        elif issubclass(type(owner), types.ModuleType | type) and _is_shared_setting(module, name):
            if is_own_code:
                _refuse_shared_setting(run, what)
        elif name in _WHOLE_OBJECT or module == "_pickle":
            if not frame.f_globals.get("__name__", "").startswith("exactvat."):
                self.machine.memory.unread.note_reflection()
        else:
            if not is_trusted({"__name__": module}):
                self.machine.note_native_code(module)
                self.machine.memory.unread.note_reflection()  # it can get at an object's attributes past every trap
            if module != "_contextvars" and (not issubclass(type(owner), type) or name == "__new__"):
                self._harmless.add(function if issubclass(type(owner), types.ModuleType) else (type(owner), name))

    def _with_python_numbers(self, array: Any) -> None:
        """Until the next event, which is the end of the call. An array of real floats would give Python's."""
        entries = array.copy()

        def put_back(*_: object) -> None:
            array[...] = entries
            sys.setprofile(self.listen)

        np.frompyfunc(as_python_number, 1, 1)(entries, out=array)
        sys.setprofile(put_back)

    def _is_harmless_input_or_output(self, module: str, name: str, owner: object) -> bool:
        is_console = name in ("write", "flush") and any(owner is x for x in (sys.stdout, sys.stderr))
        in_memory = issubclass(type(owner), io.StringIO | io.BytesIO)
        return name == "fspath" or is_console or in_memory or (self.may_read_files and module in _FILES)


def _way_into_a_library() -> str:
    """For a refusal within an installed library, whose code the user cannot change."""
    frames = list(user_frames())
    caller = next((frame for frame in frames if not is_installed(frame.f_globals)), frames[0])
    place = f"{caller.f_code.co_filename}, line {caller.f_lineno}"
    return "" if caller is frames[0] else f", or do without this library at {place}"


def _is_shared_setting(module: str, name: str) -> bool:
    return bool(_CHANGES_A_LIBRARY.fullmatch(name)) and is_trusted({"__name__": module})


def _refuse_shared_setting(run: Run, what: str) -> None:
    remedy = "work inside `with decimal.localcontext() as context:`" if "context" in what else "keep that in attributes"
    run.refuse(f"{what} uses state that the whole process shares, which cannot be put back; {remedy}")


def _module_of(function: Any) -> str:
    """Of a function from C, or of the class that defines a method from C."""
    owner = function.__self__
    if owner is None or issubclass(type(owner), types.ModuleType):
        return str(function.__module__ or getattr(owner, "__name__", ""))
    classes: tuple[type, ...] = *(owner.__mro__ if issubclass(type(owner), type) else ()), *type(owner).__mro__
    return next((x for x in classes if _is_native_method(vars(x).get(function.__name__))), type(owner)).__module__


def _is_native_method(entry: object) -> bool:
    return issubclass(type(entry), types.MethodDescriptorType | types.ClassMethodDescriptorType)
