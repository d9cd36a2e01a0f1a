"""The one explorer. It lists a world wholly or to a depth, or follows one history. Each row is learnt once."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from exactvat.errors import InputError, located, quoted
from exactvat.exact.graphs.graph import Masses, Vector
from exactvat.exact.graphs.index_arrays import indices
from exactvat.exact.numbers.weight_table import ONE_ID, WeightTable
from exactvat.exact.numbers.weights import ONE, ZERO, Weight, to_fraction
from exactvat.exact.work import Work
from exactvat.model.building.python_numbers import PLAIN_NUMBERS, to_row
from exactvat.model.building.unchecked import Columns, Parts
from exactvat.model.names import NOTHING, Output, Pattern, Shown, numbered, output_names, parts_of, shown
from exactvat.model.parameters.assumptions import Condition
from exactvat.model.provenance import Provenance, Repair, RepairLog
from exactvat.model.values import name_of, names_apart
from exactvat.model.world.base import StartAgain, StepRaisedError, World, pickled_with_its_functions
from exactvat.progress import report
from exactvat.wording import row_place

Row: TypeAlias = Sequence[tuple[int, int, int]]
"""Each branch is the number of an output, of a next state, and of a weight in the explorer's table."""

ROW_WORK, BRANCH_WORK, UNLIMITED = 50, 20, 2**62


