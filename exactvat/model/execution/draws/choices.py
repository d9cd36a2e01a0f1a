"""Choices among listed options, which every source of randomness offers in some form."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from exactvat.errors import InputError, quoted
from exactvat.exact.numbers.weights import ONE, Weight, total
from exactvat.model.building.python_numbers import PLAIN_NUMBERS, to_probability
from exactvat.model.execution.run import Run, active_run

Option = TypeVar("Option")

_BY_VALUE = {int, str, bytes}
MOST_OPTIONS_MERGED = 1_000


def _likeness(option: object) -> Hashable:
    """Options that are alike in this cannot be told apart, so they need one run between them."""
    return option if type(option) in _BY_VALUE else (id(option),)


@functools.lru_cache(maxsize=1024)
def _merged(likenesses: tuple[Hashable, ...]) -> tuple[list[int], list[Weight]]:
    counts = Counter(likenesses)
    return list(map(likenesses.index, counts)), [ONE * count / len(likenesses) for count in counts.values()]


def position(run: Run, options: Sequence[Any]) -> int:
    """Of a uniform choice."""
    if len(options) > MOST_OPTIONS_MERGED or isinstance(options, range):
        run.check_size("this choice", len(options))
        return run.choose(len(options))
    # An array makes a new object for each item, and those must all be alive for their ids to differ.
    items = options if type(options) in (list, tuple, str) else [options[i] for i in range(len(options))]
    positions, chances = _merged(tuple(items if _BY_VALUE.issuperset(map(type, items)) else map(_likeness, items)))
    return positions[run.choose(chances)]


def weighted_position(run: Run, shares: Sequence[Weight]) -> int:
    possible, chances = _possible(shares)
    return possible[run.choose(chances)]


def _possible(shares: Sequence[Weight]) -> tuple[list[int], list[Weight]]:
    """The positions that have a share, and their probabilities."""
    whole, possible = total(shares), [i for i, share in enumerate(shares) if share]
    return possible, [shares[i] / whole for i in possible]


def _weighed(*weights: Any) -> tuple[list[int], list[Weight]]:
    return _possible(list(map(to_probability, weights)))


def _coin(p: Any) -> tuple[list[int], list[Weight]]:
    return _weighed(chance := to_probability(p), ONE - chance)


_remembered_weights, _remembered_coin = (functools.lru_cache(maxsize=1024, typed=True)(f) for f in (_weighed, _coin))
"""For plain numbers. Making one exact takes longer than most steps do."""


def shuffled_positions(run: Run, options: Sequence[Any]) -> list[int]:
    orders = math.factorial(len(options))
    for count in Counter(map(_likeness, options)).values():
        orders //= math.factorial(count)
    run.check_size(f"a shuffle of {len(options):,} items", orders)
    return distinct_positions(run, options, len(options))


def distinct_positions(run: Run, options: Sequence[Any], count: int) -> list[int]:
    """Of so many uniform choices without replacement."""
    run.check_size("this choice", len(options))
    left = list(range(len(options)))
    return [left.pop(position(run, [options[i] for i in left])) for _ in range(count)]


class Chance:
    """What a simulator is handed to draw from. Its probabilities may be exact, or have parameters."""

    def choice(self, options: Iterable[Option], weights: Iterable[Any] | None = None) -> Option:
        """One of the options: uniformly, or in proportion to `weights`, given in their order or by option."""
        run, values = active_run("chance"), options if isinstance(options, Sequence) else list(options)
        if weights is None and values:
            return values[position(run, values)]
        weights = [weights.get(value, 0) for value in values] if isinstance(weights, Mapping) else weights
        weights = [] if weights is None else list(weights)
        weigh = _remembered_weights if PLAIN_NUMBERS.issuperset(map(type, weights)) else _weighed
        possible, chances = weigh(*weights)
        if len(weights) != len(values) or not possible:
            raise InputError(f"a choice needs options, and a weight for each, not all 0; found {quoted(weights)}")
        return values[possible[run.choose(chances)]]

    def bernoulli(self, p: Any) -> bool:
        """True with probability `p`."""
        possible, chances = (_remembered_coin if type(p) in PLAIN_NUMBERS else _coin)(p)
        return possible[active_run("chance").choose(chances)] == 0

    def randint(self, low: int, high: int) -> int:
        """Uniform from `low` to `high`, both included."""
        return self.choice(range(low, high + 1))
