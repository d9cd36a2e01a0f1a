"""The exact span of a graph's start under all words, and graphs restated in a smaller basis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from exactvat.exact.graphs.graph import Graph, Vector, combination
from exactvat.exact.linear.closure import Imbalance, Mixtures, close
from exactvat.exact.linear.lifting import Lifts
from exactvat.exact.linear.modular import modular_graphs
from exactvat.exact.numbers.weights import ONE
from exactvat.exact.work import RESIDUES_PER_UNIT, Work

Basis: TypeAlias = dict[int, Vector]
"""By pivot. Each vector is 1 at its own pivot and has no entry at another."""

PASSES = 24
"""An exact attempt may cost this many passes over the edges, plus the price of the dense elimination that is next."""


@dataclass(frozen=True)
class Span:
    basis: Basis
    words: list[list[int]]
    """As many as the dimension. The start's images under them are independent."""


def exact_allowance(graph: Graph, work: Work) -> int:
    if not graph.rational:  # rational functions are not lifted, so there is nothing to save work for
        return work.left // 2
    return PASSES * graph.edge_count + min(graph.size**3 // (8 * RESIDUES_PER_UNIT), work.left // 4)


def span(graph: Graph, work: Work) -> Span:
    """The rank modulo a prime is at most the dimension, and a closed subspace at least it. The two must agree."""
    blind, lifts, attempts = replace(graph, final=0 * graph.finals), Lifts(work), modular_graphs(graph, work)

    def closed(share: Work, *seeds: Vector) -> Basis | None:
        mixtures = close(blind, share, seeds)
        if isinstance(mixtures, Imbalance):
            return None
        return {pivot: {pivot: ONE} | {s: -x for s, x in mixture.items()} for pivot, mixture in mixtures.items()}

    # The exact closure's numbers can swell although its result is short. So unless it ends at once, two primes get
    # their turn before it, or one if the limit is too near for another.
    exact, primes, waiting = None, 0, graph.rational
    while True:
        modular, before, primes = next(attempts), work.left, primes + 1
        echelon, words = modular.span()
        if len(words) == graph.size:
            return Span({state: {state: ONE} for state in range(graph.size)}, words)
        is_last = primes == 2 or work.left < 4 * (before - work.left)
        if primes == 1:
            exact = work.attempt(PASSES * graph.edge_count, closed) if graph.rational else closed(work)
        basis = exact
        if basis is None and (guess := lifts.basis(echelon)) is not None:
            basis = closed(work, *guess.values())
        if basis is None and waiting and is_last:
            basis = exact = work.attempt(exact_allowance(graph, work), closed)
            waiting = False
        if basis is not None and len(basis) == len(words):
            return Span(dict(sorted(basis.items())), words)


def complement(basis: Basis, size: int) -> Mixtures:
    """The vectors orthogonal to a subspace, written as each state that is no pivot in terms of the pivots."""
    mixtures: Mixtures = {state: {} for state in range(size) if state not in basis}
    for pivot, vector in basis.items():
        for state, value in vector.items():
            if state != pivot:
                mixtures[state][pivot] = value
    return mixtures


def relations(mixtures: Mixtures) -> list[Vector]:
    return [{**mixture, state: -ONE} for state, mixture in mixtures.items()]


def restated(graph: Graph, vectors: Sequence[Vector], coordinates: Mapping[int, Vector], work: Work) -> Graph:
    """The graph whose states are `vectors`. `coordinates` writes each old state in terms of them."""
    edges = []
    for source, vector in enumerate(vectors):
        work.spend(graph.cost(vector))
        for letter, image in graph.images(vector).items():
            work.spend(sum(len(coordinates.get(state, ())) for state in image))
            edges += [(source, letter, target, weight) for target, weight in combination(image, coordinates).items()]
    start = combination(graph.start_vector(), coordinates)
    return Graph.of(graph.letters, edges, start, [graph.value(vector) for vector in vectors])


def on_span(graph: Graph, basis: Basis, work: Work) -> Graph:
    """The graph restricted to a closed subspace that holds its start."""
    if len(basis) == graph.size:
        return graph
    return restated(graph, list(basis.values()), {pivot: {i: ONE} for i, pivot in enumerate(basis)}, work)


def summing_to_value(graph: Graph, work: Work) -> Graph:
    """The graph in a basis whose final weights are all 1. Some final weight must not be zero."""
    if graph.final is None:
        return graph
    finals = graph.final_weights
    anchor = next(state for state, weight in enumerate(finals) if weight)
    vectors: list[Vector] = [
        {s: ONE / x} if x else {s: ONE, anchor: ONE / finals[anchor]} for s, x in enumerate(finals)
    ]
    coordinates: dict[int, Vector] = {s: {s: x} if x else {s: ONE, anchor: -ONE} for s, x in enumerate(finals)}
    return restated(graph, vectors, coordinates, work)
