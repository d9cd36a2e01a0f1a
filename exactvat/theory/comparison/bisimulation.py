"""Bisimulation: whether two models have the same mechanism, up to merging states that act alike.

States are bisimilar when, for every action, output and block, they give the same probability to that output and a move
into that block *together*. Comparing outputs and moves separately, as the paper's Definition 5 does, merges states that
an agent can tell apart.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Unpack

from exactvat.certificate.format import partition_proof, splits_proof
from exactvat.errors import quoted
from exactvat.exact.graphs.index_arrays import grouped
from exactvat.exact.numbers.weights import ONE, ZERO, Weight, to_number, total
from exactvat.exact.parametric.ideals import Ideal
from exactvat.exact.parametric.loci import modulo, simplest, split_differences
from exactvat.exact.partition.lumping import Lumping
from exactvat.exact.partition.refinement import coarsest_partition
from exactvat.exact.work import DEFAULT_LIMIT, Work
from exactvat.model.base import Model
from exactvat.model.names import Output
from exactvat.model.transducer import ordinary
from exactvat.theory.comparison.name_matching import Matching
from exactvat.theory.comparison.pair import Pair
from exactvat.theory.comparison.unlisted import as_programs
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.decision import Decision, Finding
from exactvat.theory.core.parameter_sets import Criterion
from exactvat.wording import by_caller, counted, listed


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
class Bisimilarity(Decision[Mismatch]):
    """Whether two models have the same mechanism, once states that act alike are merged."""

    subject: Pair = field(repr=False)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """The coarsest bisimulation on the reachable states of both models."""
        members = grouped(self.subject.union.states, self.subject.refinement.lumping.block)
        return tuple(_block(self.subject, states) for states in members)

    @property
    def isomorphism(self) -> dict[str, str] | None:
        """From the states of the left model's quotient to those of the right one's, if the models are bisimilar."""
        return {block.left[0]: block.right[0] for block in self.blocks} if self and not self.rests_on_solver else None

    @property
    def notes(self) -> list[str]:
        return list(caveats.pair_notes(self.subject))

    def question(self) -> str:
        return f"{' and '.join(self.subject.labels)} are bisimilar"

    def explanation(self) -> tuple[str, Iterable[str]]:
        pair, witness = self.subject, self.witness
        left, right = pair.labels
        if witness is None:
            if self.rests_on_solver:
                return f"Bisimilar: {left} and {right} have the same mechanism", []
            blocks = counted(pair.refinement.lumping.quotient.size, "block")
            summary = (
                f"Their {pair.union.graph.size:,} reachable states form {blocks}. No agent can tell the models apart."
            )
            return f"Bisimilar: {left} and {right} have the same mechanism", [summary]

        def members(block: Block) -> str:
            sides = (left, block.left), (right, block.right)
            return " and ".join(f"{listed(states)} of {label}" for label, states in sides if states)

        step = witness.step
        move = f" and a move into the block of {members(step.into)}" if step.into else ""
        origins = f"from {quoted(step.left_state)} of {left}", f"from {quoted(step.right_state)} of {right}"
        command = by_caller(python="equivalent", shell="equiv")
        return f"Not bisimilar: {left} and {right} have different mechanisms", [
            "",
            f"The probability of starting in the block of {members(witness.block)}:",
            *layout.probabilities([(left, witness.left), (right, witness.right)]),
            "",
            f"Under action {quoted(step.action)}, the probability of output {quoted(str(step.output))}{move}:",
            *layout.probabilities(zip(origins, (step.left, step.right), strict=True)),
            "",
            f"Whether an agent can tell is another question: {command} answers it.",
        ]


def bisimilar(left: Model, right: Model, *, limit: int = DEFAULT_LIMIT, **matching: Unpack[Matching]) -> Bisimilarity:
    """Decide whether two models' starts put equal mass on each block of the coarsest bisimulation.

    That is so exactly when the two quotients are isomorphic. Bisimilar models are equivalent, but not the reverse.

    Args:
        left: Any ordinary transducer.
        right: The model to compare it with.
        limit: Units of work on conditions for the parameters.
        matching: `match`, `rename` and `shared_actions` say how the two models' names correspond.

    Cost: O(m log n) for n states and m transitions.
    Reference: Rosas, Boyd and Baltieri, "AI in a vat", Definition 5, with output and next block taken jointly.

    >>> from exactvat import quotient, zoo
    >>> bisimilar(zoo.deck(2, 2), quotient(zoo.deck(2, 2)).model).verdict
    <Verdict.HOLDS: 'holds'>
    >>> bool(bisimilar(zoo.gridworld(), zoo.gridworld_early_slip()))
    False
    """
    left, right = as_programs(left, right)
    pair = Pair.matching(ordinary(left, "bisimulation"), ordinary(right, "bisimulation"), **matching)
    return Bisimilarity.of("bisimilar", pair, _attempt, limit, criterion=_criterion)


def _criterion(pair: Pair, work: Work) -> Criterion:
    """Under equations, refine again. The answer can change only where a split or the starts' difference vanishes."""

    def test(ideal: Ideal) -> list[Weight] | None:
        work.spend(pair.union.graph.edge_count)
        refinement = coarsest_partition(graph := modulo(pair.union.graph, ideal))
        excess = refinement.lumping.quotient.start_vector().values()
        return [simplest(excess), *split_differences(graph, refinement, work)] if excess else None

    def blocks(ideal: Ideal) -> object:
        block = coarsest_partition(modulo(pair.union.graph, ideal)).lumping.block
        return partition_proof(block, pair.union.states)["blocks"]

    return Criterion(test, lambda cases: {"blocks": None, "cases": list(map(blocks, cases))})


def _attempt(pair: Pair, work: Work) -> Finding[Mismatch]:
    refinement, states = pair.refinement, pair.union.states
    if pair.starts_agree:
        return Finding(lambda: partition_proof(refinement.lumping.block, states))
    return Finding(lambda: splits_proof(refinement, states), lambda: _mismatch(pair))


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
