"""Real solutions of polynomial constraints, by z3. A solution is verified exactly here; "there is none" rests on z3."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple, TypeAlias

from flint import arb, ctx, fmpq, fmpz_poly

from exactvat.errors import UndecidedError
from exactvat.exact.numbers.rounding import simplest_between
from exactvat.exact.numbers.weights import (
    Number,
    RationalFunction,
    Weight,
    denominator,
    numerator,
    substituted,
    to_number,
)
from exactvat.exact.work import Budget
from exactvat.wording import option, whole_number

DEFAULT_SOLVER_LIMIT = 5_000_000
"""In z3's own units of work for one question: a few seconds."""
RESTARTS = 6

RELATIONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}

Constraint: TypeAlias = tuple[Weight, str]
"""A weight that has no pole, and its relation to zero."""
Clause: TypeAlias = Sequence[Constraint]
"""At least one of these."""
Solution: TypeAlias = dict[str, Any]
"""Each value is an `fmpq` or an `Algebraic`."""


class Algebraic(NamedTuple):
    """An irrational real root of a polynomial without repeated roots."""

    coefficients: tuple[int, ...]
    """Lowest degree first."""
    place: int
    """Among the real roots, in increasing order."""

    def as_sympy(self) -> Number:
        import sympy

        return sympy.Poly(self.coefficients[::-1], sympy.Symbol("x")).real_roots()[self.place]


_EFFORT: Budget = Budget(
    lambda: UndecidedError(
        f"z3 reached its limit of {_EFFORT.left(DEFAULT_SOLVER_LIMIT):,} units; raise it with {option('solver_limit')}"
    )
)
"""z3 does the counting, afresh for each question, so nothing is ever spent from this."""


def solver_limit(units: int) -> AbstractContextManager[None]:
    """Inside the block, give z3 this much work for each question. Beyond it, a verdict is unknown.

    Args:
        units: z3's own count of its steps, so the answer does not depend on the machine. The default is 5,000,000.

    Cost: time grows about in proportion to `units`, and the default is a few seconds.

    >>> from exactvat import equivalent, zoo
    >>> with solver_limit(50_000_000):
    ...     bool(equivalent(zoo.tiger("p"), zoo.tiger("p")))
    True
    """
    whole_number("units", units)
    return _EFFORT.of(units)


def is_rational(solution: Mapping[str, Any]) -> bool:
    return all(isinstance(value, fmpq) for value in solution.values())


