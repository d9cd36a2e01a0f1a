"""The exact field: rationals, and rational functions of named parameters.

A weight is an `fmpq` unless it really depends on a parameter, so the same operators serve both and zero is falsy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar, cast

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from exactvat.errors import UndecidedError
from exactvat.wording import in_full, model_option

ZERO, ONE = fmpq(0), fmpq(1)
MAX_TERM_PRODUCTS = 4_000_000
_SHORT_BITS, _PRINTABLE_BITS = 62, 14_000

Operation = TypeVar("Operation", bound=Callable[..., Any])

Point: TypeAlias = Mapping[str, fmpq]
Number: TypeAlias = Any
"""What users get: a `Fraction`, or a sympy expression if it has parameters."""


def _ring(names: tuple[str, ...]) -> fmpq_mpoly_ctx:
    # flint's own variable names must be ASCII; users' need not be.
    return fmpq_mpoly_ctx.get(("x", len(names)), "lex")


def _remembered(operation: Operation) -> Operation:
    """A model has few distinct weights, so the same small operands meet again and again."""
    results: dict[Hashable, tuple[Weight, Weight, Weight]] = {}
    canonical: dict[Hashable, Weight] = {}  # equal results become one object, so that they are known as operands

    def remembering(left: RationalFunction, right: Any) -> Weight:
        key = id(left), identity(right) if isinstance(right, fmpq) else (id(right),)
        if (known := results.get(key)) is None:
            if len(results) > 20_000:
                results.clear()
                canonical.clear()
            result: Weight = operation(left, right)
            if bulk(result) + left.bulk > 4000:
                return result
            # Holding the operands keeps their ids theirs.
            known = results[key] = canonical.setdefault(identity(result), result), left, right
        return known[0]

    return cast(Operation, remembering)


class RationalFunction:
    """A non-constant quotient of coprime polynomials in the sorted `names`, with a monic denominator."""

    __slots__ = ("_text", "bulk", "denominator", "names", "numerator")

    def __init__(self, names: tuple[str, ...], numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> None:
        self.names, self.numerator, self.denominator = names, numerator, denominator
        self._text = ""
        self.bulk = 8 * (terms := len(numerator) + len(denominator)) + terms * terms

    @classmethod
    def parameter(cls, name: str) -> RationalFunction:
        ring = _ring((name,))
        return cls((name,), ring.gen(0), ring.constant(1))

    @_remembered
    def __add__(self, other: Weight) -> Weight:
        names, a, b, c, d = _in_one_ring(self, other)
        if b == d:
            return _lowest_terms(names, a + c, b)
        return _lowest_terms(names, _product(a, d) + _product(c, b), _product(b, d))

    @_remembered
    def __mul__(self, other: Weight) -> Weight:
        names, a, b, c, d = _in_one_ring(self, other)
        return _lowest_terms(names, _product(a, c), _product(b, d))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Weight:
        return self * -ONE

    def __sub__(self, other: Weight) -> Weight:
        return self + -other

    def __rsub__(self, other: Weight) -> Weight:
        return -self + other

    def __truediv__(self, other: Weight) -> Weight:
        return self * (ONE / other)

    @_remembered
    def __rtruediv__(self, other: Weight) -> Weight:
        return _lowest_terms(self.names, self.denominator, self.numerator) * other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RationalFunction) and not self - other

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Callable[..., Weight], tuple[object, ...]]:
        return _from_terms, (self.names, self.numerator.to_dict(), self.denominator.to_dict())

    def __repr__(self) -> str:
        if not self._text:
            top = self._written(self.numerator)
            self._text = top if self.denominator.is_one() else f"({top})/({self._written(self.denominator)})"
        return self._text

    def _written(self, polynomial: fmpq_mpoly) -> str:
        terms = []
        # Low degrees first: people write 1 - p.
        for powers, coefficient in sorted(polynomial.terms(), key=lambda term: sum(term[0])):
            factors = [name if k == 1 else f"{name}**{k}" for name, k in zip(self.names, powers, strict=True) if k]
            if abs(coefficient) != 1 or not factors:
                factors.insert(0, str(abs(coefficient)))
            terms.append(("- " if coefficient < 0 else "+ ") + "*".join(factors))
        text = " ".join(terms)
        return text[2:] if text[0] == "+" else "-" + text[2:]

    def evaluated(self, value_of: Callable[[str], Any], constant: Callable[[fmpq], Any]) -> Any:
        """This function in any other field, given that field's parameters and constants."""

        def polynomial(terms: fmpq_mpoly) -> Any:
            total = constant(ZERO)
            for powers, coefficient in terms.terms():
                term = constant(coefficient)
                for name, k in zip(self.names, powers, strict=True):
                    if k:
                        term = term * value_of(name) ** int(k)
                total = total + term
            return total

        return polynomial(self.numerator) / polynomial(self.denominator)

    def __pow__(self, exponent: int) -> Weight:
        if exponent < 0:
            return ONE / self**-exponent
        return _lowest_terms(self.names, self.numerator**exponent, self.denominator**exponent)


Weight: TypeAlias = fmpq | RationalFunction


