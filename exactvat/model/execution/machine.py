"""The user's code as a machine whose states can be saved, and whose calls have exact laws."""

from __future__ import annotations

import copy
import dis
import functools
import gc
import sys
import threading
import traceback
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from fractions import Fraction
from types import FrameType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from exactvat.errors import ExactvatError, InputError
from exactvat.exact.numbers.weights import Weight
from exactvat.model.execution.draws import identifiers
from exactvat.model.execution.draws.patches import Patches, find_stubs
from exactvat.model.execution.environment import Environment
from exactvat.model.execution.imports.late import LateImports
from exactvat.model.execution.imports.watching import WatchedImport
from exactvat.model.execution.loops import Loops, LoopTracer, RangeEnded, StepAgain, Visit
from exactvat.model.execution.memory.heap import Variable, name_holding
from exactvat.model.execution.memory.kinds import UnreadableError
from exactvat.model.execution.memory.stand_ins import StandIns
from exactvat.model.execution.memory.states import BASELINE, COMPILED_CODE, Memory, SeededGeneratorKeptError, State
from exactvat.model.execution.memory.unread import Unread
from exactvat.model.execution.paths import Paths
from exactvat.model.execution.run import (
    NOT_REPEATABLE,
    THREAD,
    Run,
    Script,
    Stop,
    active_run,
    call_user_code,
    is_trusted,
    restore_profiler,
    sampler,
)
from exactvat.model.execution.watch import Watch
from exactvat.model.world.base import StartAgain

RUN_WORK, STATE_WORK, CALL_WORK, OBJECT_WORK, PARTS_CHECKED_PER_UNIT = 200, 200, 3, 10, 10
IDENTIFIER_WORK = 300
"""Every output is searched for each identifier that was ever drawn."""
_TOO_DEEP = "its calls can nest without end; write what is tried again as a loop"
_ONE_AT_A_TIME = threading.RLock()
"""The patches and the user's objects are shared by all threads."""

Call: TypeAlias = Callable[[Any], Any]
"""It is given what the machine holds."""
Read: TypeAlias = Callable[[Any], Hashable]
Result = TypeVar("Result")


class Held:
    """What a state has besides the code's own objects."""

    def __init__(self) -> None:
        self.root: Any = None
        self.seconds = Fraction(0)
        self.identifiers: tuple[tuple[int, int], ...] = ()
        """The number and the bits of each that was drawn."""
        self.seen: tuple[int, ...] = ()
        """Their positions, in the order in which the agent first saw them."""


class Raised(NamedTuple):
    """What a call gives in place of a result if the code raises an exception."""

    error: Exception
    place: str
    on_purpose: bool