def solve(
    names: Sequence[str], clauses: Sequence[Clause], effort: int = 100, prefer_rational: bool = True
) -> Solution | None:
    """A solution, rational if one turns up, or None. Raises `UndecidedError` at `effort` percent of the limit."""
    if (first := _solve(names, clauses, effort)) is None or is_rational(first) or not prefer_rational:
        return first
    for name in names:
        near = _enclosure(first[name], 64)
        low, high = (fmpq(int((near * 1024 + shift).floor().unique_fmpz() or 0), 1024) for shift in (0, 1))
        for value in dict.fromkeys(
            [simplest_between(low - fmpq(1, 16), high + fmpq(1, 16)), low, high, fmpq(3, 5), fmpq(0), fmpq(1)]
        ):
            try:
                other = _solve(names, [*clauses, [(RationalFunction.parameter(name) - value, "==")]], effort // 10)
            except UndecidedError:
                return first
            if other is not None and is_rational(other):
                return other
    return first


def search(names: Sequence[str], clauses: Sequence[Clause]) -> Solution | None:
    """A rational solution in many unknowns, if one turns up. None proves nothing.

    z3's complete method succeeds early or hardly ever, and its later steps can take minutes that it does not count.
    So it gets short runs on the clauses in several orders. Then come linear approximations, whose steps stay short.
    """
    cuts = [len(clauses) * i // RESTARTS for i in range(RESTARTS)]
    for cut, effort, complete in [*((cut, 1, True) for cut in cuts), (0, 20, False)]:
        with suppress(UndecidedError):
            found = _solve(names, [*clauses[cut:], *clauses[:cut]], effort, complete)
            if found is None or is_rational(found):
                return found
    return None


def _solve(names: Sequence[str], clauses: Sequence[Clause], effort: int, complete: bool = True) -> Solution | None:
    import z3

    context = z3.Context()  # its own, so that the answer does not depend on earlier questions
    unknowns = {name: z3.Real(f"x{i}", context) for i, name in enumerate(names)}

    def term(polynomial: Weight) -> Any:
        if isinstance(polynomial, fmpq):
            return z3.RealVal(str(polynomial), context)
        factors = (
            [term(c), *(unknowns[x] for x, k in zip(polynomial.names, powers, strict=True) for _ in range(k))]
            for powers, c in polynomial.numerator.terms()
        )
        return z3.Sum([z3.Product(product) for product in factors])

    def atom(weight: Weight, relation: str) -> Any:
        top, bottom = term(numerator(weight)), denominator(weight)
        if isinstance(bottom, fmpq):
            return RELATIONS[relation](top, 0)
        return z3.And(
            term(bottom) != 0, RELATIONS[relation](top if relation in ("==", "!=") else top * term(bottom), 0)
        )

    solver = z3.SolverFor("QF_NRA", ctx=context) if complete else z3.SimpleSolver(ctx=context)
    if not complete:
        solver.set("arith.nl.nra", False)
    solver.set("rlimit", min(max(_EFFORT.left(DEFAULT_SOLVER_LIMIT) * effort // 100, 1), 2**32 - 1))
    solver.add(*(z3.Or(*(atom(*constraint) for constraint in clause), context) for clause in clauses))
    if (answer := solver.check()) == z3.unsat:
        return None
    if answer != z3.sat:
        if "interrupted" in solver.reason_unknown():
            raise KeyboardInterrupt
        raise _EFFORT.exceeded()
    solution = {
        name: _number(solver.model().eval(unknown, model_completion=True)) for name, unknown in unknowns.items()
    }
    if not all(any(satisfies(solution, *constraint) for constraint in clause) for clause in clauses):
        raise UndecidedError("z3 gave a point that is no solution")
    return solution


def _number(value: Any) -> fmpq | Algebraic:
    import z3

    if z3.is_rational_value(value):
        return fmpq(value.as_string())
    number = Algebraic(tuple(int(c.as_string()) for c in value.poly()), value.index() - 1)
    return fmpq(str(root)) if (root := number.as_sympy()).is_Rational else number


def satisfies(solution: Solution, weight: Weight, relation: str) -> bool:
    top, bottom = (_sign(part, solution) for part in (numerator(weight), denominator(weight)))
    return bottom != 0 and bool(RELATIONS[relation](top * bottom, 0))


def _sign(polynomial: Weight, solution: Solution) -> int:
    rest = substituted(polynomial, {name: value for name, value in solution.items() if isinstance(value, fmpq)})
    if isinstance(rest, fmpq):
        return (rest > 0) - (rest < 0)
    import sympy

    exact, bits = to_number(rest).subs({sympy.Symbol(name): x for name, x in public(solution).items()}), 64
    # Intervals are rigorous, and shrink until they exclude zero. Zero itself shows in the minimal polynomial.
    while True:
        with ctx.workprec(bits):
            value = rest.evaluated({name: _enclosure(x, bits) for name, x in solution.items()}.__getitem__, arb)
        if value > 0 or value < 0:
            return 1 if value > 0 else -1
        if bits == 64 and sympy.minimal_polynomial(exact, polys=True).eval(0) == 0:
            return 0
        bits *= 2


def _enclosure(value: fmpq | Algebraic, bits: int) -> Any:
    """An interval that holds the number."""
    if isinstance(value, fmpq):
        return arb(value)
    with ctx.workprec(bits):
        roots: Any = fmpz_poly(list(value.coefficients)).complex_roots()
    return sorted((root.real for root, _ in roots if root.imag == 0), key=lambda root: root.mid())[value.place]


def public(solution: Solution) -> dict[str, Number]:
    return {name: to_number(x) if isinstance(x, fmpq) else x.as_sympy() for name, x in solution.items()}
