"""Rewriting expressions so that floats cannot change them.

Storm evaluates conditions and updates in floats, in an order of its own. So it is given only sums, products and
remainders of whole numbers that are small enough to be exact in any order, and floors that are far from a tie.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from exactvat.errors import InputError, quoted
from exactvat.sources.prism import storm_sums
from exactvat.sources.prism.storm_limits import REWRITING
from exactvat.sources.prism.storm_terms import (
    AND,
    NOT,
    ONE,
    OR,
    RELATIONS,
    ZERO,
    Term,
    apply,
    at,
    is_value,
    joined,
    shown,
    subterms,
    truncated,
    variables,
)
from exactvat.sources.prism.storm_values import Valuation, points, written
from exactvat.wording import listed, option

_MOST_WHOLE = 2**53
_MOST_DIVIDED = 2**40  # leaves room for thousands of roundings in one quotient
_MOST_CASES = 10_000
_MOST_FACTORS = 64
NO_VALUE: Term = ("/", ZERO, ZERO)
_ROOM = 2**32  # the values that Storm can store in an integer that lacks a bound


class Variable(NamedTuple):
    boolean: bool = False
    bounds: tuple[int, int] | None = None
    column: str | None = None
    """Its name in Storm's valuations, if that differs."""
    open_start: tuple[float, float] | None = None
    """Its bounds, of which one at least is infinite, if it has no initial value."""


class _TooLargeError(Exception):
    pass


