"""Models from Python values: a list of transitions, or an array."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from exactvat.errors import InputError, located, quoted
from exactvat.exact.graphs.graph import Masses
from exactvat.exact.graphs.index_arrays import Ints, indices
from exactvat.exact.numbers.weight_table import WeightTable
from exactvat.model.building.python_numbers import to_row, to_weight
from exactvat.model.building.unchecked import Columns, Parts, looked_up
from exactvat.model.names import Rewarded, numbered, shown, to_output
from exactvat.model.provenance import RepairLog
from exactvat.model.values import Value, name_of, names_apart, state_name, value_of
from exactvat.wording import row_place

Transition: TypeAlias = tuple[Any, Any, Any, Any, Any]
Names: TypeAlias = Iterable[Any] | None


def start_of(initial: object) -> Mapping[Any, Any]:
    """A lone state stands for certainty."""
    return initial if isinstance(initial, Mapping) else {initial: 1}


def collect(
    transitions: Iterable[Transition],
    initial: object,
    states: Names,
    actions: Names,
    outputs: Names,
    signed: bool = False,
) -> Parts:
    """Lists of names that are not given are taken from the transitions, in order of appearance."""
    rows: dict[tuple[Hashable, Hashable], list[Transition]] = {}
    for i, transition in enumerate(transitions):
        if not isinstance(transition, tuple | list) or len(transition) != 5:
            raise InputError(
                f"transitions[{i}]: expected (state, action, output, next state, probability), not {quoted(transition)}"
            )
        rows.setdefault((_hashable(transition[0]), name_of(transition[1])), []).append(transition)
    table, log, start = WeightTable(), RepairLog(), start_of(initial)

    def weights(place: str, values: Sequence[object]) -> list[int]:
        with located(place):
            row, literals = ([to_weight(value) for value in values], []) if signed else to_row(values)
        if literals:
            log.add(place, log.measure(literals, row))
        return list(map(table.number, row))

    start_weights = weights("initial", list(start.values()))
    edge_weights = [
        number
        for (state, action), row in rows.items()
        for number in weights(row_place(str(state), str(action)), [transition[4] for transition in row])
    ]
    source, action, output, target = ([t[i] for row in rows.values() for t in row] for i in range(4))

    state_names, (sources, targets, starts) = named("state", states, source, target, list(start))
    action_names, (action_numbers,) = named("action", actions, action)
    output_names, (output_numbers,) = named("output", outputs, output)
    columns = Columns(sources, action_numbers, output_numbers, targets, indices(edge_weights))
    masses = Masses(starts, indices(start_weights))
    provenance = replace(log.provenance(), values=_compound_values(output))
    return Parts(state_names, action_names, output_names, columns, masses, table, provenance=provenance)


def _compound_values(outputs: Sequence[Any]) -> dict[str, Value]:
    """So that a witness can show where two of them differ."""
    values = (shown(output).observation for output in {id(output): output for output in outputs}.values())
    return {value.name: value for value in values if not isinstance(value.contents, str)}


def named(kind: str, given: Names, *columns: Sequence[Any]) -> tuple[list[Any], list[Ints]]:
    """The names of one kind, and the columns as their numbers."""
    given = None if given is None else list(given)
    spell = state_names(given or (), columns) if kind == "state" else to_output if kind == "output" else name_of
    spelled = [list(map(spell, column)) for column in columns]
    if kind != "state":
        _refuse_ambiguous_names(kind, itertools.chain(*columns), itertools.chain(*spelled))
    names = list(dict.fromkeys(itertools.chain(*spelled)) if given is None else map(spell, given))
    place = "transitions" if len(columns) == 1 else "transitions or initial"
    return names, [looked_up(column, numbered(names, kind), kind, place) for column in spelled]


def _hashable(state: Any) -> Any:
    try:
        hash(state)
    except TypeError:
        raise InputError(f"a state must be hashable, as a tuple is, not {quoted(state)}") from None
    return state


def state_names(given: Iterable[Any], columns: Iterable[Sequence[Any]]) -> Callable[[Any], Any]:
    """Unequal states get different names, even if they print alike. A list of states may give a state by its name."""
    used = dict.fromkeys(map(_hashable, itertools.chain(*columns)))
    states = list(dict.fromkeys(state for state in given if _hashable(state) in used) | used)
    names = dict(zip(states, names_apart(list(map(state_name, states))), strict=True))
    return lambda state: names[state] if state in names else state_name(state)


def _refuse_ambiguous_names(kind: str, things: Iterable[Any], names: Iterable[Any]) -> None:
    """In a list of transitions, values are only labels, so both 1 and "1", or both 1 and True, are likely a slip."""
    meanings: dict[Any, Any] = {}
    spellings: dict[Any, Any] = {}
    for thing, name in {id(thing): (thing, name) for thing, name in zip(things, names, strict=True)}.values():
        if isinstance(thing, Rewarded):
            continue
        if meanings.setdefault(name, value := value_of(thing)) != value:
            raise InputError(f"two {kind}s are named {quoted(name)}")
        if isinstance(thing, int | float) and spellings.setdefault(thing, name) != name:
            raise InputError(f"the {kind}s {spellings[thing]} and {thing} are equal but have two names; use one")


def from_array(
    array: Any, initial: Iterable[Any], states: Names, actions: Names, outputs: Names, signed: bool = False
) -> Parts:
    kernel = as_array(array)
    if kernel.ndim != 4 or kernel.shape[2] != kernel.shape[3]:
        raise InputError(f"expected an array T[action, output, state, next state], not one of shape {kernel.shape}")

    a, y = labels("actions", actions, kernel.shape[0]), labels("outputs", outputs, kernel.shape[1])
    s = labels("states", states, kernel.shape[2])
    start = dict(zip(s, labels("start probabilities", initial, len(s)), strict=True))
    transitions = ((s[k], a[i], y[j], s[m], kernel[i, j, k, m]) for i, j, k, m in np.argwhere(kernel != 0).tolist())
    return collect(transitions, start, s, a, y, signed)


def as_array(array: Any) -> Any:
    """Of a numpy array, a torch tensor on any device, or nested lists."""
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() and array.element_size() < 4 else array).numpy()
    # Nested lists stay objects, or numpy would turn a mix of integers and floats into floats.
    return np.asarray(array, dtype=object if isinstance(array, list | tuple) else None)


def labels(kind: str, given: Names, count: int) -> list[Any]:
    given = as_array(given) if hasattr(given, "detach") else given
    if isinstance(given, Mapping):
        raise InputError(f"the {kind} of an array are a list in the array's order, not a mapping")
    if given is not None and not isinstance(given, Iterable):
        raise InputError(f"the {kind} of an array are a list, not {quoted(given)}")
    if len(values := list(range(count) if given is None else given)) != count:
        raise InputError(f"the array has {count} {kind}, not {len(values)}")
    return values
