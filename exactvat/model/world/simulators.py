"""A simulator as a world: a function from a state, an action and a source of chance to an output and a next state."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.exact.graphs.graph import add_multiple
from exactvat.exact.numbers.weights import Weight
from exactvat.model.building.python_numbers import to_row
from exactvat.model.execution.draws.choices import Chance
from exactvat.model.execution.growth import growing
from exactvat.model.execution.machine import Held, Machine, Raised
from exactvat.model.names import shown
from exactvat.model.provenance import Provenance
from exactvat.model.values import state_name
from exactvat.model.world.base import Law, Special, World


class SimulatorWorld(World):
    def __init__(
        self,
        step: Callable[[Any, Any, Chance], tuple[Any, Any]],
        initial: Any,
        actions: Iterable[Any],
        first_observation: Callable[[Any, Chance], object] | None,
    ) -> None:
        self.actions = actions if isinstance(actions, str) else list(actions)
        self._step, self._initial, self._first_observation = step, initial, first_observation
        self._reset_state = None if first_observation is None else Special.BEFORE_RESET
        self._names: dict[int, str] = {}
        self.machine = Machine(step, initial, self.actions, first_observation, drops_unread=False)
        self.machine.on_new_state = self._name_new_state
        self._names[0] = "None"

    def __reduce__(self) -> tuple[Any, ...]:
        return SimulatorWorld, (self._step, self._initial, self.actions, self._first_observation)

    @property
    def start(self) -> Mapping[Any, Any]:
        if self._reset_state is not None:
            return {self._reset_state: 1}
        return {state: p for (_, state), p in self._beginning().items()}

    def step(self, state: Any, action: Any) -> Law:
        if state is Special.BEFORE_RESET:
            return self._beginning()
        return self._law(state, lambda held: self._step(held.root, action, Chance()))

    def _beginning(self) -> Law:
        def first(state: Any) -> tuple[Any, Any]:
            return self._first_observation and self._first_observation(state, Chance()), state

        if callable(self._initial):
            return self._law(0, lambda _: first(self._initial(Chance())), setting_up=True)
        law: dict[Any, Weight] = {}
        starts = self._initial if isinstance(self._initial, Mapping) else None
        for state, p in zip(starts or [self._initial], to_row(list((starts or {0: 1}).values()))[0], strict=True):
            add_multiple(law, p, self._law(0, lambda _, state=state: first(state), setting_up=True))  # type: ignore
        return law

    def _law(self, state: int, call: Callable[[Held], Any], setting_up: bool = False) -> dict[Any, Weight]:
        def read(result: Any) -> Hashable:
            if isinstance(result, Raised):
                raise result.error
            if type(result) not in (tuple, list) or len(result) != 2:
                raise InputError(f"the simulator returned {quoted(result)}, not (output, next state)")
            self.machine.held.root = result[1]
            return shown(result[0], self.machine.mask())

        return self.machine.law(state, call, read, setting_up)

    def _name_new_state(self, number: int) -> None:
        try:
            self._names[number] = state_name(self.machine.held.root)
        except InputError:  # it holds a random number that is still an interval
            self._names[number] = "state"

    def _state_name(self, state: Any) -> str:
        return self._names.get(state, str(state))

    def _running(self) -> AbstractContextManager[object]:
        return self.machine.running()

    def _extra_work(self) -> int:
        return self.machine.work_done()

    def _provenance(self, known: Provenance) -> Provenance:
        return replace(known, remarks=tuple(sorted(self.machine.remarks)))

    def _growth(self, states: Sequence[Any]) -> str:
        return growing(self.machine, [state for state in states if type(state) is int])
