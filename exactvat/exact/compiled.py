"""Run a kernel as plain Python until compiling it pays.

Importing numba and loading its cache takes a third of a second, and a first compilation several. Both routes run the
same source and give the same result.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

interpreted_microseconds_left = 400_000.0
"""An estimate, from sizes alone. Once it is spent, every kernel in the process runs compiled."""

_helpers: list[Callable[..., Any]] = []


def helper(function: Function) -> Function:
    """Mark a function that kernels call."""
    _helpers.append(function)
    return function


class Kernel(Generic[Arguments, Result]):
    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.function = function

    def __call__(self, microseconds: float, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        """Run the kernel. `microseconds` estimates how long this call would take uncompiled."""
        global interpreted_microseconds_left
        interpreted_microseconds_left -= microseconds
        if interpreted_microseconds_left < 0:
            compiled: Callable[Arguments, Result] = _compiled(self.function)
            return compiled(*arguments, **keywords)
        with np.errstate(over="ignore"):  # `multiply` wraps round on purpose
            return self.function(*arguments, **keywords)


@cache
def _compiled(function: Callable[..., Any]) -> Any:
    import numba
    from numba.extending import register_jitable

    while _helpers:
        register_jitable(_helpers.pop())
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # no folder to cache in, as in a read-only container
        return numba.njit(nogil=True, error_model="numpy")(function)
