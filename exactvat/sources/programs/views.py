"""A program as a world. What the agent sees depends on the options, and on whether the other side is code."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from exactvat.errors import InputError
from exactvat.exact.numbers.weights import ONE, ZERO, Weight
from exactvat.model.names import Shown, number_of, numbered, with_reward
from exactvat.model.provenance import Provenance
from exactvat.model.transducer import Transducer
from exactvat.model.values import Group, Value
from exactvat.model.world.base import Law, Special, StartAgain, pickled_with_its_functions
from exactvat.model.world.code import Code, Run
from exactvat.sources.options import Reading
from exactvat.sources.programs.gym import TERMINATED, TRUNCATED
from exactvat.sources.programs.program import BEGINNING, Facts, Outcome, Program, Recipe, Row
from exactvat.wording import option

CHECKED_AT_ONCE = 200_000
"""Units of work on loading a program, so that what cannot be read is refused then."""


@dataclass
class Origin:
    """Where a program comes from. All its worlds share it, and so run each step once between them."""

    opener: Callable[[], Program]
    source: str | None
    """A name by which `load` finds it again."""
    arguments: str = ""
    name: str | None = None
    recipe: Recipe | None = None
    """If it was given to `from_program`."""

    @functools.cached_property
    def program(self) -> Program:
        return self.opener()

    @functools.cached_property
    def facts(self) -> Facts:
        return self.program.facts()

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_with_its_functions(Origin, self.opener, self.source, self.arguments, self.name, self.recipe)


class View(NamedTuple):
    types: bool = False
    """Whether an environment's observations keep their types. Against a file, they are only names."""
    info: bool = False
    time_limit: bool = False


class _Ended(NamedTuple):
    """After the end of an episode, its last observation shows for ever."""

    observation: Value


class _Branch(NamedTuple):
    output: Shown
    state: Any
    probability: Weight
    outcome: Outcome
    number: int
    """The program's own for the next state."""


