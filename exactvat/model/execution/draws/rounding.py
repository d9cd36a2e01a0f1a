"""numpy's rounding of drawn numbers. Left to itself, it would refuse them, or give integers where floats are due."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from exactvat.model.execution.draws.standard import REAL
from exactvat.model.execution.draws.uniform import Uniform
from exactvat.model.execution.run import Run

_WAYS: dict[str, Callable[[Any], int]] = {"floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "rint": round}
_WAYS |= {"round": round, "around": round}


def _rounded(way: Callable[[Any], int], run: Run, *arguments: Any, **keywords: Any) -> Any:
    given: Any = arguments[0] if arguments else None
    if type(given) is np.ndarray and given.dtype == object:
        entries, shape = list(given.flat), given.shape
    else:
        entries, shape = (list(given), (len(given),)) if type(given) in (list, tuple) else ([given], ())
    if not (drawn := [x for x in entries if type(x) is Uniform]):
        return REAL
    if len(arguments) > 1 or keywords:
        drawn[0]._refuse()
    # A negative number keeps its sign when it is rounded to zero.
    wholes = [math.copysign(way(x), -1 if x < 0 else 1) for x in entries]
    return np.array(wholes, np.result_type(*(x.kind for x in drawn))).reshape(shape)[()]


def patches() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    for name, way in _WAYS.items():
        yield np, name, functools.partial(_rounded, way)
