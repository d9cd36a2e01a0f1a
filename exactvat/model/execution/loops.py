"""Loops that draw: noticing them, and pausing a run each time that it comes round, so that `paths` can sum them."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from exactvat.errors import InputError
from exactvat.model.execution.bytecode import Flow, Loop
from exactvat.model.execution.memory.kinds import UnreadableError
from exactvat.model.execution.memory.states import SeededGeneratorKeptError
from exactvat.model.execution.run import THREAD, Run, Script, is_trusted, user_frames, user_line
from exactvat.model.execution.tries import Tally, Try

CHECKPOINT = 1
"""The chances of a script's entry for a pass of a checkpoint. Its outcome is how far to advance the loop's counter."""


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
    place: str = field(compare=False)
    is_summarised: bool = field(compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.entry, self.state, self.counter, self.rounds)))

    def __hash__(self) -> int:
        return self._hash  # type: ignore[attr-defined, no-any-return]


class RangeEnded(BaseException):
    """Its argument is the length of the script at that moment."""


class Loops:
    def __init__(self, looks: bool = True, summarise: Callable[[Any], Hashable] | None = None) -> None:
        """`summarise` is the user's own summary of all but the local variables at a visit, from what is held."""
        self._looks, self.summarise = looks, summarise
        self.refutation: InputError | None = None
        """Of that summary."""
        self.attempts_to_refute = 0
        self.by_code: dict[int, dict[int, Loop]] = {}
        """By the id of the code, which is far quicker to hash, and then by checkpoint."""
        self.tries: dict[int, Try] = {}
        """Those whose runs are being followed, by the place of their visit in the script."""
        self._examined: dict[tuple[int, int], CodeType] = {}
        self._checkpoints_given_up: set[tuple[int, int]] = set()

    def find(self, run: Run) -> None:
        """Take up the loops that the current draw is inside."""
        found = False
        for frame in user_frames() if self._looks else ():
            if (place := (code := id(frame.f_code), frame.f_lasti)) not in self._examined:
                self._examined[place] = frame.f_code
                for loop in Flow(frame.f_code).loops_around(frame.f_lasti):
                    if (code, loop.checkpoint) not in self._checkpoints_given_up:
                        found |= self.by_code.setdefault(code, {}).setdefault(loop.checkpoint, loop) is loop
        if found:
            run.stop(StepAgain())

    def give_up(self, code: CodeType, loop: Loop) -> None:
        del self.by_code[id(code)][loop.checkpoint]
        self._checkpoints_given_up.add((id(code), loop.checkpoint))