@dataclass
class Rewriter:
    """For the expressions of one scope. What rests on the states reached is left to `confirm`.

    `given` is the condition under which Storm uses an expression.
    """

    declared: dict[str, Variable] = field(default_factory=dict)
    _partial: dict[tuple[Term, Term, bool], None] = field(default_factory=dict)
    _unbounded: dict[Term, Term] = field(default_factory=dict)
    _commands: list[tuple[list[Term], Term]] = field(default_factory=list)

    def discrete(self, term: Term, given: Term = True) -> Term:
        """A condition, or a value for a variable."""
        if unknown := [name for name in variables(term) if name not in self.declared]:
            raise InputError(f"{_named(term)} has a parameter; give {listed(unknown)} with {option('set')}")
        try:
            plain = self._condition(term) if self._is_boolean(term) else self._whole(term)
        except _TooLargeError:
            raise _refusal(term) from None
        divided = not self._is_boolean(term) and _may_be_fraction(term)
        if divided or any(map(_may_be_undefined, subterms(term))):
            self._partial[term, given, divided] = None
        if any(not (x := self.declared[name]).boolean and not x.bounds for name in variables(plain)):
            self._unbounded[plain] = term
        return plain

    def constant(self, term: Term) -> Term:
        """A bound or an initial value."""
        if not is_value(term) or (isinstance(term, Fraction) and term.denominator != 1):
            raise InputError(f"a bound or an initial value is {_named(term)}, which is not a whole number")
        return self.discrete(term)

    def initial(self, term: Term) -> Term:
        """A condition on the start. It decides about states that are never reached, so `confirm` cannot help."""
        alone = Rewriter(self.declared)
        plain = alone.discrete(term)
        if alone._partial:
            raise InputError(f"the condition on the start, {_named(term)}, may divide by zero")
        for name in variables(term):
            if bounds := self.declared[name].open_start:
                low, high = _implied(term, name)
                check_start(name, bounds, max(low, bounds[0]), min(high, bounds[1]))
        return plain

    def command(self, chances: list[Term], given: Term) -> list[Term]:
        """The condition under which each branch is taken."""
        self._commands.append((chances, given))
        return [apply(AND, given, self._nonzero(chance)) for chance in chances]

    def _nonzero(self, term: Term) -> Term:
        """False only where the term is zero for all values of the parameters."""
        if self.declared.keys() >= set(variables(term)):
            return apply("≠", term, ZERO)
        match term:
            case ("*" | "+" | "-" as name, left, right):
                return apply(AND if name == "*" else OR, self._nonzero(left), self._nonzero(right))
            case ("/", top, _):
                return self._nonzero(top)
            case ("ite", test, yes, no):
                return apply("ite", test, self._nonzero(yes), self._nonzero(no))
        return True

    def quantity(self, term: Term, given: Term = True) -> Term:
        """A probability or a reward, which Storm computes exactly but for the conditions in it."""
        if not isinstance(term, tuple):
            return term
        REWRITING.spend(5)  # it takes about as long as five steps elsewhere
        name, *operands = term
        if name == "aa":
            return self.discrete(term, given)
        if name == "ite":
            test, yes, no = operands
            yes, no = self.quantity(yes, apply(AND, given, test)), self.quantity(no, apply(AND, given, (NOT, test)))
            return apply(name, self.discrete(test, given), yes, no)
        if name in ("%", "mod"):  # Storm has no exact remainder
            x, y = operands
            times = truncated(("/", x, y)) if name == "%" else ("floor", ("/", x, y))
            if _may_be_undefined(term):
                self._partial[term, given, False] = None
            return self.quantity(("-", x, ("*", y, times)), given)
        plain = [self.quantity(operand, given) for operand in operands]
        if _may_be_undefined(term):
            # Storm would end the process at a division by zero, so it divides by 1, and `confirm` refuses that.
            side = 1 if name == "/" else 0
            pole = apply(AND, apply("=", operands[side], ZERO), name == "/" or apply("<", operands[1], ZERO))
            if pole is not False and self.declared.keys() >= set(variables(pole)):
                self._partial[("/", ONE, operands[1]) if name == "/" else term, given, False] = None
                plain[side] = apply("ite", self.discrete(pole, given), ONE, plain[side])
        return apply(name, *plain)

    @property
    def needs_states(self) -> bool:
        return bool(self._partial or self._unbounded)

    def confirm_sums(self, states: list[Valuation]) -> None:
        for chances, given in self._commands:
            if storm_sums.fault(chances) or self.declared.keys() & set(variables(("+", *chances))):
                for state, where in self._meeting(given, ("+", *chances), states):
                    storm_sums.check([at(chance, state) for chance in chances], where)

    def _column(self, name: str) -> str:
        return self.declared[name].column or name

    def _meeting(self, given: Term, term: Term, states: list[Valuation]) -> Iterator[tuple[Valuation, str]]:
        """The values that the variables of both take where `given` may hold, and a phrase for each."""
        names = [
            name for name in variables((AND, term, given)) if name in self.declared and self._column(name) in states[0]
        ]
        for point in points(states, [self._column(name) for name in names]):
            if at(given, state := dict(zip(names, point, strict=True))) is not False:
                yield state, f"in {quoted(written(state), 120)}" if state else "anywhere"

    def confirm(self, states: list[Valuation]) -> None:
        """The first wrong step would be taken in a state that is rightly reached, so Storm's states are enough."""
        if not self.needs_states:
            return
        sizes = self._declared_sizes(self.declared)
        for name in {name for plain in self._unbounded for name in variables(plain) if not self.declared[name].bounds}:
            keys = [
                key for key in states[0] if key == self._column(name) or key.startswith(f"{self._column(name)}_at_")
            ]
            sizes[name] = max((abs(state[key]) for key in keys for state in states), default=_MOST_WHOLE)
        for plain, term in self._unbounded.items():
            if not _fits(plain, sizes):
                raise _refusal(term)
        for term, given, whole in self._partial:
            for state, where in self._meeting(given, term, states):
                if variables(value := at(term, state)):
                    raise InputError(f"{_named(term)} may divide by zero or not be whole, which cannot be checked here")
                if not is_value(value):
                    raise InputError(f"{_named(term)} has no value {where}")
                if whole and isinstance(value, Fraction) and value.denominator != 1:
                    raise InputError(f"{_named(term)} is {value} {where}, not a whole number; use floor or ceil")

    def _is_boolean(self, term: Term) -> bool:
        if not isinstance(term, tuple):
            return self.declared[term].boolean if isinstance(term, str) else isinstance(term, bool)
        if term[0] in ("ite", "aa"):
            return self._is_boolean(term[2 if term[0] == "ite" else 1])
        return term[0] in (AND, OR, NOT, *RELATIONS)

    def _condition(self, term: Term) -> Term:
        if not isinstance(term, tuple):
            return term
        name, *operands = term
        if name == "aa":
            return (name, operands[0], self._index(operands[1]))
        if name not in RELATIONS or self._is_boolean(operands[0]):
            return apply(name, *map(self._condition, operands))
        try:
            (a, b), (c, d) = map(self._fraction, operands)
            return self._checked(apply(name, apply("*", a, d), apply("*", c, b)))
        except _TooLargeError:
            return self._condition(self._cases(term, variables(term)))

    def _whole(self, term: Term) -> Term:
        try:
            return self._checked(_floor(*self._fraction(term)))
        except _TooLargeError:
            return self._checked(_floor(*self._fraction(self._cases(apply("floor", term), variables(term)))))

    def _index(self, term: Term) -> Term:
        if _may_be_fraction(term):
            raise InputError(f"the index {_named(term)} may not be a whole number; use floor or ceil")
        return self._whole(term)

    def _fraction(self, term: Term) -> tuple[Term, Term]:
        """A whole numerator and a positive whole denominator. They are arbitrary where the term has no value."""
        if not isinstance(term, tuple):
            return (term, ONE) if isinstance(term, str) else (Fraction(term.numerator), Fraction(term.denominator))
        name, *operands = term
        if name == "aa":
            return (name, operands[0], self._index(operands[1])), ONE
        if name == "floor":
            return self._whole(operands[0]), ONE
        if name == "ceil":
            return apply("-", ZERO, self._whole(apply("-", ZERO, operands[0]))), ONE
        if name == "pow":
            return self._power(*operands)
        (a, b), (c, d) = map(self._fraction, operands[-2:])
        if name == "*":
            return apply("*", a, c), apply("*", b, d)
        if name == "/":
            return _quotient(apply("*", a, d), apply("*", b, c))
        if isinstance(b, Fraction) and isinstance(d, Fraction):
            common = Fraction(math.lcm(b.numerator, d.numerator))
            a, c, b = apply("*", a, common / b), apply("*", c, common / d), common
        elif b != d:
            a, c, b = apply("*", a, d), apply("*", c, b), apply("*", b, d)
        if name == "ite":
            return apply(name, self._condition(operands[0]), a, c), b
        if name == "%":
            return apply("%", a, _positive(c)), b
        if name == "mod":
            c = _positive(c)
            return apply("%", apply("+", apply("%", a, c), c), c), b
        return apply(name, a, c), b

    def _power(self, base: Term, exponent: Term) -> tuple[Term, Term]:
        if not isinstance(exponent, Fraction):
            return self._fraction(self._cases(("pow", base, exponent), variables(exponent)))
        if exponent.denominator != 1:
            raise InputError(f"{_named(('pow', base, exponent))} has no exact value")
        if abs(exponent) > _MOST_FACTORS:
            raise _TooLargeError
        a, b = (joined("*", [ONE, *[x] * abs(exponent.numerator)]) for x in self._fraction(base))
        return _quotient(b, a) if exponent < 0 else (a, b)

    def _cases(self, term: Term, names: list[str]) -> Term:
        """A search on these variables, with the term worked out at each of their values."""
        ranges = [(0, 1) if self.declared[name].boolean else self.declared[name].bounds for name in names]
        if not names and not is_value(term):
            return False if self._is_boolean(term) else ZERO  # it has no value
        if not names or None in ranges or any(isinstance(x, tuple) and x[0] == "aa" for x in subterms(term)):
            raise _TooLargeError
        if math.prod(x[1] - x[0] + 1 for x in ranges if x) > _MOST_CASES:
            raise _TooLargeError
        name, (low, high) = names[0], ranges[0] or (0, 0)
        boolean, runs = self.declared[name].boolean, list[tuple[int, Term]]()
        for x in range(low, high + 1):
            case = at(term, {name: bool(x) if boolean else Fraction(x)})
            if rest := [other for other in names[1:] if other in variables(case)]:
                case = self._cases(case, rest)
            if not runs or runs[-1][1] != case:
                runs.append((x, case))
        return ("ite", name, runs[1][1], runs[0][1]) if boolean and len(runs) > 1 else _search(name, runs)

    def _declared_sizes(self, names: Iterable[str]) -> dict[str, int]:
        return {name: max(map(abs, self.declared[name].bounds or (1,))) for name in names}

    def _checked(self, plain: Term) -> Term:
        if not _fits(plain, self._declared_sizes(variables(plain))):
            raise _TooLargeError
        return plain


