"""The least subspace that holds some vectors and is closed under every letter, over the exact field.

This is where every proof of equivalence ends. The modular searches only suggest vectors to start from: a closed
subspace that holds the start vector and has value zero throughout is a proof, wherever it came from.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from exactvat.exact.graphs.graph import Graph, Vector, add_multiple, without_zeros
from exactvat.exact.linear.dense import rewritten_images, suits_matrices
from exactvat.exact.linear.postponed import Postponed
from exactvat.exact.numbers.weights import ONE, bulk
from exactvat.exact.work import Work
from exactvat.progress import report

Mixtures: TypeAlias = dict[int, Vector]
"""A subspace, as the states that it makes equal to combinations of the remaining ones."""

Hints: TypeAlias = Callable[[Vector, int], Iterable[Vector]]
"""Given a vector and its depth, simpler vectors that probably belong to the subspace at that depth."""

_Trail: TypeAlias = "tuple[_Trail, int] | None"


class Subspace:
    """A subspace in fully reduced form: no mixture mentions a state that has a mixture itself."""

    def __init__(self, work: Work, keep_high: bool = False) -> None:
        self.mixtures: Mixtures = {}
        self._users: defaultdict[int, set[int]] = defaultdict(set)
        self._bulk: dict[int, int] = {}
        self._work, self._order = work, 1 if keep_high else -1

    def residual(self, vector: Vector) -> Vector:
        """What is left of `vector` in terms of the remaining states: nothing iff it lies in the subspace."""
        mixtures, rest, spent = self.mixtures, {}, len(vector)
        for state, scale in vector.items():
            if state not in mixtures:
                rest[state] = scale
        if len(rest) < len(vector):
            for state, scale in vector.items():
                if scale and (mixture := mixtures.get(state)):
                    spent += len(mixture) * (self._bulk[state] + bulk(scale))
                    add_multiple(rest, scale, mixture)
        self._work.spend(spent)
        return without_zeros(rest)

    def insert(self, residual: Vector) -> Vector:
        """Add a non-zero residual, and return it scaled to -1 at the state that it removes, which comes last."""
        users, order = self._users, self._order
        # Remove the state that the fewest mixtures use. Ties all go one way, so that one model's states stay.
        pivot = min(residual, key=lambda state: (len(users.get(state, ())), order * state))
        scale = -ONE / residual[pivot]
        mixture = {state: value * scale for state, value in residual.items() if state != pivot}
        weight = self._bulk[pivot] = max(map(bulk, mixture.values()), default=1)
        self._work.spend(len(mixture) * weight)
        for user in users.pop(pivot, ()):
            other = self.mixtures[user]
            share = other.pop(pivot)
            self._bulk[user] = max(self._bulk[user], weight, bulk(share))
            self._work.spend(len(mixture) * (weight + self._bulk[user]))
            add_multiple(other, share, mixture)
            for state in mixture:
                if other[state]:
                    users[state].add(user)
                else:
                    del other[state]
                    users[state].discard(user)
        for state in mixture:
            users[state].add(pivot)
        self.mixtures[pivot] = mixture
        return {**mixture, pivot: -ONE}


@dataclass(frozen=True)
class Imbalance:
    """A vector with a non-zero value was reached. With no seeds or hints, `word` is a shortest witness."""

    word: list[int]


def close(
    graph: Graph,
    work: Work,
    seeds: Iterable[Vector] = (),
    hints: Hints | None = None,
    depth_limit: int | None = None,
    keep_high: bool = False,
) -> Mixtures | Imbalance:
    """Close the seeds and the start vector under the letters, breadth first, as long as every value is zero.

    With a `depth_limit`, mixtures only prove that every word up to that length has value zero. They are written in
    terms of low states where there is a choice, or with `keep_high` in terms of high ones.
    """
    space, is_rational = Subspace(work, keep_high), graph.rational
    layer: list[tuple[Vector, _Trail]] = []
    postponed = Postponed(graph, space.mixtures, work)

    def admit(vector: Vector, trail: _Trail, depth: int) -> bool:
        """False if the value of `vector` is not zero."""
        if depth == depth_limit:
            work.spend(len(vector))
            return not graph.value(vector)
        if residual := space.residual(vector):
            if graph.value(residual):
                return False
            layer.append((space.insert(residual), trail))
            if len(space.mixtures) % 256 == 0:
                report(f"closing a subspace exactly: dimension {len(space.mixtures):,} of at most {graph.size:,}")
        return True

    def admit_with_hints(vector: Vector, trail: _Trail, depth: int) -> bool:
        if hints and depth_limit is None:  # what is known already needs no hint
            vector = space.residual(vector)
        simpler = hints(vector, depth) if hints and depth != depth_limit else ()
        return all(admit(hint, trail, depth) for hint in simpler) and admit(vector, trail, depth)

    def all_images(vectors: list[Vector]) -> Iterator[Iterable[tuple[int, Vector]]]:
        if is_rational and depth_limit is None and suits_matrices(graph, vectors):
            yield from (sorted(images.items()) for images in rewritten_images(graph, vectors, space.mixtures, work))
        elif is_rational and hints and depth_limit is None and Postponed.suits(graph):
            yield from map(postponed.images, vectors)
        else:
            for vector in vectors:
                work.spend(graph.cost(vector))
                yield sorted(graph.images(vector).items())

    if not all(admit_with_hints(vector, None, 0) for vector in (*seeds, graph.start_vector())):
        return Imbalance([])
    depth = 0
    while layer := layer or [(vector, None) for vector in postponed.due()]:
        depth += 1
        previous, layer = layer, []
        for (_, trail), images in zip(previous, all_images([vector for vector, _ in previous]), strict=True):
            for letter, image in images:
                if any(image.values()) and not admit_with_hints(image, (trail, letter), depth):
                    return Imbalance(_word((trail, letter)))
    return space.mixtures


def _word(trail: _Trail) -> list[int]:
    word = []
    while trail:
        trail, letter = trail
        word.append(letter)
    return word[::-1]