class LoopTracer:
    """For one run, follows the lines of the functions that have such loops, and the exceptions of those that catch."""

    def __init__(self, loops: Loops, run: Run) -> None:
        self.loops, self.run = loops, run
        self.length_at_last_visit = -1
        self.followers: list[_Follower] = []

    def listen(self, frame: FrameType, event: str, argument: object) -> Any:
        """For `sys.settrace`."""
        loops, events = self.loops.by_code.get(id(frame.f_code)), self.run.events
        if not loops and (events is None or is_trusted(frame.f_globals) or THREAD.run is None):
            if id(frame.f_code) not in self.run.machine.watch.catching:
                return None
            frame.f_trace_lines = False
        followers = [_Follower(self, loop) for loop in (loops or {}).values()]
        self.followers += followers

        def follow(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "exception" and id(frame.f_code) in self.run.machine.watch.catching:
                self.run.refuse_if_from_a_stand_in(argument[1], f"{frame.f_code.co_filename}, line {frame.f_lineno}")
            if events is not None and event == "line":
                file, line = frame.f_code.co_filename, frame.f_lineno
                events.append(("line", f"{file}, line {line}", linecache.getline(file, line).strip()))
            if event != "exception" and self.run.stopped_by is None:
                offset = frame.f_lasti if event == "line" else -1
                for follower in followers:
                    if follower.entry is not None:
                        follower.see(offset)
                for follower in followers:
                    if offset == follower.loop.checkpoint or offset in follower.loop.jumps_there:
                        follower.at_checkpoint(frame)
            return follow

        return follow


class _Follower:
    """One loop in one frame."""

    def __init__(self, tracer: LoopTracer, loop: Loop) -> None:
        self.tracer, self.run, self.loop = tracer, tracer.run, loop
        self.entry: int | None = None
        self.current: Try | None = None
        self.rounds = self.rounds_at_visit = 0
        """How often its range has been advanced since the entry."""

    def see(self, offset: int) -> None:
        if offset not in self.loop.same_stack:
            if self.entry == self.run.measured:
                self.run.stop(RangeEnded(len(self.run.taken)))
            self.entry = None
        elif offset == self.loop.head and self.loop.over_range:
            self.rounds += 1
            if self.current and self.rounds > self.rounds_at_visit + 1:
                self.current.is_regular = False

    def at_checkpoint(self, frame: FrameType) -> None:
        run, tracer = self.run, self.tracer
        if self.entry is None:
            self.entry, self.rounds, self.current = len(run.taken), 0, None
        elif len(run.taken) <= tracer.length_at_last_visit:
            return  # nothing was drawn meanwhile
        for other in tracer.followers:  # a loop that began during the last try does not reach into the next
            if other.entry is not None and other.entry > self.entry:
                other.entry = None
        if len(run.taken) >= len(run.script):
            run.stop(self._paused(frame, self.entry))
        self.current, self.rounds_at_visit = tracer.loops.tries.get(len(run.taken)), self.rounds
        skipped = run.replay(CHECKPOINT)
        tracer.length_at_last_visit = len(run.taken)
        if self.loop.counter and (skipped or self.current):
            self._set_counter(frame.f_locals, self.loop.counter, skipped)

    def _set_counter(self, variables: dict[str, Any], name: str, skipped: int) -> None:
        if type(count := variables.get(name)) is Tally:  # of another loop, which would hear no more of it
            count.during.is_regular, count = False, count.value
        if type(count) is int:
            variables[name] = Tally(count + skipped, self.current) if self.current else count + skipped

    def _paused(self, frame: FrameType, entry: int) -> BaseException:
        loop, memory = self.loop, self.run.machine.memory
        live = {name: x for name, x in frame.f_locals.items() if name in loop.live}
        count = self._taken_counter(live)
        callers = [_without_tallies(outer.f_locals, entry) for outer in user_frames() if outer is not frame]
        summary = self._summary()
        try:
            if self.run.waited is not None:
                raise UnreadableError  # an event loop's queue and timers
            memory.seeded = self.run.seeded
            state = summary, memory.state_within_run(_without_tallies(live, entry), callers, whole=summary is None)
        except (UnreadableError, SeededGeneratorKeptError):
            self.tracer.loops.give_up(frame.f_code, loop)  # its tries cannot be compared, so it is simply run
            return StepAgain()
        return Visit(
            entry, state, count, self.rounds, [*self.run.taken, (0, CHECKPOINT)], loop, user_line(), summary is not None
        )

    def _summary(self) -> Hashable:
        summarise, held = self.tracer.loops.summarise, self.run.machine.held
        if summarise is None or self.run.setting_up:
            return None
        try:
            return summarise(held), held.seconds, held.identifiers
        except Exception as error:  # it must not pass for an exception of the code's own
            self.run.refuse(f"loop_state= raised {error!r} in this loop")

    def _taken_counter(self, variables: dict[str, Any]) -> int:
        """It is taken out of the variables, or is 0 if there is none."""
        if self.loop.counter is None:
            return 0
        count = variables.get(self.loop.counter)
        if type(count) is Tally and count.during is self.current:
            del variables[self.loop.counter]
            return count.value
        if type(count) is not int:
            return 0
        if self.current:  # it was set anew
            self.current.is_regular = False
        del variables[self.loop.counter]
        return count


def _without_tallies(variables: Mapping[str, Any], entry: int) -> dict[str, Any]:
    plain = dict(variables)
    for name, value in variables.items():
        if type(value) is Tally:
            plain[name] = Tally, value.value
            if value.during.entry > entry:  # the counter outlives its loop
                value.during.is_regular = False
    return plain
