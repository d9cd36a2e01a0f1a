"""Proof that every word up to some length has value zero, which is what makes a witness a shortest one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from exactvat.exact.graphs.graph import Graph, Vector
from exactvat.exact.graphs.index_arrays import Ints
from exactvat.exact.linear.closure import Imbalance, close
from exactvat.exact.linear.modular import ModularGraph
from exactvat.exact.linear.probe import Probe
from exactvat.exact.numbers.residues import enough_reductions
from exactvat.exact.numbers.weights import ONE, numerator_bits
from exactvat.exact.work import Work


def vanishes_by_twins(probe: Probe, length: int, work: Work) -> bool:
    """Close the start exactly, helped by pairs of states that the probe cannot tell apart in the steps that remain.

    When one model is a small edit of the other, those pairs keep every vector short. False proves nothing.
    """
    first_seen: defaultdict[int, dict[int, int]] = defaultdict(dict)
    offered: set[tuple[int, int]] = set()

    def twins(vector: Vector, depth: int) -> Iterator[Vector]:
        fingerprints = probe.fingerprints(length - depth)
        for state in vector:
            twin = first_seen[depth].setdefault(int(fingerprints[state]), state)
            if twin != state and (state, twin) not in offered:
                offered.add((state, twin))
                yield {state: ONE, twin: -ONE}

    return not isinstance(close(probe.modular.graph, work, hints=twins, depth_limit=length), Imbalance)


def vanishes_by_primes(graph: Graph, length: int, work: Work) -> bool:
    """Decide it for rational weights, by elimination modulo enough primes.

    Over a known denominator, a word's value is an integer of bounded size. Once it is zero modulo primes whose product
    exceeds that bound, it is zero.
    """

    def bits(numbers: Ints, terms: int) -> int:
        return numerator_bits([graph.table.values[i] for i in set(numbers.tolist())], terms)

    needed = bits(graph.start.weight, len(graph.start.weight)) + bits(graph.finals, 1)
    needed += length * bits(graph.edges.weight, int(np.diff(graph.offsets).max()))
    for reduction in enough_reductions(graph.reductions(), needed):
        modular = ModularGraph(graph, *reduction, work)
        if any(modular.values_after(row, modular.final).any() for row in modular.span(length - 1)[0].rows):
            return False
    return True
