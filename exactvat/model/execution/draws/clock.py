"""The clock. It advances by a stated tick in each step. Without one, a reading may be stored but never looked at."""

from __future__ import annotations

import datetime
import functools
import sys
import time
import types
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from exactvat.errors import InputError
from exactvat.model.execution.draws.uniform import ARITHMETIC, Placeholder
from exactvat.model.execution.run import THREAD, Run, user_line
from exactvat.model.values import is_native
from exactvat.wording import option

START = 1_728_000_000
"""In seconds. It is a midnight in UTC, and far from the 0 that code often uses for "never"."""
_CLOCKS = "time", "monotonic", "perf_counter"


class UnknownTime(Placeholder):
    __slots__ = ("place",)

    def __init__(self, place: str) -> None:
        self.place = place

    def _problem(self) -> str:
        remedy = f"say how many seconds a step takes with {option('tick')}"
        return f"the reading of the clock at {self.place} is compared or shown; {remedy}"

    def __getattr__(self, name: str) -> Any:
        """A time or a duration has many methods, and each gives something just as unknown."""
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *_: object, **__: object) -> UnknownTime:
        return self


for _name in ARITHMETIC:
    setattr(UnknownTime, f"__{_name}__", lambda self, *_: self)

_read_at = functools.cache(UnknownTime)


def _reading(run: Run, nanoseconds: bool) -> Any:
    machine = run.machine
    if machine.tick is None:
        run.has_placeholders = True
        return _read_at(user_line())
    machine.start_clock(run)
    now = START + machine.held.seconds
    return int(now * 10**9) if nanoseconds else float(now)


def _sleep(run: Run, seconds: Any) -> None:
    if type(seconds) in (int, float) and seconds < 0:
        raise ValueError("sleep length must be non-negative")
    if run.waited is not None:
        run.waited += Fraction(str(float(seconds)))
    if run.machine.tick is not None:
        run.machine.start_clock(run)
        run.machine.held.seconds += Fraction(str(float(seconds)))


def class_stand_in(real: Any, construct: Callable[..., Any], **methods: Any) -> Any:
    """For a class from C, which cannot be patched. It has the real one's instances and attributes."""

    class AnswersForTheClass(type):
        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            return construct(*arguments, **keywords)

        def __getattr__(cls, name: str) -> Any:
            return getattr(real, name)

        def __instancecheck__(cls, thing: object) -> bool:
            return isinstance(thing, real)

        def __subclasscheck__(cls, kind: type) -> bool:
            return issubclass(kind, real)

    return AnswersForTheClass(real.__name__, (), {"__module__": __name__, **methods})


def _now(tz: datetime.tzinfo | None = None) -> Any:
    """Local time is taken to be UTC."""
    if (run := THREAD.run) is None:
        return datetime.datetime.now(tz)
    if type(seconds := _reading(run, nanoseconds=False)) is UnknownTime:
        return seconds
    return datetime.datetime.fromtimestamp(seconds, tz or datetime.UTC).replace(tzinfo=tz)


def _utc_now() -> Any:
    return _now() if THREAD.run else datetime.datetime.now(datetime.UTC).replace(tzinfo=None)


_DATETIME = class_stand_in(datetime.datetime, datetime.datetime, now=_now, today=_now, utcnow=_utc_now)
_DATETIME_MODULE = types.ModuleType("datetime")
vars(_DATETIME_MODULE).update(vars(datetime), datetime=_DATETIME)


FROZEN_REMEDY = 'take it away and give a tick of 0, or stub the clock with mock.patch("time.time")'


def refuse_if_frozen() -> None:
    """These libraries reach deeper than a stub does, and our own clock would silently take their place."""
    travel = sys.modules.get("time_machine")
    if not is_native(datetime.datetime) or (travel and travel.escape_hatch.is_travelling()):
        raise InputError(f"the clock has been replaced, as by freezegun or time-machine; {FROZEN_REMEDY}")


def stand_in(thing: Any) -> Any:
    if type(thing) is types.BuiltinFunctionType and thing.__self__ is datetime.datetime:
        return vars(_DATETIME).get(thing.__name__, thing)
    return _DATETIME if thing is datetime.datetime else _DATETIME_MODULE if thing is datetime else thing


def patches() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    for name in _CLOCKS:
        yield time, name, functools.partial(_reading, nanoseconds=False)
        yield time, f"{name}_ns", functools.partial(_reading, nanoseconds=True)
    yield time, "sleep", _sleep