class ProgramWorld(Code):
    """A state is the program's number for it, with the steps taken if a clock is added for the time limit."""

    def __init__(self, origin: Origin, reading: Reading, view: View) -> None:
        self.origin, self.reading, self.view = origin, reading, view
        self._generation: int | None = None
        self._work, self._has_info = 0, False
        self._outputs: dict[Outcome, Shown] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return ProgramWorld, (self.origin, self.reading, self.view)

    def model(self, checked: bool = False, like: Provenance | None = None) -> Transducer:
        """`like` names its file."""
        facts, reading = self.origin.facts, self.reading
        if checked and reading.time_limit and facts.time_limit is None and facts.is_environment:
            raise InputError("the environment has no time limit to model")
        known = replace(
            Provenance(*((like.file, like.sha256, like.format) if like else ())),
            ignore_rewards=reading.ignore_rewards,
            no_first_observation=reading.no_first_observation and facts.shows_first,
            choices=reading.stated("time_limit", "ignore_time_limit", "ignore_info", "tick", "python"),
        )
        return Transducer._of_program(self, self.origin.name or facts.name, known, CHECKED_AT_ONCE * checked)

    @property
    def actions(self) -> Sequence[str]:  # type: ignore[override]
        return self.origin.facts.actions

    @property
    def _reset_state(self) -> Special | None:  # type: ignore[override]
        return Special.BEFORE_RESET if self.origin.facts.shows_first and not self.reading.no_first_observation else None

    @property
    def start(self) -> Mapping[Any, Any]:
        if self._reset_state is not None:
            return {self._reset_state: ONE}
        start: dict[Any, Weight] = {}
        for (_, state), p in self.step(Special.BEFORE_RESET, self.actions[0]).items():
            start[state] = start.get(state, ZERO) + p
        return start

    def step(self, state: Any, action: str) -> Law:
        if type(state) is _Ended:
            return {(Shown(state.observation), state): ONE}
        law: dict[Any, Weight] = {}
        for output, target, p, _, _ in self._branches(state, action):
            branch = output, target
            law[branch] = law[branch] + p if branch in law else p
        return law

    def _branches(self, state: Any, action: str, seed: int | None = None) -> list[_Branch]:
        """With a seed, only one that is sampled."""
        facts = self.origin.facts
        number, taken = (BEGINNING, -1) if state is Special.BEFORE_RESET else state
        clock = taken + 1 if self.view.time_limit and facts.time_limit and not self._runs_own_limit else 0
        runs_out, branches = clock == facts.time_limit, []
        for (outcome, target), p in self._row(number, action, seed).items():
            seen = outcome._replace(truncated=True) if runs_out else outcome
            output = self._outputs.get(seen) or self._outputs.setdefault(seen, self._shown(seen))
            ends = runs_out or facts.is_last(seen)
            branches.append(
                _Branch(output, _Ended(output.observation) if ends else (target, clock), p, outcome, target)
            )
        return branches

    def _row(self, number: int, action: str, seed: int | None) -> Row:
        program = self.origin.program
        if self._generation is None:
            self._generation = program.generation()
        asked = number, self._action_number(number, action), self._runs_own_limit, self._generation
        try:
            row, work = program.row(*asked) if seed is None else program.sample(*asked, seed)
        except StartAgain:
            self._generation = program.generation()
            raise
        self._work += work
        return row

    def _action_number(self, number: int, action: str) -> int:
        return 0 if number == BEGINNING else self.actions.index(action)

    @property
    def _runs_own_limit(self) -> bool:
        """A clock that is added here is far cheaper, but is right only if no wrapper reacts to the limit."""
        return self.view.time_limit and not self.origin.facts.limit_is_outermost

    def _shown(self, outcome: Outcome) -> Shown:
        value, ending = outcome.observation, TERMINATED * outcome.terminated + TRUNCATED * outcome.truncated
        name, exact, contents = value.name + ending, value.exact_name + ending, value.contents
        self._has_info |= outcome.info is not None
        if self.view.info and (info := outcome.info) is not None:
            if isinstance(info, str):
                raise InputError(f"in info: {info}; or leave info out with {option('ignore_info', True)}")
            exact += f" with info {info.exact_name}"
            contents = Group("", ("observation=", "info="), (contents, info.contents), "")
        elif self.origin.facts.is_environment and not self.view.types and isinstance(contents, str):
            exact = ""
        return Shown(Value(name, exact, contents), 0 if self.reading.ignore_rewards else outcome.reward)

    def _state_name(self, state: Any) -> str:
        if type(state) is _Ended:
            return state.observation.name
        if state is Special.BEFORE_RESET:
            return str(state)
        (name,) = self.origin.program.state_names([state[0]])
        return f"{name}@{state[1]}" if self.view.time_limit and not self._runs_own_limit else name

    def _running(self) -> contextlib.AbstractContextManager[object]:
        return self.origin.program.running()

    def _extra_work(self) -> int:
        work, self._work = self._work, 0
        return work

    def _growth(self, states: Sequence[Any]) -> str:
        return self.origin.program.growth([state[0] for state in states if type(state) is tuple])

    def _provenance(self, known: Provenance) -> Provenance:
        limit, program = self.origin.facts.time_limit, self.origin.program
        remarks = [f"without its time limit of {limit} steps"] * bool(limit and not self.view.time_limit)
        remarks += ["without its info"] * (self._has_info and not self.view.info and not self.reading.ignore_info)
        record = {"arguments": self.origin.arguments, **program.record(), "compares": self._compared()}
        return replace(known, remarks=(*remarks, *program.remarks()), program={k: x for k, x in record.items() if x})

    def _compared(self) -> list[str]:
        return [name for name, is_on in self.view._asdict().items() if is_on]

    def comparing(self, parts: Sequence[str], like: Provenance) -> Transducer:
        view = View(*(name in parts for name in View._fields))
        return ProgramWorld(self.origin, self.reading, view).model(like=like)

    def afresh(self, like: Provenance) -> Transducer:
        return ProgramWorld(replace(self.origin), self.reading, self.view).model(like=like)

    def with_options(self, like: Provenance, **options: Any) -> Transducer:
        return ProgramWorld(self.origin, replace(self.reading, **options), self.view).model(like=like)

    @property
    def time_limit(self) -> tuple[float, bool]:
        limit = None if self.reading.ignore_time_limit else self.origin.facts.time_limit
        return math.inf if limit is None else limit - (self._reset_state is None), self.origin.facts.limit_is_outermost

    @property
    def compares_info(self) -> bool:
        return not self.reading.ignore_info

    def episode(self, seed: int, choose: Callable[[Shown | None], str], length: int) -> list[tuple[str, Shown]]:
        steps: list[tuple[str, Shown]] = []
        with contextlib.suppress(StartAgain), self._running():
            state: Any = self._reset_state or self._branches(Special.BEFORE_RESET, "", seed - 1)[0].state
            while len(steps) < length and type(state) is not _Ended:
                action = choose(steps[-1][1] if steps else None)
                output, state, *_ = self._branches(state, action, seed + len(steps))[0]
                steps.append((action, output))
        return steps

    def run_through(self, path: Sequence[tuple[Any, str, Shown, Any]]) -> Run | None:
        if (script := self._script(path)) is None:
            return None
        results = self.origin.program.replay(script, self.view.time_limit)
        events = [events for _, events in results]
        events[0] = [*self.origin.program.construction(), *events[0]]
        options: dict[str, Any] = dict(self.reading.stated("tick", "python"))
        if self.view.time_limit and self.origin.facts.time_limit:
            options["time_limit"] = True
        return Run(
            self.origin.source,
            options,
            actions=[None, *(self.actions[index] for index, _ in script[1:])],
            draws=[draws for _, draws in script],
            outputs=[self._in_full(outcome) for outcome, _ in results],
            events=events,
        )

    def _script(self, path: Sequence[tuple[Any, str, Shown, Any]]) -> list[tuple[int, list[int]]] | None:
        """The number of each action, and how its draws must fall."""
        if self._reset_state is None:  # the beginning is no step of the world, but it still has its draws
            beginning = next(x for x in self._branches(Special.BEFORE_RESET, "") if x.state == path[0][0])
            path = [(Special.BEFORE_RESET, "", beginning.output, beginning.state), *path]
        script, number = [], BEGINNING
        for state, action, output, target in path:
            if type(state) is _Ended:
                break
            taken = next(x for x in self._branches(state, action) if (x.output, x.state) == (output, target))
            index, wanted = self._action_number(number, action), None if type(target) is _Ended else taken.number
            if (found := self.origin.program.draws(number, index, self._runs_own_limit, taken.outcome, wanted)) is None:
                return None
            draws, number = found
            script.append((index, draws))
        return script

    def replayed(self, steps: Sequence[tuple[str | None, Sequence[int]]]) -> list[str]:
        if not steps or steps[0][0] is not None:
            raise InputError("the steps start with the program's beginning, as in (None, [])")
        numbers = numbered(self.actions, "action")
        indices = [0, *(number_of(str(action), numbers, "action") for action, _ in steps[1:])]
        script = [(index, list(draws)) for index, (_, draws) in zip(indices, steps, strict=True)]
        with self._running():
            return [self._in_full(outcome) for outcome, _ in self.origin.program.replay(script, self.view.time_limit)]

    def _in_full(self, outcome: Outcome) -> str:
        """As a replay shows it: whatever the options are, with its reward, its types and its info."""
        view = View(types=True, info=isinstance(outcome.info, Value))
        output = ProgramWorld(self.origin, Reading(), view)._shown(outcome)
        return str(with_reward(output.observation.exact_name, output.reward))
