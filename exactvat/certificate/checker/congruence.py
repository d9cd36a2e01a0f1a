"""Claims about two systems, from theorems about their parts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from .automata import both, replaced
from .distance import MOST_STEPS, distance, interval, with_bound
from .horizons import equivalent_through, listed_steps, lists_word
from .kernel.equivalence import equivalent, word_differs
from .kernel.models import Model, steps
from .kernel.reading import (
    LAYERS,
    Number,
    collected,
    cost,
    fields,
    items,
    layer,
    need,
    rational,
    show,
    spend,
    total,
    whole,
)
from .kernel.theorems import Facts, Proof, Rule, Theorem, derive, proves
from .overlaps import decayed
from .products import as_one, may_be_grouped
from .systems import SYSTEM, Composite, Term, has_reset, leaves, read_term

TWO_TERMS: Any = [None, None]  # `read_term` verifies their formats
MARGINAL = ("interleave", "parallel")  # here each part's law is a marginal, so a difference in a part always shows


def paired(left: Term, right: Term, runs: Any = None) -> dict[str, tuple[Term, Term]]:
    """The parts at the same places. Each of `runs` takes so many neighbours of each cascade as one part."""
    need(isinstance(left, Composite) and isinstance(right, Composite), "only systems have parts")
    need(left.operator == right.operator and (runs is None or left.operator == "cascade"), "the operators differ")
    ours, theirs = (x.parts if runs is None else dict(grouped(x, runs, side)) for side, x in enumerate((left, right)))
    need(ours.keys() == theirs.keys(), "the systems have different parts")
    for name in ours:
        need(set(ours[name].actions) == set(theirs[name].actions), f"the parts {show(name)} have different actions")
        # In a cascade, a part's reset step makes the parts before it wait.
        need(left.operator != "cascade" or has_reset(ours[name]) == has_reset(theirs[name]), "only one part resets")
    return {name: (ours[name], theirs[name]) for name in ours}


def grouped(system: Composite, runs: Any, side: int) -> Iterator[tuple[str, Term]]:
    stages, done = list(system.parts.values()), 0
    for position, lengths in enumerate(items(runs, "runs"), 1):
        need(length := whole(items(lengths, "run", 2)[side], "a run's length", len(stages) - done + 1), "an empty run")
        may_be_grouped(done, run := stages[done : (done + length)])
        done += length
        yield str(position), Composite("cascade", {str(i): x for i, x in enumerate(run, 1)}) if run[1:] else run[0]
    need(done == len(stages), "the runs leave out a part")


def part_proofs(proof: Proof, left: Term, right: Term) -> Iterator[tuple[Proof, tuple[Term, Term]]]:
    fields(proof, "a proof by parts", "parts runs?")
    pairs = paired(left, right, proof.get("runs"))
    need(proof["parts"].keys() == pairs.keys(), "each part needs one proof")
    return ((proof["parts"][name], pair) for name, pair in pairs.items())


def automata(proof: Proof, left: Term, right: Term) -> tuple[Model, Model]:
    """Both as single automata. The right one's states are numbered on from the left one's."""
    ours, theirs = map(as_one, (left, right), items(proof.get("composed", [None, None]), "compositions", 2))
    shift = len(ours.rows)
    rows = {s + shift: {(letter, t + shift): p for (letter, t), p in row.items()} for s, row in theirs.rows.items()}
    start, final = ({s + shift: p for s, p in vector.items()} for vector in (theirs.start, theirs.final))
    states = {name: state + shift for name, state in theirs.states.items()}
    return ours, replaced(theirs, rows=rows, start=start, final=final, states=states)


@proves("", TWO_TERMS, "")
def agreement(claim: str, proof: Proof, left: Term, right: Term) -> Facts:
    """For how many steps the two give every word the same probability: as many as all their parts do.

    That is because a system's word probabilities are polynomials in those of its parts, for words that are no longer.
    """
    if "parts" in proof:
        premises = [derive(agreement, claim, own, pair) for own, pair in part_proofs(proof, left, right)]
        return {"through": min(premise.facts["through"] for premise in premises)}
    fields(
        proof, "a part's proof", "mixtures composed? horizon? timed?" if "horizon" in proof else "mixtures composed?"
    )
    models = automata(proof, left, right)
    premise = derive(equivalent_through if "horizon" in proof else equivalent, claim, proof, models)
    need("doubt" not in premise.facts, "a premise may not be left to a solver")
    return {"through": min(proof.get("horizon", math.inf), *map(listed_steps, models))}


@proves("", TWO_TERMS, "by_parts", "the two models give every word the same probability")
def equivalent_systems(claim: str, proof: Proof, left: Term, right: Term) -> Facts:
    premise = derive(agreement, claim, proof["by_parts"], [left, right])
    need(premise.facts["through"] == math.inf, "some parts are shown to agree only for so many steps")
    return {}


@proves("", TWO_TERMS, "by_parts horizon", "the two models give the same probability to every word of at most {steps}")
def equivalent_systems_through(claim: str, proof: Proof, left: Term, right: Term) -> Facts:
    premise = derive(agreement, claim, proof["by_parts"], [left, right])
    need(premise.facts["through"] >= whole(proof["horizon"], "a horizon"), "some parts agree for too few steps")
    return {"steps": steps(proof["horizon"], left, right)}


@proves("", TWO_TERMS, "part word left right composed? horizon?", "{where}{difference}")
def part_differs(claim: str, proof: Proof, left: Term, right: Term) -> Facts:
    for name in items(proof["part"], "list of names"):
        need(getattr(left, "operator", None) in MARGINAL, "a later part may hide a difference in this one")
        left, right = paired(left, right)[name]
    premise = derive(word_differs, claim, proof, models := automata(proof, left, right))
    need(all(lists_word(x, x.word(proof["word"])) for x in models), "the word depends on a state that is not explored")
    need(("horizon" in proof) == claim.endswith("-through"), "the claim ends in -through just if there is a horizon")
    need(len(proof["word"]) <= whole(proof.get("horizon", len(proof["word"])), "a horizon"), "the word is too long")
    where = f"in the part {show(proof['part'])}, whose outputs an agent can watch alone, " * bool(proof["part"])
    return {"where": where, "difference": premise.clauses()[0]}


@proves("", TWO_TERMS, "")
def bounds_by_parts(claim: str, proof: Proof, left: Term, right: Term) -> Facts:
    """The distance is at least `lower`, and at most added + sqrt(1 - (start * step**horizon)**2).

    Replace the parts one at a time. The distance of each is added, unless its states are matched. Then its
    Bhattacharyya coefficients count instead: that of the starts, and the least of any row.
    """
    horizon, proof = proof["horizon"], proof["bounds"]
    if "parts" in proof:
        parts = part_proofs(proof, left, right)
        each = [derive(bounds_by_parts, claim, {"horizon": horizon, "bounds": own}, pair).facts for own, pair in parts]
        lowers, added, starts, rows = ([facts[key] for facts in each] for key in ("lower", "added", "start", "step"))
        step = min(rows) if left.operator == "interleave" else paid_product(rows)  # there, a step is one part's
        lower = max(lowers) if left.operator in MARGINAL else 0
        return {"lower": lower, "added": total(added), "start": paid_product(starts), "step": step}
    fields(proof, "a part's proof", "distance composed? matching? bits?")
    models = automata(proof, left, right)
    need(min(map(listed_steps, models)) >= horizon, "the claim depends on a state that is not explored")
    need("composed" not in proof or all(map(is_stochastic, models)), "a composed system has signed weights")
    facts = derive(distance, claim, proof | {"horizon": horizon}, models).facts
    if "matching" in proof:
        return {"lower": facts["lower"], "added": 0} | coefficients(proof, *models)
    return {"lower": facts["lower"], "added": facts["upper"], "start": 1, "step": 1}


def is_stochastic(model: Model) -> bool:
    return all(p > 0 for p in model.start.values()) and all(
        model.final.get(state) == 1
        and all(p > 0 for p in row.values())
        and collected((action, p) for ((action, _), _), p in row.items()) == dict.fromkeys(model.actions, 1)
        for state, row in model.rows.items()
    )


def paid_product(factors: list[Number]) -> Number:
    result = Fraction(1)
    for factor in factors:
        spend(cost(result := result * factor))
    return result


def unit_of(proof: Proof) -> int:
    return 1 << whole(proof["bits"], "a number of bits", 4097)


def coefficients(proof: Proof, left: Model, right: Model) -> Facts:
    """Lower bounds on the sums of sqrt(p * q), over the starts and over each row, where the states are partners."""
    unit, pairs = unit_of(proof), [items(pair, "pair of states", 2) for pair in items(proof["matching"], "matching")]
    partner = {whole(s, "a state", len(left.rows)): whole(t, "a state") for s, t in pairs}
    need(len(set(partner.values())) == len(pairs), "the matching is not one to one")

    def root(p: Number, q: Number) -> Number:
        spend(4 * cost(p * q, longer=2 * unit.bit_length()))
        return p if p == q else Fraction(math.isqrt(math.floor(p * q * unit * unit)), unit)

    least = 1
    for state, other in partner.items():
        branches = left.rows[state].items()
        sums = collected(
            (a, root(p, right.rows[other].get(((a, y), partner.get(t)), 0))) for ((a, y), t), p in branches
        )
        least = min(least, *(sums.get(action, 0) for action in left.actions))
    return {"start": total(root(p, right.start.get(partner.get(s), 0)) for s, p in left.start.items()), "step": least}


@proves("", TWO_TERMS, "horizon lower upper bits bounds", *distance.wording)
def distance_of_systems(claim: str, proof: Proof, left: Term, right: Term) -> Facts:
    horizon = whole(proof["horizon"], "a horizon", MOST_STEPS + 1)
    need(not getattr(left, "parameters", None), "a distance needs models without parameters")
    facts = derive(bounds_by_parts, claim, proof, [left, right]).facts
    lower, upper = rational(proof["lower"]), rational(proof["upper"])
    need(lower <= facts["lower"], "no part's policy attains the lower bound")
    steps_overlap = Fraction(decayed(math.floor(facts["step"] * (unit := unit_of(proof))), horizon, unit), unit)
    overlap, spare = facts["start"] * steps_overlap, upper - facts["added"]
    spend(cost(overlap) + cost(spare))
    need(upper >= 1 or (spare >= 0 and spare * spare >= 1 - overlap * overlap), "the upper bound is too low")
    return interval(lower, upper) | {"steps": steps(horizon, left, right)}


ABOUT_SYSTEMS: dict[str, Rule] = {
    "equivalent": equivalent_systems,
    "equivalent-through": equivalent_systems_through,
    "not-equivalent": part_differs,
    "not-equivalent-through": part_differs,
    "distance": distance_of_systems,
} | dict.fromkeys(both("distance-at-most").split(), with_bound("", distance_of_systems))


def prove_by_parts(part: Any, certificate: Any) -> tuple[str, list[Theorem]]:
    """As `prove`, where at least one of two models is a system."""
    claim, proof, sources = part["claim"], part["proof"], certificate["sources"]
    need(claim in ABOUT_SYSTEMS, f"the claim {show(claim)} is not proved by parts")
    fields(proof, "the proof", ABOUT_SYSTEMS[claim].keys)
    documents = items(certificate["models"], "list of models", 2)
    need([x["format"] == SYSTEM for x in documents] == ["parts" in x for x in sources], "only a system has parts")
    _, models, origins = zip(
        *(leaf for pair in zip(documents, sources, strict=True) for leaf in leaves(*pair)), strict=True
    )
    is_symbolic = part["point"] != {} or any(x.get(k, []) != [] for x in models for k in ("parameters", "assume"))
    shared = layer("parameters")(part, list(models)) if is_symbolic else None
    terms = [read_term(document, source, shared) for document, source in zip(documents, sources, strict=True)]
    theorem = derive(ABOUT_SYSTEMS[claim], claim, proof, terms)
    statement = shared.quantified(theorem) if shared else theorem.clauses()[0]
    if any("unexplored" in origin for origin in origins):
        statement += ", where the models are listed only as far as this claim needs"
    return statement, [theorem] if shared and shared.open_sums else []


LAYERS["systems"] = prove_by_parts