class Machine:
    def __init__(self, *used: object, tick: Fraction | None = None, drops_unread: bool = True) -> None:
        """`used` are the functions and values that the calls will use, which may hold state too."""
        self.held, self.tick, self.loops = Held(), tick, Loops()
        self.remarks: dict[str, None] = {}
        self.places: dict[str, str] = {}
        """Where each name of an attribute or a global is first used."""
        self.definitions: dict[str, str] = {}
        """Where the latest function of each name begins."""
        self.files: dict[str, str | None] = {}
        """The source files that have run, each with its module."""
        self.ignores_seeds = self._has_clock = False
        self.patches, self._environment = Patches(), Environment()
        self._late_imports = LateImports(self.patches, self.remarks, self.files)
        self._used, self._drops_unread, self._stand_ins = used, drops_unread, StandIns(self.patches, self.remarks)
        self._new_memory()
        self._states, self._numbers = [BASELINE], {BASELINE: 0}
        self.on_new_state: Callable[[int], None] = lambda number: None
        """It is called while the objects are in that state."""
        self.is_last: Callable[[Any], bool] = lambda shown: False
        """Whether nothing can follow a call that showed this. Then a law gives 0 for its next state."""
        self._session: ExitStack | None = None
        self.runs = self._work = self._restarts = 0

    def _new_memory(self, constructing: bool = False) -> None:
        self.memory = Memory(self._stand_ins, Unread(self._drops_unread), self.remarks, lenient=constructing)
        self.watch = Watch(self, constructing)

    @property
    def generation(self) -> int:
        """States of an earlier generation are void."""
        return self._restarts + self.memory.unread.restarts

    def work_done(self) -> int:
        work, self._work, self.watch.calls = self._work + CALL_WORK * self.watch.calls, 0, 0
        return work

    @contextmanager
    def running(self) -> Iterator[None]:
        """Afterwards every patch is undone, and the user's objects are as they were."""
        try:
            with _ONE_AT_A_TIME, ExitStack() as stack:
                if self._session is None:
                    self._session = stack
                    stack.callback(setattr, self, "_session", None)
                    stack.enter_context(self._environment.in_force())
                    stack.enter_context(self._late_imports.in_force())
                    self.patches.refresh()
                    stack.enter_context(self.patches.installed())
                    self._enter_memory()
                yield
        except UnreadableError as error:
            raise self._explained(error) from None

    def _enter_memory(self) -> None:
        memory, session = self.memory, self._session
        assert session is not None
        session.callback(memory.heap.leave)
        session.callback(memory.unread.remove_traps)
        session.callback(lambda: memory.namespaces.learn_ahead() if memory is self.memory else None)
        memory.namespaces.enter()
        memory.heap.enter()
        memory.unread.set_traps()
        memory.heap.adopt((self.held, self._used), "the program")
        for module, name in self.patches.stubs:
            memory.namespaces.track_variable(Variable(vars(module), name, None))

    def _explained(self, error: UnreadableError) -> InputError:
        thing = error.args[0]
        name = name_holding(thing, self.places) or "".join(error.args[1:]) or "its state"
        place = self.places.get(name) or self.definitions.get("__init__", "the program")
        if code := getattr(thing, "gi_code", None):
            place = f"{code.co_filename}, line {code.co_firstlineno}"
        return InputError(
            f"{place}: {name} holds a {type(thing).__qualname__} object, whose state exactvat cannot save and "
            "put back; keep that state in numbers, text, lists and dictionaries"
        )

    def construct(self, make: Callable[[], Any]) -> bool:
        """Whether the constructor makes no draws. Then what it builds becomes the baseline, which all states share."""

        def call(held: Held) -> None:
            held.root = make()

        while True:
            self._new_memory(constructing=True)
            self._enter_memory()
            builder = self.memory
            builder.namespaces.adopt(make, "the factory")
            result, run = self._run(0, call, [], setting_up=True, stops_at_draw=True)
            if run.stopped_by is not None and not run.taken:
                raise run.stopped_by
            if isinstance(result, Raised):
                raise InputError(f"{result.place}: making the program raised {result.error!r}") from result.error
            builder.notice_changes()
            builder.namespaces.refuse_unanswered_draws()
            find_stubs()  # for its refusal
            if run.taken:
                self._late_imports.refuse_changes()
                builder.restore(BASELINE)
            builder.heap.let_go()
            self._new_memory()
            self.memory.seeded = run.seeded
            try:
                self._enter_memory()
            except SeededGeneratorKeptError:
                self._late_imports.refuse_changes()
                builder.restore(BASELINE)
                self.ignores_seeds = True
                continue
            self.memory.seeded = {}
            for changed in builder.heap.changing:
                if isinstance(changed.thing, Variable):
                    self.memory.namespaces.track_variable(changed.thing)
                else:
                    self.memory.heap.adopt(changed.thing, changed.label)
            if run.taken:
                self.memory.heap.adopt(make, "the factory")
            return not run.taken

    def importing(self, name: str, constructing: bool) -> AbstractContextManager[WatchedImport]:
        return self._late_imports.importing(name, self._session if constructing else None)

    def use(self, thing: object) -> None:
        """Track something more that the calls will use."""
        self.memory.heap.adopt(thing, "its actions")

    def law(self, state: int, call: Call, read: Read, setting_up: bool = False) -> dict[tuple[Any, int], Weight]:
        """Of what `read` makes of the call's result, together with the next state."""
        return self._paths(state, call, read, setting_up)[0]

    def scripts(self, state: int, call: Call, read: Read, setting_up: bool) -> list[tuple[Any, Script]]:
        """Each outcome of the law, with a script that leads to it."""
        law, scripts = self._paths(state, call, read, setting_up)
        return [(outcome, scripts[outcome]) for outcome in law]

    def _paths(
        self, state: int, call: Call, read: Read, setting_up: bool
    ) -> tuple[dict[Any, Weight], dict[Any, Script]]:
        def execute(script: Script, suspects_loop: bool, measured: int | None) -> tuple[Hashable, Script]:
            result, run = self._run(state, call, script, setting_up, suspects_loop=suspects_loop, measured=measured)
            if run.stopped_by is not None:
                self.memory.notice_changes()
                if isinstance(run.stopped_by, Visit | RangeEnded):
                    return run.stopped_by, run.taken
                raise run.stopped_by
            if len(run.taken) < len(script):
                raise InputError(NOT_REPEATABLE)
            self.memory.seeded = run.seeded
            if self.is_last(shown := read(result)):
                self.memory.after_run()
                self._check_run()
                return (shown, 0), run.taken
            return (shown, self._saved()), run.taken

        def follow() -> tuple[dict[Any, Weight], dict[Any, Script]]:
            paths = Paths(execute, self.loops, functools.partial(self._last_draw, state, call, setting_up))
            return paths.law([]), paths.scripts

        return self._attempted(follow, setting_up)

    def _attempted(self, attempt: Callable[[], Result], setting_up: bool) -> Result:
        """It is made again whenever its runs show that the code must be run in another way."""
        while True:
            try:
                try:
                    return attempt()
                except BaseException:
                    self.memory.seeded = {}
                    self.memory.notice_changes()  # so that the next run undoes what this one did
                    raise
                finally:
                    self.memory.seeded = {}
            except UnreadableError as error:
                raise self._explained(error) from None
            except StepAgain:
                pass
            except SeededGeneratorKeptError:
                self._ignore_seeds(setting_up)

    def _ignore_seeds(self, setting_up: bool) -> None:
        if not setting_up:
            place = next((self.places[x] for x in ("seed", "Random", "default_rng") if x in self.places), "the program")
            raise InputError(
                f"{place}: a step seeds a generator and keeps it; seed it in the constructor only"
            ) from None
        self.ignores_seeds = True

    def _check_run(self) -> None:
        if self.watch.forces_attributes and self.memory.has_frozen_values:
            problem = "this could change a frozen dataclass; use one that is not frozen"
            raise InputError(f"{self.watch.forces_attributes}: {problem}")
        if self.watch.sees_tracebacks and self.memory.has_exceptions:
            problem = "a kept exception loses its traceback; keep what you need of that as text"
            raise InputError(f"{self.watch.sees_tracebacks}: {problem}")
        if self.watch.takes_addresses and self.memory.keeps_a_passing_address():
            problem = "the id() of an object that a run made may be kept, and is another when that is put back"
            raise InputError(f"{self.watch.takes_addresses}: {problem}; make it in a constructor that does not draw")
        if self.watch.parses_digits and self.held.identifiers:
            problem = "this could look into a random identifier; draw the number that you need by itself"
            raise InputError(f"{self.watch.parses_digits}: {problem}")

    def _saved(self) -> int:
        state = self.memory.state()
        self._check_run()
        self._work += IDENTIFIER_WORK * len(self.held.identifiers)
        count, number = len(self._states), self.number(state)
        if number == count:
            self.on_new_state(number)
        return number

    def number(self, state: State) -> int:
        self._work += STATE_WORK + OBJECT_WORK * len(state.made) + sum(len(terms) for _, terms in state.changes)
        if (number := self._numbers.setdefault(state, len(self._states))) == len(self._states):
            self._states.append(state)
        return number

    def state(self, number: int) -> State:
        return self._states[number]

    def _run(self, state: int, call: Call, script: Script, setting_up: bool, **manner: Any) -> tuple[Any, Run]:
        self.memory.restore(self._states[state])
        self.runs += 1
        self._work += RUN_WORK + self.memory.heap.size // PARTS_CHECKED_PER_UNIT
        run, result = Run(self, script, setting_up, **manner), None
        restarts = self.memory.unread.restarts
        try:
            result = self._watched(run, call)
        except Stop as stop:
            if isinstance(run.stopped_by, RecursionError):  # it came to light in a hook
                run.stopped_by = InputError(f"{_place_of(stop)[1]}: {_TOO_DEEP}")
        except (ExactvatError, StartAgain) as error:
            run.stopped_by = run.stopped_by or error
        except (Exception, SystemExit) as error:
            result = _raised(error, run)
        if sys.stdout is not run.console[0] or sys.stderr is not run.console[1]:
            sys.stdout, sys.stderr = run.console
            place = self.places.get("stdout") or self.places.get("stderr", "the program")
            run.stopped_by = InputError(f"{place}: this replaces the console for good; use `with redirect_stdout(…):`")
        for members, place in run.popped_sets:
            if members and run.stopped_by is None:  # to take them all is like a loop over the set
                problem = "which member pop() takes depends on the set's past, which cannot be put back"
                run.stopped_by = InputError(f"{place}: {problem}; take min() of the set, or use a list")
        if run.has_placeholders and self.watch.may_ask_for_floats:
            self.remarks["taking type() as never asked of a drawn number"] = None
        if self.held.identifiers and self.watch.may_ask_for_types:
            self.remarks["taking type() as never asked of an identifier"] = None
        if self.memory.unread.restarts != restarts:  # a bare `except` may have swallowed the news
            run.stopped_by = run.stopped_by if isinstance(run.stopped_by, ExactvatError) else StartAgain()
        if self._has_clock and self.tick is not None and not setting_up:
            self.held.seconds += self.tick
        return result, run

    def _watched(self, run: Run, call: Call) -> Any:
        profiler, tracer, collects = sys.getprofile(), sys.gettrace(), gc.isenabled()
        try:
            gc.disable()  # a collection would run finalisers that are no part of the program
            THREAD.run = run
            if self.loops.by_code or run.events is not None:
                self.trace(run)
            sys.setprofile(self.watch.listen)
            return call_user_code(call, self.held)
        finally:
            THREAD.run = None
            sys.setprofile(None)
            if profiler:
                restore_profiler(profiler)
            if run.is_traced:
                sys.settrace(tracer)
            self.memory.has_finalisers |= self.memory.unread.enabled and self.watch.has_left_cleaning_undone()
            if collects:
                gc.enable()

    def trace(self, run: Run, begun: FrameType | None = None) -> None:
        """For the rest of the run, and in a call that has just begun. It is slow, so most runs do without."""
        if not run.is_traced:
            run.is_traced = True
            sys.settrace(LoopTracer(self.loops, run).listen)
        if begun and begun.f_trace is None:
            listen: Any = sys.gettrace()
            begun.f_trace = listen(begun, "call", None)

    def once(self, state: int, call: Call, setting_up: bool) -> Any:
        """The result of one of the runs that the call can have."""
        while True:
            with self._without_loops():
                result, run = self._run(state, call, [], setting_up, sampler=sampler(0))
            self.memory.notice_changes()
            if run.stopped_by is None:
                return result
            if not isinstance(run.stopped_by, StartAgain):
                raise run.stopped_by

    def replay(self, state: int, call: Call, read: Read, draws: list[int], setting_up: bool) -> tuple[Any, int, Any]:
        """What `read` makes of the run with these draws, the next state, and the run's lines and draws."""
        result, state, run = self._single(state, call, read, [(x, None) for x in draws], setting_up)
        if len(run.taken) != len(draws):
            raise InputError(f"the step made {len(run.taken)} draws, and the script has {len(draws)}")
        return result, state, run.events

    def sample(self, state: int, call: Call, read: Read, seed: int, setting_up: bool) -> tuple[Any, int]:
        """One outcome of the law. Programs that draw alike have the same for the same seed."""
        return self._single(state, call, read, [], setting_up, seed)[:2]

    def _single(
        self, state: int, call: Call, read: Read, script: Any, setting_up: bool, seed: int | None = None
    ) -> tuple[Any, int, Run]:
        """One run: sampled if there is a seed, and otherwise by the script, with its events."""

        def attempt() -> tuple[Any, int, Run]:
            events: list[Any] | None = None if seed is not None else []
            numbers = None if seed is None else sampler(seed)
            result, run = self._run(state, call, script, setting_up, sampler=numbers, events=events)
            if run.stopped_by is not None:
                raise run.stopped_by
            self.memory.seeded = run.seeded
            return read(result), self._saved(), run

        with self._without_loops():
            return self._attempted(attempt, setting_up)

    @contextmanager
    def _without_loops(self) -> Iterator[None]:
        loops, self.loops = self.loops, Loops(looks=False)
        try:
            yield
        finally:
            self.loops = loops

    def _last_draw(self, state: int, call: Call, setting_up: bool, script: Script) -> str:
        events = self._run(state, call, script, setting_up, events=[])[1].events or []
        return str(next(place for event, place, _ in reversed(events) if event == "draw"))

    def caught(self, error: Exception) -> Raised:
        """For a call that takes the code's exceptions as its outputs."""
        if isinstance(error, ExactvatError):
            raise error
        return _raised(error, active_run("an exception"))

    def start_clock(self, run: Run) -> None:
        """Time is part of the state only if the code reads it."""
        if not self._has_clock:
            self._has_clock = True
            if not run.setting_up:
                self._restarts += 1
                run.stop(StartAgain())

    def note_native_code(self, package: str) -> None:
        self.remarks[COMPILED_CODE.format(package)] = None

    def uses_compiled_code(self) -> bool:
        """Of a library other than the trusted ones. Such code often tells a class from its subclasses."""
        return any(remark.startswith(COMPILED_CODE.partition("{}")[0]) for remark in self.remarks)

    def mask(self, reveals: bool = True) -> Callable[[str], str] | None:
        """For `value_of`: it names the identifiers in an output. Unless it `reveals`, they stay unseen afterwards."""
        if not self.held.identifiers:
            return None
        return functools.partial(identifiers.masked, self.held if reveals else copy.copy(self.held))


def _place_of(error: BaseException) -> tuple[FrameType, str]:
    """The innermost frame of the user's own that it passed, with its file and line."""
    frames = list(traceback.walk_tb(error.__traceback__))
    frame, line = next((x for x in reversed(frames) if not is_trusted(x[0].f_globals)), frames[-1])
    return frame, f"{frame.f_code.co_filename}, line {line}"


def _raised(error: Any, run: Run) -> Raised:
    (frame, place), last = _place_of(error), error.__traceback__
    while last.tb_next:
        last = last.tb_next
    on_purpose = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    run.refuse_if_from_a_stand_in(error, place)
    if isinstance(error, RecursionError) and not on_purpose:  # a real run would have had more room
        run.stopped_by = run.stopped_by or InputError(f"{place}: {_TOO_DEEP}")
    return Raised(error, place, on_purpose and last.tb_frame is frame)
