"""Numbers with parameters: quotients of polynomials."""

from __future__ import annotations

import itertools
import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import Any

from .kernel.reading import KEPT, TERM, Number, collected, cost, need, rational, show, spend, total

Polynomial = dict[tuple[str, ...], Fraction]  # p*q**2 has the key ("p", "q", "q")
Point = dict[str, Fraction]
UNIT: Polynomial = {(): Fraction(1)}


def cost_of_terms(terms: Polynomial) -> int:
    return sum(len(factors) + cost(c) for factors, c in terms.items())


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    spend(KEPT // 2 * (len(right) * cost_of_terms(left) + len(left) * cost_of_terms(right)))
    return collected((tuple(sorted(m + n)), a * b) for m, a in left.items() for n, b in right.items())


class Ratio:
    """A sum of quotients of polynomials, one for each denominator. It is falsy just if it is zero; `==` is not used."""

    def __init__(self, parts: Iterable[tuple[Polynomial, Polynomial]]) -> None:
        sums: dict[Any, list[Any]] = defaultdict(list)
        self.cost = TERM
        for top, bottom in parts:
            need(bottom, "a division by zero")
            spend(2 * (units := cost_of_terms(top) + cost_of_terms(bottom)))
            self.cost += units
            sums[frozenset(bottom.items())] += top.items()
        self.parts = [(top, dict(bottom)) for bottom, terms in sums.items() if (top := collected(terms))]

    def __add__(self, other: Number) -> Ratio:
        return Ratio(self.parts + parts_of(other))

    def __mul__(self, other: Number) -> Ratio:
        return Ratio((times(a, c), times(b, d)) for a, b in self.parts for c, d in parts_of(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Ratio:
        return Ratio(({factors: -c for factors, c in top.items()}, bottom) for top, bottom in self.parts)

    def __bool__(self) -> bool:
        """Whether the numerator over the common denominator is not zero."""
        top: Polynomial = {}
        bottom = UNIT
        for a, b in self.parts:
            key = min(b)
            if times(b, {(): (scale := a.get(key, 0) / b[key])}) == a:  # a constant, which needs no denominator
                a, b = {(): scale}, UNIT
            top, bottom = collected([*times(top, b).items(), *times(a, bottom).items()]), times(bottom, b)
        return bool(top)


def parts_of(number: Number) -> list[tuple[Polynomial, Polynomial]]:
    return number.parts if isinstance(number, Ratio) else [({(): Fraction(number)}, UNIT)]


def evaluated(terms: Polynomial, point: Point) -> Fraction:
    def term(factors: tuple[str, ...], c: Fraction) -> Fraction:
        powers = [(point[name], k) for name, k in Counter(factors).items()]
        bits = sum(k * (x.numerator.bit_length() + x.denominator.bit_length()) for x, k in powers)
        spend(TERM * len(factors) + cost(0, longer=bits))
        return math.prod((x**k for x, k in powers), start=c)

    return Fraction(total(itertools.starmap(term, terms.items())))


def value_at(number: Number, point: Point) -> Fraction:
    if not isinstance(number, Ratio):
        return Fraction(number)
    return Fraction(total(evaluated(top, point) / evaluated(bottom, point) for top, bottom in number.parts))


def polynomial(text: str, parameters: Collection[str]) -> Polynomial:
    """Expanded form only, as in `1 - 2/3*p*q**2`."""
    terms = []
    for term in text.replace(" - ", " + -").split(" + "):
        coefficient, factors = Fraction(-1 if term.startswith("-") else 1), []
        for factor in term.removeprefix("-").replace("**", "^").split("*"):
            if power := re.fullmatch(r"([^\W\d]\w*)(?:\^([0-9]{1,4}))?", factor):
                need(power[1] in parameters, f"{show(power[1])} is not a parameter")
                spend(TERM * int(power[2] or 1))
                factors += [sys.intern(power[1])] * int(power[2] or 1)
            else:
                spend(cost(coefficient := coefficient * rational(factor)))
        terms.append((tuple(sorted(factors)), coefficient))
    return collected(terms)


def quotient_of(text: str, parameters: Collection[str]) -> tuple[Polynomial, Polynomial]:
    written = re.fullmatch(r"\(([^()]*)\)/\(([^()]*)\)", text)
    top, bottom = written.groups() if written else (text, "1")
    return polynomial(top, parameters), polynomial(bottom, parameters)
