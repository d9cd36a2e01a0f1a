"""What every kind of model is: names, and a weighted graph that gives each word a value."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactvat import notebooks
from exactvat.errors import InputError, located, quoted
from exactvat.exact.graphs.graph import Graph, Masses, Vector
from exactvat.exact.graphs.index_arrays import Ints, indices
from exactvat.exact.numbers.weights import (
    ONE,
    ZERO,
    Number,
    Point,
    Weight,
    common_denominator,
    denominator,
    parameters_of,
    substituted,
    to_number,
)
from exactvat.model.building.from_python import Transition
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.building.unchecked import Columns, Parts, looked_up
from exactvat.model.building.validation import check_region, checked_graph, checked_parameters
from exactvat.model.names import Output, Pattern, Word, numbered, parts_of, to_output, unknown_name, with_reward
from exactvat.model.numbered_states import LazyNames, frozen, names_at, without
from exactvat.model.parameters.assumptions import Condition
from exactvat.model.parameters.region import solved_parameters
from exactvat.model.provenance import Provenance
from exactvat.model.values import name_of
from exactvat.wording import counted, listed, written_point

Kind = TypeVar("Kind", bound="Model")

ROWS_AT_ONCE = 2**16
LONG_WORD = 16


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Model:
    """The base of `Transducer`, `GeneralisedTransducer` and `InterfaceTable`. Immutable, and valid once built."""

    kind: ClassVar[str]
    _signed: ClassVar[bool] = False
    """Whether weights may be negative."""

    name: str | None
    states: Sequence[str]
    """A tuple or, if they are very many numerals, what reads as one."""
    actions: tuple[str, ...]
    outputs: tuple[Output, ...]
    parameters: tuple[str, ...]
    assume: tuple[Condition, ...]
    discount: Fraction | None
    """Kept from the source for information. It is no part of the interface."""
    provenance: Provenance
    reset: str | None
    """The start state, if its step only shows what the source shows before the first action."""

    # The integer form that the algorithms read. A letter is a pair of action and output.
    _graph: Graph
    _letter_action: Ints
    _letter_output: Ints

    @classmethod
    def _from_parts(cls, parts: Parts) -> Self:
        """The way in for readers, which deliver integer columns."""
        model = object.__new__(cls)
        model._assemble(parts)
        return model

    def _assemble(self, parts: Parts) -> None:
        graph, letter_action, letter_output = checked_graph(parts)
        vars(self).update(
            name=parts.name,
            states=frozen(parts.states),
            actions=tuple(parts.actions),
            outputs=tuple(parts.outputs),
            parameters=tuple(checked_parameters(parts, graph)),
            assume=tuple(parts.assume),
            discount=parts.discount,
            provenance=parts.provenance,
            reset=parts.reset if _is_reset(parts, graph, letter_output) else None,
            _graph=graph,
            _letter_action=letter_action,
            _letter_output=letter_output,
        )
        if self.parameters:
            check_region(self)
            if solved := solved_parameters(self.assume):
                vars(self).update(assume=(*self.assume, *self._lost_poles(solved)), _graph=graph.at(solved).compacted())
        self._check()

    def _lost_poles(self, values: Mapping[str, Weight]) -> list[Condition]:
        """Putting values in can cancel a denominator, as in p/(p + q) with q = p. Its zeros must stay excluded."""
        poles = dict.fromkeys(
            pole
            for weight in self._graph.table.values
            if parameters_of([pole := substituted(denominator(weight), values)])
            and parameters_of([pole / denominator(substituted(weight, values))])
        )
        return [condition for pole in poles if (condition := Condition(pole, "!=", ZERO)) not in self.assume]

    def _on_same_region(self, parts: Parts) -> Self:
        """Weights that merge or go must still rule out the points at which they are negative or undefined."""
        model = self._from_parts(parts)
        gone = (x for x in self._graph.table.values if parameters_of([x]) and x not in model._graph.table.values)
        lost = (
            [Condition(x, "==", x) if self._signed else Condition(x, ">=", ZERO) for x in gone]
            if self.parameters
            else []
        )
        return model._assuming(lost) if lost else model

    def _check(self) -> None:
        """Refuse what this kind of model does not allow."""

    def _unchecked(self, **changes: object) -> Self:
        """A copy with changes that are valid by construction."""
        model = object.__new__(type(self))
        vars(model).update({field.name: getattr(self, field.name) for field in fields(self)}, **changes)
        return model

    def _with_graph(self, graph: Graph, states: Sequence[str]) -> Self:
        """For constructions whose `graph` has this model's letters and is a valid model by the way that it was made."""
        reset = self.reset if self.reset is not None and self.reset == states[graph.start.state[0]] else None
        return self._unchecked(_graph=graph, states=states, reset=reset, provenance=self.provenance.derived())

    def _with_provenance(self, **changes: Any) -> Self:
        return self._unchecked(provenance=replace(self.provenance, **changes))

    def _made_from(self, source: Model, how: str) -> Self:
        """With the parameters, assumptions and repairs of the model that this one was constructed from."""
        name, provenance = source.name and f"{source.name}, {how}", source.provenance.derived()
        return self._unchecked(name=name, parameters=source.parameters, assume=source.assume, provenance=provenance)

    def _parts_for(self, graph: Graph, states: Sequence[str]) -> Parts:
        """The parts of a model that is made from this one, and whose `graph` has this one's letters."""
        return self._unchecked(_graph=graph, states=states, provenance=self.provenance.derived())._parts()

    def _parts(self) -> Parts:
        source, letter, target, weight = self._graph.edges
        columns = Columns(source, self._letter_action[letter], self._letter_output[letter], target, weight)
        details = self.name, self.parameters, self.assume, self.discount, self.provenance, self._graph.final
        return Parts(
            self.states,
            self.actions,
            self.outputs,
            columns,
            self._graph.start,
            self._graph.table,
            *details,
            reset=self.reset,
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{f' {self.name!r}' if self.name else ''}: {self.sizes}>"

    def _repr_svg_(self) -> str | None:
        return notebooks.diagram_of(self)

    def __eq__(self, other: object) -> bool:
        """Whether names and transitions are the same. To compare behaviour, use `equivalent`."""
        return isinstance(other, Model) and type(other) is type(self) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash((len(self.states), self.actions, self.outputs, self.transition_count))

    def _content(self) -> tuple[object, ...]:
        names = self.states, self.actions, self.outputs, self.parameters, self.assume
        return (
            names,
            self._graph.start_vector(),
            self._graph.final_weights,
            list(self._weighted_rows()),
        )

    @property
    def sizes(self) -> str:
        counts = len(self.states), len(self.actions), len(self.outputs), self.transition_count
        return ", ".join(map(counted, counts, ("state", "action", "output", "transition")))

    @property
    def transition_count(self) -> int:
        return self._graph.edge_count

    @property
    def observations(self) -> tuple[str, ...]:
        """The outputs without their rewards."""
        return tuple(dict.fromkeys(parts_of(output)[0] for output in self.outputs))

    @property
    def initial(self) -> dict[str, Number]:
        return {self.states[state]: to_number(mass) for state, mass in self._graph.start_vector().items()}

    @property
    def transitions(self) -> list[Transition]:
        return list(self._rows(self.outputs, [to_number(weight) for weight in self._graph.table.values]))

    def _rows(self, outputs: Sequence[Any], weights: Sequence[Any]) -> Iterator[Transition]:
        """The transitions, with these stand-ins for the outputs and for the table of weights."""
        columns = self._parts().columns

        def some(begin: int) -> Iterator[Transition]:
            piece, states = [column[begin : begin + ROWS_AT_ONCE] for column in columns], self.states
            if isinstance(states, LazyNames):  # written together and once each, which is many times faster
                used, places = np.unique(np.concatenate([piece[0], piece[3]]), return_inverse=True)
                states, (piece[0], piece[3]) = tuple(names_at(states, used)), np.split(places, 2)
            names, numbers = (states, self.actions, outputs, states, weights), (column.tolist() for column in piece)
            source, action, output, target, weight = map(map, (values.__getitem__ for values in names), numbers)
            return zip(source, action, output, target, weight, strict=True)

        return itertools.chain.from_iterable(map(some, range(0, self.transition_count, ROWS_AT_ONCE)))

    def _weighted_rows(self) -> Iterator[Transition]:
        """The transitions, with weights as the algorithms hold them."""
        return self._rows(self.outputs, self._graph.table.values)

    def reachable_states(self) -> list[str]:
        return [self.states[state] for state in self._graph.reachable_part()[1].tolist()]

    def to_array(self, dtype: Any = object) -> NDArray[Any]:
        """`T[action, output, state, next state]`, with exact entries unless `dtype` is a float."""
        source, action, output, target, weight = self._parts().columns
        array = np.full((len(self.actions), len(self.outputs), len(self.states), len(self.states)), Fraction(0))
        array[action, output, source, target] = np.array([to_number(x) for x in self._graph.table.values])[weight]
        return array.astype(dtype, copy=False)

    def _letter(self, number: int) -> tuple[str, Output]:
        return self.actions[self._letter_action[number]], self.outputs[self._letter_output[number]]

    def _word(self, letters: Iterable[int]) -> Word:
        return tuple(map(self._letter, letters))

    @functools.cached_property
    def _moves(self) -> Graph:
        """The graph with outputs summed out, so that its letters are the actions."""
        return self._graph.relettered(self._letter_action, len(self.actions))

    def _after(self, vector: Vector, action: str, output: Output | None) -> Vector:
        """`vector` after one step. An output of None means any."""
        if output is None:
            return self._moves.after(vector, [self.actions.index(action)])
        return self._graph.after(vector, [self._letter_numbers.get((action, output), -1)])

    @functools.cached_property
    def _letter_numbers(self) -> dict[tuple[str, Output], int]:
        return {self._letter(number): number for number in range(self._graph.letters)}

    def probability(self, word: Iterable[Any]) -> Number:
        """The probability of a word's outputs, given its actions. Each step is a pair of action and output.

        An output of None means any, and one that the model lacks has probability 0. A process, which has one action,
        also takes its outputs alone: as a list, or as a text such as "011" or "red black".

        >>> from exactvat import zoo
        >>> zoo.even().probability("011")
        Fraction(1, 4)
        """
        return to_number(self._weight_of(self._checked_steps(word)))

    def _paired(self, word: Any) -> Iterable[Any]:
        """A process's plain word, with the action put before each output."""
        if len(self.actions) > 1:
            return list(word)
        outputs = self._spelt(word) if isinstance(word, str) else word.tolist() if hasattr(word, "tolist") else word
        return [step if isinstance(step, tuple | list) else (self.actions[0], step) for step in outputs]

    def _known_outputs(self) -> Sequence[Output] | None:
        """None if the world would have to be listed to know them."""
        return self.outputs

    def _spelt(self, text: str) -> Sequence[Output]:
        if (outputs := self._known_outputs()) is None:
            raise InputError(f"the outputs of a world that is not listed are not known; give {quoted(text)} as a list")
        names = {str(output): output for output in outputs}
        if all(len(name) == 1 for name in names):
            pieces = [sign for sign in text if sign in names or not sign.isspace()]
        elif len(names) == len(outputs) and all(name.split() == [name] for name in names):
            pieces = text.split()
        else:
            raise InputError(f"a text cannot keep the outputs {listed(outputs)} apart; give {quoted(text)} as a list")
        if unknown := [piece for piece in pieces if piece not in names]:  # it may have been cut in the wrong places
            raise unknown_name("output", unknown[0], names)
        return [names[piece] for piece in pieces]

    def _checked_steps(self, word: Iterable[Any]) -> Pattern:
        """A user's word, in this model's names."""
        # A model may have an output that is named "None" because its step function returned that.
        unseen = "None" if "None" in self.outputs else None
        pairs = map(checked_step, self._paired(word))
        steps = [(action, unseen if output is None else output) for action, output in pairs]
        for action, output in dict.fromkeys(steps):
            if action not in self.actions:
                raise unknown_name("action", action, self.actions)
            if output is None or output in self.outputs:
                continue
            if any(output in (str(y), parts_of(y)[0]) for y in self.outputs):
                raise InputError(f"{quoted(output)} comes with a reward; give it as Rewarded(observation, reward)")
        return tuple(steps)

    def _vector_after(self, pattern: Pattern) -> Vector:
        vector = self._graph.start_vector()
        for action, output in pattern:
            vector = self._after(vector, action, output)
        return vector

    def _weight_of(self, pattern: Pattern) -> Weight:
        if len(pattern) < LONG_WORD or not self._graph.rational:
            return self._graph.value(self._vector_after(pattern))
        # Adding long fractions costs a greatest common divisor each time, so each step is scaled to whole numbers.
        vector, scale, graph = self._graph.start_vector(), ONE, self._graph
        denominators = functools.cache(lambda state: common_denominator(weight for _, _, weight in graph.row(state)))
        factor: Any = common_denominator(vector.values())
        for action, output in pattern:
            factor *= math.lcm(*map(denominators, vector))
            vector = self._after({state: x * factor for state, x in vector.items()}, action, output)
            scale, factor = scale * factor, 1
        return graph.value(vector) / scale

    def _assuming(self, conditions: Sequence[Condition]) -> Self:
        """With another model's assumptions too, so that equations among them are put into the weights."""
        sides = parameters_of(side for condition in conditions for side in (condition.left, condition.right))
        parameters, assume = (
            dict.fromkeys([*self.parameters, *sorted(sides)]),
            dict.fromkeys([*self.assume, *conditions]),
        )
        return self._from_parts(replace(self._parts(), parameters=list(parameters), assume=list(assume)))

    def _fixed_at(self, point: Point) -> Self:
        return self.substitute({name: point[name] for name in self.parameters})

    def substitute(self, values: Mapping[Any, object]) -> Self:
        """Fix some or all of the parameters."""
        point = {}
        for name, value in values.items():
            if str(name) not in self.parameters:
                raise unknown_name("parameter", name, self.parameters)
            with located(f"parameter {name}"):
                point[str(name)] = to_constant(value)
        with located(f"at {written_point(point)}"):
            return self._at(point) if point else self

    def _at(self, point: Point) -> Self:
        remaining = [condition.at(point) for condition in self.assume]
        if False in remaining:
            raise InputError(f"the assumption {self.assume[remaining.index(False)]} fails")
        try:
            parts = self._unchecked(_graph=self._graph.at(point))._parts()
            remaining += self._lost_poles(point)
        except ZeroDivisionError as error:
            raise InputError(str(error)) from None
        fixed = tuple(sorted([*self.provenance.fixed, *((name, str(value)) for name, value in point.items())]))
        return self._from_parts(
            replace(
                parts,
                parameters=[name for name in self.parameters if name not in point],
                assume=[condition for condition in remaining if isinstance(condition, Condition)],
                provenance=replace(self.provenance, fixed=fixed),
            )
        )

    def without_first_observation(self) -> Self:
        """The model that starts where its reset step leads."""
        if self.reset is None:
            return self
        parts, own = self._parts(), int(self._graph.start.state[0])
        law, table = self._after({own: ONE}, self.actions[0], None), self._graph.table.copy()
        gone = own not in self._graph.edges.target  # a quotient may have merged it with another state

        def renumbered(states: Any) -> Ints:
            return indices(states - gone * (states > own))

        source, action, output, target, weight = (
            column[(parts.columns.source != own) | (not gone)] for column in parts.columns
        )
        return self._from_parts(
            replace(
                parts,
                states=without(self.states, own) if gone else self.states,
                columns=Columns(renumbered(source), action, output, renumbered(target), weight),
                start=Masses(renumbered(indices(list(law))), table.numbers(law.values())),
                table=table,
                final=np.delete(parts.final, own) if gone and parts.final is not None else parts.final,
                reset=None,
                distinct_states=True,
                provenance=replace(self.provenance, no_first_observation=True),
            )
        )

    def without_rewards(self) -> Self:
        """The model whose outputs are the observations alone."""
        parts, observations = self._parts(), self.observations
        bare = [parts_of(output)[0] for output in self.outputs]
        number = looked_up(bare, numbered(observations, "output"), "output", "outputs")
        columns = parts.columns._replace(output=number[parts.columns.output])
        provenance = replace(self.provenance, ignore_rewards=True)
        return self._on_same_region(replace(parts, outputs=observations, columns=columns, provenance=provenance))

    def renamed(self, actions: Mapping[str, str], observations: Mapping[str, str]) -> Self:
        """Rename actions and observations, one to one."""
        new_actions = tuple(actions.get(name, name) for name in self.actions)
        numbered(new_actions, "action")
        numbered([observations.get(name, name) for name in self.observations], "observation")
        outputs = tuple(with_reward(observations.get(name, name), x) for name, x in map(parts_of, self.outputs))
        kept = {name: x for name, x in self.provenance.values.items() if observations.get(name, name) == name}
        provenance = replace(self.provenance.derived(), values=kept)
        return self._unchecked(actions=new_actions, outputs=outputs, provenance=provenance)

    def restricted(self, actions: Iterable[str]) -> Self:
        """The model that offers only these actions."""
        parts, actions = self._parts(), list(actions)
        number = np.full(len(self.actions), -1)
        number[looked_up(actions, numbered(self.actions, "action"), "action", "actions")] = range(len(actions))
        columns = parts.columns._replace(action=indices(number[parts.columns.action]))
        columns = Columns(*(column[columns.action >= 0] for column in columns))
        return self._on_same_region(
            replace(parts, actions=actions, columns=columns, provenance=self.provenance.derived())
        )


def _is_reset(parts: Parts, graph: Graph, output: Ints) -> bool:
    """Whether the state that `parts` names is still the whole start, and does the same under every action."""
    if (
        parts.reset is None
        or parts.horizon is not None
        or [parts.states[s] for s in graph.start.state[:2]] != [parts.reset]
    ):
        return False
    edges = graph.edges.take(graph.edges.source == graph.start.state[0])
    steps = Counter(zip(output[edges.letter].tolist(), edges.target.tolist(), edges.weight.tolist(), strict=True))
    return set(steps.values()) == {len(parts.actions)}


def checked_step(step: object) -> tuple[str, Output | None]:
    if not isinstance(step, tuple | list) or len(step) != 2:
        raise InputError(f"a step is a pair of action and output, not {quoted(step)}")
    return name_of(step[0]), None if step[1] is None else to_output(step[1])


def checked_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise TypeError(f"expected a model, not {quoted(model)}; exactvat.load reads one from a file")
    return model


def under_joint_equations(models: Sequence[Kind]) -> tuple[Kind, ...]:
    """An equation that one model assumes binds the parameters of the other too."""
    equations = list(dict.fromkeys(c for model in models for c in model.assume if c.relation == "=="))
    solved = solved_parameters(equations).keys()
    with located("the two models' assumptions together"):
        return tuple(m._assuming(equations) if solved & parameters_of(m._graph.table.values) else m for m in models)
