"""Kernels that vary with time, as one time-invariant kernel whose state includes a clock."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from exactvat.errors import InputError, located
from exactvat.model.building.from_python import Transition, start_of
from exactvat.model.building.python_numbers import to_weight
from exactvat.model.transducer import Transducer

Kernel: TypeAlias = Transducer | Iterable[Transition]


def clocked(state: object, time: int) -> str:
    return f"{state}@{time}"


def time_varying(
    prefix: Sequence[Kernel], cycle: Sequence[Kernel], initial: object, *, name: str | None = None
) -> Transducer:
    """The transducer that uses each kernel of `prefix` once, and then those of `cycle` in turn for ever.

    A kernel is a list of transitions, or a `Transducer` whose start is ignored. State s under the k-th kernel is named
    "s@k". A kernel needs rows only for the states that can occur at its times.

    >>> zeros, ones = ([("s", "-", bit, "s", 1)] for bit in "01")
    >>> time_varying([ones], [zeros, ones], "s").sample(steps=4, seed=0)
    (('-', '1'), ('-', '0'), ('-', '1'), ('-', '0'))
    """
    if not cycle:
        raise InputError("the cycle needs at least one kernel")
    kernels = [*prefix, *cycle]
    rows: dict[str, list[Transition]] = {}
    for time, kernel in enumerate(kernels):
        following = time + 1 if time + 1 < len(kernels) else len(prefix)
        for state, action, output, target, p in kernel.transitions if isinstance(kernel, Transducer) else kernel:
            if to_weight(p):
                row = clocked(state, time), action, output, clocked(target, following), p
                rows.setdefault(row[0], []).append(row)
    start: dict[str, Any] = {clocked(state, 0): p for state, p in start_of(initial).items() if to_weight(p)}
    reached = set(start)
    for state in (queue := list(start)):
        queue += (fresh := dict.fromkeys(row[3] for row in rows.get(state, ()) if row[3] not in reached))
        reached.update(fresh)
    sources = [kernel for kernel in kernels if isinstance(kernel, Transducer)]
    assume = dict.fromkeys(condition for kernel in sources for condition in kernel.assume)
    with located("time-varying kernels"):
        transitions = [row for state in queue for row in rows.get(state, ())]
        parts = Transducer(transitions, start, name=name, assume=assume)._parts()
    repairs = parts.provenance.repairs + tuple(repair for kernel in sources for repair in kernel.provenance.repairs)
    return Transducer._from_parts(replace(parts, provenance=replace(parts.provenance, repairs=repairs)))
