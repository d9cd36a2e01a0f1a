"""The steps that a proof leaves to a solver, as a query in SMT-LIB. The claim holds if it is unsatisfiable."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .automata import by_letter, closure
from .kernel.certificates import Verified
from .kernel.equivalence import System, kept
from .kernel.reading import EFFORT, KEPT, LAYERS, LIMIT, Number, collected, show, spend, total
from .kernel.theorems import Theorem
from .polynomials import UNIT, Polynomial, cost_of_terms, parts_of

SMT_RELATIONS = {"==": "=", "!=": "distinct"}


def query(verified: Verified, limit: int = LIMIT) -> str:
    """One for all of a certificate's claims. It can be large, so it is built only when asked for."""
    EFFORT.left = limit
    formulas = [formula for theorem in verified.doubts for formula in ways_to_fail(theorem)]
    unknowns = sorted(set(re.findall(r"\b[pht][0-9][0-9_]*\b", " ".join(formulas))))
    declarations = [f"(declare-const {unknown} Real)" for unknown in unknowns]
    return "\n".join(
        ["(set-logic QF_NRA)", *declarations, f"(assert {nest('or', formulas, 'false')})", "(check-sat)", ""]
    )


def ways_to_fail(theorem: Theorem) -> Iterator[str]:
    """The fact "formula" is one. The fact "doubt" lists cases, and the theorem fails at a point where none holds.

    A case holds where all of its numbers vanish, or, for a system, where the values of all its words do.
    """
    if "formula" in theorem.facts:
        yield theorem.facts["formula"]
    if not (parameters := getattr(theorem.models[0], "parameters", None)):
        return
    unknowns = {name: f"p{i}" for i, name in enumerate(sorted(parameters.point))}

    def written(terms: Polynomial) -> str:
        spend(KEPT * cost_of_terms(terms))
        return nest("+", [nest("*", [smt_number(c), *map(unknowns.get, factors)]) for factors, c in terms.items()], "0")

    def term(number: Number) -> str:
        quotients = [written(a) if b == UNIT else f"(/ {written(a)} {written(b)})" for a, b in parts_of(number)]
        return nest("+", quotients, "0")

    def not_all_zero(case: Iterable[Number] | System) -> str:
        numbers = word_values(case) if isinstance(case, System) else case
        return nest("or", [f"(distinct {term(x)} 0)" for x in numbers], "false")

    failures = [not_all_zero(parameters.open_sums)]
    if "doubt" in theorem.facts:
        failures.append(nest("and", list(map(not_all_zero, theorem.facts["doubt"])), "true"))
    denominators = (b for x, _, z in parameters.region for _, b in parts_of(x) + parts_of(z) if b != UNIT)
    region = [f"(distinct {written(b)} 0)" for b in denominators]
    region += [f"({SMT_RELATIONS.get(sign, sign)} {term(x)} {term(z)})" for x, sign, z in parameters.region]
    legend = "".join(f"\n; {unknown} is {show(name)}" for name, unknown in unknowns.items())
    yield f"{legend}\n{nest('and', [*dict.fromkeys(region), nest('or', failures)])}"


def word_values(system: System) -> Iterator[Number]:
    """Numbers that vanish together exactly where every word's value does.

    Words shorter than the number of states suffice, and of those, only ones whose vectors are no rational combination
    of earlier ones.
    """
    row = functools.cache(lambda state: kept(collected(system.row(state))))
    basis: dict[Any, dict[Any, Fraction]] = {}  # of the vectors' rational coefficients, by pivot
    vectors = [system.start]
    for _ in range(len(closure(system.start, lambda state: (key[1] for key in row(state))))):
        shorter, vectors = vectors, []
        for vector in shorter:
            parts = ((state, top, frozenset(b.items())) for state, x in vector.items() for top, b in parts_of(x))
            rest = collected(((state, bottom, m), c) for state, top, bottom in parts for m, c in top.items())
            spend(5 * len(basis))
            for pivot, other in basis.items():
                if scale := rest.get(pivot):
                    rest = collected([*rest.items(), *((key, -scale * c) for key, c in other.items())])
            if rest:
                pivot = next(iter(rest))
                basis[pivot] = kept(collected((key, c / rest[pivot]) for key, c in rest.items()))
                yield total(x * system.final(state) for state, x in vector.items())
                successors = collected((key, x * p) for state, x in vector.items() for key, p in row(state).items())
                vectors += by_letter(kept(successors)).values()


def nest(operation: str, terms: Sequence[Any], neutral: str = "") -> str:
    return f"({operation} {' '.join(terms)})" if len(terms) > 1 else terms[0] if terms else neutral


def smt_number(value: Fraction) -> str:
    size = f"(/ {Decimal(abs(value.numerator))} {Decimal(value.denominator)})"
    return f"(- {size})" if value < 0 else size


def write_query(verified: Verified, limit: int, path: Any) -> None:
    text = query(verified, limit)
    with path.open("x") as file:
        file.write(text)


LAYERS["solvers"] = write_query
