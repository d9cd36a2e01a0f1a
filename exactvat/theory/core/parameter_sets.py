"""Conditions on parameters: where a claim holds, and where a construction is smaller than in general."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias, cast

from exactvat.certificate.format import Proof
from exactvat.errors import UndecidedError
from exactvat.exact.graphs.graph import Graph
from exactvat.exact.linear.closure import Subspace
from exactvat.exact.numbers.weights import (
    ONE,
    ZERO,
    Number,
    RationalFunction,
    Weight,
    denominator,
    numerator,
    parameters_of,
    substituted,
    to_number,
)
from exactvat.exact.parametric.ideals import Ideal, factors, isolated
from exactvat.exact.parametric.loci import Locus, Test, inside, locus, outside, restricted
from exactvat.exact.parametric.solver import public
from exactvat.exact.work import Work
from exactvat.model.base import Model
from exactvat.model.parameters.region import Region
from exactvat.wording import written_point

Measure: TypeAlias = Callable[[Graph, Work], tuple[int, Iterable[Weight]]]
"""The size of a construction on a graph, and weights of which one vanishes wherever that size is different."""

NOTE_LIMIT = 50_000_000
"""Work for a condition that a report only mentions in passing."""


@dataclass(frozen=True)
class Criterion:
    """How to find the exact set of points at which a claim holds."""

    test: Test
    proof: Callable[[list[Ideal]], Proof]
    """For a certificate that leaves it to a solver that these cases cover the admissible points."""


@dataclass(frozen=True, eq=False)
class ParameterSet:
    """The admissible points at which all the equations of at least one case hold."""

    locus: Locus = field(repr=False)
    region: Region = field(repr=False)

    @classmethod
    def where(cls, test: Test, region: Region, work: Work) -> ParameterSet:
        return cls(locus(test, region.names, region.clauses, work), region)

    @property
    def cases(self) -> list[list[Number]]:
        """Each is a list of sympy polynomials that vanish together."""
        return [list(map(to_number, case.equations)) for case in self.locus.cases]

    @cached_property
    def polynomials(self) -> list[Number]:
        """Those whose common admissible zeros are this set: none if it is everything, and 1 if it is empty."""
        products = itertools.product(*(case.equations for case in self.locus.cases))
        distinct = (
            dict.fromkeys(factor for equation in product for factor in factors(equation)) for product in products
        )
        ideal = Ideal(tuple(self.region.names)).plus(
            *(functools.reduce(operator.mul, parts, ONE) for parts in distinct)
        )
        return list(map(to_number, ideal.equations))

    @cached_property
    def point(self) -> dict[str, Number] | None:
        """One of its points, algebraic if no rational one turned up. Raises `UndecidedError` at z3's limit."""
        found = (self.region.find(*inside(case)) for case in self.locus.cases)
        return next((public(point) for point in found if point is not None), None)

    @property
    def rests_on_solver(self) -> bool:
        """Whether a case was left out on z3's word that it has no admissible point of its own."""
        return self.locus.by_solver

    def __str__(self) -> str:
        cases = [" and ".join(map(_equation, case.equations)) or "always" for case in self.locus.cases]
        return ", or ".join(cases) or "never"

    def __repr__(self) -> str:
        return f"<ParameterSet: {self}>"

    def sentence(self) -> str:
        label = " (that there are no other cases rests on z3)" * self.rests_on_solver
        try:
            point = self.point
        except UndecidedError as error:
            return f"It holds exactly when {self}{label}. Whether that is admissible is unknown: {error}."
        if point is None:
            return f"It holds at no admissible point{' (this rests on z3)' * bool(label or self.locus.cases)}."
        return f"It holds exactly when {self}{label}; for example, at {written_point(point)}."


def _equation(polynomial: Weight) -> str:
    """Solved for a parameter, if that needs no division by another."""
    for name in sorted(parameters_of([polynomial])):
        if (solved := isolated(polynomial, name)) and not isinstance(solved[1], RationalFunction):
            return f"{name} = {solved[0]}"
    constant = substituted(polynomial, dict.fromkeys(parameters_of([polynomial]), ZERO))
    return f"{polynomial - constant} = {-constant}"


def exceptions(model: Model, measure: Measure, work: Work) -> ParameterSet | None:
    """Where the size may differ from that in general. A case whose equations cannot be solved is kept on suspicion."""
    if not model.parameters:
        return None
    general = measure(model._graph, work)[0]

    def test(ideal: Ideal) -> Iterable[Weight] | None:
        try:
            smaller, rest, divisors = restricted(model._graph, ideal)
            size, critical = (None, ()) if rest else measure(smaller, work)
            return [*critical, *divisors] if size == general else None
        except ZeroDivisionError:
            return None

    return ParameterSet.where(test, Region(model), work)


def exceptions_note(things: str, compute: Callable[[int], ParameterSet | None]) -> list[str]:
    try:
        found = compute(NOTE_LIMIT)
        if found and found.locus.cases and found.region.find(*map(outside, found.locus.cases)) is None:
            return [f"This is only an upper bound: there can be fewer {things} when {found}, which is always so here."]
    except UndecidedError:
        return [f"Special values of the parameters may give fewer {things}; a limit ended the search for them."]
    if found is None:
        return []
    label = " (this rests on z3)" * found.rests_on_solver
    if not found.locus.cases:
        return [f"No admissible values of the parameters give fewer {things}{label}."]
    return [f"There can be fewer {things} only when {found}{label}."]


def minor(graph: Graph, words: Sequence[Sequence[int]], work: Work) -> Iterator[Weight]:
    """Weights of which one vanishes wherever the start's independent images under these words become dependent."""
    space, determinant = Subspace(work), cast(Weight, ONE)
    for word in words:
        space.insert(residual := space.residual(graph.after(graph.start_vector(), word)))
        determinant = determinant * residual[next(reversed(space.mixtures))]
    yield numerator(determinant)
    yield from map(denominator, graph.table.values)
