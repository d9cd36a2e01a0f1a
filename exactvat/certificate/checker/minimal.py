"""Minimal models: the quotient, the Hankel rank and the canonical dimension."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .automata import at_point, from_every_state, reachable
from .kernel.bisimulation import bisimilar, split
from .kernel.equivalence import equivalent, read_mixtures, vanishes
from .kernel.models import MACHINE, ORDINARY, Letter, Model, Vector
from .kernel.reading import TERM, Number, collected, items, need, spend, whole
from .kernel.theorems import Facts, Proof, Theorem, proves


class Residues:
    """A model at the point, modulo a prime. What is not zero there is not zero, so the prime need not be trusted."""

    def __init__(self, model: Model, prime: Any, backwards: bool = False) -> None:
        """Read backwards, a word leads from the final weights to its value from every state."""
        need(whole(prime, "a modulus below 2**256", 2**256) > 1, "the modulus is too small")
        self.model, self.prime, self.backwards = at_point(model), prime, backwards
        self.start = self.reduced(self.model.final if backwards else self.model.start)
        self.edges: dict[Letter, dict[int, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
        for state, row in self.model.rows.items():
            for ((action, shown), target), p in self.reduced(row).items():
                before, after = (target, state) if backwards else (state, target)
                for letter in (action, shown), (action, None):
                    self.edges[letter][before].append((after, p))

    def reduced(self, vector: dict[Any, Number]) -> dict[Any, int]:
        prime = self.prime
        return collected((key, x.numerator * pow(x.denominator, -1, prime) % prime) for key, x in vector.items())

    def after(self, vector: Vector, word: Iterable[Letter]) -> Vector:
        for letter in word:
            spend(TERM + 5 * len(vector))
            rows = self.edges.get(letter, {})
            sums = collected((t, x * p) for s, x in vector.items() for t, p in rows.get(s, ()))
            vector = {state: x % self.prime for state, x in sums.items()}
        return vector

    def images(self, words: Any) -> Iterator[Vector]:
        """The vector after each word. One that extends an earlier word by a letter takes one step."""
        known: dict[tuple[Letter, ...], Vector] = {(): self.start}
        for written in items(words, "words"):
            word = tuple(self.model.word(written)[:: -1 if self.backwards else 1])
            prefix = word[:-1] if word[:-1] in known else ()
            yield known.setdefault(word, self.after(known[prefix], word[len(prefix) :]))
            spend(4 * TERM * len(known[word]))


def histories_of(model: Model, proof: Proof) -> Iterator[Vector]:
    return Residues(model, proof["prime"]).images(proof["histories"])


def tests_of(model: Model, proof: Proof) -> Iterator[Vector]:
    return Residues(model, proof["prime"], backwards=True).images(proof["tests"])


def independent(vectors: Iterable[Vector], prime: int) -> int:
    """The vectors are independent modulo `prime`, and so exactly. Returns their number.

    This is Gaussian elimination with each row held as the digits of one integer, so that adding rows is one operation.
    Nothing carries: a digit starts below `prime`, and gains less than prime**2 from each of fewer than 2**32 rows.
    """
    size = prime.bit_length() // 4 + 5  # of a digit, in bytes
    places: dict[Any, None] = {}
    basis: dict[int, int] = {}  # the place of a row's leading digit, which is 1 -> its other digits

    def packed(digits: Iterable[int]) -> int:
        return int.from_bytes(b"".join((x % prime).to_bytes(size, "little") for x in digits), "little")

    for vector in vectors:
        places |= dict.fromkeys(vector)
        spend(4 * size * len(places))
        rest = packed(vector.get(state, 0) for state in places)
        while True:
            need(rest, "the words do not give independent vectors")
            place = (rest.bit_length() - 1) // (8 * size)
            spend(TERM + place * size * size // 512)
            lead = rest >> 8 * size * place
            rest ^= lead << 8 * size * place
            if place in basis:
                rest += -lead % prime * basis[place]
            elif lead % prime:
                break
        inverse = pow(lead, -1, prime)  # it fails unless `lead` is a unit, as it may if the modulus is no prime
        data = rest.to_bytes(size * place, "little")
        basis[place] = packed(inverse * int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))
    return len(basis)


def all_apart(model: Model, label: Mapping[int, Any]) -> None:
    """Every state is reachable, and has a label of its own."""
    need(reachable(model) == set(model.rows), "the right model has an unreachable state")
    need(len({label[s] for s in model.rows if s in label}) == len(model.rows), "two states are not told apart")


@proves(
    "quotient",
    [ORDINARY, ORDINARY],
    "blocks order splitters",
    "the right model is bisimilar to the left",
    "no such model has fewer states",
    premises=[bisimilar],
)
def quotient(claim: str, proof: Proof, bisimilarity: Theorem) -> Facts:
    right = at_point(bisimilarity.models[1])
    all_apart(right, split(proof, right.rows))
    return {}


@proves(
    "minimal",
    [MACHINE, MACHINE],
    "mixtures histories tests prime",
    "{0}",
    "the Hankel rank is {rank}, the right one's size",
    premises=[equivalent],
)
def minimal(claim: str, proof: Proof, equivalence: Theorem) -> Facts:
    """Histories and tests that each span the right model give a non-singular Hankel minor of its size."""
    right = equivalence.models[1]
    for vectors in histories_of(right, proof), tests_of(right, proof):
        need(independent(vectors, proof["prime"]) == len(right.rows), "the minor is smaller than the right model")
    return {"rank": len(right.rows)}


@proves(
    "canonical-dimension",
    [MACHINE],
    "mixtures tests prime",
    "the canonical dimension is at most {dimension}",
    "it is exactly {dimension}",
)
def canonical_dimension(claim: str, proof: Proof, model: Model) -> Facts:
    """Each mixture lowers the upper bound by one, and each independent test raises the lower bound."""
    vanishes(from_every_state(model), mixtures := read_mixtures(proof, [model]))
    dimension = independent(tests_of(model, proof), proof["prime"])
    need(dimension + len(mixtures) == len(model.rows), "the bounds on the dimension do not meet")
    return {"dimension": dimension}
