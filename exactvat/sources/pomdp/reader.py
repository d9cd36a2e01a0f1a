"""The meaning of a `.pomdp` file: a step has probability T(next | state, action) · O(observation | action, next).

The output is the observation with the step's reward. A file without observations is an MDP, whose agent sees the state
that it enters. Later statements overwrite earlier ones, and wildcards are never spread over entries that stay zero.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from exactvat.errors import InputError, quoted
from exactvat.exact.graphs.graph import Masses
from exactvat.exact.graphs.index_arrays import Ints, distinct, indices, pair_keys, sort_keys, spans
from exactvat.exact.numbers.rounding import Literal, exact_row
from exactvat.exact.numbers.weight_table import ZERO_ID, WeightTable
from exactvat.exact.numbers.weights import ONE, to_fraction, to_number
from exactvat.model.building.unchecked import Columns, Parts
from exactvat.model.names import Output, with_reward
from exactvat.model.provenance import RepairLog
from exactvat.model.transducer import Transducer
from exactvat.progress import report
from exactvat.sources.common.limits import MAX_ENTRIES
from exactvat.sources.options import Reading
from exactvat.sources.pomdp.syntax import ANY, Entry, Parser

Row: TypeAlias = dict[int, int]
"""The literal in each column that is not zero."""

ExactRow: TypeAlias = tuple[list[int], list[int]]
"""Columns, and their weights' numbers."""


def read(data: bytes, reading: Reading) -> Transducer:
    report("reading statements")
    return Transducer._from_parts(_Reader(Parser(data), reading.strict).parts())


