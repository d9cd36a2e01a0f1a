"""The search for admissible points: those that meet every assumption, hit no pole and make no weight negative."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import TypeVar

from flint import fmpq

from exactvat.exact.weights import Point, RationalFunction, substituted
from exactvat.model.base import Model

Kind = TypeVar("Kind", bound=Model)

CANDIDATES = 3000


def is_admissible(model: Model, point: Point) -> bool:
    """For a point that fixes all of the model's parameters."""
    weights = (weight for weight in model.graph.table.values if isinstance(weight, RationalFunction))
    try:
        return all(condition.at(point) is True for condition in model.assume) and all(
            isinstance(value := substituted(weight, point), fmpq) and (model.signed or value >= 0) for weight in weights
        )
    except ZeroDivisionError:
        return False


def admissible_points(models: Sequence[Model]) -> Iterator[Point]:
    """Some points that all the models admit. Finding none proves nothing."""
    return (point for point in candidates(models) if all(is_admissible(model, point) for model in models))


def candidates(models: Sequence[Model]) -> Iterator[Point]:
    """Distinct rational points, plain ones first. Without parameters, the one empty point."""
    names = sorted({name for model in models for name in model.parameters})
    yield {name: fmpq(1, i + 2) for i, name in enumerate(names)}
    if not names:
        return
    sides = [side for model in models for c in model.assume for side in (c.left, c.right) if isinstance(side, fmpq)]
    marks = sorted({fmpq(0), fmpq(1), *sides})
    gaps = list(itertools.pairwise([marks[0] - 2, *marks, marks[-1] + 2]))
    rng, seen = random.Random(0), set()

    def value(attempt: int, scale: int) -> fmpq:
        denominator, kind = rng.randint(2, 4 + attempt // 4), rng.random()
        share = fmpq(rng.randint(1, denominator - 1), denominator)
        if attempt < 8 or kind < 0.5:
            return share / scale
        if kind < 0.6:
            return rng.choice(marks)
        if kind < 0.7:
            return 1 - share / scale if kind < 0.65 else fmpq(denominator * scale)
        low, high = rng.choice(gaps)
        return low + share * (high - low)

    for attempt in range(CANDIDATES):
        scale = rng.choice([1, 1, len(names), 10 ** rng.randint(1, 9)]) if attempt >= 8 else 1
        values = tuple(value(attempt, scale) for _ in names)
        if values not in seen:
            seen.add(values)
            yield dict(zip(names, values, strict=True))


def fixed_at(model: Kind, point: Point) -> Kind:
    return model.substitute({name: point[name] for name in model.parameters})