def _product(left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq_mpoly:
    """A sum of thirty small fractions can have a billion terms, and flint ends the process when memory runs out."""
    if len(left) * len(right) > MAX_TERM_PRODUCTS:
        sizes = f"{len(left):,} and {len(right):,} terms"
        raise UndecidedError(
            f"polynomials of {sizes} are too large to multiply; fix some parameters with {model_option('set')}"
        )
    return left * right


def _lowest_terms(names: tuple[str, ...], top: fmpq_mpoly, bottom: fmpq_mpoly) -> Weight:
    if not bottom.is_one():
        common = top.gcd(bottom)
        common *= (bottom / common).leading_coefficient()
        top, bottom = top / common, bottom / common
    if top.is_constant() and bottom.is_one():
        return top.leading_coefficient()
    return RationalFunction(names, top, bottom)


def _from_terms(names: tuple[str, ...], top: Any, bottom: Any) -> Weight:
    return RationalFunction(names, _ring(names).from_dict(top), _ring(names).from_dict(bottom))


def _in_one_ring(
    left: RationalFunction, right: Weight
) -> tuple[tuple[str, ...], fmpq_mpoly, fmpq_mpoly, fmpq_mpoly, fmpq_mpoly]:
    if not isinstance(right, RationalFunction):
        ring = left.numerator.context()
        return left.names, left.numerator, left.denominator, ring.constant(right), ring.constant(1)
    names = left.names if left.names == right.names else tuple(sorted({*left.names, *right.names}))
    return names, *_over(names, left), *_over(names, right)


def _over(names: tuple[str, ...], function: RationalFunction) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    if names == function.names:
        return function.numerator, function.denominator
    ring = _ring(names)
    images = [ring.gen(names.index(name)) if name in names else ring.constant(0) for name in function.names]
    return function.numerator.compose(*images, ctx=ring), function.denominator.compose(*images, ctx=ring)


def identity(weight: Weight, text: str | None = None) -> tuple[int, int] | str:
    """A dictionary key for a weight. Hashing an `fmpq` itself takes seven times as long.

    That of a long number is `str(weight)`, which a reader may have at hand as `text`, and which a writer needs.
    """
    if isinstance(weight, fmpq) and weight.height_bits() <= _SHORT_BITS:
        return int(weight.p), int(weight.q)
    if isinstance(weight, fmpq):  # which is quicker than `str`
        return text or f"{weight.p}/{weight.q}".removesuffix("/1")
    return text or str(weight)


def parameters_of(weights: Iterable[Weight]) -> set[str]:
    return {
        name
        for weight in weights
        if isinstance(weight, RationalFunction)
        for name, top, bottom in zip(
            weight.names, weight.numerator.degrees(), weight.denominator.degrees(), strict=True
        )
        if top or bottom
    }


def as_polynomials(weight: Weight, names: tuple[str, ...]) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """Its numerator and denominator in the sorted `names`, which include the parameters that it depends on."""
    if isinstance(weight, fmpq):
        return _ring(names).constant(weight), _ring(names).constant(1)
    return _over(names, weight)


def from_polynomial(names: tuple[str, ...], polynomial: fmpq_mpoly) -> Weight:
    return _lowest_terms(names, polynomial, _ring(names).constant(1))


def numerator(weight: Weight) -> Weight:
    return weight if isinstance(weight, fmpq) else from_polynomial(weight.names, weight.numerator)


def denominator(weight: Weight) -> Weight:
    """As a function of the parameters, so a number has the denominator 1."""
    return ONE if isinstance(weight, fmpq) else from_polynomial(weight.names, weight.denominator)


def common_denominator(rationals: Iterable[Any]) -> int:
    """The least whole number that makes each of them whole."""
    return math.lcm(*{int(x.q) for x in rationals})


def numerator_bits(rationals: Sequence[Any], terms: int, most: float = math.inf) -> int:
    """The bits in a sum of `terms` of them, over their common denominator. Beyond `most` it may stop counting."""
    common = 1
    for bottom in {int(x.q) for x in rationals}:
        if (common := math.lcm(common, bottom)).bit_length() > most:
            return common.bit_length()
    return int(terms * common * max(map(abs, rationals), default=0)).bit_length()


def substituted(weight: Weight, point: Mapping[str, Weight]) -> Weight:
    """Replace the parameters in `point` and keep the others. Raises `ZeroDivisionError` at a pole."""
    if isinstance(weight, fmpq) or point.keys().isdisjoint(weight.names):
        return weight
    if not all(isinstance(value, fmpq) for value in point.values()):
        result: Weight = weight.evaluated(lambda name: point.get(name, RationalFunction.parameter(name)), fmpq)
        return result
    values: dict[int | str, Any] = {i: point[name] for i, name in enumerate(weight.names) if name in point}
    bottom = weight.denominator.subs(values)
    if bottom.is_zero():
        raise ZeroDivisionError(f"{weight} has a pole there")
    return _lowest_terms(weight.names, weight.numerator.subs(values), bottom)


def bulk(weight: Weight) -> int:
    """Roughly what arithmetic on `weight` costs, where a small rational costs 1."""
    if isinstance(weight, fmpq):
        words = weight.height_bits() >> 6
        return 1 + words + (words * words >> 5)
    return weight.bulk


def total(weights: Iterable[Weight]) -> Weight:
    result: Weight = ZERO
    for weight in weights:
        result = result + weight
    return result


class LongFraction(Fraction):
    """One that can still be printed. Python's own refuses beyond 4,300 digits."""

    __slots__ = ()

    def __str__(self) -> str:
        return in_full(self)

    def __repr__(self) -> str:
        return f"Fraction({fmpz(int(self.numerator))}, {fmpz(int(self.denominator))})"


def to_fraction(weight: fmpq) -> Fraction:
    return (LongFraction if weight.height_bits() > _PRINTABLE_BITS else Fraction)(int(weight.p), int(weight.q))


def to_number(weight: Weight) -> Number:
    """The form in which users get a weight."""
    if isinstance(weight, fmpq):
        return to_fraction(weight)
    import sympy

    return weight.evaluated(sympy.Symbol, lambda value: sympy.Rational(int(value.p), int(value.q)))
