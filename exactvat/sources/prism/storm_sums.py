"""Each command's own probabilities. Beside a parameter Storm checks none, and errors can cancel in a state's row."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from exactvat.errors import InputError, quoted
from exactvat.exact.numbers.expressions import MAX_DEGREE, OPERATIONS
from exactvat.exact.numbers.weights import RationalFunction, Weight, total
from exactvat.model.building.python_numbers import to_rational
from exactvat.sources.prism.storm_terms import Term, joined, shown


def fault(chances: Sequence[Term]) -> str | None:
    """Why these are not a distribution, whatever the parameters are."""
    unknown: dict[Term, Weight] = {}

    def weight(term: Term) -> Weight:
        match term:
            case Fraction():
                return to_rational(term)
            case (name, left, right) if name in OPERATIONS:
                return OPERATIONS[name](weight(left), weight(right))
            case ("pow", base, Fraction(denominator=1) as exponent) if abs(exponent) <= MAX_DEGREE:
                return weight(base) ** int(exponent)
        return unknown.setdefault(term, RationalFunction.parameter(f"x{len(unknown)}"))

    try:
        weights = list(map(weight, chances))
    except ZeroDivisionError:
        return "divide by zero"
    if any(not isinstance(x, RationalFunction) and x < 0 for x in weights):
        return "include a negative one"
    return None if total(weights) == 1 else f"sum to {quoted(shown(joined('+', chances)), 120)}, not to 1"


def check(chances: Sequence[Term], where: str) -> None:
    if why := fault(chances):
        raise InputError(f"the probabilities of a command that is enabled {where} {why}")