class Explorer:
    def __init__(self, world: World, name: str | None = None, assume: Sequence[Condition] = ()) -> None:
        self.world, self.name, self.assume = world, name, assume
        if isinstance(world.actions, str):
            raise InputError(f"actions is a list of actions, not the text {quoted(world.actions)}")
        self.actions = tuple(numbered(list(map(name_of, world.actions)), "action"))
        self.restarts = 0
        """How often the world had to start again. Each time, the numbers of states lose their meaning."""
        self._forget()

    def _forget(self) -> None:
        self.states: list[Hashable] = []
        self.outputs: list[Shown] = []
        self.table = WeightTable()
        self.start: dict[int, int] = {}
        """From the number of a state to that of its weight."""
        self.depth = 0
        """Every state that fewer steps than this can reach has all its rows."""
        self._layers: list[list[int]] = []
        """The states by the length of the shortest way to them. The last layer is being worked on."""
        self._layered: set[int] = set()
        self._done_in_layer = 0
        self._rows: dict[int, Row] = {}
        self._state_numbers: dict[Hashable, int] = {}
        self._output_numbers: dict[Shown, int] = {}
        self._known_weights: dict[tuple[Any, ...], tuple[list[int], Any]] = {}
        self._log, self._repairs = RepairLog(), dict[int | None, Any]()

    @property
    def closed(self) -> bool:
        return bool(self._layers) and not self._layers[-1]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Rows can be learnt only inside this. It ends early, with nothing known, if the world must start again."""
        try:
            with self.world._running():
                yield
        except StartAgain:
            self.restarts += 1
            self._forget()

    def _begin(self) -> None:
        if self._layers:
            return
        start = self.world.start
        with located("initial"):
            weights = self._weights(list(start.values()), None)
        self.start = {self._number(state): x for state, x in zip(start, weights, strict=True) if self.table.values[x]}
        self._layers.append(list(self.start))
        self._layered.update(self.start)

    def explore(self, work: Work, depth: float = math.inf, max_states: float = math.inf) -> None:
        """Breadth first, until it closes, reaches `depth` or has more than `max_states`. A later call goes on."""
        while not self._layers or not self._is_done(depth, max_states):
            with self.running():
                self._begin()
                while not self._is_done(depth, max_states):
                    self._explore_next_state(work)

    def _is_done(self, depth: float, max_states: float) -> bool:
        return self.closed or self.depth >= depth or len(self.states) > max_states

    def _explore_next_state(self, work: Work) -> None:
        layer = self._layers[-1]
        try:
            for action in range(len(self.actions)):
                self.row(layer[self._done_in_layer], action, work)
        except StepRaisedError as error:
            raise StepRaisedError(f"in step {self.depth + 1:,}, {error}") from None
        self._done_in_layer += 1
        if self._done_in_layer == len(layer):
            self._layers.append([state for state in dict.fromkeys(self._targets(layer)) if state not in self._layered])
            self._layered.update(self._layers[-1])
            self.depth, self._done_in_layer = self.depth + 1, 0

    def _targets(self, states: Iterable[int]) -> Iterator[int]:
        width = len(self.actions)
        return (x for s in states for key in range(s * width, (s + 1) * width) for _, x, _ in self._rows[key])

    def row(self, state: int, action: int, work: Work) -> Row:
        if (row := self._rows.get(key := state * len(self.actions) + action)) is not None:
            return row
        if action and state == 0 and self.world._reset_state is not None:
            return self._rows.setdefault(key, self.row(state, 0, work))
        try:
            row = self._rows[key] = self._learnt(self.world.step(self.states[state], self.world.actions[action]), key)
        except InputError as error:
            raise type(error)(f"{self._place(key)}: {error}") from None
        if len(self._rows) % 256 == 0:
            report(f"exploring: {len(self.states):,} states found, {self.depth:,} steps deep")
        work.spend(ROW_WORK + BRANCH_WORK * len(row) + self.world._extra_work())
        return row

    def _learnt(self, law: Any, key: int) -> Row:
        if not isinstance(law, Mapping) or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in law):
            raise InputError(f"step returned {quoted(law)}, not {{(output, next state): probability}}")
        if not law:
            raise InputError("no transitions, so probabilities sum to 0, not 1")
        return [
            (self._output(output), self._number(target), weight)
            for (output, target), weight in zip(law, self._weights(list(law.values()), key), strict=True)
            if self.table.values[weight]
        ]

    def _weights(self, values: list[Any], key: int | None) -> list[int]:
        """Most rows have the same few lists of probabilities, so each list is made exact once."""
        if len(values) == 1 and type(values[0]) is type(ONE) and values[0] == ONE:
            return [ONE_ID]
        kinds = tuple(map(type, values))
        signature = (*values, kinds) if PLAIN_NUMBERS.issuperset(kinds) else None
        if signature is None or (known := self._known_weights.get(signature)) is None:
            weights, literals = to_row(values)
            known = list(map(self.table.number, weights)), literals and self._log.measure(literals, weights)
            if signature is not None:
                self._known_weights[signature] = known
        if known[1]:
            self._repairs[key] = known[1]
        return known[0]

    def _number(self, state: Hashable) -> int:
        if (number := self._state_numbers.setdefault(state, len(self.states))) == len(self.states):
            self.states.append(state)
        return number

    def _output(self, output: object) -> int:
        if (number := self._output_numbers.setdefault(seen := shown(output), len(self.outputs))) == len(self.outputs):
            self.outputs.append(seen)
        return number

    def _place(self, key: int | None) -> str:
        if key is None:
            return "initial"
        state, action = divmod(key, len(self.actions))
        return row_place(self.world._state_name(self.states[state]), self.actions[action])

    def start_vector(self) -> Vector:
        self._begin()
        return {state: self.table.values[weight] for state, weight in self.start.items()}

    def knows(self, states: Iterable[int], action: int) -> bool:
        return all(state * len(self.actions) + action in self._rows for state in states)

    def images(self, vector: Vector, action: int, work: Work) -> dict[Shown, Vector]:
        """For each output that the action can give: the vector after that step."""
        images: dict[int, dict[int, Weight]] = {}
        for state, mass in vector.items():
            for output, target, weight in self.row(state, action, work):
                image = images.setdefault(output, {})
                image[target] = image.get(target, ZERO) + mass * self.table.values[weight]
        return {self.outputs[output]: image for output, image in images.items()}

    def touched_by(self, pattern: Pattern, work: Work) -> list[int]:
        """The states whose rows the probability of this word depends on. They have all their rows afterwards."""
        while True:
            with self.running():
                touched, possible = dict[int, None](), dict.fromkeys(self.start_vector())
                for action, output in pattern:
                    touched |= possible
                    rows = [[self.row(state, a, work) for a in range(len(self.actions))] for state in possible]
                    branches = [branch for row in rows for branch in row[self.actions.index(action)]]
                    fitting = {y for y in {y for y, _, _ in branches} if _may_be_named(self.outputs[y], output)}
                    possible = dict.fromkeys(target for y, target, _ in branches if y in fitting)
                return list(touched)

    def states_within(self, depth: float) -> list[int]:
        """Those that fewer than `depth` steps can reach, as far as they have their rows."""
        return [state for layer in self._layers[: int(min(depth, self.depth))] for state in layer]

    def parts(self, explored: Collection[int], known: Provenance) -> Parts:
        """The model with the rows of these states. Any state that they lead to shows nothing for ever.

        States and outputs are in the order in which they come up here, so earlier questions leave no trace.
        """
        width = len(self.actions)
        keys = [key for state in explored for key in range(state * width, (state + 1) * width)]
        rows = list(map(self._rows.__getitem__, keys))
        output, target, weight = indices([x for row in rows for branch in row for x in branch]).reshape(-1, 3).T
        source, action = divmod(indices(keys).repeat(list(map(len, rows))), width)
        states = list(dict.fromkeys(itertools.chain(self.start, target.tolist())))
        used = list(dict.fromkeys(output.tolist()))
        position, output_position = _positions(states, len(self.states)), _positions(used, len(self.outputs))
        columns = Columns(position[source], action, output_position[output], position[target], weight)
        outputs, values = output_names([self.outputs[number] for number in used])
        names = names_apart([self.world._state_name(self.states[state]) for state in states])
        rest = position[indices(sorted(set(states).difference(explored)))]
        if len(rest):
            outputs += [NOTHING] * (NOTHING not in outputs)
            columns = _with_placeholders(columns, rest.tolist(), width, outputs.index(NOTHING))
        provenance = replace(
            self.provenance(known, (None, *keys)),
            values={name: value for name, value in values.items() if value.exact_name},
            unexplored=tuple(names[state] for state in sorted(rest.tolist())),
        )
        start = Masses(position[indices(list(self.start))], indices(list(self.start.values())))
        parts = Parts(names, self.actions, outputs, columns, start, self.table, self.name, distinct_states=True)
        reset = None if self.world._reset_state is None else names[0]
        return replace(parts, assume=self.assume, provenance=provenance, reset=reset)

    def provenance(self, known: Provenance, rows: Iterable[int | None] | None = None) -> Provenance:
        """With the repairs of these rows, or of all that are explored. None stands for the start."""
        known = self.world._provenance(known)
        repairs = (self._repair(key) for key in (self._repairs if rows is None else rows) if key in self._repairs)
        rounding = max(known.rounding, to_fraction(self._log.rounding))
        return replace(known, repairs=(*known.repairs, *repairs), rounding=rounding)

    def __reduce__(self) -> tuple[Any, ...]:
        """What was explored can be found again."""
        return pickled_with_its_functions(Explorer, self.world, self.name, self.assume)

    def _repair(self, key: int | None) -> Repair:
        return Repair(self._place(key), to_fraction(self._repairs[key]))


def _may_be_named(output: Shown, name: Output | None) -> bool:
    return name is None or parts_of(name) in (
        (output.observation.name, output.reward),
        (output.observation.exact_name, output.reward),
    )


def _positions(numbers: list[int], count: int) -> Any:
    position = indices([-1]).repeat(count)
    position[numbers] = range(len(numbers))
    return position


def _with_placeholders(columns: Columns, states: list[int], actions: int, output: int) -> Columns:
    loops = indices([(state, action, output, state, ONE_ID) for state in states for action in range(actions)])
    return Columns(*(np.concatenate(pair) for pair in zip(columns, loops.T, strict=True)))
