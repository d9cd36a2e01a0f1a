"""Loops that draw: noticing them, and pausing a run each time that it comes round, so that `paths` can sum them."""

from __future__ import annotations

import inspect
import linecache
import math
import operator
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from exactvat.model.execution.bytecode import Comparison, Flow, Loop
from exactvat.model.execution.memory.kinds import UnreadableError
from exactvat.model.execution.memory.states import SeededGeneratorKeptError
from exactvat.model.execution.run import THREAD, Run, Script, is_trusted, user_frames, user_line

CHECKPOINT = 1
"""The chances of a script's entry for a pass of a checkpoint. Its outcome is how far to advance the loop's counter."""
_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELATIONS |= {"==": operator.eq, "!=": operator.ne}


class StepAgain(BaseException):
    """The set of loops has changed, and scripts with it."""


@dataclass(frozen=True)
class Visit(BaseException):
    """A run that has paused at a loop's checkpoint. Equal visits have the same future."""

    entry: int
    """Which execution of which loop it is: the length of the script at its first visit."""
    state: Hashable
    counter: int
    rounds: int
    """Of a loop over a range."""
    script: Script = field(compare=False)
    loop: Loop = field(compare=False)
    caps: list[Any] = field(compare=False)
    place: str = field(compare=False)

    def alike_tries(self, step: int) -> float:
        """For how many tries from here on every comparison of the counter comes out as in this one."""
        tries = math.inf
        for comparison, cap in zip(self.loop.comparisons, self.caps, strict=True):
            if not isinstance(cap, int | float):
                return 1
            for value in {self.counter, self.counter + step * (not comparison.before_increment)}:
                if math.isfinite(cap) and step:
                    near = (math.floor(cap) - value) // step
                    outcomes = {
                        k: _holds(comparison, value + k * step, cap) for k in (0, 1, *range(near - 1, near + 3))
                    }
                    tries = min([tries, *(k for k in outcomes if k > 0 and outcomes[k] != outcomes[0])])
        return tries


def _holds(comparison: Comparison, counter: int, cap: float) -> bool:
    return bool(_RELATIONS[comparison.relation](*((counter, cap) if comparison.counter_first else (cap, counter))))


class RangeEnded(BaseException):
    """Its argument is the length of the script at that moment."""


class Loops:
    def __init__(self, looks: bool = True) -> None:
        self._looks = looks
        self.by_code: dict[CodeType, dict[int, Loop]] = {}
        self.irregular: set[int] = set()
        """The ids of loops in which a try has missed the checkpoint, so that their tries cannot be counted."""
        self._examined: set[tuple[CodeType, int]] = set()
        self._checkpoints_given_up: set[tuple[CodeType, int]] = set()

    def find(self, run: Run) -> None:
        """Take up the loops that the current draw is inside."""
        found = False
        for frame in user_frames() if self._looks else ():
            if (place := (frame.f_code, frame.f_lasti)) not in self._examined:
                self._examined.add(place)
                loop = Flow(frame.f_code).loop_around(frame.f_lasti)
                if loop and (frame.f_code, loop.checkpoint) not in self._checkpoints_given_up:
                    found |= self.by_code.setdefault(frame.f_code, {}).setdefault(loop.checkpoint, loop) is loop
        if found:
            run.stop(StepAgain())

    def give_up(self, code: CodeType, loop: Loop) -> None:
        del self.by_code[code][loop.checkpoint]
        self._checkpoints_given_up.add((code, loop.checkpoint))


class LoopTracer:
    """Follows the lines of the functions that have such loops, for one run."""

    def __init__(self, loops: Loops, run: Run) -> None:
        self.loops, self.run = loops, run
        self.length_at_last_visit = -1

    def __call__(self, frame: FrameType, event: str, argument: object) -> Any:
        loops, events = self.loops.by_code.get(frame.f_code, {}), self.run.events
        if not loops and (events is None or is_trusted(frame.f_globals) or THREAD.run is None):
            return None
        followers = [_Follower(self, loop) for loop in loops.values()]

        def follow(frame: FrameType, event: str, argument: object) -> Any:
            if events is not None and event == "line":
                file, line = frame.f_code.co_filename, frame.f_lineno
                events.append(("line", f"{file}, line {line}", linecache.getline(file, line).strip()))
            if event != "exception" and self.run.stopped_by is None:
                for follower in followers:
                    follower.see(frame, frame.f_lasti if event == "line" else -1)
            return follow

        return follow


class _Follower:
    """One loop in one frame."""

    def __init__(self, tracer: LoopTracer, loop: Loop) -> None:
        self.tracer, self.run, self.loop = tracer, tracer.run, loop
        self.entry: int | None = None
        self.previous = self.rounds = self.turns = 0
        """The last offset, and how often the code has jumped back: since the entry, and since the last visit."""

    def see(self, frame: FrameType, offset: int) -> None:
        loop, turned = self.loop, offset <= min(self.previous, self.loop.checkpoint)
        self.previous = offset
        if self.entry is not None:
            if offset not in loop.same_iterators:
                if self.entry == self.run.measured:
                    self.run.stop(RangeEnded(len(self.run.taken)))
                self.entry = None
            self.turns += turned
            self.rounds += loop.over_range and offset == loop.begin
        if offset == loop.checkpoint and (self.entry is None or len(self.run.taken) > self.tracer.length_at_last_visit):
            self._visit(frame)
        elif self.entry is not None and (self.turns > 1 or (self.turns and loop.checkpoint <= offset <= loop.end)):
            self.tracer.loops.irregular.add(id(loop))

    def _visit(self, frame: FrameType) -> None:
        run, loop = self.run, self.loop
        if self.entry is None:
            self.entry, self.rounds = len(run.taken), 0
        elif self.turns != 1:
            self.tracer.loops.irregular.add(id(loop))
        self.turns, self.tracer.length_at_last_visit = 0, len(run.taken) + 1
        if len(run.taken) >= len(run.script):
            run.stop(self._paused(frame, self.entry))
        if skipped := run.replay(CHECKPOINT):
            frame.f_locals[str(loop.counter)] += skipped

    def _paused(self, frame: FrameType, entry: int) -> BaseException:
        loop, variables = self.loop, dict(frame.f_locals)
        counts = type(variables.get(str(loop.counter))) is int
        live = {name: x for name, x in variables.items() if name in loop.live and not (counts and name == loop.counter)}
        callers = [dict(outer.f_locals) for outer in user_frames() if outer is not frame]
        try:
            self.run.machine.memory.seeded = self.run.seeded
            state = self.run.machine.memory.state_within_run(live, callers)
        except (
            UnreadableError,
            SeededGeneratorKeptError,
        ):  # a variable holds something that cannot be compared, so the loop is simply run
            self.tracer.loops.give_up(frame.f_code, loop)
            return StepAgain()
        caps = [_cap(comparison, frame) if counts else None for comparison in loop.comparisons]
        script = [*self.run.taken, (0, CHECKPOINT)]
        return Visit(
            entry, state, variables[str(loop.counter)] if counts else 0, self.rounds, script, loop, caps, user_line()
        )


def _cap(comparison: Comparison, frame: FrameType) -> Any:
    first, *attributes = comparison.cap
    scope = frame.f_globals if first.operation == "LOAD_GLOBAL" else frame.f_locals
    value = first.argument if first.operation == "LOAD_CONST" else scope.get(first.argument)
    for step in attributes:
        value = inspect.getattr_static(value, step.argument, None)  # a property could give another value each time
    return value
