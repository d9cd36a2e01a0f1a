"""The exact set of parameter values at which a property holds, as a union of cases that are each a system of equations.

A basis found for parameters in general does not describe that set: where a pivot vanishes, a word that was dependent
can become the only one that matters. So the question is asked again inside each set where something vanishes.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias, cast

from flint import fmpq

from exactvat.errors import UndecidedError
from exactvat.exact.graphs.graph import Graph, Vector, without_zeros
from exactvat.exact.linear.closure import Subspace
from exactvat.exact.linear.zeroness import NonZeroWord, decide_zeroness
from exactvat.exact.numbers.weights import (
    ONE,
    ZERO,
    Weight,
    as_polynomials,
    bulk,
    denominator,
    numerator,
    parameters_of,
)
from exactvat.exact.parametric.ideals import Ideal, factors, isolated, solve_linear
from exactvat.exact.parametric.solver import Clause, solve
from exactvat.exact.partition.refinement import Refinement, coarsest_partition
from exactvat.exact.work import Work
from exactvat.progress import report

Test: TypeAlias = Callable[[Ideal], Iterable[Weight] | None]
"""None if the equations imply the property. Or else further polynomials, one of which is zero wherever it holds."""

CASE_COST = 1_000_000


@dataclass(frozen=True)
class Locus:
    cases: list[Ideal]
    by_solver: bool
    """Whether a case was left out because z3 found no admissible point in it."""


def locus(test: Test, names: Sequence[str], region: Sequence[Clause], work: Work) -> Locus:
    """Within the `region`, where the property holds. Each step enlarges an ideal, so the search ends."""
    equations = [clause[0][0] for clause in region if len(clause) == 1 and clause[0][1] == "=="]
    poles = [denominator(weight) for clause in region for weight, _ in clause]
    queue, seen, cases, by_solver = [Ideal(tuple(names)).plus(*solve_linear(equations)[1])], set(), list[Ideal](), False
    for ideal in queue:
        if ideal in seen or ideal.empty or any(map(ideal.implies, cases)) or not all(map(ideal.remainder, poles)):
            continue
        seen.add(ideal)
        work.spend(CASE_COST)
        report(f"solving for the parameters: case {len(seen)} of {len(queue)}")
        if parts := ideal.split():
            queue += parts
        elif ideal.equations and _is_empty(names, [*region, *inside(ideal)]):
            by_solver = True
        elif (critical := test(ideal)) is None:
            cases = [case for case in cases if not case.implies(ideal)] + [ideal]
        else:
            queue += map(
                ideal.plus, dict.fromkeys(factor for weight in dict.fromkeys(critical) for factor in factors(weight))
            )
    for case in reversed(cases[:] if len(cases) > 1 else []):
        if _is_empty(names, [*region, *inside(case), *(outside(other) for other in cases if other != case)]):
            cases, by_solver = [other for other in cases if other != case], True
    return Locus(sorted(cases, key=str), by_solver)


def inside(ideal: Ideal) -> list[Clause]:
    return [[(equation, "==")] for equation in ideal.equations]


def outside(ideal: Ideal) -> Clause:
    return [(equation, "!=") for equation in ideal.equations]


def _is_empty(names: Sequence[str], clauses: Sequence[Clause]) -> bool:
    """False if z3 cannot tell: a case without admissible points makes a condition longer, not wrong."""
    try:
        return solve(names, clauses, effort=20) is None
    except UndecidedError:
        return False


def restricted(graph: Graph, ideal: Ideal) -> tuple[Graph, list[Weight], list[Weight]]:
    """The graph with equations solved and put in; those left; and a polynomial that was divided by, if any.

    Raises `ZeroDivisionError` if a weight has a pole throughout.
    """
    values, rest = solve_linear(ideal.equations)
    graph = graph.at(values)
    # A last irreducible equation may be solved by a division: what holds beside the divisor's zeros holds on them too.
    if len(rest) == 1 and len(ideal.equations) == len(values) + 1 and factors(rest[0]) == rest:
        for name in sorted(parameters_of(rest)):
            if solved := isolated(rest[0], name):
                return graph.at({name: solved[0]}), [], [solved[1]]
    return graph, rest, []


def modulo(graph: Graph, ideal: Ideal) -> Graph:
    """Weights times one common denominator, as remainders. A sum of them is zero iff the equations make it so."""
    poles = dict.fromkeys(map(denominator, graph.table.values))
    common = reduce(lambda product, pole: product * denominator(product / pole), poles, cast(Weight, ONE))
    return graph.mapped(lambda weight: ideal.remainder(weight * common))


def vanishing(graph: Graph, work: Work) -> Test:
    """The test for: every word has value zero."""

    def test(ideal: Ideal) -> list[Weight] | None:
        try:
            smaller, rest, divisors = restricted(graph, ideal)
        except ZeroDivisionError:
            return []
        if len(smaller.start.state):
            smaller = coarsest_partition(smaller.reachable_part()[0]).lumping.quotient
        if not isinstance(outcome := decide_zeroness(smaller, work), NonZeroWord):
            return None
        value = numerator(smaller.value(smaller.after(smaller.start_vector(), outcome.letters)))
        if not rest or ideal.remainder(value):
            return [value, *divisors]
        return _value_outside(smaller, Ideal(ideal.names).plus(*rest), work)

    return test


def _value_outside(graph: Graph, ideal: Ideal, work: Work) -> list[Weight] | None:
    """Close under rational multiples only, so that no pivot can vanish. Words shorter than the size suffice."""
    graph, space, places = modulo(graph, ideal), Subspace(work), dict[object, int]()
    layer = [graph.start_vector()]
    for _ in range(graph.size):
        previous, layer = layer, []
        for image in previous:
            vector = without_zeros({state: ideal.remainder(x) for state, x in image.items()})
            coefficients: Vector = {
                places.setdefault((state, powers), len(places)): coefficient
                for state, x in vector.items()
                for powers, coefficient in as_polynomials(x, ideal.names)[0].terms()
            }
            if residual := space.residual(coefficients):
                if value := ideal.remainder(graph.value(vector)):
                    return [value]
                space.insert(residual)
                work.spend(graph.cost(vector))
                layer += graph.images(vector).values()
    return None


def simplest(weights: Iterable[Weight]) -> Weight:
    """The simplest non-zero one among weights that must all vanish: the one to split cases on."""
    return min(filter(None, weights), key=lambda weight: (not isinstance(weight, fmpq), bulk(weight)))


def differences(vectors: Sequence[Vector], work: Work) -> Iterator[Weight]:
    """For each two of these distinct vectors, a weight that vanishes wherever they are equal."""
    for left, right in itertools.combinations(vectors, 2):
        work.spend(20 * (len(left) + len(right)))
        yield simplest(left.get(key, ZERO) - right.get(key, ZERO) for key in left.keys() | right.keys())


def split_differences(graph: Graph, refinement: Refinement, work: Work) -> Iterator[Weight]:
    """Weights that justified the splits. Where none of them vanishes, the partition is the same."""
    entering, order, block = graph.transposed(), refinement.order.tolist(), [0] * graph.size
    sizes = [graph.size]
    for low, high in refinement.splitters.tolist():
        members: Vector = dict.fromkeys(order[low:high], ONE)
        work.spend(entering.cost(members))
        signatures: dict[int, Vector] = {}
        for letter, sources in sorted(entering.images(members).items()):
            for state, weight in without_zeros(sources).items():
                signatures.setdefault(state, {})[letter] = weight
        pieces: dict[int, dict[object, list[int]]] = {}
        for state, signature in signatures.items():
            pieces.setdefault(block[state], {}).setdefault(str(signature), []).append(state)
        for parent, by_signature in pieces.items():
            for piece in by_signature.values():
                sizes[parent] -= len(piece)
                sizes.append(len(piece))
                for state in piece:
                    block[state] = len(sizes) - 1
            untouched: list[Vector] = [{}] * bool(sizes[parent])
            yield from differences([signatures[piece[0]] for piece in by_signature.values()] + untouched, work)
