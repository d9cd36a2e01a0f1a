"""Kernels that vary with time, as one time-invariant kernel whose state includes a clock."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from exactvat.errors import InputError, located
from exactvat.model.building.from_python import Transition, start_of, state_names
from exactvat.model.building.python_numbers import to_weight
from exactvat.model.names import labelled, to_output
from exactvat.model.transducer import Transducer
from exactvat.model.values import name_of
from exactvat.model.world.base import Law, World

Kernel: TypeAlias = Transducer | Iterable[Transition]


def clocked(state: object, time: int) -> str:
    return f"{state}@{time}"


class _Kernels(World):
    """A state is the number of a kernel and the name of one of its states."""

    def __init__(self, kernels: Sequence[Sequence[Transition]], restart: int, initial: Mapping[Any, Any]) -> None:
        name = state_names(initial, [[row[end] for row in kernel] for kernel in kernels for end in (0, 3)])
        self._start = {(0, name(state)): p for state, p in initial.items()}
        self._laws: dict[tuple[tuple[int, str], str], dict[Any, Any]] = {}
        for time, kernel in enumerate(kernels):
            following = time + 1 if time + 1 < len(kernels) else restart
            for state, action, output, target, p in kernel:
                law = self._laws.setdefault(((time, name(state)), name_of(action)), {})
                branch = labelled(to_output(output)), (following, name(target))
                law[branch] = to_weight(law[branch]) + to_weight(p) if branch in law else p
        self.actions = list(dict.fromkeys(action for _, action in self._laws))

    @property
    def start(self) -> Mapping[Any, Any]:
        return self._start

    def step(self, state: Any, action: Any) -> Law:
        return self._laws.get((state, action), {})

    def _state_name(self, state: Any) -> str:
        return clocked(state[1], state[0])


def time_varying(
    prefix: Sequence[Kernel], cycle: Sequence[Kernel], initial: object, *, name: str | None = None
) -> Transducer:
    """The transducer that uses each kernel of `prefix` once, and then those of `cycle` in turn for ever.

    State s under the k-th kernel is named "s@k". A kernel needs rows only for the states that can occur at its times.

    Args:
        prefix, cycle: Kernels. Each is a list of transitions, or a `Transducer` whose start is ignored.
        initial: A state, or a distribution over states.
        name: What reports call the model.

    Cost: linear in the kernels.

    >>> zeros, ones = ([("s", "-", bit, "s", 1)] for bit in "01")
    >>> time_varying([ones], [zeros, ones], "s").sample(steps=4, seed=0)
    (('-', '1'), ('-', '0'), ('-', '1'), ('-', '0'))
    """
    if not cycle:
        raise InputError("the cycle needs at least one kernel")
    sources = [kernel for kernel in (*prefix, *cycle) if isinstance(kernel, Transducer)]
    kernels = [kernel.transitions if isinstance(kernel, Transducer) else list(kernel) for kernel in (*prefix, *cycle)]
    assume = dict.fromkeys(condition for kernel in sources for condition in kernel.assume)
    with located("time-varying kernels"):
        world, most = _Kernels(kernels, len(prefix), start_of(initial)), 2 * sum(map(len, kernels)) + 1
        model = Transducer.from_world(world, name=name, assume=assume, max_states=most + len(world.start))
    repairs = model.provenance.repairs + tuple(repair for kernel in sources for repair in kernel.provenance.repairs)
    return model._with_provenance(repairs=repairs)
