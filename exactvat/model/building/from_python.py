"""Models from Python values: a list of transitions, a step function or an array."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from exactvat.errors import InputError, located, quoted
from exactvat.exact.graphs.graph import Masses
from exactvat.exact.graphs.index_arrays import Ints, indices
from exactvat.exact.numbers.weight_table import WeightTable
from exactvat.model.building.python_numbers import to_row, to_weight
from exactvat.model.building.unchecked import Columns, Parts, looked_up
from exactvat.model.names import Rewarded, numbered, to_output
from exactvat.model.provenance import RepairLog
from exactvat.progress import report
from exactvat.wording import row_place

Transition: TypeAlias = tuple[Any, Any, Any, Any, Any]
Step: TypeAlias = Callable[[Any, Any], Mapping[tuple[Any, Any], Any]]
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
        rows.setdefault(tuple(transition[:2]), []).append(transition)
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
    output_names, (output_numbers,) = named("output", outputs, [_plain(value) for value in output])
    columns = Columns(sources, action_numbers, output_numbers, targets, indices(edge_weights))
    masses = Masses(starts, indices(start_weights))
    return Parts(state_names, action_names, output_names, columns, masses, table, provenance=log.provenance())


def named(kind: str, given: Names, *columns: Sequence[Any]) -> tuple[list[Any], list[Ints]]:
    """The names of one kind, and the columns as their numbers. Where equality and spelling disagree, it refuses."""
    spell: Callable[[object], Any] = to_output if kind == "output" else str
    spelling = {value: spell(value) for value in dict.fromkeys(itertools.chain(*columns))}
    if kind != "state":  # a state's name is never compared with another model's
        for value in itertools.chain(*columns):
            if spell(value) != spelling[value]:
                raise InputError(f"the {kind}s {spelling[value]} and {value} are equal but have two names; use one")
    found = list(spelling.values())
    names = found if given is None else [spell(value) for value in given]
    numbers = numbered(names, kind)
    numbered(found or names, kind)
    place = "transitions" if len(columns) == 1 else "transitions or initial"
    return names, [looked_up([spelling[value] for value in column], numbers, kind, place) for column in columns]


def _plain(value: Any) -> Any:
    """An output with no reward is its bare observation."""
    return to_output(value) if isinstance(value, Rewarded) else value


def explore(step: Step, initial: object, actions: Sequence[Any], max_states: int) -> Iterator[Transition]:
    """The transitions of every state that `step` can reach, breadth first."""
    queue = list(start_of(initial))
    seen = set(queue)
    for done, state in enumerate(queue):
        if done % 4096 == 0:
            report(f"exploring: {len(queue):,} states found")
        for action in actions:
            branches = step(state, action)
            if not isinstance(branches, Mapping) or not all(isinstance(b, tuple) and len(b) == 2 for b in branches):
                raise InputError(
                    f"{row_place(str(state), str(action))}: "
                    f"step returned {quoted(branches)}, not {{(output, next state): probability}}"
                )
            for (output, target), probability in branches.items():
                if probability == 0 or (isinstance(probability, str) and not to_weight(probability)):
                    continue
                if target not in seen:
                    seen.add(target)
                    queue.append(target)
                yield state, action, output, target, probability
        if len(queue) > max_states:
            raise InputError(f"step reaches more than {max_states:,} states; raise max_states if that is meant")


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
