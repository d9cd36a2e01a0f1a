"""Dimensions: the canonical dimension, the Hankel rank, and the minimal generalised transducer.

The paper's Theorem 1 takes the canonical dimension for the least size. It ignores the start, so it can be too large:
the least size of a generalised transducer is the Hankel rank.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from exactvat.certificate.format import Certificate, mixtures_proof, modulus_proof, written_pattern
from exactvat.errors import InputError, UndecidedError
from exactvat.exact.closure import Mixtures
from exactvat.exact.graph import Graph
from exactvat.exact.modular import ModularGraph, modular_graphs
from exactvat.exact.refinement import coarsest_partition
from exactvat.exact.residues import Modulus
from exactvat.exact.spans import complement, on_span, span, summing_to_value
from exactvat.exact.weights import Point
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model, checked_model
from exactvat.model.generalised import GeneralisedTransducer
from exactvat.model.names import Word
from exactvat.model.phrases import counted
from exactvat.model.table import InterfaceTable
from exactvat.theory import remarks, text
from exactvat.theory.decision import NO_POINT, Result, limited
from exactvat.theory.equivalence import equivalent
from exactvat.theory.subject import Subject

MOST_TESTS_SHOWN = 12


@dataclass(frozen=True, eq=False)
class CanonicalDimension(Result):
    dimension: int
    tests: tuple[Word, ...]
    """Words whose probabilities, as vectors over all the states, are a basis of those of all words."""
    original: Model = field(repr=False)
    mixtures: Mixtures = field(repr=False)
    """The other states, as combinations of `dimension` of them that behave alike."""
    modulus: Modulus = field(repr=False)

    @cached_property
    def certificate(self) -> Certificate:
        subject = Subject.of(self.original)
        tests = {"tests": list(map(written_pattern, self.tests))} | modulus_proof(self.modulus, subject.parameters)
        return subject.certificate("canonical-dimension", _point(subject), tests | mixtures_proof(self.mixtures, int))

    def __str__(self) -> str:
        subject = Subject.of(self.original)
        return text.report(
            f"The canonical dimension of {subject.labels[0]} is {self.dimension:,}", remarks.qualifiers(subject), []
        )


@dataclass(frozen=True, eq=False)
class MinimalLinear(Result):
    model: GeneralisedTransducer
    """Equivalent to the original, with all final weights 1. It is quasi-stochastic if the original is consistent."""
    core_tests: tuple[Word, ...] = field(repr=False)
    """Words whose probabilities, given any history, determine those of all others. The first is the empty word."""
    core_histories: tuple[Word, ...] = field(repr=False)
    """With the core tests, they index a non-singular minor of the Hankel matrix."""
    original: Model = field(repr=False)
    modulus: Modulus = field(repr=False)
    limit: int = field(repr=False)

    @property
    def rank(self) -> int:
        return len(self.model.states)

    @cached_property
    def canonical_dimension(self) -> int:
        return canonical_dimension(self.original, limit=self.limit).dimension

    @cached_property
    def certificate(self) -> Certificate:
        """The proof that `model` is equivalent to the original, and that no model of any kind with fewer states is."""
        same = equivalent(self.original, self.model, limit=self.limit)
        words = {"histories": self.core_histories, "tests": self.core_tests}
        minor = {key: list(map(written_pattern, value)) for key, value in words.items()}
        proof = same.certificate["proof"] | minor | modulus_proof(self.modulus, self.original.parameters)
        return Subject.of(self.original).certificate("minimal", _point(same.subject), proof, self.model)

    def __str__(self) -> str:
        subject, tests = Subject.of(self.original), [f"  {text.inline(test)}" for test in self.core_tests]
        tests[MOST_TESTS_SHOWN:] = ["  ... (--json gives them all)"] * (len(tests) > MOST_TESTS_SHOWN)
        states = counted(len(self.original.states), "state")
        return text.report(
            f"Minimal linear model: {subject.labels[0]} has {states} and Hankel rank {self.rank:,}",
            remarks.qualifiers(subject),
            [
                f"Its canonical dimension is {self.canonical_dimension:,}. These core tests determine all predictions:",
                *tests,
            ],
            ["Special values of the parameters may lower the rank."] if subject.parameters else [],
        )


def canonical_dimension(model: Model, *, limit: int = DEFAULT_LIMIT) -> CanonicalDimension:
    """The dimension of the space that words' probabilities span, as vectors over all the states (Equation 5)."""
    with limited(limit) as work:
        mixtures, tests, modulus = dependencies(_with_states(model).graph, work)
    return CanonicalDimension(len(tests), tuple(map(model.word, tests)), model, mixtures, modulus)


def dependencies(graph: Graph, work: Work) -> tuple[Mixtures, list[list[int]], Modulus]:
    """As many states as possible as mixtures of the others, and words that tell those others' mixtures apart."""
    lumping = coarsest_partition(graph).lumping
    backward = span(lumping.quotient.transposed(), work)
    mixtures = lumping.unlumped(complement(backward.basis, lumping.quotient.size))
    return mixtures, [word[::-1] for word in backward.words], backward.modulus


def minimal_linear(model: Model, *, limit: int = DEFAULT_LIMIT) -> MinimalLinear:
    """The equivalent generalised transducer with the fewest states. Raises `UndecidedError` at the limit.

    It costs one elimination over the states in each direction, and exact arithmetic only if they are dependent.

    >>> from exactvat import zoo
    >>> minimal = minimal_linear(zoo.gridworld_early_slip())
    >>> len(minimal.original.states), minimal.rank
    (45, 15)
    >>> minimal_linear(zoo.tiger()).core_tests
    ((), (('listen', 'hearL'),))
    """
    graph, reachable = _with_states(model).graph.reachable_part()
    lumping = coarsest_partition(graph).lumping
    names = [model.states[state] for state in reachable[lumping.representative].tolist()]
    with limited(limit) as work:
        graph = lumping.quotient
        for _ in range(2):  # backwards, which drops what cannot be told apart, then forwards
            if not (basis := span(graph := graph.transposed(), work).basis):
                raise InputError("every word has value zero, so the rank is 0 and no model has so few states")
            graph, names = on_span(graph, basis, work), [names[pivot] for pivot in basis]
        graph = summing_to_value(graph, work)
        histories, tests, modulus = _minor(graph, work)
    minimal = GeneralisedTransducer.from_parts(model.parts_for(graph, names))
    core_tests = tuple(model.word(reversed(word)) for word in tests)
    return MinimalLinear(minimal, core_tests, tuple(map(model.word, histories)), model, modulus, limit)


def _minor(graph: Graph, work: Work) -> tuple[list[list[int]], list[list[int]], Modulus]:
    """Of a minimal graph: words that span it forwards and backwards modulo one prime."""
    attempts, transposed = modular_graphs(graph, work), graph.transposed()
    while True:
        forward = next(attempts)
        backward = ModularGraph(transposed, forward.modulus, forward.modulus.residues(transposed.table.values), work)
        histories, tests = forward.span()[1], backward.span()[1]
        if len(histories) == len(tests) == graph.size:
            return histories, tests, forward.modulus


def _with_states(model: Model) -> Model:
    if isinstance(checked_model(model), InterfaceTable):
        raise InputError("a table has no states to minimise; convert it --to history first")
    return model


def _point(subject: Subject[Model]) -> Point:
    if subject.admissible_point is None:
        raise UndecidedError(NO_POINT)
    return subject.admissible_point
