"""One run of the user's code: the script that answers its draws, and the ways in which it can be stopped."""

from __future__ import annotations

import functools
import hashlib
import itertools
import sys
import sysconfig
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from types import FrameType, FunctionType, MethodType, MethodWrapperType
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from exactvat.errors import ExactvatError, InputError, UndecidedError
from exactvat.exact.numbers.weights import Weight
from exactvat.model.world.code import is_among_libraries
from exactvat.wording import option

if TYPE_CHECKING:
    from exactvat.model.execution.machine import Machine

Chances: TypeAlias = int | Sequence[Weight]
"""The probability of each outcome of a draw, or their number if they are equally likely."""
Script: TypeAlias = list[tuple[int, Chances]]
"""Each draw's outcome, with its chances."""

MAX_RUNS = 1_000_000
"""Of one step."""
MAX_DRAWS = 1_000
"""Of one run, apart from the tries of a loop that is summed."""
DRAWS_OF_A_SUSPECTED_LOOP = 24
MAX_STOPS = 3
_TRUSTED = {"exactvat", "numpy", "sympy", "flint"}
_BINDING = functools.partial, MethodWrapperType
"""These are trusted classes, but hold whatever they were given."""
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


class Stop(BaseException):
    """Ends a run early. It is no `Exception`, so that the code's own `except Exception` lets it through."""


class _Thread(threading.local):
    run: Run | None = None


THREAD = _Thread()
"""Every patch looks here first, and does the real thing in a thread that has no run."""


@dataclass(slots=True)
class Run:
    machine: Machine
    script: Script
    setting_up: bool
    """Whether it is of the constructor or of `reset`."""
    suspects_loop: bool = False
    measured: int | None = None
    """The run ends when this execution of a loop does."""
    stops_at_draw: bool = False
    sampler: Callable[[], float] | None = None
    """If there is one, outcomes beyond the script are sampled with its numbers from [0, 1)."""
    events: list[tuple[Any, ...]] | None = None
    """If it is a list, each line and each draw is added to it."""
    taken: Script = field(default_factory=list)
    stopped_by: BaseException | None = None
    """It is kept, because a bare `except` can swallow what was raised."""
    late_draws: int = 0
    is_traced: bool = False
    has_placeholders: bool = False
    """Whether the code holds something that stands in for a float."""
    seeded: dict[int, object] = field(default_factory=dict)
    """Generators that were given a seed in this run, and so are left to compute their real numbers."""
    popped_sets: list[tuple[set[Any], str]] = field(default_factory=list)
    """Those of the state from which `pop` chose among several members, each with its place."""
    waited: Fraction | None = None
    """The seconds slept since its event loop began, while it has one."""
    console: tuple[Any, Any] = field(default_factory=lambda: (sys.stdout, sys.stderr))
    warning_filters: object = field(default_factory=lambda: warnings.filters)

    def choose(self, chances: Chances) -> int:
        """The outcome that the script gives, or else the first."""
        if self.stopped_by is not None:
            return self._after_stop(chances)
        if (count := chances if type(chances) is int else len(chances)) == 1:  # type: ignore[arg-type]
            return 0
        outcome = self.replay(chances) if len(self.taken) < len(self.script) else self._beyond_script(chances)
        if self.events is not None:
            if outcome >= count:
                self.refuse(f"the script takes outcome {outcome} of a draw that has {count}")
            self.events.append(
                ("draw", user_line(), f"1/{count}" if isinstance(chances, int) else str(chances[outcome]))
            )
        return outcome

    def _after_stop(self, chances: Chances) -> int:
        """A loop around a bare `except` would swallow every `Stop`. So in the end it gets answers, to let it finish."""
        self.late_draws += 1
        if self.late_draws <= MAX_STOPS:
            raise Stop
        return _sampled(chances, sampler(self.late_draws)())

    def _beyond_script(self, chances: Chances) -> int:
        fresh = len(self.taken) - len(self.script)
        self.taken.append((_sampled(chances, self.sampler()) if self.sampler else 0, chances))
        if self.stops_at_draw:
            self.stop(Stop())
        if self.suspects_loop or len(self.taken) > DRAWS_OF_A_SUSPECTED_LOOP:
            self.machine.loops.find(self)
        if fresh >= (MAX_RUNS if self.sampler else MAX_DRAWS):
            self.give_up(f"one step made {MAX_DRAWS:,} draws", LOOP_REMEDY)
        return self.taken[-1][0]

    def replay(self, chances: Chances) -> int:
        outcome, expected = entry = self.script[len(self.taken)]
        if expected is not chances and expected is not None and expected != chances:
            self.refuse(NOT_REPEATABLE)
        self.taken.append(entry)
        return outcome

    def stop(self, reason: BaseException) -> NoReturn:
        self.stopped_by = self.stopped_by or reason
        raise Stop

    def refuse(self, problem: str, kind: type[ExactvatError] = InputError) -> NoReturn:
        self.stop(kind(f"{user_line()}: {problem}"))

    def refuse_if_from_a_stand_in(self, error: BaseException, place: str) -> None:
        """It does not raise, but the run's result is thrown away."""
        if any(type(text) is str and "UnknownTime" in text for text in error.args):
            problem = f"a reading of the clock is shown; say how many seconds a step takes with {option('tick')}"
            self.stopped_by = self.stopped_by or InputError(f"{place}: {problem}")
        if isinstance(error, TypeError) and self.machine.held.identifiers and self.machine.uses_compiled_code():
            problem = "a library may have rejected a random identifier, which exactvat keeps as a symbol"
            remedy = (
                "if so, pass it plain text, as from ''.join([str(x)]); if the real code fails too, avoid that error"
            )
            self.stopped_by = self.stopped_by or InputError(f"{place}: {problem} (TypeError: {error}); {remedy}")
        if isinstance(error, TypeError) and (self.has_placeholders or self.machine.memory.keeps_placeholders()):
            problem = "a random number or a reading of the clock may have gone where only a real float will do"
            remedy = (
                "if so, compare it with a number instead; if not, avoid that error, or draw with choices() or "
                "randrange() in place of a uniform number"
            )
            self.stopped_by = self.stopped_by or InputError(f"{place}: {problem} (TypeError: {error}); {remedy}")

    def give_up(self, problem: str, remedy: str) -> NoReturn:
        self.refuse(f"{problem}, which is too many to follow; {remedy}", UndecidedError)

    def check_size(self, what: str, outcomes: int) -> None:
        if outcomes > MAX_RUNS:
            size = f"{outcomes:,}" if outcomes < 10**15 else f"about 10^{outcomes.bit_length() * 30103 // 100000}"
            self.give_up(f"{what} has {size} outcomes", "draw each part only when it is needed, or use a smaller size")


