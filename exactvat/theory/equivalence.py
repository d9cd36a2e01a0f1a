"""Interface equivalence: whether any agent, by any experiment, could tell two models apart."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Unpack

from exactvat.certificate.format import Certificate, mixtures_proof, word_proof
from exactvat.exact.weights import to_number
from exactvat.exact.work import DEFAULT_LIMIT, OutOfWorkError, Work
from exactvat.exact.zeroness import NonZeroWord, decide_zeroness, unlumped
from exactvat.model.names import Word
from exactvat.model.transducer import Transducer
from exactvat.theory import explain
from exactvat.theory.bisimulation import not_bisimilar_instance
from exactvat.theory.decision import Decision, Verdict
from exactvat.theory.matching import Matching
from exactvat.theory.pair import NO_DIFFERING_POINT, NO_POINT, Pair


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
class Equivalence(Decision):
    pair: Pair = field(repr=False)
    witness: Witness | None = None
    bisimilar: bool | None = None
    """Whether the models are bisimilar too. None if that is unknown."""

    def __str__(self) -> str:
        return explain.equivalence(self)


def equivalent(
    left: Transducer, right: Transducer, *, limit: int = DEFAULT_LIMIT, **matching: Unpack[Matching]
) -> Equivalence:
    """Decide whether two models give every word the same probability.

    Bisimilar models and most rewrites cost little more than their size. The worst case is cubic in the number of
    states, times the length of the numbers. After `limit` units of work the verdict is unknown. With parameters,
    "holds" is for all admissible values and "fails" comes with one.

    >>> from exactvat import zoo
    >>> witness = equivalent(zoo.golden_mean(), zoo.even()).witness
    >>> witness.word, witness.left, witness.right
    ((('-', '0'), ('-', '0')), Fraction(0, 1), Fraction(1, 4))
    >>> decision = equivalent(zoo.gridworld(), zoo.gridworld_early_slip())
    >>> bool(decision), decision.bisimilar
    (True, False)
    """
    pair = Pair.of(left, right, **matching)
    try:
        return _decide(pair, Work(limit))
    except OutOfWorkError:
        return _unknown(pair, f"the limit of {limit:,} units of work was reached; raise it with --limit")


def _decide(pair: Pair, work: Work) -> Equivalence:
    if (point := pair.admissible_point) is None:
        return _unknown(pair, NO_POINT)
    lumping = pair.refinement.lumping
    outcome = {} if pair.starts_agree else decide_zeroness(lumping.quotient, work)
    if not isinstance(outcome, NonZeroWord):
        mixtures = outcome

        def certify() -> Certificate:
            proof = mixtures_proof(unlumped(lumping, mixtures), pair.union.states)
            return pair.certificate("equivalent", point, proof)

        bisimilar = True if pair.starts_agree else False if not_bisimilar_instance(pair) else None
        return Equivalence(verdict=Verdict.HOLDS, pair=pair, bisimilar=bisimilar, certify=certify)

    if pair.parametric:
        witness = pair.find_instance(lambda instance: _decide(instance, work).witness)
    else:
        word = pair.union.word(outcome.letters)
        left, right = (to_number(model.weight_of(word)) for model in pair.models)
        witness = Witness(word, left, right, pair.public_point, outcome.shortest)
    if witness is None:
        return _unknown(pair, NO_DIFFERING_POINT)
    proof = word_proof(witness.word, witness.left, witness.right)
    return Equivalence(
        verdict=Verdict.FAILS,
        pair=pair,
        witness=witness,
        bisimilar=False,
        certify=lambda: pair.certificate("not-equivalent", witness.point, proof),
    )


def _unknown(pair: Pair, reason: str) -> Equivalence:
    return Equivalence(verdict=Verdict.UNKNOWN, reason=reason, pair=pair)
