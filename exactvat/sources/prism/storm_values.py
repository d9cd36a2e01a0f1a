"""The values of the variables in the states of a model that Storm built."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from exactvat.errors import InputError
from exactvat.wording import option

Valuation = dict[str, Any]


def valuations(built: Any) -> list[Valuation]:
    known = built.state_valuations
    columns = {variable.name: known.get_values_states(variable) for variable in known.get_all_variables()}
    if any(columns.pop("_OutOfBoundsBit", [])):
        raise InputError(
            f"an update takes a variable out of its range; give the parameters with {option('set')} to see which"
        )
    return [{name: column[state] for name, column in columns.items()} for state in range(built.nr_states)]


def points(states: list[Valuation], names: list[str]) -> Iterator[list[bool | Fraction]]:
    """The distinct values that these variables take together."""
    return map(exact, dict.fromkeys(tuple(map(state.get, names)) for state in states))


def exact(values: Sequence[Any]) -> list[bool | Fraction]:
    return [x if isinstance(x, bool) else Fraction(x) for x in values]


def written(valuation: Valuation, hidden: Sequence[str] = ()) -> str:
    return " ".join(f"{name}={str(x).lower()}" for name, x in sorted(valuation.items()) if name not in hidden)