def sampler(seed: int) -> Callable[[], float]:
    """Numbers from [0, 1). They cannot come from `random`, which is patched."""
    counter = itertools.count()
    return lambda: int.from_bytes(hashlib.blake2s(b"%d %d" % (seed, next(counter)), digest_size=6).digest()) / 2**48


def _sampled(chances: Any, number: float) -> int:
    if isinstance(chances, int):
        return int(number * chances)
    for outcome, chance in enumerate(chances):
        if (number := number - int(chance.p) / int(chance.q)) < 0:
            return outcome
    return len(chances) - 1


NOT_REPEATABLE = "the same draws led to another run, so the code has randomness or memory that exactvat cannot see"
LOOP_REMEDY = (
    "a `while` or `for … in range(…)` loop is summed if a failed try changes nothing but a counter that is only "
    "compared with its cap, so write it in that form or as one choice"
)


def active_run(what: str) -> Run:
    if (run := THREAD.run) is None:
        raise InputError(f"{what} was used outside the step that exactvat was running")
    return run


def is_trusted(namespace: Mapping[str, Any]) -> bool:
    """Whether a module is a library that keeps no state of the world. Only other code is watched."""
    return _is_trusted(str(namespace.get("__name__")), namespace.get("__file__"))


@functools.cache
def _is_trusted(name: str, file: str | None) -> bool:
    if (package := name.partition(".")[0]) in _TRUSTED:
        return True
    return package in sys.stdlib_module_names and (file is None or file.startswith(_STANDARD_LIBRARY))


def is_installed(namespace: Mapping[str, Any]) -> bool:
    """Whether a module is a library of any kind, and not the user's own."""
    return is_trusted(namespace) or is_among_libraries(str(namespace.get("__file__")))


def is_trusted_class(kind: type) -> bool:
    return (module := sys.modules.get(kind.__module__)) is not None and is_trusted(vars(module))


def is_of_a_library(thing: Any) -> bool:
    """Whether a trusted library may have defined it. If it has another value, someone has put that there."""
    if type(thing) is MethodType:
        return is_of_a_library(thing.__func__)
    if type(thing) is FunctionType:
        return is_trusted(thing.__globals__)
    kind = thing if issubclass(type(thing), type) else type(thing)
    is_compiled = "cython_function" in kind.__name__
    return is_compiled or (is_trusted_class(kind) and kind.__module__ != "unittest.mock" and kind not in _BINDING)


def user_frames() -> Iterator[FrameType]:
    """The user's own frames of the current run, innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not call_user_code.__code__:
        if not is_trusted(frame.f_globals):
            yield frame
        frame = frame.f_back


def user_line() -> str:
    frame = next(user_frames(), None)
    return "in a library" if frame is None else f"{frame.f_code.co_filename}, line {frame.f_lineno}"


def restore_profiler(profiler: Any) -> None:
    """To what `sys.getprofile` gave."""
    sys.setprofile(profiler if callable(profiler) else None)
    if profiler and not callable(profiler):
        profiler.enable()  # cProfile's


def call_user_code(call: Any, argument: Any) -> Any:
    """Its frame marks where a run begins."""
    return call(argument)
