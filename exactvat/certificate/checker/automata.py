"""What the layers share for walking through models, and for systems that are derived from them."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from .kernel.equivalence import System, read_mixtures, vanishes
from .kernel.models import Model, Row, Vector, steps
from .kernel.reading import KEPT, TERM, Number, collected, cost, items, need, show, spend, total
from .kernel.theorems import Facts, Proof


def negated(claims: Iterable[str]) -> str:
    return " ".join(f"not-{claim}" for claim in claims)


def both(*claims: str) -> str:
    return f"{' '.join(claims)} {negated(claims)}"


def quoted_word(written: Any, model: Model) -> str:
    return f"{show(written)} of {steps(len(written), model)}"


def in_digits(x: Number) -> str:
    """As `str` writes a fraction, but that stops at 4,300 digits."""
    spend(cost(x))
    return f"{Decimal(x.numerator)}/{Decimal(x.denominator)}".removesuffix("/1")


def equal(left: Number, right: Number) -> bool:
    """Unlike `==`, this is right for numbers with parameters too."""
    return not total([left, -right])


def products(left: Collection[tuple[Any, Number]], right: Collection[tuple[Any, Number]]) -> Iterator[Any]:
    """Every pair of terms, with the product of their values paid for."""
    spend(len(right) * sum(cost(x) for _, x in left) + len(left) * sum(cost(x) for _, x in right))
    return ((key, other, x * z) for key, x in left for other, z in right)


def by_letter(row: Row) -> dict[Any, Vector]:
    vectors: dict[Any, Vector] = defaultdict(dict)
    for (letter, state), x in row.items():
        vectors[letter][state] = x
    return vectors


def closure(start: Iterable[Any], successors: Callable[[Any], Iterable[Any]]) -> set[Any]:
    found = set(start)
    for state in (queue := list(found)):
        spend(TERM + 2 * len(targets := set(successors(state))))
        queue += (fresh := targets - found)
        found |= fresh
    return found


def is_function(pairs: Iterable[tuple[Any, Any]]) -> bool:
    found: dict[Any, Any] = {}
    for key, value in pairs:
        if key not in found:
            spend(KEPT * TERM)
        if found.setdefault(key, value) != value:
            return False
    return True


def reachable(model: Model) -> set[int]:
    return closure(model.start, lambda state: (target for _, target in model.rows[state]))


def edges(model: Model) -> list[tuple[int, str, Any, int, Number]]:
    """From the reachable states: state, action, output, next state and probability."""
    return [(s, a, y, t, p) for s in reachable(model) for ((a, y), t), p in model.rows[s].items()]


def moves_of(model: Model) -> dict[int, Row]:
    """The rows with the outputs summed out, so that their letters are actions."""
    return {s: collected(((a, t), p) for ((a, _), t), p in row.items()) for s, row in model.rows.items()}


def determines(model: Model, block: Callable[[int], Any]) -> bool:
    """Whether the history determines the block of the state."""
    successors = (((s, a, y), block(t)) for s, a, y, t, _ in edges(model))
    return len(set(map(block, model.start))) == 1 and is_function(successors)


def replaced(model: Model, **parts: Any) -> Model:
    vars(other := copy.copy(model)).update(parts)
    return other


def at_point(model: Model) -> Model:
    """The model with the certificate's values for any parameters."""
    return getattr(model, "at_point", model)


def from_every_state(model: Model) -> System:
    """With no start to cancel, so that the mixture rule only shows that states behave as their mixtures."""
    return System({}, lambda state: model.rows[state].items(), lambda state: model.final.get(state, 0))


def derived_state(value: Any) -> tuple[int, ...]:
    is_small = all(type(part) is int and abs(part) < 2**60 for part in items(value, "state"))
    need(is_small and len(value) <= 4, f"{value!a:.60} is not a state")
    return tuple(value)


def is_zero(system: System, proof: Proof, models: Sequence[Model], state: Any = derived_state) -> Facts:
    """Every word of a derived system has value zero, by the proof's mixtures. Null ones leave that to a solver."""
    if proof["mixtures"] is None:
        return {"doubt": [system]}
    vanishes(system, read_mixtures(proof, models, state))
    return {}
