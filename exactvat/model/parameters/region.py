"""Admissible points: those that meet every assumption, hit no pole and make no probability negative."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, cast

from flint import fmpq

from exactvat.errors import UndecidedError
from exactvat.exact.graphs.graph import Graph
from exactvat.exact.numbers.weights import Point, RationalFunction, Weight, substituted
from exactvat.exact.parametric.ideals import solve_linear
from exactvat.exact.parametric.solver import Clause, Solution, is_rational, satisfies, solve
from exactvat.model.parameters.assumptions import Condition

CANDIDATES = 60


class Parametric(Protocol):
    @property
    def parameters(self) -> tuple[str, ...]: ...
    @property
    def assume(self) -> tuple[Condition, ...]: ...
    @property
    def _graph(self) -> Graph: ...
    @property
    def _signed(self) -> bool: ...


class Region:
    """The points that all of some models admit."""

    def __init__(self, *models: Parametric) -> None:
        self.names = sorted({name for model in models for name in model.parameters})
        self.conditions = list(dict.fromkeys(condition for model in models for condition in model.assume))
        self.clauses: list[Clause] = [[(c.left - c.right, c.relation)] for c in self.conditions]
        # A side may have a pole that the difference has not.
        self._defined(side for condition in self.conditions for side in (condition.left, condition.right))
        self.probabilities: list[Weight] = []
        for model in models if self.names else ():
            weights = [x for x in model._graph.table.values if isinstance(x, RationalFunction)]
            self._defined(weights if model._signed else ())
            self.probabilities += [] if model._signed else weights
        self.clauses += [[(weight, ">=")] for weight in self.probabilities]

    def _defined(self, weights: Iterable[Weight]) -> None:
        poles = (x for x in weights if isinstance(x, RationalFunction) and not x.denominator.is_one())
        self.clauses += [[(weight, "=="), (weight, "!=")] for weight in poles]

    def admits(self, point: Point) -> bool:
        return all(any(satisfies(dict(point), *constraint) for constraint in clause) for clause in self.clauses)

    def candidates(self) -> Iterator[Point]:
        """Distinct rational points that meet the linear equations, plain ones first. With no parameters, just {}."""
        given, rng, seen = solved_parameters(self.conditions), random.Random(0), set()
        free = [name for name in self.names if name not in given]
        for attempt in range(CANDIDATES):
            scale, denominators = len(free) if attempt % 2 else 1, [rng.randint(3, 5 + attempt) for _ in free]
            values = [
                fmpq(rng.randint(1, d - 1), d * scale) if attempt else fmpq(1, i + 2)
                for i, d in enumerate(denominators)
            ]
            if (key := str(values)) not in seen:
                seen.add(key)
                point = dict(zip(free, values, strict=True))
                yield {
                    name: cast(fmpq, substituted(given[name], point)) if name in given else point[name]
                    for name in self.names
                }
            if not free:
                return

    def points(self) -> Iterator[Point]:
        """Some admissible points, found without z3. Finding none proves nothing."""
        return filter(self.admits, self.candidates())

    def find(self, *clauses: Clause) -> Solution | None:
        """An admissible point that meets the clauses, where no probability vanishes if possible. None rests on z3."""
        for point in self.points():
            if all(any(satisfies(dict(point), *constraint) for constraint in clause) for clause in clauses):
                return dict(point)
        if (found := solve(self.names, [*self.clauses, *clauses])) is None:
            return None
        with contextlib.suppress(UndecidedError):
            interior = solve(
                self.names, [*self.clauses, *clauses, *([(x, ">")] for x in self.probabilities)], effort=10
            )
            if interior is not None and (is_rational(interior) or not is_rational(found)):
                return interior
        return found


def solved_parameters(conditions: Sequence[Condition]) -> dict[str, Weight]:
    """The parameters that assumed equations give as polynomials in the others."""
    return solve_linear(c.left - c.right for c in conditions if c.relation == "==")[0]
