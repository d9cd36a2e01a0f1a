"""A program that runs in this process: the exact law of its beginning and of each step, in numbered states."""

from __future__ import annotations

import contextlib
import linecache
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from exactvat.errors import ExactvatError, InputError
from exactvat.exact.numbers.weights import ONE, Weight
from exactvat.model.execution import growth
from exactvat.model.execution.counters import Counters
from exactvat.model.execution.loops import CHECKPOINT, Loops
from exactvat.model.execution.machine import Held, Machine, Raised
from exactvat.model.names import Rewarded, Shown, shown
from exactvat.model.values import HasNoValue, Value, value_of
from exactvat.model.world.base import StartAgain, StepRaisedError
from exactvat.sources.programs.importing import Imports
from exactvat.sources.programs.interfaces import Interface, Response, interface_of
from exactvat.sources.programs.records import record_of
from exactvat.sources.programs.responses import Values, exact_reward
from exactvat.sources.programs.summaries import Summaries


@dataclass(frozen=True)
class Recipe:
    factory: Callable[[], Any]
    actions: Any = None
    state: Callable[[Any], Any] | None = None
    observe: Callable[[Any], Any] | None = None
    loop_state: Callable[[Any], Any] | None = None
    tick: Fraction | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The reading options that `from_program` was given. They still hold when `py:` names its result."""


class Outcome(NamedTuple):
    """All that one call shows."""

    observation: Value
    reward: Fraction | int = 0
    terminated: bool = False
    truncated: bool = False
    info: Value | str | None = None
    """Text is the reason why it has no value, which matters only if it is compared."""
    raised: bool = False


class Facts(NamedTuple):
    """What is known of a program once it is built."""

    name: str
    actions: list[str]
    shows_first: bool
    is_environment: bool
    time_limit: int | None
    limit_is_outermost: bool
    goes_on_after_ending: bool
    options: dict[str, Any]

    def is_last(self, outcome: Outcome) -> bool:
        return outcome.raised or self.ends_with(outcome)

    def ends_with(self, step: Outcome | Response) -> bool:
        return (step.terminated or step.truncated) and not self.goes_on_after_ending


Row: TypeAlias = dict[tuple[Outcome, int], Weight]
"""From an outcome and the next state to their probability."""
Events: TypeAlias = list[tuple[str, str, str]]
WARMING_STEPS = 24
BEGINNING = -1
"""In place of a state: the constructor, if it draws, and `reset`."""


class Program:
    """Where a method takes `limited`, that says whether the program's own time limit is left in force."""

    def __init__(self, recipe: Recipe, imports: Imports | None = None) -> None:
        self._recipe, self._imports = recipe, imports
        self._machine = Machine(recipe.actions, recipe.state, recipe.observe, recipe.loop_state, tick=recipe.tick)
        self._values = Values()
        self._rows: dict[tuple[int, int, bool], Row] = {}
        self._generation = 0
        with self.running():
            self._recipe = replace(recipe, factory=self._machine.memory.stand_in(recipe.factory))
            self._is_built = self._machine.construct(self._recipe.factory)
            self._interface, self._facts = self._examine()
            self._machine.is_last = lambda shown: self._facts.is_last(shown[0])
            if recipe.loop_state:
                self._machine.loops = Loops(summarise=self._loop_summary)
            self._machine.use(self._interface.actions)
            self._summaries, self._counters = self._new_summaries(), Counters(self._machine)
            self._warm_up()

    def _warm_up(self) -> None:
        """A few sampled steps show most of what the code reads, which spares starting again after costly exact ones."""
        state, count = BEGINNING, len(self._facts.actions)
        for turn in range(WARMING_STEPS if count else 0):
            try:
                ((outcome, state),) = self.sample(state, turn % count, False, self.generation(), turn)[0]
            except StartAgain:
                state = BEGINNING
            except ExactvatError:  # a question that gets this far meets it again
                break
            else:
                state = BEGINNING if outcome.raised or outcome.terminated or outcome.truncated else state

    def _loop_summary(self, held: Held) -> Value:
        assert self._recipe.loop_state
        return self._values.of(self._interface.summary(held.root, self._recipe.loop_state))

    def _new_summaries(self) -> Summaries | None:
        return self._recipe.state and Summaries(self._exact_row, self._facts, self._machine)

    def _examine(self) -> tuple[Interface, Facts]:
        """One run of the beginning tells the actions, and whether something is seen before the first."""
        machine = self._machine

        def build(held: Held) -> None:
            held.root = held.root if self._is_built else self._recipe.factory()

        def begin(held: Held) -> bool:
            build(held)
            return interface.reset(held.root, True).observation is not None

        def once(call: Callable[[Held], Any]) -> Any:
            if isinstance(result := machine.once(0, call, setting_up=True), Raised):
                raise InputError(f"{result.place}: starting the program raised {result.error!r}") from result.error
            return result

        once(build)
        interface = interface_of(program := machine.held.root, self._recipe.actions)
        spec = getattr(program.unwrapped, "spec", None) if interface.is_environment else None
        name = getattr(spec, "id", type(program).__name__)
        shows_first = interface.is_environment or once(begin)
        return interface, Facts(
            name,
            interface.names,
            shows_first,
            interface.is_environment,
            interface.time_limit,
            interface.limit_is_outermost,
            interface.goes_on_after_ending,
            self._recipe.options,
        )

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with self._imports.active() if self._imports else contextlib.nullcontext(), self._machine.running():
            yield

    def facts(self) -> Facts:
        return self._facts

    def generation(self) -> int:
        return self._machine.generation

    def row(self, state: int, action: int, limited: bool, generation: int) -> tuple[Row, int]:
        """With the work that it took."""
        self._check(generation)
        if (key := (state, action, limited)) not in self._rows:
            if self._summaries:
                self._rows[key] = self._summaries.row(*key)
            else:
                self._rows[key] = {(outcome, target): p for ((outcome, _), target), p in self._exact_row(*key).items()}
        return self._rows[key], self._machine.work_done()

    def sample(self, state: int, action: int, limited: bool, generation: int, seed: int) -> tuple[Row, int]:
        """As `row`, but with one branch, from a single run."""
        self._check(generation)
        call, read = self._call(state, action, limited), self._reader(state, [])
        (outcome, _), target = self._machine.sample(max(state, 0), call, read, seed, state == BEGINNING)
        return {(outcome, target): ONE}, self._machine.work_done()

    def _check(self, generation: int) -> None:
        """The numbers of states hold for one generation of the machine. A caller with older ones starts again."""
        if self._generation != self._machine.generation:
            self._generation, self._rows, self._summaries = self._machine.generation, {}, self._new_summaries()
            self._counters = Counters(self._machine)
        if generation != self._generation:
            raise StartAgain

    def _exact_row(self, state: int, action: int, limited: bool) -> dict[Any, Weight]:
        """From ((outcome, summary of the next state), next state) to its probability."""
        if state == BEGINNING:
            return self._by_running(state, action, limited)
        return self._counters.law(state, (action, limited), lambda: self._by_running(state, action, limited))

    def _by_running(self, state: int, action: int, limited: bool) -> dict[Any, Weight]:
        failures: list[Raised] = []
        call, read = self._call(state, action, limited), self._reader(state, failures)
        law = self._machine.law(max(state, 0), call, read, setting_up=state == BEGINNING)
        if failures and all(outcome.raised for (outcome, _), _ in law):
            raise _failure(failures[0])
        return law

    def _call(self, state: int, action: int, limited: bool) -> Callable[[Held], Any]:
        recipe, interface = self._recipe, self._interface

        def call(held: Held) -> tuple[Any, Any]:
            if state != BEGINNING:
                response = self._step(held, interface.actions[action], limited)
            else:
                held.root = held.root if self._is_built else recipe.factory()
                response = interface.reset(held.root, limited)
            if recipe.observe and (state != BEGINNING or self._facts.shows_first) and type(response) is Response:
                response = response._replace(observation=recipe.observe(response.observation))
            return response, recipe.state and interface.summary(held.root, recipe.state)

        return call

    def _step(self, held: Held, action: Any, limited: bool) -> Any:
        if not self._interface.makes_calls:
            return self._interface.step(held.root, action, limited)
        try:
            return self._interface.step(held.root, action, limited)
        except Exception as error:
            return self._machine.caught(error)

    def _reader(self, state: int, failures: list[Raised]) -> Callable[[Any], Hashable]:
        """From what `_call` gave to the outcome and the summary. Uncaught exceptions are added to `failures`."""

        def read(result: Any) -> tuple[Outcome, Value | None]:
            if isinstance(result, Raised):
                if not result.on_purpose or (state == BEGINNING and not self._facts.shows_first):
                    raise _failure(result)
                failures.append(result)
                return Outcome(self._shown_error(result), raised=True), None
            response, summary = result
            ends = type(response) is Response and self._facts.ends_with(response)
            summary = None if summary is None or ends else self._values.of(summary)
            if isinstance(response, Raised):  # by one of the user's calls, so it is an output like any other
                return Outcome(self._shown_error(response)), summary
            try:
                if state == BEGINNING and not self._facts.shows_first and response.observation is not None:
                    raise InputError("reset returns an output only by chance; let it always return one, or never")
                return self._outcome(response), summary
            except InputError as error:
                place = self._machine.definitions.get("reset" if state == BEGINNING else "step", "its output")
                raise InputError(f"{place}: {error}") from None

        return read

    def _shown_error(self, raised: Raised) -> Value:
        error = value_of(raised.error, self._machine.mask())
        return Value(f"raises {error.name}", f"raises {error.exact_name}", error.contents)

    def _outcome(self, response: Response) -> Outcome:
        mask, info = self._machine.mask(), response.info
        if type(seen := response.observation) in (Rewarded, Shown):
            observation, reward = shown(seen, mask)
        else:
            observation, reward = self._values.of(seen, mask), 0
        if issubclass(type(response.reward), HasNoValue):
            raise InputError(response.reward._problem())
        reward += exact_reward(response.reward)
        if info is not None and (type(info) is not dict or info):
            try:
                info = self._values.of(info, self._machine.mask(reveals=False))
            except InputError as error:
                info = str(error)
        return Outcome(observation, reward, response.terminated, response.truncated, info or None)

    def draws(
        self, state: int, action: int, limited: bool, outcome: Outcome, target: int | None
    ) -> tuple[list[int], int] | None:
        """How the draws of a step must fall to give this outcome and target, or any target if that is None.

        With them comes the state that they lead to, which may only share its summary with the target.
        The result is None if every such run goes through a cap on tries.
        """
        call, read = self._call(state, action, limited), self._reader(state, [])
        for ((found, summary), number), script in self._machine.scripts(max(state, 0), call, read, state == BEGINNING):
            reached = self._summaries.standing_for(summary) if self._summaries else number
            skips_tries = any(index for index, chances in script if chances == CHECKPOINT)
            if found == outcome and target in (None, reached) and not skips_tries:
                return [index for index, chances in script if chances != CHECKPOINT], number
        return None

    def replay(self, steps: Sequence[tuple[int, list[int]]], limited: bool) -> list[tuple[Outcome, Events]]:
        """Run the beginning and then each action, with these draws. It gives what each showed, and its events."""
        linecache.checkcache()
        while True:
            with contextlib.suppress(StartAgain):
                state, results = BEGINNING, []
                for action, draws in steps:
                    call, read, begins = self._call(state, action, limited), self._reader(state, []), state == BEGINNING
                    (outcome, _), state, events = self._machine.replay(max(state, 0), call, read, draws, begins)
                    results.append((outcome, events))
                return results

    def construction(self) -> Events:
        """The lines of a constructor that is no part of the beginning, found by making a spare object."""

        def make_spare(held: Held) -> None:
            self._recipe.factory()

        if self._is_built:
            with contextlib.suppress(ExactvatError, StartAgain):  # it is only a guide
                events = self._machine.replay(0, make_spare, lambda _: None, [], True)[2]
                return [("built", place, text) for _, place, text in dict.fromkeys(events)]
        return []

    def state_names(self, states: Sequence[int]) -> list[str]:
        return [growth.state_name(self._machine, state) for state in states]

    def growth(self, states: Sequence[int]) -> str:
        return growth.growing(self._machine, states)

    def remarks(self) -> list[str]:
        assumed = ["assuming that its summary of the state loses nothing"] if self._recipe.state else []
        assumed += ["assuming that its summary inside loops loses nothing"] if self._recipe.loop_state else []
        return sorted({*self._machine.remarks, *(self._imports.remarks if self._imports else ())}) + assumed

    @property
    def files(self) -> dict[str, str | None]:
        """The source files that have run, each with its module."""
        return self._machine.files

    def record(self) -> dict[str, Any]:
        return record_of({**(self._imports.files if self._imports else {}), **self.files})


def _failure(raised: Raised) -> InputError:
    remedy = "if an agent is meant to see that, map each action to a call, as in actions={'get': lambda x: x.get()}"
    return StepRaisedError(f"{raised.place}: the program raised {raised.error!r}; {remedy}")
