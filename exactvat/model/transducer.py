"""The stochastic transducer."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactvat.errors import InputError, located, quoted
from exactvat.exact.arrays import Ints, indices
from exactvat.exact.graph import Graph
from exactvat.exact.table import WeightTable
from exactvat.exact.weights import Number, Point, Weight, substituted, to_number, total
from exactvat.model import builders
from exactvat.model.builders import Names, Step, Transition
from exactvat.model.conditions import Condition, parse_conditions
from exactvat.model.names import Output, Word, numbered, parts_of, to_output, unknown_name, with_reward
from exactvat.model.parts import Columns, Parts, looked_up
from exactvat.model.phrases import counted, listed, written_point
from exactvat.model.provenance import Provenance
from exactvat.model.sampling import Lottery
from exactvat.model.validation import checked_graph, checked_parameters
from exactvat.model.values import to_constant


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Transducer:
    """A world model. In each step the agent picks an action, and the world draws an output and its next state.

    A transition is `(state, action, output, next state, probability)`, and `initial` is a state or a distribution.
    Names may be any hashable values and are kept as their `str`. A probability is an integer, `Fraction`, float, text
    or sympy expression. Every state's probabilities under every action must sum to 1.

    >>> coin = Transducer([("s", "flip", "heads", "s", "p"), ("s", "flip", "tails", "s", "1 - p")], "s")
    >>> coin.probability([("flip", "heads"), ("flip", "tails")])
    -p**2 + p
    >>> coin.substitute({"p": "1/3"}).probability([("flip", "tails")])
    Fraction(2, 3)
    """

    name: str | None
    states: tuple[str, ...]
    actions: tuple[str, ...]
    outputs: tuple[Output, ...]
    parameters: tuple[str, ...]
    assume: tuple[Condition, ...]
    discount: Fraction | None
    """Kept from the source for information. It is no part of the interface."""
    provenance: Provenance

    # The integer form that the algorithms read. A letter is a pair of action and output.
    graph: Graph
    letter_action: Ints
    letter_output: Ints

    def __init__(
        self,
        transitions: Iterable[Transition],
        initial: object,
        *,
        states: Names = None,
        actions: Names = None,
        outputs: Names = None,
        name: str | None = None,
        assume: Iterable[object] = (),
    ) -> None:
        parts = builders.collect(transitions, initial, states, actions, outputs)
        with located("assume"):
            texts = [assume] if isinstance(assume, str) else assume
            conditions = [condition for text in texts for condition in parse_conditions(str(text))]
        self._assemble(replace(parts, name=name, assume=conditions))

    @classmethod
    def from_function(
        cls,
        step: Step,
        initial: object,
        actions: Iterable[Any],
        *,
        name: str | None = None,
        assume: Iterable[object] = (),
        max_states: int = 1_000_000,
    ) -> Transducer:
        """Explore `step(state, action) -> {(output, next state): probability}` from `initial`.

        >>> def step(lit, action):
        ...     return {(lit, not lit): 0.9, (lit, lit): 0.1} if action == "press" else {(lit, lit): 1}
        >>> Transducer.from_function(step, False, ["press", "wait"], name="lamp")
        <Transducer 'lamp': 2 states, 2 actions, 2 outputs, 6 transitions>
        """
        actions = list(actions)
        numbered([str(action) for action in actions], "action")
        transitions = builders.explore(step, initial, actions, max_states)
        return cls(transitions, initial, actions=actions, name=name, assume=assume)

    @classmethod
    def from_array(
        cls,
        array: Any,
        initial: Iterable[Any],
        *,
        states: Names = None,
        actions: Names = None,
        outputs: Names = None,
        name: str | None = None,
    ) -> Transducer:
        """From `T[action, output, state, next state]` and a start vector. Names default to "0", "1", ..."""
        return cls.from_parts(replace(builders.from_array(array, initial, states, actions, outputs), name=name))

    @classmethod
    def from_parts(cls, parts: Parts) -> Transducer:
        """The way in for readers, which deliver integer columns."""
        model = object.__new__(cls)
        model._assemble(parts)
        return model

    def _assemble(self, parts: Parts) -> None:
        graph, letter_action, letter_output = checked_graph(parts)
        vars(self).update(
            name=parts.name,
            states=tuple(parts.states),
            actions=tuple(parts.actions),
            outputs=tuple(parts.outputs),
            parameters=tuple(checked_parameters(parts, graph)),
            assume=tuple(parts.assume),
            discount=parts.discount,
            provenance=parts.provenance,
            graph=graph,
            letter_action=letter_action,
            letter_output=letter_output,
        )

    def _unchecked(self, **changes: object) -> Transducer:
        """A copy with changes that are valid by construction."""
        model = object.__new__(Transducer)
        vars(model).update({field: getattr(self, field) for field in self.__dataclass_fields__}, **changes)
        return model

    def with_graph(self, graph: Graph, states: tuple[str, ...]) -> Transducer:
        """For constructions whose `graph` has this model's letters and is a valid model by the way that it was made."""
        return self._unchecked(graph=graph, states=states, provenance=self.provenance.derived())

    def parts(self) -> Parts:
        source, letter, target, weight = self.graph.edges
        columns = Columns(source, self.letter_action[letter], self.letter_output[letter], target, weight)
        details = self.name, self.parameters, self.assume, self.discount, self.provenance
        return Parts(self.states, self.actions, self.outputs, columns, self.graph.start, self.graph.table, *details)

    def __repr__(self) -> str:
        return f"<Transducer{f' {self.name!r}' if self.name else ''}: {self.sizes}>"

    def __eq__(self, other: object) -> bool:
        """Whether names and transitions are the same. To compare behaviour, use `equivalent`."""
        return isinstance(other, Transducer) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash((self.states, self.actions, self.outputs, self.transition_count))

    def _content(self) -> tuple[object, ...]:
        names = self.states, self.actions, self.outputs, self.parameters, self.assume
        return names, self.graph.start_vector(), list(self.rows(self.outputs, self.graph.table.values))

    @property
    def sizes(self) -> str:
        counts = len(self.states), len(self.actions), len(self.outputs), self.transition_count
        return ", ".join(map(counted, counts, ("state", "action", "output", "transition")))

    @property
    def transition_count(self) -> int:
        return self.graph.edge_count

    @property
    def observations(self) -> tuple[str, ...]:
        """The outputs without their rewards."""
        return tuple(dict.fromkeys(parts_of(output)[0] for output in self.outputs))

    @property
    def initial(self) -> dict[str, Number]:
        return {self.states[state]: to_number(mass) for state, mass in self.graph.start_vector().items()}

    @property
    def transitions(self) -> list[Transition]:
        return list(self.rows(self.outputs, [to_number(weight) for weight in self.graph.table.values]))

    def rows(self, outputs: Sequence[Any], weights: Sequence[Any]) -> Iterator[Transition]:
        """The transitions, with these stand-ins for the outputs and for the table of weights."""
        names = self.states, self.actions, outputs, self.states, weights
        source, action, output, target, weight = (
            map(values.__getitem__, column.tolist()) for values, column in zip(names, self.parts().columns, strict=True)
        )
        return zip(source, action, output, target, weight, strict=True)

    def to_array(self) -> NDArray[np.object_]:
        """`T[action, output, state, next state]`, with exact entries."""
        source, action, output, target, weight = self.parts().columns
        array = np.full((len(self.actions), len(self.outputs), len(self.states), len(self.states)), Fraction(0))
        array[action, output, source, target] = np.array([to_number(x) for x in self.graph.table.values])[weight]
        return array

    def letter(self, number: int) -> tuple[str, Output]:
        return self.actions[self.letter_action[number]], self.outputs[self.letter_output[number]]

    @functools.cached_property
    def _letter_numbers(self) -> dict[tuple[str, Output], int]:
        return {self.letter(number): number for number in range(self.graph.letters)}

    def probability(self, word: Iterable[tuple[object, object]]) -> Number:
        """The probability of a word's outputs, given its actions. An output that the model lacks has probability 0."""
        steps = tuple((str(action), to_output(output)) for action, output in word)
        for action, output in set(steps).difference(self._letter_numbers):
            if action not in self.actions:
                raise unknown_name("action", action, self.actions)
            if output not in self.outputs and any(output == str(known) for known in self.outputs):
                raise InputError(f"give the output {quoted(output)} as Rewarded(observation, reward)")
        return to_number(self.weight_of(steps))

    def weight_of(self, word: Word) -> Weight:
        letters = (self._letter_numbers.get(step, -1) for step in word)
        return total(self.graph.after(self.graph.start_vector(), letters).values())

    def sample(
        self,
        policy: Iterable[object] | Callable[[Word], object] | None = None,
        steps: int | None = None,
        *,
        seed: int,
    ) -> Word:
        """Run one episode. `policy` lists the actions or maps the history to one; by default they are uniform.

        >>> from exactvat import zoo
        >>> zoo.delay().sample("101", seed=0)
        (('1', '0'), ('0', '1'), ('1', '0'))
        """
        if self.parameters:
            raise InputError(f"sampling needs values for the parameters {listed(self.parameters)}; use substitute")
        if steps is None and not isinstance(policy, Iterable):
            raise InputError("sampling needs a list of actions or a number of steps")
        rng, start, numbers = random.Random(seed), self.graph.start_vector(), numbered(self.actions, "action")
        history: list[tuple[str, Output]] = []

        def choices() -> Iterator[object]:
            if isinstance(policy, Iterable):
                yield from policy
                return
            while True:
                yield policy(tuple(history)) if policy else rng.choice(self.actions)

        @functools.cache
        def branches(state: int, action: str) -> Lottery[tuple[tuple[str, Output], int]]:
            if action not in numbers:
                raise unknown_name("action", action, numbers)
            row = [edge for edge in self.graph.row(state) if self.letter_action[edge[0]] == numbers[action]]
            return Lottery([(self.letter(letter), target) for letter, target, _ in row], [edge[2] for edge in row])

        state = Lottery(list(start), list(start.values())).draw(rng)
        for action in itertools.islice(choices(), steps):
            letter, state = branches(state, str(action)).draw(rng)
            history.append(letter)
        return tuple(history)

    def substitute(self, values: Mapping[Any, object]) -> Transducer:
        """Fix some or all of the parameters."""
        point = {}
        for name, value in values.items():
            if str(name) not in self.parameters:
                raise unknown_name("parameter", name, self.parameters)
            with located(f"parameter {name}"):
                point[str(name)] = to_constant(value)
        with located(f"at {written_point(point)}"):
            return self._at(point) if point else self

    def _at(self, point: Point) -> Transducer:
        remaining = [condition.at(point) for condition in self.assume]
        if False in remaining:
            raise InputError(f"the assumption {self.assume[remaining.index(False)]} fails")
        parts, table = self.parts(), WeightTable()
        try:
            number = table.numbers(substituted(weight, point) for weight in parts.table.values)
        except ZeroDivisionError as error:
            raise InputError(str(error)) from None
        fixed = tuple(sorted([*self.provenance.fixed, *((name, str(value)) for name, value in point.items())]))
        return Transducer.from_parts(
            replace(
                parts,
                columns=parts.columns._replace(weight=number[parts.columns.weight]),
                start=parts.start._replace(weight=number[parts.start.weight]),
                table=table,
                parameters=[name for name in self.parameters if name not in point],
                assume=[condition for condition in remaining if isinstance(condition, Condition)],
                provenance=replace(self.provenance, fixed=fixed),
            )
        )

    def without_rewards(self) -> Transducer:
        """The model whose outputs are the observations alone."""
        parts, observations = self.parts(), self.observations
        bare = [parts_of(output)[0] for output in self.outputs]
        number = looked_up(bare, numbered(observations, "output"), "output", "outputs")
        columns = parts.columns._replace(output=number[parts.columns.output])
        provenance = replace(self.provenance, ignore_rewards=True)
        return Transducer.from_parts(replace(parts, outputs=observations, columns=columns, provenance=provenance))

    def renamed(self, actions: Mapping[str, str], observations: Mapping[str, str]) -> Transducer:
        """Rename actions and observations, one to one."""
        new_actions = tuple(actions.get(name, name) for name in self.actions)
        numbered(new_actions, "action")
        numbered([observations.get(name, name) for name in self.observations], "observation")
        outputs = tuple(with_reward(observations.get(name, name), x) for name, x in map(parts_of, self.outputs))
        return self._unchecked(actions=new_actions, outputs=outputs, provenance=self.provenance.derived())

    def restricted(self, actions: Iterable[str]) -> Transducer:
        """The model that offers only these actions."""
        parts, actions = self.parts(), list(actions)
        number = np.full(len(self.actions), -1)
        number[looked_up(actions, numbered(self.actions, "action"), "action", "actions")] = range(len(actions))
        columns = parts.columns._replace(action=indices(number[parts.columns.action]))
        columns = Columns(*(column[columns.action >= 0] for column in columns))
        return Transducer.from_parts(
            replace(parts, actions=actions, columns=columns, provenance=self.provenance.derived())
        )
