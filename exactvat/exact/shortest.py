"""Proof that every word up to some length has value zero, which is what makes a witness a shortest one."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from flint import fmpq

from exactvat.exact.arrays import Ints
from exactvat.exact.closure import Imbalance, close
from exactvat.exact.echelon import Echelon
from exactvat.exact.graph import Graph, Vector
from exactvat.exact.probe import ModularGraph, Probe
from exactvat.exact.weights import ONE
from exactvat.exact.work import Work
from exactvat.progress import report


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
    """Decide it for a difference of two rational probability laws, by elimination modulo enough primes.

    Such a value is an integer over a known denominator, and at most 1 in size. Once it is zero modulo primes whose
    product exceeds that denominator, it is zero.
    """

    def common_denominator(numbers: Ints) -> int:
        weights = map(graph.table.values.__getitem__, np.unique(numbers).tolist())
        return math.lcm(*{int(weight.q) for weight in weights if isinstance(weight, fmpq)})

    needed = common_denominator(graph.start.weight).bit_length()
    needed += length * common_denominator(graph.edges.weight).bit_length()
    primes, bits, attempts = set(), 0, graph.reductions()
    while bits < needed:
        modulus, residues = next(attempts)
        report(f"proving the witness shortest: {bits:,} of {needed:,} bits")
        if not _vanishes(ModularGraph(graph, modulus, residues, work), length):
            return False
        if modulus.prime not in primes:
            primes.add(modulus.prime)
            bits += modulus.prime.bit_length() - 1
    return True


def _vanishes(modular: ModularGraph, length: int) -> bool:
    """Nothing here is random: the answer is exact modulo this prime."""
    span, ones = Echelon(modular.graph.size, modular.prime, modular.work), np.ones(modular.graph.size, np.int64)
    source, letter, _, _ = modular.graph.edges
    span.insert(modular.start)
    done = 0
    for depth in range(1, length + 1):
        layer, done = span.rows[done:], span.rank
        for vector in layer:
            if modular.values_after(vector, ones).any():
                return False
            if depth < length:
                for enabled in np.flatnonzero(np.bincount(letter[vector[source] != 0])).tolist():
                    span.insert(modular.after(vector, enabled))
    return True
