"""Dimensions: the canonical dimension, the Hankel rank, and the minimal generalised transducer.

The paper's Theorem 1 takes the canonical dimension for the least size. It ignores the start, so it can be too large:
the least size of a generalised transducer is the Hankel rank.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from exactvat.certificate.format import Certificate, Proof, mixtures_proof, written_pattern
from exactvat.errors import InputError, UndecidedError
from exactvat.exact.graphs.graph import Graph
from exactvat.exact.linear.closure import Mixtures
from exactvat.exact.linear.modular import ModularGraph
from exactvat.exact.linear.spans import complement, on_span, span, summing_to_value
from exactvat.exact.numbers.weights import Point, Weight
from exactvat.exact.partition.refinement import coarsest_partition
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model, checked_model
from exactvat.model.generalised import GeneralisedTransducer
from exactvat.model.names import Word
from exactvat.model.table import InterfaceTable
from exactvat.theory.comparison.listed_equivalence import as_they_stand
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.asking import attributes, exception_facts, model_facts
from exactvat.theory.core.decision import Result, limited
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.core.parameter_sets import ParameterSet, exceptions, exceptions_note, minor
from exactvat.wording import by_caller, counted

Words = list[list[int]]

MOST_TESTS_SHOWN = 12


@dataclass(frozen=True, eq=False)
class CanonicalDimension(Result):
    """How many of a model's states are linearly independent in what they predict."""

    dimension: int
    tests: tuple[Word, ...]
    """Words whose probabilities, as vectors over all the states, are a basis of those of all words."""
    original: Model = field(repr=False)
    mixtures: Mixtures = field(repr=False)
    """The other states, as combinations of `dimension` of them that behave alike."""

    @cached_property
    def certificate(self) -> Certificate:
        subject = Subject.of(self.original)
        point, minor = _attained(subject, self.dimension, "tests")
        return subject.certificate("canonical-dimension", point, minor | mixtures_proof(self.mixtures, int))

    def __str__(self) -> str:
        subject = Subject.of(self.original)
        return layout.report(
            f"The canonical dimension of {subject.labels[0]} is {self.dimension:,}", caveats.qualifiers(subject), []
        )


@dataclass(frozen=True, eq=False)
class MinimalLinear(Result):
    """The smallest equivalent model, if weights may be negative."""

    model: GeneralisedTransducer
    """Equivalent to the original, with all final weights 1. It is quasi-stochastic if the original is consistent."""
    core_tests: tuple[Word, ...] = field(repr=False)
    """Words whose probabilities, given any history, determine those of all others. The first is the empty word."""
    core_histories: tuple[Word, ...] = field(repr=False)
    """With the core tests, they index a non-singular minor of the Hankel matrix."""
    original: Model = field(repr=False)
    limit: int = field(repr=False)
    _dimension: int | None = field(repr=False)
    """The canonical dimension, if it was found on the way."""

    @property
    def subject(self) -> Subject[Model]:
        return Subject.of(self.original)

    @property
    def rank(self) -> int:
        return len(self.model.states)

    @cached_property
    def canonical_dimension(self) -> int:
        return self._dimension or canonical_dimension(self.original, limit=self.limit).dimension

    @cached_property
    def certificate(self) -> Certificate:
        """The proof that `model` is equivalent to the original, and that no model of any kind with fewer states is."""
        same = as_they_stand(self.original, self.model, self.limit)
        point, minor = self.minor_proof()
        return self.subject.certificate("minimal", point, same.certificate["proof"] | minor, self.model)

    def minor_proof(self) -> tuple[Point, Proof]:
        return _attained(Subject.of(self.model, self.original), self.rank, "histories", "tests")

    def _facts(self) -> dict[str, Any]:
        own = attributes(self, "rank", "canonical_dimension", "core_tests", "core_histories")
        own["original_states"] = len(self.original.states)
        return model_facts(self.model) | exception_facts(self.exceptions) | own

    def __str__(self) -> str:
        subject, tests = self.subject, [f"  {layout.inline(test)}" for test in self.core_tests[:MOST_TESTS_SHOWN]]
        tests += [f"  ... {layout.the_rest()}"] * (len(self.core_tests) > MOST_TESTS_SHOWN)
        states = counted(len(self.original.states), "state")
        return layout.report(
            f"Minimal linear model: {subject.labels[0]} has {states} and Hankel rank {self.rank:,}",
            caveats.qualifiers(subject),
            [
                f"Its canonical dimension is {self.canonical_dimension:,}. These core tests determine all predictions:",
                *tests,
            ],
            exceptions_note("dimensions", self.exceptions),
        )

    def exceptions(self, limit: int = DEFAULT_LIMIT) -> ParameterSet | None:
        """With parameters: the only values at which the rank can be lower."""
        with limited(limit) as work:
            return exceptions(self.original, _measure, work)