def check_start(name: str, bounds: tuple[float, float], least: float, most: float) -> None:
    """Storm wraps a start that it cannot store. A missing bound is infinite."""
    low, high = bounds
    if low == -math.inf:
        low = -_ROOM // 2 if high == math.inf else high - _ROOM + 1
    if high == math.inf:
        high = low + _ROOM - 1
    if least < low or most > high:
        raise InputError(
            f"the variable {quoted(name)} may start outside {low}..{high}, the range that Storm stores; "
            "give it bounds that hold its start"
        )


def _implied(test: Term, name: str) -> tuple[float, float]:
    """Bounds on an integer wherever the condition holds, from its comparisons with numbers."""
    match test:
        case (kind, left, right) if kind in (AND, OR):
            lows, highs = zip(_implied(left, name), _implied(right, name), strict=True)
            return (max(lows), min(highs)) if kind == AND else (min(lows), max(highs))
        case (kind, Fraction() as x, str() as other) if kind in RELATIONS:
            return _implied((kind.translate(str.maketrans("<≤>≥", ">≥<≤")), other, x), name)
        case (kind, other, Fraction() as x) if kind in RELATIONS and other == name:
            low = {"=": math.floor(x), "≥": math.ceil(x), ">": math.floor(x) + 1}.get(kind, -math.inf)
            return low, {"=": math.ceil(x), "≤": math.floor(x), "<": math.ceil(x) - 1}.get(kind, math.inf)
    return -math.inf, math.inf


