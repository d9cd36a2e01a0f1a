"""A model's ingredients as readers and builders deliver them, before they are checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactvat.errors import located
from exactvat.exact.graphs.graph import Masses
from exactvat.exact.graphs.index_arrays import INDEX, Ints
from exactvat.exact.numbers.weight_table import WeightTable
from exactvat.model.names import Output, unknown_name
from exactvat.model.parameters.assumptions import Condition
from exactvat.model.provenance import Provenance


class Columns(NamedTuple):
    """Transitions in any order. Repeats add up, and `weight` holds numbers in a `WeightTable`."""

    source: Ints
    action: Ints
    output: Ints
    target: Ints
    weight: Ints


@dataclass
class Parts:
    states: Sequence[str]
    actions: Sequence[str]
    outputs: Sequence[Output]
    columns: Columns
    start: Masses
    table: WeightTable
    name: str | None = None
    parameters: Sequence[str] | None = None
    """None means those that occur."""
    assume: Sequence[Condition] = ()
    discount: Fraction | None = None
    provenance: Provenance = field(default_factory=Provenance)
    final: Ints | None = None
    horizon: int | None = None
    """Of a table."""
    reset: str | None = None
    distinct_states: bool = False
    """Known by construction, which spares hashing a million names."""


def looked_up(names: Sequence[Any], numbers: Mapping[Any, int], kind: str, place: str) -> Ints:
    """The number of each name. `place` has a {} for the position of an unknown one."""
    try:
        return np.fromiter(map(numbers.__getitem__, names), INDEX, len(names))
    except KeyError as error:
        with located(place.format(names.index(error.args[0]))):
            raise unknown_name(kind, error.args[0], numbers) from None
