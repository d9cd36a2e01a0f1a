"""The assumptions that a model makes about its parameters."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from exactvat.errors import InputError, located, quoted
from exactvat.exact.numbers.expressions import parse_weight
from exactvat.exact.numbers.weights import Point, Weight, substituted
from exactvat.exact.parametric.solver import RELATIONS

_SPELLINGS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!="}
_RELATION = re.compile(f"({'|'.join([*RELATIONS, *_SPELLINGS])})")


@dataclass(frozen=True)
class Condition:
    left: Weight
    relation: str
    right: Weight

    def __str__(self) -> str:
        return f"{self.left} {self.relation} {self.right}"

    def at(self, point: Point) -> Condition | bool:
        """Its truth if `point` settles it, or else what is left of it."""
        try:
            left, right = substituted(self.left, point), substituted(self.right, point)
        except ZeroDivisionError:
            return False
        if isinstance(left, fmpq) and isinstance(right, fmpq):
            return bool(RELATIONS[self.relation](left, right))
        return Condition(left, self.relation, right)


def parse_conditions(text: str) -> list[Condition]:
    """Read a comparison, or a chain of them.

    >>> [str(condition) for condition in parse_conditions("0 < p <= 1/2")]
    ['0 < p', 'p <= 1/2']
    """
    pieces = _RELATION.split(text)
    if len(pieces) == 1:
        raise InputError(f"{quoted(text)} is not a comparison, such as 'p > 0'")
    sides = [parse_weight(side.strip()) for side in pieces[::2]]
    return [Condition(sides[i], _SPELLINGS.get(sign, sign), sides[i + 1]) for i, sign in enumerate(pieces[1::2])]


def conditions_of(assume: Iterable[object]) -> list[Condition]:
    """From one text, or from several texts or sympy relations."""
    with located("assume"):
        texts = [assume] if isinstance(assume, str) else assume
        return [condition for text in texts for condition in parse_conditions(_spelled(text))]


def _spelled(relation: Any) -> str:
    return f"{relation.lhs} {relation.rel_op} {relation.rhs}" if hasattr(relation, "rel_op") else str(relation)
