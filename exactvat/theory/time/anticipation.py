"""Anticipation-freedom: whether outputs ignore the actions that come after them.

Every transducer has it, so the question is about tables, generalised transducers and post-selected models, or about the
stronger input-Moore condition, or about the interface with time reversed.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import partial
from typing import Any

from exactvat.certificate.format import Proof, mixtures_proof, written_pattern
from exactvat.errors import InputError
from exactvat.exact.graphs.derived import Branch, Label, NonZero, System
from exactvat.exact.numbers.weights import ONE, ZERO, Weight, to_number, total
from exactvat.exact.parametric.loci import vanishing
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model, checked_model
from exactvat.model.names import Pattern, number_of, numbered
from exactvat.model.table import InterfaceTable
from exactvat.model.transducer import ordinary
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Decision, Finding
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.core.parameter_sets import Criterion
from exactvat.wording import listed, option_name


class Reading(StrEnum):
    """Each value is also the name of the claim."""

    PROCESS = "anticipation-free"
    LOOKAHEAD = "lookahead-free"
    POST_SELECTED = "post-selected-anticipation-free"
    INPUT_MOORE = "input-moore-interface"
    REVERSED = "reversed-anticipation-free"


_MEANINGS = {
    Reading.PROCESS: ("", "depends on a later action"),
    Reading.LOOKAHEAD: (", read as one table for each length", "depends on a later action"),
    Reading.POST_SELECTED: (", given how its runs end", "depends on a later action"),
    Reading.INPUT_MOORE: ("", "depends on its own step's action or on a later one"),
    Reading.REVERSED: ("", "depends on an earlier action whose output was not seen"),
}
"""How the model is read, and what an output does if the claim fails."""
_BEFORE, _AFTER, _MASS, _UNIT = range(4)
"""The parts of a derived system. They also tag its letters, as do these:"""
_SWITCH = 4


@dataclass(frozen=True)
class Dependence:
    """Two runs that should give the same outputs one probability, but give them `left` and `right`.

    An output of None means any. Without `right_word`, the probabilities of all outputs do not add up to 1.
    """

    left_word: Pattern
    right_word: Pattern | None
    left: Fraction
    right: Fraction
    point: dict[str, Fraction]

    def lines(self) -> Iterator[str]:
        if self.right_word is None:
            yield f"Under {layout.inline(self.left_word)}, all outputs add up to {layout.both_forms(self.left)}."
            return
        for title, word, value in (
            ("This run", self.left_word, self.left),
            ("But this one", self.right_word, self.right),
        ):
            yield from ("", f"{title} has probability {layout.both_forms(value)}:", *layout.steps(word))


@dataclass(frozen=True, kw_only=True, eq=False)
class AnticipationFreedom(Decision[Dependence]):
    """Whether outputs ignore the actions that they should not know of."""

    ending_in: tuple[str, ...] | None = field(default=None, repr=False)

    def _sentence(self, article: str) -> str:
        (how, dependence), model = _MEANINGS[Reading(self.claim)], self.subject.model
        if self.ending_in:
            how = f", given that a run ends in {listed(self.ending_in)}"
        if isinstance(model, InterfaceTable):
            how = f", which covers {caveats.steps_covered(self.subject, model.horizon + 1)}"
        return f"in {self.subject.labels[0]}{how}, {article} output {dependence}"

    def question(self) -> str:
        return self._sentence("no")

    def explanation(self) -> tuple[str, Iterable[str]]:
        if (witness := self.witness) is None:
            return f"Free of anticipation: {self.question()}", []
        if witness.right_word is None:
            return f"Not an interface: the values of {self.subject.labels[0]} are not probabilities", witness.lines()
        return f"Anticipates: {self._sentence('an')}", witness.lines()


def anticipation_free(
    model: Model,
    *,
    input_moore: bool = False,
    reversed: bool = False,
    lookahead: bool = False,
    post_selected: bool | Iterable[object] = False,
    limit: int = DEFAULT_LIMIT,
) -> AnticipationFreedom:
    """Decide whether early outputs have a law that ignores later actions. Give at most one of the four flags.

    A generalised transducer is read as one process, so its values must also be consistent from one length to the next.

    Args:
        model: A model of any kind. Without a flag, every ordinary transducer passes.
        input_moore: An output must also ignore its own step's action.
        reversed: Later outputs must ignore earlier actions, if the outputs of those steps are not seen.
        lookahead: Read a generalised transducer as one table for each length.
        post_selected: Condition on runs ending in these states or, if True, divide each table by its total.
        limit: Units of work before the verdict is unknown.

    Cost: one equivalence check on three copies of the model, or on its square if post-selected.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Definition 1.

    >>> from exactvat import zoo
    >>> bool(anticipation_free(zoo.delay(), input_moore=True))
    True
    >>> anticipation_free(zoo.delay(), reversed=True).witness.left_word
    (('1', None), ('0', '0'))
    """
    flags = zip(list(Reading)[1:], (lookahead, post_selected is not False, input_moore, reversed), strict=True)
    if len(chosen := [reading for reading, flag in flags if flag]) > 1:
        names = map(option_name, ("input_moore", "reversed", "lookahead", "post_selected"))
        raise InputError(f"ask one question at a time: give only one of {', '.join(names)}")
    reading, ending_in = chosen[0] if chosen else Reading.PROCESS, None
    if isinstance(checked_model(model), InterfaceTable) and reading in (Reading.LOOKAHEAD, Reading.POST_SELECTED):
        raise InputError("a table has one length, so it has no look-ahead or post-selected reading")
    if not isinstance(post_selected, bool):
        states = [post_selected] if isinstance(post_selected, str) else post_selected
        numbers = numbered(ordinary(model, "a list of end states").states, "state")
        ending_in = tuple(model.states[i] for i in sorted({number_of(str(s), numbers, "state") for s in states}))
        if set(ending_in).isdisjoint(model.reachable_states()):
            raise InputError("post-selection is not defined: no run can end in those states")
    elif post_selected and not model._signed:
        raise InputError("post-selection of an ordinary transducer needs the states that runs end in")

    def attempt(subject: Subject[Model], work: Work) -> Finding[Dependence]:
        return _Question(subject, reading, ending_in).attempt(work)

    criterion = partial(_criterion, reading, ending_in)
    return AnticipationFreedom.of(
        reading.value, Subject.of(model), attempt, limit, ending_in=ending_in, criterion=criterion
    )


def _criterion(reading: Reading, ending_in: tuple[str, ...] | None, subject: Subject[Model], work: Work) -> Criterion:
    question = _Question(subject, reading, ending_in)
    test = vanishing(question.system().unfolded(work)[0], work)
    return Criterion(test, lambda cases: question.context | {"mixtures": None})


class _Question:
    def __init__(self, subject: Subject[Model], reading: Reading, ending_in: tuple[str, ...] | None) -> None:
        self.subject, self.model, self.reading = subject, subject.model, reading
        self.graph, self.moves, self.final = self.model._graph, self.model._moves, self.model._graph.final_weights
        self.context: Proof = {}
        if reading is Reading.POST_SELECTED:
            self.context = {"end": ending_in and list(ending_in)}
        if ending_in:
            self.final = [ONE if state in ending_in else ZERO for state in self.model.states]

    def attempt(self, work: Work) -> Finding[Dependence]:
        if isinstance(self.model, InterfaceTable):
            found = next(_table_dependences(self.model, self.reading), None)
            return self._failure(*found[1:]) if found else Finding(lambda: {"mixtures": []})
        outcome = self.system().decide(work)
        if isinstance(outcome, NonZero):
            return self._failure(*self._decoded(outcome.word))
        return Finding(lambda: self.context | mixtures_proof(outcome.mixtures()))

    def system(self) -> System:
        """Every word has value zero exactly where the claim holds."""
        if isinstance(self.model, InterfaceTable):
            gaps = [((i,), (1,), gap) for i, (gap, _, _) in enumerate(_table_dependences(self.model, self.reading))]
            return System({(0,): ONE}, lambda state: () if state[0] else gaps, lambda state: ONE if state[0] else ZERO)
        return self._post_selected_system() if self.reading is Reading.POST_SELECTED else self._switching_system()

    def _switching_system(self) -> System:
        """Run, take one step minus another that should change nothing, and run on."""
        graph, moves, model, reading = self.graph, self.moves, self.model, self.reading
        before, after = (moves, graph) if reading is Reading.REVERSED else (graph, moves)
        actions, action_of, output_of = (
            range(len(model.actions)),
            model._letter_action.tolist(),
            model._letter_output.tolist(),
        )

        def switch(state: int) -> Iterator[tuple[int, int, int, Weight]]:
            """The action, the output or -1, the target and the weight."""
            if reading is Reading.INPUT_MOORE:
                edges = [(action_of[x], output_of[x], target, weight) for x, target, weight in graph.row(state)]
            else:
                edges = [(action, -1, target, weight) for action, target, weight in moves.row(state)]
            yield from edges
            idle = [(0, -1, state, ONE)] if reading is Reading.PROCESS else [edge for edge in edges if edge[0] == 0]
            yield from ((action, y, target, -weight) for action in actions for _, y, target, weight in idle)

        def row(label: Label) -> Iterator[Branch]:
            part, state = label
            if part == _UNIT:
                yield from (((_MASS, action), label, ONE) for action in actions)
            elif part != _AFTER or reading is not Reading.PROCESS:
                for letter, target, weight in {_BEFORE: before, _AFTER: after, _MASS: moves}[part].row(state):
                    yield (part, letter), (part, target), weight
            if part == _BEFORE:
                yield from (((_SWITCH, action, y), (_AFTER, target), x) for action, y, target, x in switch(state))

        start: dict[Label, Weight] = {
            (part, s): mass for part in (_BEFORE, _MASS) for s, mass in graph.start_vector().items()
        }
        return System(
            {**start, (_UNIT, 0): -ONE},
            row,
            lambda label: ZERO if label[0] == _BEFORE else ONE if label[0] == _UNIT else self.final[label[1]],
        )

    def _post_selected_system(self) -> System:
        """The cross product of two conditional probabilities: a word and its total, under two futures and swapped."""
        graph, moves, action_of = self.graph, self.moves, self.model._letter_action.tolist()

        def row(label: Label) -> Iterator[Branch]:
            part, i, j = label
            for (a, k, x), (b, m, z) in itertools.product(moves.row(i), moves.row(j)):
                if part == _AFTER:
                    yield (_AFTER, a, b), (_AFTER, k, m), x * z
                elif part == _MASS:
                    yield (_AFTER, b, a), (_MASS, k, m), x * z
            if part == _BEFORE:
                for (letter, k, x), (b, m, z) in itertools.product(graph.row(i), moves.row(j)):
                    if action_of[letter] == b:
                        yield (_BEFORE, letter), (_BEFORE, k, m), x * z
                yield from (((_SWITCH,), (_AFTER, i, j), ONE), ((_SWITCH,), (_MASS, i, j), -ONE))

        masses = graph.start_vector().items()
        start: dict[Label, Weight] = {(_BEFORE, i, j): x * z for (i, x), (j, z) in itertools.product(masses, masses)}
        return System(start, row, lambda s: ZERO if s[0] == _BEFORE else self.final[s[1]] * self.final[s[2]])

    def _decoded(self, word: list[Label]) -> tuple[Pattern, Pattern | None]:
        model, left, right = self.model, list[Any](), list[Any]()
        if not word or word[0][0] == _MASS:
            return tuple((model.actions[action], None) for _, action in word), None
        for part, *letter in word:
            if part == _SWITCH:
                if letter:
                    output = None if letter[1] < 0 else model.outputs[letter[1]]
                    left.append((model.actions[letter[0]], output))
                    right += [] if self.reading is Reading.PROCESS else [(model.actions[0], output)]
            elif (part == _BEFORE) != (self.reading is Reading.REVERSED):
                left.append(step := model._letter(letter[0]))
                right.append(step)
            else:
                left.append((model.actions[letter[0]], None))
                right.append((model.actions[letter[-1]], None))
        return tuple(left), tuple(right)

    def _value(self, pattern: Pattern) -> Weight:
        return total(x * self.final[state] for state, x in self.model._vector_after(pattern).items())

    def _probability(self, pattern: Pattern | None) -> Weight:
        if pattern is None or self.reading is not Reading.POST_SELECTED:
            return ONE if pattern is None else self._value(pattern)
        if not (whole := self._value(actions := tuple((action, None) for action, _ in pattern))):
            raise InputError(f"post-selection is not defined: the values under {layout.inline(actions)} add up to 0")
        return self._value(pattern) / whole

    def _failure(self, left: Pattern, right: Pattern | None) -> Finding[Dependence]:
        def witness() -> Dependence:
            values = (to_number(self._probability(pattern)) for pattern in (left, right))
            return Dependence(left, right, next(values), next(values), self.subject.public_point)

        runs = [written_pattern(pattern) for pattern in (left, right) if pattern is not None]
        return Finding(lambda: self.context | {"runs": runs}, witness, len(left))


def _table_dependences(table: InterfaceTable, reading: Reading) -> Iterator[tuple[Weight, Pattern, Pattern]]:
    """For each cut, compare the law of the outputs on one side with that when the other side's actions are padding."""
    entries, length = list(table._weights()), table.horizon + 1
    for shown in range(1, length + 1):
        seen = range(length - shown, length) if reading is Reading.REVERSED else range(shown)
        free = [t for t in range(length) if t not in seen or (reading is Reading.INPUT_MOORE and t == shown - 1)]
        laws: dict[tuple[str, ...], dict[tuple[Any, ...], Weight]] = {}
        for word, weight in entries:
            law = laws.setdefault(tuple(action for action, _ in word), {})
            outputs = tuple(output if t in seen else None for t, (_, output) in enumerate(word))
            law[outputs] = law.get(outputs, ZERO) + weight
        for actions, law in laws.items():
            padded = tuple(table._padding if t in free else action for t, action in enumerate(actions))
            for outputs in (*law, *laws[padded]):
                if gap := law.get(outputs, ZERO) - laws[padded].get(outputs, ZERO):
                    yield gap, tuple(zip(actions, outputs, strict=True)), tuple(zip(padded, outputs, strict=True))