def integral(title: str, term: Term) -> Term:
    """What is declared `int`. Storm lets a quotient of integers pass for one."""
    if isinstance(term, tuple) and term[0] == "av":
        return ("av", *(integral(title, x) for x in term[1:]))
    # What has no value stays in the term, and is refused if a state meets it.
    if _may_be_fraction(term, but_for=NO_VALUE) and (is_value(term) or variables(term)):
        raise InputError(f"{title} is an int, but {_named(term)} may not be a whole number; use floor(...)")
    return term


def _search(key: Term, runs: list[tuple[int, Term]]) -> Term:
    """Each run holds from its number up to that of the next."""
    if not (half := len(runs) // 2):
        return runs[0][1]
    return apply("ite", apply("<", key, Fraction(runs[half][0])), _search(key, runs[:half]), _search(key, runs[half:]))


def _positive(term: Term) -> Term:
    return apply("max", apply("max", term, apply("-", ZERO, term)), ONE)


def _quotient(top: Term, bottom: Term) -> tuple[Term, Term]:
    return apply("*", top, apply("ite", apply("<", bottom, ZERO), -ONE, ONE)), _positive(bottom)


def _floor(top: Term, bottom: Term) -> Term:
    """Adding a half to the numerator keeps the floor, and moves the quotient off every whole number."""
    if bottom == ONE:
        return top
    return apply("floor", apply("/", apply("+", apply("*", 2 * ONE, top), ONE), apply("*", 2 * ONE, bottom)))


def _fits(plain: Term, sizes: Mapping[str, int]) -> bool:
    try:
        _size(plain, sizes)
    except _TooLargeError:
        return False
    return True


def _size(plain: Any, sizes: Mapping[str, int]) -> int:
    """A bound on every partial result, however sums and products are regrouped or multiplied out."""
    if not isinstance(plain, tuple):
        size = max(1, sizes[plain] if isinstance(plain, str) else abs(int(plain)))
    else:
        name, parts = plain[0], [_size(operand, sizes) for operand in plain[1:]]
        if name == "/" and max(parts) > _MOST_DIVIDED:
            raise _TooLargeError
        if name in ("+", "-", "*"):
            size = math.prod(parts) if name == "*" else sum(parts)
        elif name == "/":
            size = parts[0] // int(plain[2]) + 1 if isinstance(plain[2], Fraction) else parts[0]
        elif name in ("%", "aa"):
            size = min(parts) if name == "%" else parts[0]
        else:
            size = 1 if name in RELATIONS else max(parts)
    if size > _MOST_WHOLE:
        raise _TooLargeError
    return size


def _may_be_undefined(term: Term) -> bool:
    if not isinstance(term, tuple) or term[0] not in ("/", "%", "mod", "pow"):
        return False
    return not isinstance(term[2], Fraction) or term[2] <= 0


def _may_be_fraction(term: Term, but_for: Term | None = None) -> bool:
    if not isinstance(term, tuple):
        return isinstance(term, Fraction) and term.denominator != 1
    if term[0] in ("floor", "ceil", "aa") or term == but_for:
        return False
    if term[0] == "/" or (term[0] == "pow" and _may_be_undefined(term)):
        return True
    return any(_may_be_fraction(part, but_for) for part in term[-2:])


def _named(term: Term) -> str:
    return quoted(shown(term), 120)


def _refusal(term: Term) -> InputError:
    return InputError(
        f"Storm would evaluate {_named(term)} in floats, which could change its value; "
        "use smaller whole numbers, or narrow the ranges of its variables"
    )
