"""Two transducers for an anticipation-free table: one that remembers everything, and one that foresees everything."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Iterable, Iterator

from exactvat.errors import InputError, UndecidedError
from exactvat.exact.numbers.weights import ONE, Weight
from exactvat.model.base import checked_model
from exactvat.model.building.from_python import Transition
from exactvat.model.names import NOTHING, Output, Word
from exactvat.model.table import InterfaceTable
from exactvat.model.transducer import Transducer
from exactvat.theory.core import layout
from exactvat.theory.time.anticipation import anticipation_free
from exactvat.wording import option, whole_number

END = "end"
MAX_PROPHECY = 200


def history_transducer(table: InterfaceTable) -> Transducer:
    """The transducer of a table whose state is the history so far. After the last step it emits "⊥" for ever.

    Args:
        table: One that is free of anticipation.

    Cost: a state for each prefix of the table's words.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Lemma 4.

    >>> from exactvat import zoo
    >>> table = InterfaceTable.of(zoo.golden_mean(), horizon=1)
    >>> history_transducer(table).states
    ('start', '1: -:0', '2: -:1', 'end')
    """
    tree = _Tree(table)

    def rows() -> Iterator[Transition]:
        queue: list[tuple[int, Word]] = [(0, ())]
        names = {0: "start"}
        for node, history in queue:
            for action in table.actions:
                for output, child, chance in tree.branches(node, action):
                    if len(longer := (*history, (action, output))) <= table.horizon:
                        queue.append((child, longer))
                        # The number keeps apart histories whose names would read alike.
                        names[child] = f"{len(names)}: {layout.inline(longer)}"
                    yield names[node], action, output, names.get(child, END), chance

    return tree.transducer(rows(), "start")


def prophet_transducer(table: InterfaceTable, *, max_states: int = 100_000) -> Transducer:
    """The transducer of a table that draws the answer to every word of actions at the start, and then reads it off.

    Args:
        table: One that is free of anticipation.
        max_states: States to build before it raises `UndecidedError`.

    Cost: a state for each tree of answers, so doubly exponential in the horizon.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Appendix P.

    >>> from exactvat import zoo
    >>> len(prophet_transducer(InterfaceTable.of(zoo.golden_mean(), horizon=1)).initial)
    3
    """
    whole_number("max_states", max_states)
    tree, rows = _Tree(table), list[Transition]()
    numbers: dict[tuple[tuple[Output, str], ...], str] = {}

    def plans(node: int, depth: int) -> dict[str, Weight]:
        """The law of the tree of answers, given the history."""
        if depth > table.horizon:
            return {END: ONE}
        options = [
            [
                ((y, plan), p * q)
                for y, child, p in tree.branches(node, a)
                for plan, q in plans(child, depth + 1).items()
            ]
            for a in table.actions
        ]
        if max(len(numbers), math.prod(map(len, options))) > max_states:
            remedy = f"raise the limit with {option('max_states')}"
            raise UndecidedError(f"the prophet has more than {max_states:,} states; {remedy}")
        law: dict[str, Weight] = {}
        for choice in itertools.product(*options):
            if (answers := tuple(answer for answer, _ in choice)) not in numbers:
                numbers[answers] = name = f"plan {len(numbers)}"
                rows.extend((name, a, y, rest, ONE) for a, (y, rest) in zip(table.actions, answers, strict=True))
            law[numbers[answers]] = functools.reduce(operator.mul, (chance for _, chance in choice))
        return law

    if table.horizon > MAX_PROPHECY:
        raise InputError(f"a prophet's horizon may be at most {MAX_PROPHECY}")
    start = plans(0, 0)
    return tree.transducer(rows, start)


class _Tree:
    def __init__(self, table: InterfaceTable) -> None:
        if not isinstance(checked_model(table), InterfaceTable):
            raise InputError(f"this needs an interface table, not a {table.kind}")
        if witness := (decision := anticipation_free(table)).witness:
            runs = f"{layout.inline(witness.left_word)} and {layout.inline(witness.right_word or ())}"
            raise InputError(f"no transducer has this table, because it anticipates: compare {runs}")
        bool(decision)  # raises if that is unknown
        self.table, self.mass = table, table._graph.final_weights

    def branches(self, node: int, action: str) -> Iterator[tuple[Output, int, Weight]]:
        for letter, child, _ in self.table._graph.row(node):
            taken, output = self.table._letter(letter)
            if taken == action and self.mass[child]:
                yield output, child, self.mass[child] / self.mass[node]

    def transducer(self, rows: Iterable[Transition], initial: object) -> Transducer:
        table = self.table
        ending = ((END, action, NOTHING, END, ONE) for action in table.actions)
        outputs = dict.fromkeys([*table.outputs, NOTHING])
        return Transducer([*rows, *ending], initial, actions=table.actions, outputs=outputs)._made_from(
            table, "unfolded"
        )
