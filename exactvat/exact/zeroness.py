"""Is the value of every word zero? The answer is a closed subspace, or a word.

The cheap routes come first, each under an allowance:

1. Probe backwards modulo a prime. A difference shows at its depth. Otherwise, merge the states that look alike and
   close what that leaves unexplained, exactly. Rewrites of one model mostly end here.
2. Close the start vector exactly. This wins while vectors stay sparse, however long the witness.
3. Probe until the backward space is spanned, lift its kernel from a few primes, and confirm that exactly.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from flint import fmpq

from exactvat.exact.closure import Imbalance, Mixtures, close
from exactvat.exact.echelon import Echelon
from exactvat.exact.graph import Graph, Vector
from exactvat.exact.lifting import Lift
from exactvat.exact.lumping import Lumping, lump
from exactvat.exact.probe import ModularGraph, Probe
from exactvat.exact.shortest import vanishes_by_primes, vanishes_by_twins
from exactvat.exact.weights import ONE
from exactvat.exact.work import RESIDUES_PER_UNIT, OutOfWorkError, Work
from exactvat.progress import report

Result = TypeVar("Result")

PASSES = 24
"""An exact attempt may cost this many passes over the edges before dense elimination takes over."""


@dataclass(frozen=True)
class NonZeroWord:
    """A word with a non-zero value. `shortest` is true only if that is proved."""

    letters: list[int]
    shortest: bool


def decide_zeroness(graph: Graph, work: Work) -> Mixtures | NonZeroWord:
    """For a graph whose start is the difference of two distributions. Raises `OutOfWorkError` at the limit."""
    rational = all(isinstance(value, fmpq) for value in graph.table.values)
    probes = (Probe(ModularGraph(graph, *reduction, work)) for reduction in graph.reductions())
    # Rational functions are not lifted, so with parameters the exact routes get all the work there is.
    dense_cost = min(graph.size**3 // (8 * RESIDUES_PER_UNIT), work.left // 4)
    allowance = PASSES * graph.edge_count + dense_cost if rational else work.left // 2

    def attempt(route: Callable[[Work], Result]) -> Result | None:
        try:
            return route(work.allowance(allowance))
        except OutOfWorkError:
            work.spend(0)
            return None

    def witness(probe: Probe) -> NonZeroWord | None:
        """None if the prime hid a shorter word."""
        word = probe.witness()
        if len(word) == 1 or not rational:
            return NonZeroWord(word, shortest=len(word) == 1)
        try:
            proved = attempt(lambda share: vanishes_by_twins(probe, len(word) - 1, share))
            return (
                NonZeroWord(word, shortest=True) if proved or vanishes_by_primes(graph, len(word) - 1, work) else None
            )
        except OutOfWorkError:
            return NonZeroWord(word, shortest=False)

    probe = next(probes)
    settled = _probe_until_settled(probe)
    if not probe.differs:
        if settled and (proof := attempt(lambda share: _merge_and_close(probe, share))):
            return proof
        if (outcome := attempt(lambda share: close(graph, share)) if rational else close(graph, work)) is not None:
            return NonZeroWord(outcome.word, shortest=True) if isinstance(outcome, Imbalance) else outcome

    lifts: defaultdict[bytes, Lift] = defaultdict(Lift)
    while True:
        span = _span_backwards(probe)
        if probe.differs:
            if found := witness(probe):
                return found
        elif (kernel := _lift_kernel(span, lifts, work)) is not None:
            outcome = close(graph, work, kernel)
            if not isinstance(outcome, Imbalance):
                return outcome
        probe = next(probes)


def _probe_until_settled(probe: Probe) -> bool:
    """Whether the classes of states that look alike stopped splitting, before a difference or the memory bound."""
    size = probe.modular.graph.size
    deepest, count = max(32, min(256, 2**23 // size)), 0
    while not probe.differs and probe.depth < deepest:
        report(f"probing words of length {probe.depth + 1}")
        probe.step()
        if probe.depth >= 2 and probe.depth.bit_count() == 1:
            previous, count = count, probe.classes(probe.depth)[1]
            if count == previous:
                return True
    return False


def _merge_and_close(probe: Probe, work: Work) -> Mixtures | None:
    graph = probe.modular.graph
    labels, count = probe.classes(probe.depth)
    if count == graph.size:
        return None
    report(f"merging {graph.size:,} states into {count:,}")
    lumping = lump(graph, labels, count)
    seeds = [vector for state in lumping.unstable.tolist() for vector in lumping.discrepancies(state).values()]
    outcome = close(lumping.quotient, work, seeds)
    return None if isinstance(outcome, Imbalance) else unlumped(lumping, outcome)


def unlumped(lumping: Lumping, mixtures: Mixtures) -> Mixtures:
    """Mixtures of blocks as mixtures of states, together with the merges themselves."""
    representative = lumping.representative.tolist()
    of_block = {block: {representative[i]: x for i, x in mixture.items()} for block, mixture in mixtures.items()}
    return {
        state: of_block[block] if block in of_block else {representative[block]: ONE}
        for state, block in enumerate(lumping.block.tolist())
        if block in of_block or state != representative[block]
    }


def _span_backwards(probe: Probe) -> Echelon:
    """Probe until a difference shows, or until two vectors in a row add nothing to the span."""
    modular = probe.modular
    span, depth, misses = Echelon(modular.graph.size, modular.prime, modular.work), 0, 0
    while misses < 2 and not probe.differs:
        report(f"spanning the backward space: dimension {span.rank:,} of at most {modular.graph.size:,}")
        vector = probe.vectors[depth] if depth <= probe.depth else probe.step()
        misses = 0 if span.insert(vector) else misses + 1
        depth += 1
    return span


def _lift_kernel(span: Echelon, lifts: defaultdict[bytes, Lift], work: Work) -> list[Vector] | None:
    """The vectors orthogonal to the span, if the primes so far are enough to recognise them."""
    span.clear_pivot_columns()
    order = np.argsort(span.pivots)
    pivots = span.pivots[order]
    free = np.setdiff1d(np.arange(span.rows.shape[1]), pivots)
    # An unlucky prime gives other pivots, and so spoils no lift but its own.
    lift = lifts[pivots.tobytes()]
    lift.add(span.rows[np.ix_(order, free)].T, span.prime, work)
    if (entries := lift.rationals(work)) is None:
        return None
    kernel: list[Vector] = [{state: -ONE} for state in free.tolist()]
    for position, value in entries.items():
        kernel[position // len(pivots)][int(pivots[position % len(pivots)])] = value
    return kernel
