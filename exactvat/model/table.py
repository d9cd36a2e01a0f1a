"""Interface tables: the law of the outputs for each word of actions, to a finite horizon."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from flint import fmpq

from exactvat.errors import InputError, located, quoted
from exactvat.exact.graphs.graph import Masses, Vector
from exactvat.exact.graphs.index_arrays import indices
from exactvat.exact.graphs.walks import word_counts
from exactvat.exact.linear.dense import combinations
from exactvat.exact.numbers.weight_table import ONE_ID, WeightTable
from exactvat.exact.numbers.weights import ONE, ZERO, Number, Weight, to_number, total
from exactvat.model.base import Model, checked_model
from exactvat.model.building.from_python import Names, named
from exactvat.model.building.python_numbers import to_row
from exactvat.model.building.unchecked import Columns, Parts
from exactvat.model.building.validation import check_sum
from exactvat.model.names import Output, Pattern, Word
from exactvat.model.parameters.assumptions import conditions_of
from exactvat.model.provenance import RepairLog
from exactvat.wording import counted, whole_number

Steps: TypeAlias = tuple[tuple[int, int], ...]
"""A word, as the positions of its actions and outputs."""

MAX_ENTRIES = 1_000_000
"""For a table that is computed from a model."""


@dataclass(frozen=True, init=False, eq=False, repr=False)
class InterfaceTable(Model):
    """p(y₀..T | a₀..T) for one horizon T, given as `{actions: {outputs: probability}}`.

    Unlike a transducer, a table may anticipate: its early outputs may depend on late actions.

    >>> echo = InterfaceTable({(a, b): {("-", a): 1} for a in "01" for b in "01"})
    >>> echo.horizon, echo.probability([("1", "-"), ("0", "1")])
    (1, Fraction(1, 1))
    """

    kind = "interface table"
    horizon: int
    """The time of the last step, so words have `horizon + 1` steps."""

    def __init__(
        self,
        laws: Mapping[Sequence[Any], Mapping[Sequence[Any], Any]],
        *,
        actions: Names = None,
        outputs: Names = None,
        name: str | None = None,
        assume: Iterable[object] = (),
    ) -> None:
        words, log = [(given, seen) for given, law in laws.items() for seen in law], RepairLog()
        if len(lengths := {len(word) for pair in words for word in pair}) != 1 or 0 in lengths:
            raise InputError(f"all words of a table have one length, at least 1; found lengths {sorted(lengths)}")
        action_names, (a,) = named("action", actions, [action for given, _ in words for action in given])
        output_names, (y,) = named("output", outputs, [output for _, seen in words for output in seen])
        weights = []
        for given, law in laws.items():
            with located(place := f"actions {quoted(tuple(given))}"):
                row, literals = to_row(list(law.values()))
            log.add(place, log.measure(literals, row))
            weights += row
        (length,), steps = lengths, list(zip(a.tolist(), y.tolist(), strict=True))
        entries = ((tuple(steps[i * length : (i + 1) * length]), weight) for i, weight in enumerate(weights))
        parts = tree_parts(action_names, output_names, length - 1, entries)
        self._assemble(replace(parts, name=name, assume=conditions_of(assume), provenance=log.provenance()))

    @classmethod
    def of(cls, model: Model, horizon: int) -> InterfaceTable:
        """A model's table for the steps 0 to `horizon`."""
        whole_number("horizon", horizon)
        if isinstance(checked_model(model), InterfaceTable):
            raise InputError("this is a table already")
        if not model._signed and model._graph.rational:  # nothing cancels, so a refusal needs no arithmetic
            most = max(MAX_ENTRIES, model._graph.size)
            _refuse_beyond(most, max(itertools.islice(word_counts(model._graph, most), min(horizon + 1, most))))
        return cls._from_parts(replace(model._parts(), horizon=horizon, provenance=model.provenance.derived()))

    def _assemble(self, parts: Parts) -> None:
        """Whatever graph `parts` has, the table is its values on words of full length, held as a tree."""
        vars(self).update(horizon=parts.horizon)
        super()._assemble(parts)
        entries = list(self._entries())
        self._check_laws(entries)
        tree = tree_parts(self.actions, self.outputs, self.horizon, entries)
        details = {key: getattr(self, key) for key in ("name", "parameters", "assume", "discount", "provenance")}
        super()._assemble(replace(tree, **details))

    def _entries(self) -> Iterator[tuple[Steps, Weight]]:
        graph, steps = self._graph, list(zip(self._letter_action.tolist(), self._letter_output.tolist(), strict=True))
        size, rational, most = graph.size, graph.rational, max(MAX_ENTRIES, graph.size)

        def successors(state: int) -> Vector:
            return {letter * size + target: weight for letter, target, weight in graph.row(state)}

        def values(state: int) -> Vector:
            """By letter. The last step has by far the most words, and needs no vector for each."""
            return {letter: graph.value(image) for letter, image in graph.images({state: ONE}).items()}

        words: list[Steps] = [()]
        vectors = [graph.start_vector()]
        for _ in range(self.horizon):
            following: defaultdict[Steps, Vector] = defaultdict(dict)
            for word, images in zip(words, combinations(vectors, successors, rational), strict=True):
                for column in sorted(images):
                    following[*word, steps[column // size]][column % size] = images[column]
                _refuse_beyond(most, len(following))
            words, vectors = list(following), list(following.values())
        count = 0
        for word, last in zip(words, combinations(vectors, values, rational), strict=True):
            _refuse_beyond(most, count := count + len(last))
            yield from (((*word, steps[letter]), last[letter]) for letter in sorted(last))

    def _check_laws(self, entries: list[tuple[Steps, Weight]]) -> None:
        laws: dict[tuple[int, ...], list[Weight]] = {}
        for steps, weight in entries:
            laws.setdefault(tuple(action for action, _ in steps), []).append(weight)
        # A missing word of actions ends this loop, so it is no longer than the table.
        for actions in itertools.product(range(len(self.actions)), repeat=self.horizon + 1):
            with located(f"actions {quoted(tuple(self.actions[a] for a in actions))}"):
                for weight in laws.get(actions, []):
                    if isinstance(weight, fmpq) and weight < 0:
                        raise InputError(f"the probability {quoted(str(weight))} is negative")
                check_sum(total(laws.get(actions, [])), self)

    def _parts(self) -> Parts:
        return replace(super()._parts(), horizon=self.horizon)

    def renamed(self, actions: Mapping[str, str], observations: Mapping[str, str]) -> InterfaceTable:
        return self._from_parts(super().renamed(actions, observations)._parts())  # the padding may have changed

    def _weights(self) -> Iterator[tuple[Word, Weight]]:
        return ((tuple((self.actions[a], self.outputs[y]) for a, y in steps), p) for steps, p in self._entries())

    @property
    def entries(self) -> dict[Word, Number]:
        """The words of full length that have a probability other than zero."""
        return {word: to_number(weight) for word, weight in self._weights()}

    @property
    def _padding(self) -> str:
        """The action that a short word is taken to go on with. It matters only if the table anticipates."""
        return min(self.actions)

    def _weight_of(self, pattern: Pattern) -> Weight:
        if len(pattern) > self.horizon + 1:
            raise InputError(
                f"the table ends after {counted(self.horizon + 1, 'step')}, and the word has {len(pattern)}"
            )
        return super()._weight_of(pattern)

    @property
    def sizes(self) -> str:
        counts = map(counted, (len(self.actions), len(self.outputs)), ("action", "output"))
        return f"horizon {self.horizon}, {', '.join(counts)}"


def _refuse_beyond(most: int, count: int) -> None:
    if count > most:
        raise InputError(f"the table has more than {MAX_ENTRIES:,} entries; choose a shorter horizon")


def tree_parts(
    actions: Sequence[str], outputs: Sequence[Output], horizon: int, entries: Iterable[tuple[Steps, Weight]]
) -> Parts:
    """A state for each prefix, numbered as it first appears, whose final weight is the padded prefix's probability."""
    padding, table = actions.index(min(actions)), WeightTable()
    children: dict[tuple[int, int, int], int] = {}
    final: list[Weight] = [ZERO]
    for steps, weight in entries:
        path = [0]
        for step in steps:
            path.append(children.setdefault((path[-1], *step), len(children) + 1))
        final += [ZERO] * (len(children) + 1 - len(final))
        for depth in reversed(range(len(path))):
            final[path[depth]] = final[path[depth]] + weight
            if depth and steps[depth - 1][0] != padding:
                break
    source, action, output = indices(list(children)).reshape(-1, 3).T
    columns = Columns(source, action, output, indices(list(children.values())), indices([ONE_ID] * len(children)))
    states, start = [str(node) for node in range(len(final))], Masses(indices([0]), indices([ONE_ID]))
    return Parts(states, actions, outputs, columns, start, table, final=table.numbers(final), horizon=horizon)
