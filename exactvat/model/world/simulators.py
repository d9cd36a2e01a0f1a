"""The exact law of a Python function that takes all its randomness from an object that it is handed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from exactvat.errors import InputError, quoted
from exactvat.exact.numbers.weights import ONE, ZERO, Weight, total
from exactvat.model.building.python_numbers import to_probability

Option = TypeVar("Option")

MAX_DRAWS = 1_000
"""In one call."""
MAX_BRANCHES = 200_000
"""Of one call."""


class Chance:
    """What a simulator draws from. It is run once for each way in which the draws can come out."""

    def __init__(self, script: Sequence[int]) -> None:
        self._script = script
        self.draws: list[tuple[int, list[Weight]]] = []

    def choice(self, options: Iterable[Option], weights: Iterable[Any] | None = None) -> Option:
        """One of the options: uniformly, or in proportion to `weights`, given in their order or by option."""
        values = list(options)
        weights = [weights.get(value, 0) for value in values] if isinstance(weights, Mapping) else weights
        shares = [ONE] * len(values) if weights is None else list(map(to_probability, weights))
        if len(shares) != len(values) or not (whole := total(shares)):
            raise InputError(f"a choice needs options, and a weight for each, not all 0; found {quoted(shares)}")
        if len(self.draws) == MAX_DRAWS:
            raise InputError(
                f"one call made {MAX_DRAWS:,} draws; write a loop that draws until it succeeds as one choice"
            )
        possible = [(value, share / whole) for value, share in zip(values, shares, strict=True) if share]
        taken = min(self._script[len(self.draws)] if len(self.draws) < len(self._script) else 0, len(possible) - 1)
        self.draws.append((taken, [p for _, p in possible]))
        return possible[taken][0]

    def bernoulli(self, p: Any) -> bool:
        """True with probability `p`."""
        return self.choice([True, False], [chance := to_probability(p), ONE - chance])

    def randint(self, low: int, high: int) -> int:
        """Uniform from `low` to `high`, both included."""
        if high - low >= MAX_BRANCHES:
            raise InputError(f"randint({low}, {high}) has more than {MAX_BRANCHES:,} outcomes")
        return self.choice(range(low, high + 1))


def law_of_call(function: Callable[[Chance], Hashable]) -> dict[Any, Weight]:
    law: dict[Any, Weight] = {}
    script: list[tuple[int, list[Weight]]] = []
    for _ in range(MAX_BRANCHES):
        first, second = (Chance([taken for taken, _ in script]) for _ in range(2))
        result = function(first)
        try:
            hash(result)
        except TypeError:
            raise InputError(f"a state must be hashable, as a tuple is; the simulator gave {quoted(result)}") from None
        if result != function(second) or first.draws != second.draws or first.draws[: len(script)] != script:
            raise InputError(
                "the simulator gave two results for the same draws, so it has randomness or memory of its own"
            )
        probability: Weight = ONE
        for taken, chances in (script := first.draws):
            probability = probability * chances[taken]
        law[result] = law.get(result, ZERO) + probability
        while script and script[-1][0] + 1 == len(script[-1][1]):
            script.pop()
        if not script:
            return law
        script[-1] = script[-1][0] + 1, script[-1][1]
    raise InputError(f"one call of the simulator has more than {MAX_BRANCHES:,} branches")
