"""Interface equivalence: whether any agent, by any experiment, could tell two models apart."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Unpack

from exactvat.certificate.format import mixtures_proof, word_proof
from exactvat.errors import InputError
from exactvat.exact.graphs.derived import NonZero, System, clocked
from exactvat.exact.linear.zeroness import NonZeroWord, decide_zeroness
from exactvat.exact.numbers.weights import to_number
from exactvat.exact.parametric.loci import vanishing
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model
from exactvat.model.names import NOTHING, RESET, Word
from exactvat.model.table import InterfaceTable
from exactvat.model.transducer import Transducer
from exactvat.theory.comparison.name_matching import Matching
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Decision, Finding, Verdict
from exactvat.theory.core.parameter_sets import Criterion
from exactvat.wording import counted, option_name


@dataclass(frozen=True)
class Witness:
    """An experiment: take the word's actions, and its outputs follow with probability `left` or `right`."""

    word: Word
    left: Fraction
    right: Fraction
    point: dict[str, Fraction]
    """The values of the parameters, if there are any."""
    shortest: bool
    """It is proved that no shorter word tells the models apart. False only if the work limit cut that proof short."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Equivalence(Decision[Witness]):
    """Whether no agent can tell two models apart."""

    subject: Pair = field(repr=False)

    @cached_property
    def bisimilar(self) -> bool | None:
        """Whether the models are bisimilar too. None if that is unknown, or they are not ordinary transducers."""
        pair = self.subject
        if self.verdict is Verdict.UNKNOWN or not all(isinstance(model, Transducer) for model in pair.models):
            return None
        if pair.starts_agree or self.witness:
            return not self.witness
        return False if any(not instance.starts_agree for instance in pair.instances()) else None

    @property
    def notes(self) -> list[str]:
        notes = list(caveats.pair_notes(self.subject))
        if witness := self.witness:
            if any(output == NOTHING for _, output in witness.word):
                notes.append(f"{NOTHING} means that the action is disabled there, or that nothing more happens.")
            notes += caveats.rounding_note(self.subject, witness.word, abs(witness.left - witness.right), witness.point)
            notes += (
                f"{label} anticipates. Its figure is for later actions that are all {table._padding!r}."
                for label, table in zip(self.subject.labels, self.subject.models, strict=True)
                if isinstance(table, InterfaceTable)
                and len(witness.word) <= table.horizon
                and _anticipation_free(table).verdict is Verdict.FAILS
            )
        return notes

    def question(self) -> str:
        return f"{' and '.join(self.subject.labels)} are equivalent{self._within()}"

    def _within(self) -> str:
        length = _length(self.subject)
        return "" if length is None else f" within {caveats.steps_covered(self.subject, length)}"

    def explanation(self) -> tuple[str, Iterable[str]]:
        (left, right), witness = self.subject.labels, self.witness
        if witness is None:
            return f"Equivalent: no agent can tell {left} from {right}{self._within()}", {
                True: ["They are bisimilar too: the same mechanism, once states that act alike are merged."],
                False: ["They are not bisimilar: the mechanisms differ, in ways that never show."],
                None: [],
            }[self.bisimilar]
        caveat = f"a higher {option_name('limit')} may find a shorter one"
        if witness.shortest:
            caveat = "no shorter one works" + (" at these values" if witness.point else "")
        gap, steps = abs(witness.left - witness.right), caveats.steps_covered(self.subject, len(witness.word))
        return f"Not equivalent: an agent can tell {left} from {right} in {steps}", [
            "",
            f"Take these actions ({caveat}):",
            *layout.steps(_as_shown(self.subject, witness.word)),
            "",
            "The probability of seeing these outputs:",
            *layout.probabilities([(left, witness.left), (right, witness.right), ("difference", gap)]),
        ]


def equivalent(left: Model, right: Model, *, limit: int = DEFAULT_LIMIT, **matching: Unpack[Matching]) -> Equivalence:
    """Decide whether no agent can tell two models apart: whether they give every word the same probability.

    A table is compared for as many steps as it has. With parameters, "holds" is for all admissible values and "fails"
    comes with one.

    Args:
        left: A model of any kind.
        right: The model to compare it with.
        limit: Units of work before the verdict is unknown.
        matching: `match`, `rename` and `shared_actions` say how the two models' names correspond.

    Cost: little more than their size for most rewrites; at worst cubic in the states, times the numbers' length.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Definition 1.

    >>> from exactvat import zoo
    >>> witness = equivalent(zoo.golden_mean(), zoo.even()).witness
    >>> witness.word, witness.left, witness.right
    ((('-', '0'), ('-', '0')), Fraction(0, 1), Fraction(1, 4))
    >>> decision = equivalent(zoo.gridworld(), zoo.gridworld_early_slip())
    >>> bool(decision), decision.bisimilar
    (True, False)
    """
    pair = Pair.matching(left, right, **matching)
    if (length := _length(pair)) is None:
        return Equivalence.of("equivalent", pair, _attempt, limit, criterion=_criterion)
    for label, model in zip(pair.labels, pair.models, strict=True):
        if not isinstance(model, InterfaceTable) or model.horizon < length:
            continue
        if reason := (freedom := _anticipation_free(model, limit)).reason:
            reason = f"it is not known whether {label} anticipates: {reason}"
            return Equivalence(claim="equivalent-through", subject=pair, verdict=Verdict.UNKNOWN, reason=reason)
        if not freedom:
            raise InputError(f"{label} anticipates, so it has no law for the other table's {counted(length, 'step')}")
    return Equivalence.of("equivalent-through", pair, _attempt_through, limit, criterion=_criterion)


def _anticipation_free(table: InterfaceTable, limit: int = DEFAULT_LIMIT) -> Decision[Any]:
    from exactvat.theory.time.anticipation import anticipation_free  # only tables need it, so others start sooner

    return anticipation_free(table, limit=limit)


def _as_shown(pair: Pair, word: Word) -> Word:
    """The first action means nothing if both models spend it on the reset."""
    return ((RESET, word[0][1]), *word[1:]) if word and all(m.reset is not None for m in pair.models) else word


def _length(pair: Pair) -> int | None:
    return min((model.horizon + 1 for model in pair.models if isinstance(model, InterfaceTable)), default=None)


def _attempt(pair: Pair, work: Work) -> Finding[Witness]:
    lumping = pair.refinement.lumping
    outcome = decide_zeroness(lumping.quotient, work)
    if isinstance(outcome, NonZeroWord):
        return _difference(pair, pair.union.word(outcome.letters), outcome.shortest)
    return Finding(lambda: mixtures_proof(lumping.unlumped(outcome), pair.union.states.tolist().__getitem__))


def _criterion(pair: Pair, work: Work) -> Criterion:
    graph = pair.refinement.lumping.quotient if _length(pair) is None else _clocked(pair).unfolded(work)[0]
    return Criterion(vanishing(graph, work), lambda cases: {"mixtures": None})


def _clocked(pair: Pair) -> System:
    """With a clock that stops where the shorter table does."""
    return clocked(pair.union.whole, _length(pair) or 0)


def _attempt_through(pair: Pair, work: Work) -> Finding[Witness]:
    outcome = _clocked(pair).decide(work)
    if isinstance(outcome, NonZero):
        return _difference(pair, pair.union.word(letter for (letter,) in outcome.word), outcome.shortest)
    return Finding(lambda: mixtures_proof(outcome.mixtures()))


def _difference(pair: Pair, word: Word, shortest: bool) -> Finding[Witness]:
    @functools.cache
    def witness() -> Witness:
        left, right = (to_number(model._weight_of(word)) for model in pair.models)
        return Witness(word, left, right, pair.public_point, shortest)

    return Finding(lambda: word_proof(word, witness().left, witness().right), witness, len(word))
