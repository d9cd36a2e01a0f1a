"""Hearing every call that some code makes, to tell whether it drew from a generator that it had not seeded."""

from __future__ import annotations

import _random
import contextlib
import gc
import random
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

import numpy as np

from exactvat.errors import InputError
from exactvat.model.execution.bytecode import names_and_texts
from exactvat.model.execution.run import THREAD, is_installed, is_trusted, restore_profiler
from exactvat.model.execution.strays.generators import NUMPYS_SHARED, Generators, is_of_torch, state_of

_SEED, _SYSTEM_BITS, _NUMPYS_SEED = (
    random.Random.seed.__code__,
    random.SystemRandom.getrandbits.__code__,
    np.random.seed,
)
_ENTROPY = {"urandom", "getrandom", "generate_time_safe", "RAND_bytes"}
_CLOCKS = {
    "now",
    "utcnow",
    *(f"{name}{unit}" for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")),
}
_TELLING = {"random", "getrandbits", "manual_seed", *_ENTROPY, *_CLOCKS}
_DRAWING_FOR_THEMSELVES = {"sympy", "tempfile"}
_BITS_OF_A_NUMPY_SEED = 128
_IMPORT_SYSTEM = "<frozen importlib."


class _Thread(threading.local):
    guard: Guard | None = None


_THREAD = _Thread()


def _seed_numpy(seed: Any = None) -> None:
    """It stands in for `numpy.random.seed`, whose calls cannot be heard. An import may keep it for good."""
    if THREAD.run is not None:
        np.random.seed(seed)
    elif (guard := _THREAD.guard) is None:
        _NUMPYS_SEED(seed)
    else:
        guard.call_unheard(guard.seeding(NUMPYS_SHARED, seed), _NUMPYS_SEED, seed)


class Guard:
    def __init__(
        self,
        *roots: object,
        package: str | None = None,
        around_library: Callable[[Any], contextlib.AbstractContextManager[object]] = contextlib.nullcontext,
        before_new_code: Callable[[FrameType], None] = lambda frame: None,
        after_import: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        """What an installed library does while it is imported is its own affair, unless it is `package`."""
        self._generators, self._package, self._around_library = Generators(roots), package, around_library
        self._before_new_code, self._after_import = before_new_code, after_import
        self.drawn_at: str | None = None
        """The place of the first draw. It is empty if only a generator's state has told of it."""
        self.modules: list[str] = []
        """Those, other than libraries, that were imported."""
        self.own_codes: list[CodeType] = []
        self.first_clock: str | None = None
        """Where such code first read the clock."""
        self._codes: dict[int, CodeType] = {}
        self._states: dict[int, object] = {}
        """Of the generators that have been found, and have no seed."""
        self._seeded: dict[int, object] = {}
        self._new: set[int] = set()
        """Generators that only their seeding has told of. Most are thrown away at once."""
        self._entropies: list[tuple[int, str]] = []
        self._has_read_the_clock = self._has_patched = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Inside this, `listen` hears each piece of code, and `finish` follows it."""
        outer, _THREAD.guard, self._states = _THREAD.guard, self, {}
        try:
            self._note_states()
            yield
        finally:
            _THREAD.guard = outer
            if self._has_patched and np.random.seed is _seed_numpy:
                np.random.seed = _NUMPYS_SEED
            self._has_patched = False

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if THREAD.run is not None:  # a program is being run, and has its draws answered
            return function(*arguments)
        profiler, collects = sys.getprofile(), gc.isenabled()
        try:
            gc.disable()
            sys.setprofile(self.listen)
            return function(*arguments)
        finally:
            sys.setprofile(None)
            if self._states or self._seeded or self._entropies:
                self.finish()
            self._has_read_the_clock = False
            if collects:
                gc.enable()
            if profiler:
                restore_profiler(profiler)

    def finish(self) -> None:
        """A seed excuses no later draw, since that would depend on how many came before."""
        self._compare_states()
        if self._entropies:
            unused = [x for x in gc.get_objects() if issubclass(type(x), np.random.BitGenerator)]
            for entropy, place in self._entropies:
                if not any(state_of(x) == state_of(type(x)(entropy)) for x in unused):
                    self._note_draw(place)
        for key in self._new:
            del self._generators.found[key]
            self._states.pop(key, None)
        self._seeded, self._entropies, self._new = {}, [], set()
        self._generators.look_among_new_objects()
        self._note_states()

    def refuse_draws_on_import(self, name: str) -> None:
        """The modules are forgotten, or a second attempt would find them imported already, with their samples."""
        if self.drawn_at is None:
            return
        for own in self.modules:
            module, (parent, _, last) = sys.modules.pop(own, None), own.rpartition(".")
            if module and getattr(sys.modules.get(parent), last, None) is module:
                delattr(sys.modules[parent], last)
        problem = f"{name} draws random numbers when it is imported; draw them in the constructor, or give a seed first"
        raise InputError(f"{self.drawn_at}: {problem}" if self.drawn_at else problem)

    def names_heard(self) -> set[str]:
        """The names, also as text, in all the code that has run, apart from the import system's."""
        codes = [code for code in self._codes.values() if not code.co_filename.startswith(_IMPORT_SYSTEM)]
        return {name for code in codes for name in names_and_texts(code) if name.isidentifier()}

    def listen(self, frame: FrameType, event: str, function: Any) -> None:
        """For `sys.setprofile`."""
        if event == "call":
            if id(frame.f_code) not in self._codes:
                self._python_call(frame)
        elif event == "c_call" and function.__name__ in _TELLING:
            self._native_call(frame, function.__name__, function.__self__)
        elif self._after_import and event == "return" and _is_import(frame):
            self._after_import(frame.f_globals)

    def _python_call(self, frame: FrameType) -> None:
        code, module, is_import = frame.f_code, frame.f_globals, _is_import(frame)
        if code is _SEED:
            self._skip(frame, self.seeding(frame.f_locals["self"], frame.f_locals["a"]))
        elif code is _SYSTEM_BITS:
            if frame.f_locals["k"] == _BITS_OF_A_NUMPY_SEED and (place := _blamed(frame)) is not None:
                self._skip(frame, contextlib.nullcontext(), lambda entropy: self._entropies.append((entropy, place)))
        elif is_import and is_installed(module) and module["__name__"].partition(".")[0] != self._package:
            self._skip(frame, self._importing_a_library(module))
        elif is_trusted(module) or not _serves_the_import_system(frame):
            self._codes[id(code)] = code
            self.modules += [module["__name__"]] if is_import else []
            self.own_codes += [code] * (not is_installed(module))
            if not is_trusted(module):
                self._before_new_code(frame)
                self._generators.learn(frame)
                self._note_states()

    def _native_call(self, frame: FrameType, name: str, owner: object) -> None:
        if name in _CLOCKS:
            if not is_installed(frame.f_globals):
                self._has_read_the_clock, self.first_clock = True, self.first_clock or _blamed(frame)
        elif name in _ENTROPY or (issubclass(type(owner), _random.Random) and id(owner) not in self._seeded):
            self._note_draw(_blamed(frame))
        elif name == "manual_seed" and is_of_torch(owner):
            self._note_seed(owner, is_given=True)

    def _skip(
        self, start: FrameType, around: contextlib.AbstractContextManager[object], then: Callable[[Any], object] = id
    ) -> None:
        """Hear nothing until this call ends, and `then` hand on its result."""
        listener = sys.getprofile()

        def until_it_ends(frame: FrameType, event: str, result: object) -> None:
            if frame is start and event == "return":
                around.__exit__(None, None, None)
                then(result)
                sys.setprofile(listener)

        around.__enter__()
        sys.setprofile(until_it_ends)

    def call_unheard(self, around: contextlib.AbstractContextManager[object], function: Any, *arguments: Any) -> None:
        listener = sys.getprofile()
        try:
            sys.setprofile(None)
            with around:
                function(*arguments)
        finally:
            restore_profiler(listener)

    @contextlib.contextmanager
    def seeding(self, generator: object, seed: object) -> Iterator[None]:
        self._note_seed(generator, is_given=seed is not None)
        yield
        self._note_states()

    def _note_seed(self, generator: object, is_given: bool) -> None:
        """After a reading of the clock, a seed may be the time."""
        self._compare_states()
        self._new |= set() if id(generator) in self._generators.found else {id(generator)}
        self._generators.found[id(generator)] = generator
        self._states.pop(id(generator), None)
        self._seeded.pop(id(generator), None)
        if is_given and not self._has_read_the_clock:
            self._seeded[id(generator)] = generator

    @contextlib.contextmanager
    def _importing_a_library(self, module: dict[str, Any]) -> Iterator[None]:
        self._compare_states()
        with self._around_library(module):
            yield
        self._states = {}
        self._generators.look_at_modules()
        self._note_states()

    def _note_states(self) -> None:
        found = self._generators.found
        self._states |= {key: state_of(found[key]) for key in found.keys() - self._states.keys() - self._seeded.keys()}
        if self._generators.reaches_numpy and np.random.seed is _NUMPYS_SEED:
            np.random.seed, self._has_patched = _seed_numpy, True

    def _compare_states(self) -> None:
        if any(state_of(self._generators.found[key]) != state for key, state in self._states.items()):
            self._note_draw("")

    def _note_draw(self, place: str | None) -> None:
        if self.drawn_at is None:
            self.drawn_at = place


def _is_import(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>" and frame.f_code.co_filename == frame.f_globals.get("__file__")


def _serves_the_import_system(frame: FrameType | None) -> bool:
    """Whether it is a library's finder or loader, such as pytest's, or something that one has called."""
    while frame is not None and is_installed(frame.f_globals) and frame.f_code.co_name != "<module>":
        if frame.f_code.co_filename.startswith(_IMPORT_SYSTEM):
            return True
        frame = frame.f_back
    return False


def _blamed(frame: FrameType | None) -> str | None:
    """The innermost line that is no trusted library's. None if such a library draws for purposes of its own."""
    while frame is not None and is_trusted(frame.f_globals):
        if frame.f_globals["__name__"].partition(".")[0] in _DRAWING_FOR_THEMSELVES:
            return None
        frame = frame.f_back
    return "" if frame is None else f"{frame.f_code.co_filename}, line {frame.f_lineno}"
