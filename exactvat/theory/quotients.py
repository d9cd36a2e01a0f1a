"""The quotient: the smallest model that is bisimilar to a given one."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from exactvat.certificate.format import Certificate, partition_proof, splits_proof
from exactvat.errors import UndecidedError
from exactvat.exact.arrays import Ints
from exactvat.exact.refinement import coarsest_partition
from exactvat.model.transducer import Transducer
from exactvat.theory import explain
from exactvat.theory.pair import Pair


@dataclass(frozen=True, eq=False)
class Quotient:
    model: Transducer
    """One state for each block, named after the block's first state."""
    original: Transducer = field(repr=False)
    reachable: Ints = field(repr=False)
    """The positions, in `original.states`, of the states that the start can reach."""
    blocks: Ints = field(repr=False)
    """For each of those, the position of its block in `model.states`."""

    @cached_property
    def block_of(self) -> dict[str, str]:
        """The state of `model` that each reachable state of the original became."""
        states, blocks = self.original.states, self.model.states
        return {states[s]: blocks[b] for s, b in zip(self.reachable.tolist(), self.blocks.tolist(), strict=True)}

    @cached_property
    def certificate(self) -> Certificate:
        """The proof that `model` is bisimilar to the original, and that no smaller model is."""
        pair, size = Pair.of(self.original, self.model), len(self.model.states)
        own_states = np.arange(size) + len(self.original.states)
        merges = partition_proof(np.r_[self.blocks, np.arange(size)], np.r_[self.reachable, own_states])

        def certify(instance: Pair) -> Certificate | None:
            refinement = coarsest_partition(instance.right.graph.reachable_part()[0])
            if refinement.lumping.quotient.size < size:
                return None
            return pair.certificate("quotient", instance.point, merges | splits_proof(refinement, own_states))

        if (certificate := pair.find_instance(certify)) is None:
            raise UndecidedError("no admissible values of the parameters were found that keep all the blocks apart")
        return certificate

    def __str__(self) -> str:
        return explain.quotient(self)


def quotient(model: Transducer) -> Quotient:
    """Drop unreachable states and merge bisimilar ones, in O(m log n).

    With parameters the result is bisimilar to `model` for all their values; special values may merge more states.

    >>> from exactvat import zoo
    >>> result = quotient(zoo.deck(2, 2))
    >>> len(result.original.states), len(result.model.states), result.block_of["R2 R1 B2 B1"]
    (24, 6, 'R1 R2 B1 B2')
    """
    graph, reachable = model.graph.reachable_part()
    lumping = coarsest_partition(graph).lumping
    kept = np.zeros(len(model.states), bool)
    kept[reachable[lumping.representative]] = True
    states = tuple(itertools.compress(model.states, kept.tobytes()))
    return Quotient(model.with_graph(lumping.quotient.compacted(), states), model, reachable, lumping.block)
