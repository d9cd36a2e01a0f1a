"""Tables, which list the probabilities of all words of one length."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from .kernel.models import MACHINE, Letter, Model
from .kernel.reading import LAYERS, Number, collected, fields, items, need, spend, total, whole

TABLE = "exactvat.table/1"
ANY = [*MACHINE, TABLE]


class Table(Model):
    """As an automaton it has a state for each prefix. A short word is taken to go on with the least action."""

    def read(self, document: Any, keys: str, weight: Callable[[str], Number]) -> None:
        fields(document, "a table", f"{keys} horizon entries")
        self.length = whole(document["horizon"], "a horizon") + 1
        self.entries: list[tuple[list[Letter], Number]] = []
        self.start, self.rows = {self.first: Fraction(1)}, {self.first: {}}
        following: dict[tuple[int, Letter], int] = {}
        final, least = list[Any](), min(self.actions)
        for entry in items(document["entries"], "entries"):
            actions, outputs, text = items(entry, "entry", 3)
            word = list(map(self.letter, items(actions, "word", self.length), items(outputs, "word", self.length)))
            self.entries.append((word, p := weight(text)))
            path = [self.first]
            for letter in word:
                state = following.setdefault((path[-1], letter), self.first + len(self.rows))
                self.rows[path[-1]][letter, state] = Fraction(1)
                self.rows.setdefault(state, {})
                path.append(state)
            # The entry counts for each prefix after which it takes only the least action.
            shortest = max((t + 1 for t, action in enumerate(actions) if action != least), default=0)
            final += ((state, p) for state in path[shortest:])
        self.final = collected(final)
        masses = collected((tuple(action for action, _ in word), p) for word, p in self.entries)
        need(masses and len(masses) == len(self.actions) ** self.length, "the table lacks a word of actions")
        self.need_zero([mass + -1 for mass in masses.values()], "the table's laws do not sum to 1")

    def word(self, written: Any) -> list[Letter]:
        need(len(written) <= self.length, "a word is longer than the table")
        return super().word(written)

    def anticipation(self, reading: str) -> list[Number]:
        """The differences between probabilities that are equal if the table does not anticipate."""
        times, gaps = range(self.length), list[Number]()
        spend(10 * len(self.entries) * self.length**2)
        for count in range(1, self.length + 1):
            shown = times[-count:] if reading.startswith("reversed") else times[:count]
            marginals = collected(
                (tuple((a, y if t in shown else None) for t, (a, y) in enumerate(word)), p) for word, p in self.entries
            )
            alike = defaultdict(list)
            for word, p in marginals.items():
                alike[relevant(reading, word)].append(p)
            free_actions = self.length - count + reading.startswith("input-moore")
            for values in alike.values():
                lacks_a_word = len(values) < len(self.actions) ** free_actions  # that one has probability zero
                gaps += values if lacks_a_word else filter(None, (total([p, -values[0]]) for p in values))
        return gaps


def relevant(reading: str, word: Sequence[Letter]) -> tuple[Any, ...]:
    """What the probability of a word's stated outputs may depend on, if there is no anticipation."""
    letters = list(word[::-1] if reading.startswith("reversed") else word)
    while letters and letters[-1][1] is None:
        letters.pop()
    if letters and reading.startswith("input-moore"):
        letters[-1] = "", letters[-1][1]
    return *letters, None if reading == "anticipation-free" else len(word)


LAYERS[TABLE] = Table