class _Reader:
    def __init__(self, parser: Parser, strict: bool) -> None:
        self.parser, self.strict, self.file = parser, strict, parser.parse()
        axes = self.file.axes
        self.states, self.actions = axes["state"].names, axes["action"].names
        self.observations = axes.get("observation", axes["state"]).names
        self.table, self.log = WeightTable(), RepairLog()
        self._exact_rows: dict[tuple[int, ...], tuple[list[int], fmpq]] = {}
        self._fractions: dict[int, int] = {}

    def parts(self) -> Parts:
        size, start = len(self.states), self.file.start or Entry(tuple(range(len(self.states))), "uniform", 0)
        if isinstance(start.values, list):
            self.start_row = self._row(start.values)
        else:
            self.start_row = dict.fromkeys(start.cell, self._one_over(len(start.cell)))
        masses = Masses(*map(indices, self._exact(self.start_row, "start", start.position)))

        report("checking rows")
        row, target, weight = _flattened(self._transition_rows())
        action, source = row // size, row % size
        if "observation" in self.file.axes:
            rows, row_of_edge = self._observation_rows(action, source, target)
            lengths = np.array([len(columns) for columns, _ in rows])
            self._afford(int(lengths[row_of_edge].sum()), self.file.entries["O"][-1])
            edge = np.repeat(np.arange(len(row)), lengths[row_of_edge])
            cell = spans((np.cumsum(lengths) - lengths)[row_of_edge], lengths[row_of_edge])
            _, observation, chance = _flattened(rows)
            action, source, target, observation = action[edge], source[edge], target[edge], observation[cell]
            weight = self.table.products(weight[edge], chance[cell])
        else:
            observation = target
        outputs, output = self._outputs(observation, self._rewards([action, source, target, observation]))
        discount = None if self.file.discount is None else to_fraction(self.file.discount)
        columns, provenance = Columns(source, action, output, target, weight), self.log.provenance()
        return Parts(
            self.states, self.actions, outputs, columns, masses, self.table, discount=discount, provenance=provenance
        )

    def _afford(self, count: int, entry: Entry) -> None:
        if count > MAX_ENTRIES:
            raise self.parser.error(f"this spreads to {count:,} entries; the limit is {MAX_ENTRIES:,}", entry.position)

    def _afford_all(self, entries: list[Entry], row_axes: int, width: int, rows_of: Callable[[Entry], int]) -> None:
        """Before any row is written. A row that a statement only clears counts as one entry."""
        spread = 0
        for entry in entries:
            index, values, _ = entry
            if (count := rows_of(entry)) == 1 and len(index) > row_axes and index[-1] != ANY:
                continue  # it stands for no more than is written
            if isinstance(values, str):
                count *= {"identity": 1, "reset": len(self.start_row), "uniform": width}[values]
            elif len(index) <= row_axes:
                count = max(count, count * len(self._row(values)) * width // len(values))
            elif index[-1] == ANY and self.file.literals[values[0]].value:
                count *= width
            self._afford(spread := spread + count, entry)

    def _one_over(self, count: int) -> int:
        if count not in self._fractions:
            self._fractions[count] = len(self.file.literals)
            self.file.literals.append(Literal(ONE / count))
        return self._fractions[count]

    def _row(self, values: Sequence[int]) -> Row:
        literals = self.file.literals
        return {column: value for column, value in enumerate(values) if literals[value].value}

    def _writer(self, entry: Entry, row_axes: int, width: int) -> Callable[[Row, int], object]:
        """How `entry` changes a row, given that row's last index."""
        index, values = entry.cell, entry.values
        if len(index) > row_axes and index[-1] != ANY:
            column, value = index[-1], int(values[0])
            if not self.file.literals[value].value:
                return lambda row, _: row.pop(column, None)
            return lambda row, _: row.__setitem__(column, value)
        if values == "identity":
            contents = [{i: self._one_over(1)} for i in range(width)]
        elif values == "reset":
            contents = [self.start_row]
        elif isinstance(values, str):
            contents = [dict.fromkeys(range(width), self._one_over(width))]
        elif len(index) > row_axes:
            contents = [dict.fromkeys(range(width), values[0]) if self.file.literals[values[0]].value else {}]
        else:
            contents = [self._row(values[i : i + width]) for i in range(0, len(values), width)]

        def overwrite(row: Row, last_index: int) -> None:
            row.clear()
            row.update(contents[last_index % len(contents)])

        return overwrite

    def _covered(self, index: Sequence[int], *sizes: int) -> list[Sequence[int]]:
        padded = (*index, ANY, ANY)
        return [range(size) if padded[i] == ANY else (padded[i],) for i, size in enumerate(sizes)]

    def _transition_rows(self) -> list[ExactRow]:
        """By action, then state."""
        size, rows = len(self.states), dict[tuple[int, int], Row]()
        last: dict[tuple[int, int], int] = {}
        spreading = [entry for entry in self.file.entries["T"] if len(entry.cell) < 3 or ANY in entry.cell]
        self._afford_all(
            spreading, 2, size, lambda entry: math.prod(map(len, self._covered(entry.cell, len(self.actions), size)))
        )
        for entry in self.file.entries["T"]:
            actions, states = self._covered(entry.cell, len(self.actions), size)
            write = self._writer(entry, 2, size)
            for key in itertools.product(actions, states):
                write(rows.setdefault(key, {}), key[1])
                last[key] = entry.position
        return [
            self._exact(rows.get(key, {}), self._place("T", *key), last.get(key))
            for key in itertools.product(range(len(self.actions)), range(size))
        ]

    def _observation_rows(self, action: Ints, source: Ints, target: Ints) -> tuple[list[ExactRow], Ints]:
        """The distinct rows that steps draw their observation from, and which one each step uses."""
        entries, size = self.file.entries["O"], len(self.states)
        # Rows are by action and next state, and by the first state as well where an `OO` statement names it.
        singled_out = np.zeros(size, bool)
        singled_out[[entry.cell[1] for entry in entries if entry.cell[1] != ANY]] = True
        origin = np.where(singled_out[source], source, ANY)
        keys = sort_keys([action, target, origin + 1], [len(self.actions), size, size + 1])
        _, first, row_of_edge = np.unique(keys, return_index=True, return_inverse=True)
        used = list(zip(action[first].tolist(), target[first].tolist(), origin[first].tolist(), strict=True))
        rows: dict[tuple[int, int], dict[int, Row]] = {}
        for a, t, s in used:
            rows.setdefault((a, t), {})[s] = {}
        copies = np.ones((len(self.actions), size), np.int64)
        for key, by_source in rows.items():
            copies[key] = len(by_source)

        def rows_of(entry: Entry) -> int:
            a, named_source, t = (*entry.cell, ANY)[:3]
            covered = copies[slice(None) if a == ANY else a, slice(None) if t == ANY else t]
            return int(covered.sum() if named_source == ANY else covered.size)

        # Without `OO`, a statement that names one cell writes just that.
        plain = not singled_out.any()
        spreading = [x for x in entries if not (plain and len(x.cell) == 4 and x.cell.count(ANY) == 1)]
        self._afford_all(spreading, 3, len(self.observations), rows_of)
        last: dict[tuple[int, int, int], int] = {}
        for entry in entries:
            a, named_source, *rest = entry.cell
            actions, targets = self._covered([a, *rest], len(self.actions), size)
            write = self._writer(entry, 3, len(self.observations))
            for key in itertools.product(actions, targets):
                # A row that no step uses is still checked: a wrong one is a mistake in the file.
                by_source = rows.setdefault(key, {named_source: {}})
                for s in by_source if named_source == ANY else by_source.keys() & {named_source}:
                    write(by_source[s], key[1])
                    last[*key, s] = entry.position
        needed = set(used)
        exact = {
            (a, t, s): self._exact(row, self._place("O", a, t, s), last.get((a, t, s)))
            for (a, t), by_source in sorted(rows.items())
            for s, row in by_source.items()
            if (a, t, s) in needed or (row and s == ANY)
        }
        return [exact[key] for key in used], row_of_edge

    def _place(self, keyword: str, action: int, state: int, origin: int = ANY) -> str:
        coming = "" if origin == ANY else f" from {quoted(self.states[origin])}"
        return f"{keyword} row of action {quoted(self.actions[action])}, state {quoted(self.states[state])}{coming}"

    def _exact(self, row: Row, place: str, position: int | None) -> ExactRow:
        """Apply the rounding rule. `position` is that of the last statement that wrote to the row."""
        columns = sorted(row)
        key = tuple(map(row.__getitem__, columns))
        if key not in self._exact_rows:
            literals = [self.file.literals[i] for i in key]
            try:
                weights = exact_row(literals, self.strict)
            except InputError as error:
                if position is None:
                    raise InputError(f"{place}: no statement sets it, so {error}. Is the file cut short?") from None
                raise self.parser.error(f"{place}: {error}", position) from None
            self._exact_rows[key] = list(map(self.table.number, weights)), self.log.measure(literals, weights)
        numbers, change = self._exact_rows[key]
        self.log.add(place, change)
        return columns, numbers

    def _reward_cells(self) -> Iterator[tuple[tuple[int, ...], int]]:
        sizes = [len(self.actions), len(self.states), len(self.states), len(self.observations)]
        sizes = sizes[: 3 + ("observation" in self.file.axes)]
        for index, values, _ in self.file.entries["R"]:
            for rest, value in zip(itertools.product(*map(range, sizes[len(index) :])), list[Any](values), strict=True):
                yield index + rest, int(value)  # R has no keywords

    def _rewards(self, steps: list[Ints]) -> tuple[Ints, WeightTable]:
        """Each step's reward, from the last cell that fits it."""
        rewards, cells = WeightTable(), list(self._reward_cells())
        latest = np.full(len(steps[0]), -1)
        if not cells:
            return np.full(len(latest), ZERO_ID), rewards
        index = np.array([cell[0] for cell in cells])
        patterns = (index != ANY) @ (1 << np.arange(index.shape[1]))
        bound = max(len(self.actions), len(self.states), len(self.observations))
        for pattern in distinct(patterns, 16)[0].tolist():
            chosen = np.flatnonzero(patterns == pattern)
            axes = [axis for axis in range(index.shape[1]) if pattern >> axis & 1]
            columns = [np.r_[index[chosen, axis], steps[axis]] for axis in axes] or [
                np.zeros(len(chosen) + len(latest), int)
            ]
            keys, rank = distinct(sort_keys(columns, [bound] * len(columns)), bound ** len(columns))
            last_cell = np.full(len(keys), -1)
            np.maximum.at(last_cell, rank[: len(chosen)], chosen)
            np.maximum(latest, last_cell[rank[len(chosen) :]], out=latest)
        sign = -1 if self.file.costs else 1
        number = {value: rewards.number(sign * self.file.literals[value].value) for value in {c[1] for c in cells}}
        return indices([*(number[value] for _, value in cells), ZERO_ID])[latest], rewards

    def _outputs(self, observation: Ints, rewards: tuple[Ints, WeightTable]) -> tuple[list[Output], Ints]:
        """Ordered by observation, then reward. An observation that never occurs keeps its position."""
        reward, table = rewards
        codes, rank = distinct(pair_keys(observation, reward, len(table)), len(self.observations) * len(table))
        pairs = [(code // len(table), to_number(table.values[code % len(table)])) for code in codes.tolist()]
        unused = set(range(len(self.observations))).difference(i for i, _ in pairs)
        ordered = {pair: i for i, pair in enumerate(sorted([*pairs, *((i, Fraction(0)) for i in unused)]))}
        return [with_reward(self.observations[i], x) for i, x in ordered], indices([ordered[p] for p in pairs])[rank]


def _flattened(rows: Sequence[ExactRow]) -> tuple[Ints, Ints, Ints]:
    """The row, column and weight of each entry."""
    columns, weights = (indices(list(itertools.chain.from_iterable(row[i] for row in rows))) for i in (0, 1))
    return np.repeat(np.arange(len(rows)), [len(row[0]) for row in rows]), columns, weights
