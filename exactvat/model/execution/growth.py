"""A program's states in words: what to call one, and which attributes keep their number from closing."""

from __future__ import annotations

import contextlib
from collections import Counter, deque
from collections.abc import Sequence

from exactvat.errors import InputError, abridged
from exactvat.model.execution.machine import Machine
from exactvat.model.execution.memory.kinds import DICT, MISSING
from exactvat.model.execution.memory.states import Made, State
from exactvat.model.execution.memory.unread import ORDER
from exactvat.model.values import name_of

STATES_COMPARED = 2_000
MOST_ATTRIBUTES_NAMED, MOST_ITEMS_SHOWN, DEEPEST_SHOWN = 3, 16, 3
_CONTAINERS = list, set, dict, deque
_OWN_WORDS = {"root": "the state", "seconds": "the clock", "seen": "identifiers"}
_NOT_THE_PROGRAMS = {"_has_reset", "_elapsed_steps", "_max_episode_steps", "_np_random", "identifiers", "seen", ORDER}


def state_name(machine: Machine, number: int) -> str:
    """The attributes that differ from those of the newly made program, if they are plain values or containers."""
    parts, state = [], machine.state(number)
    for name, value in machine.memory.described(state):
        if name not in _NOT_THE_PROGRAMS and not name.startswith("checked_"):
            with contextlib.suppress(InputError, TypeError):
                parts.append(f"{name}={abridged(name_of(_plain(machine, state, value)), 30)}")
    return abridged(" ".join(parts), 100) or "state"


def _plain(machine: Machine, state: State, value: object, depth: int = 0) -> object:
    """The record of a small list, set, deque or dictionary as that value. Any other record raises `TypeError`."""
    if not isinstance(value, Made | type(MISSING)):
        return value
    is_container = isinstance(value, Made) and value.kind.make in _CONTAINERS
    if not is_container or len(value.parts) > MOST_ITEMS_SHOWN or depth == DEEPEST_SHOWN:
        raise TypeError
    items = [_plain(machine, state, machine.memory.value_of(state, term), depth + 1) for term in value.parts]
    half = len(items) // 2
    return dict(zip(items[:half], items[half:], strict=True)) if value.kind is DICT else items


def growing(machine: Machine, numbers: Sequence[int]) -> str:
    """The attributes that have the most values in the later half of these states that they never had in the first."""
    stride, half = max(1, len(numbers) // STATES_COMPARED), len(numbers) // 2
    late = _values(machine, numbers[half::stride])
    counts = Counter(name for name, _ in late - _values(machine, numbers[:half:stride]))
    most = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:MOST_ATTRIBUTES_NAMED]
    names = dict.fromkeys(_OWN_WORDS.get(name, name) for name, count in most if 10 * count >= most[0][1])
    return f"new values keep coming in {', '.join(names)}" if names else ""


def _values(machine: Machine, numbers: Sequence[int]) -> set[tuple[str, int]]:
    return {
        (name, _fingerprint(value, state.made) if isinstance(value, Made) else id(value))
        for state in map(machine.state, numbers)
        for name, value in machine.memory.described(state)
    }


def _fingerprint(record: Made, made: Sequence[Made]) -> int:
    """Of an object and all that it reaches. It only picks the words of a message."""
    queue, seen = [record], set[int]()
    for current in queue:
        fresh = {term for term in (*current.arguments, *current.parts) if term < 0} - seen
        queue += (made[~term] for term in sorted(fresh, reverse=True))
        seen |= fresh
    return hash(tuple(tuple(max(term, -1) for term in (*x.arguments, *x.parts)) for x in queue))
