"""Python's `random`. Its other methods are written in terms of these few, so they come out exact too."""

from __future__ import annotations

import functools
import random
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from exactvat.model.execution.draws import choices, identifiers
from exactvat.model.execution.draws.uniform import uniform
from exactvat.model.execution.run import Run

REAL: Any = object()
"""What an ideal function returns to have the real one called."""
COPY_PROBLEM = "a generator's state is read, set or copied, which ties its draws together; make a new generator instead"
_SHARED = random._inst, secrets._sysrand  # type: ignore[attr-defined]


def takes_seed(run: Run, seed: object, shared: bool = False) -> bool:
    """Whether a generator with this seed is left to compute its real numbers.

    That is exact if it lives for one call only, as it does to lay out a fixed map. One that is seeded in a constructor
    or in `reset`, and is then kept, is taken as an ideal generator.
    """
    if seed is None or identifiers.is_unguessable(run, seed):
        return False
    if run.setting_up and (shared or run.machine.ignores_seeds):
        run.machine.remarks["taking its seeded generators as ideal ones"] = None
        return False
    if shared:
        run.refuse("a step seeds the shared generator, which fixes all later draws; seed it in the constructor only")
    return True


def _seed(run: Run, generator: Any, a: object = None, version: int = 2) -> Any:
    run.seeded.pop(id(generator), None)
    if not takes_seed(run, a, shared=generator in _SHARED):
        return None
    run.seeded[id(generator)] = generator
    return REAL


def _has_own_numbers(generator: Any) -> bool:
    """Whether a subclass replaces what the library's methods draw from."""
    return any(
        getattr(type(generator), name) not in (getattr(random.Random, name), getattr(random.SystemRandom, name))
        for name in ("random", "getrandbits")
    )


def _choice(run: Run, generator: Any, seq: Any) -> Any:
    is_plain = isinstance(seq, Sequence | np.ndarray) and len(seq) and not _has_own_numbers(generator)
    return seq[choices.position(run, seq)] if is_plain else REAL


def _shuffle(run: Run, generator: Any, x: Any) -> Any:
    """Swapping two items is not what it seems if they are views, as the rows of an array are."""
    is_plain = type(x) in (list, deque, bytearray) or (type(x) is np.ndarray and x.ndim == 1 and not x.dtype.names)
    if _has_own_numbers(generator) or not is_plain:
        return REAL
    for i, item in enumerate([x[i] for i in choices.shuffled_positions(run, list(x))]):
        x[i] = item
    return None


def _sample(run: Run, generator: Any, population: Any, k: int, *, counts: Any = None) -> Any:
    """The library's own has a loop that draws until it finds a new item."""
    is_plain = counts is None and isinstance(population, Sequence) and 0 <= k <= len(population)
    if not is_plain or _has_own_numbers(generator):
        return REAL
    return [population[i] for i in choices.distinct_positions(run, population, k)]


_METHODS: dict[str, Callable[..., Any]] = {
    "random": lambda run, generator: uniform(run),
    "getrandbits": lambda run, generator, k: identifiers.below(run, 2**k),
    "_randbelow": lambda run, generator, n: identifiers.below(run, n),
    "randbytes": lambda run, generator, n: identifiers.random_bytes(run, n),
    "choice": _choice,
    "shuffle": _shuffle,
    "sample": _sample,
    "getstate": lambda run, generator: run.refuse(COPY_PROBLEM),
    "setstate": lambda run, generator, state: run.refuse(COPY_PROBLEM),
}


def _unless_seeded(method: Callable[..., Any], run: Run, generator: Any, *arguments: Any, **keywords: Any) -> Any:
    return REAL if id(generator) in run.seeded else method(run, generator, *arguments, **keywords)


def _on_shared(method: Callable[..., Any], run: Run, *arguments: Any, **keywords: Any) -> Any:
    return method(run, _SHARED[0], *arguments, **keywords)


def patches() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    for name, method in _METHODS.items():
        for kind in (random.SystemRandom, random.Random):
            yield kind, name, functools.partial(_unless_seeded, method)
        if hasattr(random, name):
            yield random, name, functools.partial(_on_shared, method)
    yield random.Random, "seed", _seed
    yield random, "seed", functools.partial(_on_shared, _seed)
