"""Bisimulation: whether two models have the same mechanism, up to merging states that act alike.

States are bisimilar when, for every action, output and block, they give the same probability to that output and a move
into that block *together*. Comparing outputs and moves separately, as the paper's Definition 5 does, merges states that
an agent can tell apart.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Unpack

from exactvat.certificate.format import partition_proof, splits_proof
from exactvat.exact.arrays import grouped
from exactvat.exact.lumping import Lumping
from exactvat.exact.weights import ONE, ZERO, Weight, to_number, total
from exactvat.model.names import Output
from exactvat.model.transducer import Transducer
from exactvat.theory import explain
from exactvat.theory.decision import Decision, Verdict
from exactvat.theory.matching import Matching
from exactvat.theory.pair import NO_DIFFERING_POINT, NO_POINT, Pair


@dataclass(frozen=True)
class Block:
    """States that are bisimilar to one another, by model."""

    left: tuple[str, ...]
    right: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    """A start state of each model, and the probability with which each emits `output` and moves into `into`."""

    left_state: str
    right_state: str
    action: str
    output: Output
    into: Block | None
    """None if the output alone tells the states apart."""
    left: Fraction
    right: Fraction


@dataclass(frozen=True)
class Mismatch:
    """Why two models are not bisimilar: their starts give `block` the masses `left` and `right`."""

    block: Block
    left: Fraction
    right: Fraction
    step: Step
    """It parts a state of that block from a state that the right model starts in instead."""
    point: dict[str, Fraction]


@dataclass(frozen=True, kw_only=True, eq=False)
class Bisimilarity(Decision):
    pair: Pair = field(repr=False)
    witness: Mismatch | None = None

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """The coarsest bisimulation on the reachable states of both models."""
        members = grouped(self.pair.union.states, self.pair.refinement.lumping.block)
        return tuple(_block(self.pair, states) for states in members)

    def __str__(self) -> str:
        return explain.bisimilarity(self)


def bisimilar(left: Transducer, right: Transducer, **matching: Unpack[Matching]) -> Bisimilarity:
    """Decide whether the starts put equal mass on each block of the coarsest bisimulation, in O(m log n).

    Bisimilar models are equivalent, but equivalent ones need not be bisimilar.

    >>> from exactvat import quotient, zoo
    >>> bisimilar(zoo.deck(2, 2), quotient(zoo.deck(2, 2)).model).verdict
    <Verdict.HOLDS: 'holds'>
    >>> bool(bisimilar(zoo.gridworld(), zoo.gridworld_early_slip()))
    False
    """
    pair = Pair.of(left, right, **matching)
    if (point := pair.admissible_point) is None:
        return Bisimilarity(verdict=Verdict.UNKNOWN, reason=NO_POINT, pair=pair)
    if pair.starts_agree:
        block, states = pair.refinement.lumping.block, pair.union.states
        return Bisimilarity(
            verdict=Verdict.HOLDS,
            pair=pair,
            certify=lambda: pair.certificate("bisimilar", point, partition_proof(block, states)),
        )
    if (instance := not_bisimilar_instance(pair)) is None:
        return Bisimilarity(verdict=Verdict.UNKNOWN, reason=NO_DIFFERING_POINT, pair=pair)
    refinement, states = instance.refinement, instance.union.states
    return Bisimilarity(
        verdict=Verdict.FAILS,
        pair=pair,
        witness=_mismatch(instance),
        certify=lambda: pair.certificate("not-bisimilar", instance.point, splits_proof(refinement, states)),
    )


def not_bisimilar_instance(pair: Pair) -> Pair | None:
    return None if pair.starts_agree else pair.find_instance(lambda fixed: None if fixed.starts_agree else fixed)


def _block(pair: Pair, states: list[int]) -> Block:
    left, right = pair.left.states, pair.right.states
    return Block(
        tuple(left[s] for s in states if s < len(left)), tuple(right[s - len(left)] for s in states if s >= len(left))
    )


def _mismatch(pair: Pair) -> Mismatch:
    lumping, start = pair.refinement.lumping, pair.union.graph.start_vector()
    excess = lumping.quotient.start_vector()

    def sign(mass: Weight) -> bool:
        return bool(to_number(mass) > 0)

    def first_with_excess(left: bool) -> int:
        """A start state of that model, in a block that it gives more mass than the other model does."""
        blocks = {block for block, mass in excess.items() if sign(mass) == left}
        return next(state for state, mass in start.items() if sign(mass) == left and lumping.block[state] in blocks)

    def named(block: int) -> Block:
        return _block(pair, pair.union.states[lumping.block == block].tolist())

    states = first_with_excess(left=True), first_with_excess(left=False)
    block, other = (int(lumping.block[state]) for state in states)
    letter, into, ours, theirs = _parting_step(lumping, block, other)
    names = _block(pair, [int(pair.union.states[state]) for state in states])
    ((action, output),) = pair.union.word([letter])
    where = None if into is None else named(into)
    step = Step(names.left[0], names.right[0], action, output, where, to_number(ours), to_number(theirs))
    left = total(mass for state, mass in start.items() if sign(mass) and lumping.block[state] == block)
    return Mismatch(named(block), to_number(left), to_number(left - excess[block]), step, pair.public_point)


def _parting_step(lumping: Lumping, *blocks: int) -> tuple[int, int | None, Weight, Weight]:
    """Where two rows of the quotient differ: in an output's probability if they do, since an agent can see that."""
    left, right = (lumping.quotient.images({block: ONE}) for block in blocks)
    rows = [(letter, left.get(letter, {}), right.get(letter, {})) for letter in sorted({*left, *right})]
    for letter, ours, theirs in rows:
        if total(ours.values()) != total(theirs.values()):
            return letter, None, total(ours.values()), total(theirs.values())
    return next(
        (letter, into, ours.get(into, ZERO), theirs.get(into, ZERO))
        for letter, ours, theirs in rows
        for into in sorted({*ours, *theirs})
        if ours.get(into, ZERO) != theirs.get(into, ZERO)
    )