def canonical_dimension(model: Model, *, limit: int = DEFAULT_LIMIT) -> CanonicalDimension:
    """The dimension of the space that the probabilities of words span, as vectors over all the states.

    It ignores the start, so it may exceed the rank.

    Args:
        model: A transducer, ordinary or generalised.
        limit: Units of work before it raises `UndecidedError`.

    Cost: one elimination, at worst cubic in the states.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Theorem 1.

    >>> from exactvat import zoo
    >>> canonical_dimension(zoo.deck()).dimension
    6
    """
    with limited(limit) as work:
        mixtures, tests = dependencies(_with_states(model)._graph, work)
    return CanonicalDimension(len(tests), tuple(map(model._word, tests)), model, mixtures)


def dependencies(graph: Graph, work: Work) -> tuple[Mixtures, Words]:
    """As many states as possible as mixtures of the others, and words that tell those others' mixtures apart."""
    lumping = coarsest_partition(graph).lumping
    backward = span(lumping.quotient.transposed(), work)
    mixtures = lumping.unlumped(complement(backward.basis, lumping.quotient.size))
    return mixtures, [word[::-1] for word in backward.words]


def minimal_linear(model: Model, *, limit: int = DEFAULT_LIMIT) -> MinimalLinear:
    """The equivalent generalised transducer with the fewest states, whose number is the Hankel rank.

    Args:
        model: A transducer, ordinary or generalised.
        limit: Units of work before it raises `UndecidedError`.

    Cost: one elimination over the states in each direction, and exact arithmetic only if they are dependent.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Theorem 2.

    >>> from exactvat import zoo
    >>> minimal = minimal_linear(zoo.gridworld_early_slip())
    >>> len(minimal.original.states), minimal.rank
    (45, 15)
    >>> minimal_linear(zoo.tiger()).core_tests
    ((), (('listen', 'hearL'),))
    """
    with limited(limit) as work:
        if (reduced := _reduced(_with_states(model)._graph, work)) is None:
            raise InputError("every word has value zero, so the rank is 0 and no model has so few states")
        graph, names = summing_to_value(reduced.graph, work), [model.states[state] for state in reduced.states]
    minimal = GeneralisedTransducer._from_parts(model._parts_for(graph, names))
    tests, histories = (tuple(map(model._word, words)) for words in (reduced.tests, reduced.histories))
    return MinimalLinear(minimal, tests, histories, model, limit, reduced.dimension)


class _Reduced(NamedTuple):
    graph: Graph
    states: list[int]
    """A state of the old graph to name each new one by."""
    histories: Words
    tests: Words
    """With the histories, they index a non-singular minor of the new graph's size."""
    dimension: int | None
    """The canonical dimension, if every old state can be reached."""


def _reduced(whole: Graph, work: Work) -> _Reduced | None:
    """A minimal graph with the same values. None for rank 0."""
    graph, reachable = whole.reachable_part()
    if not graph.size:
        return None
    lumping = coarsest_partition(graph).lumping
    graph, states, words = lumping.quotient, reachable[lumping.representative].tolist(), []
    for _ in range(2):  # backwards, which drops what cannot be told apart, then forwards
        if not (found := span(graph := graph.transposed(), work)).basis:
            return None
        graph, states = on_span(graph, found.basis, work), [states[pivot] for pivot in found.basis]
        words.append(found.words)
    backward, histories = words
    dimension = len(backward) if len(reachable) == whole.size else None
    if len(backward) > graph.size:
        backward = span(graph.transposed(), work).words
    return _Reduced(graph, states, histories, [word[::-1] for word in backward], dimension)


def _measure(graph: Graph, work: Work) -> tuple[int, Iterable[Weight]]:
    if (reduced := _reduced(graph, work)) is None:
        return 0, ()
    graph, backward = reduced.graph, [test[::-1] for test in reduced.tests]
    return graph.size, itertools.chain(minor(graph, reduced.histories, work), minor(graph.transposed(), backward, work))


def _spanning_words(
    graph: Graph, size: int, keys: Sequence[str], work: Work
) -> Iterator[tuple[int, dict[str, Words]] | None]:
    """Prime after prime: it, with `size` independent "histories" or "tests" or both; or None if it finds fewer."""
    graphs = {"histories": graph, "tests": graph.transposed()}
    for modulus, residues in graph.reductions():
        spans = {key: ModularGraph(graphs[key], modulus, residues, work).span()[1] for key in keys}
        words = {key: [word[:: -1 if key == "tests" else 1] for word in found] for key, found in spans.items()}
        yield (modulus.prime, words) if all(len(found) == size for found in words.values()) else None


def _attained(subject: Subject[Model], size: int, *keys: str) -> tuple[Point, Proof]:
    """An admissible point at which the first model has a dimension of `size`, and the words that show it."""
    model = subject.model
    with limited(DEFAULT_LIMIT) as work:
        for point in subject.points():
            attempts = _spanning_words(model._graph.at(point), size, keys, work)
            for prime, words in filter(None, itertools.islice(attempts, 2 if point else None)):
                written = {key: [written_pattern(model._word(word)) for word in found] for key, found in words.items()}
                return point, written | {"prime": prime}
    raise UndecidedError("no admissible values of the parameters were found at which the dimension is that large")


def _with_states(model: Model) -> Model:
    if isinstance(checked_model(model), InterfaceTable):
        remedy = by_caller(python="history_transducer", shell="convert --to history")
        raise InputError(f"a table has no states to minimise; make a transducer of it with {remedy} first")
    return model
