"""The fewest states of an equivalent ordinary transducer."""

from __future__ import annotations

import itertools
from fractions import Fraction

from .automata import at_point
from .kernel.equivalence import equivalent
from .kernel.models import ORDINARY, Model, Vector
from .kernel.reading import KEPT, TERM, items, need, spend, total, whole
from .kernel.theorems import Facts, Proof, Theorem, proves
from .minimal import histories_of, independent, tests_of
from .solver import nest, smt_number


@proves(
    "minimal-nonnegative nonnegative-bounds",
    [ORDINARY, ORDINARY],
    "mixtures method lower histories tests prime?",
    "{0}",
    "the fewest states of an equivalent transducer are from {lower} to {upper}",
    premises=[equivalent],
)
def nonnegative(claim: str, proof: Proof, equivalence: Theorem) -> Facts:
    """A model with k states makes the probabilities of histories and then tests a sum of k non-negative products."""
    (left, right), lower, method = map(at_point, equivalence.models), whole(proof["lower"], "a size"), proof["method"]
    need(claim == "nonnegative-bounds" or lower == len(right.rows), "the bounds do not meet")
    facts = {"lower": lower, "upper": len(right.rows)}
    if method == "rank":
        need(minor_size(left, proof) >= lower, "the minor is too small")
        return facts
    histories, tests = ([left.word(word) for word in items(proof[key], key)] for key in ("histories", "tests"))
    need(lower <= min(len(histories), len(tests)), "there are too few words")
    spend(KEPT * TERM * len(histories) * len(tests))
    matrix = [[left.value(history + test) for test in tests] for history in histories]
    if method == "factorisation":
        return facts | {"formula": factorisation(matrix, lower - 1)}
    need(method == "fooling-set", "unknown method")
    need(all(matrix[i][i] > 0 for i in range(lower)), "a pair of the fooling set is impossible")
    pairs = itertools.combinations(range(lower), 2)
    need(all(matrix[i][j] * matrix[j][i] == 0 for i, j in pairs), "one state could serve two pairs")
    return facts


def minor_size(model: Model, proof: Proof) -> int:
    """The number of histories, which are verified to give independent rows of the Hankel matrix."""

    def row(past: Vector) -> Vector:
        spend(len(futures) * (TERM + 5 * len(past)))
        return dict(enumerate(total(x * future[s] for s, x in past.items() if s in future) for future in futures))

    futures, pasts = list(tests_of(model, proof)), histories_of(model, proof)
    if len(futures) != len(model.rows):
        return independent(map(row, pasts), proof["prime"])
    independent(futures, proof["prime"])  # a non-singular square factor keeps the rank of the other
    return independent(pasts, proof["prime"])


def factorisation(matrix: list[list[Fraction]], size: int) -> str:
    """The formula that the matrix is a sum of so many non-negative products."""
    spend(KEPT * TERM * len(matrix) * len(matrix[0]) * (size + 1))
    parts = []
    for i, j in itertools.product(range(len(matrix)), range(len(matrix[0]))):
        parts += [f"(>= {name}_{k} 0)" for name in (f"h{i}", f"t{j}") for k in range(size)]
        entry = nest("+", [f"(* h{i}_{k} t{j}_{k})" for k in range(size)], "0")
        parts.append(f"(= {entry} {smt_number(matrix[i][j])})")
    return nest("and", list(dict.fromkeys(parts)))
