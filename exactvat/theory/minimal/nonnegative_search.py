"""Searches for an ordinary transducer, with no negative weight, that has a given interface."""

from __future__ import annotations

import contextlib
import itertools

from flint import fmpq

from exactvat.errors import UndecidedError
from exactvat.exact.graphs.graph import Graph, Vector, add_multiple, combination, without_zeros
from exactvat.exact.linear.closure import Mixtures
from exactvat.exact.linear.spans import relations, restated
from exactvat.exact.numbers.weights import ONE, ZERO, RationalFunction
from exactvat.exact.parametric.solver import Clause, is_rational, search, solve
from exactvat.exact.work import Work
from exactvat.model.base import Model
from exactvat.model.transducer import Transducer
from exactvat.theory.minimal.linear import dependencies

MOST_RELATIONS = 30
"""The most linear relations among states that go into one linear programme."""
MOST_UNKNOWNS = 120
"""The most unknowns that z3 is given in one search for a cone."""


def without_mixtures(model: Transducer, work: Work) -> Transducer:
    """Remove, one by one, each state that behaves as a random choice among the others."""
    remaining, removed = relations(dependencies(model._graph, work)[0]), Mixtures()
    for state in sorted({state for relation in remaining for state in relation}, reverse=True):
        work.spend(len(remaining) + len(removed))
        if (relation := _convex_relation(state, remaining)) is not None:
            removed[state] = {state: ONE}
            for vector in (*remaining, *removed.values()):
                add_multiple(vector, vector.get(state, ZERO), relation if state in vector else {})
            remaining = [vector for vector in map(without_zeros, remaining) if vector]
    kept = [state for state in range(len(model.states)) if state not in removed]
    coordinates: Mixtures = {state: {i: ONE} for i, state in enumerate(kept)}
    coordinates |= {state: combination(mixture, coordinates) for state, mixture in removed.items()}
    graph, reachable = restated(model._graph, [{state: ONE} for state in kept], coordinates, work).reachable_part()
    return Transducer._from_parts(model._parts_for(graph, [model.states[kept[i]] for i in reachable.tolist()]))


def _convex_relation(state: int, known: list[Vector]) -> Vector | None:
    """A combination of the relations that is -1 at `state` and negative nowhere else."""
    linked = [relation for relation in known if state in relation]
    for relation in linked:
        scaled = {other: -x / relation[state] for other, x in relation.items()}
        if all(isinstance(x, fmpq) and x > 0 for other, x in scaled.items() if other != state):
            return scaled
    states = {state}
    while len(linked) <= MOST_RELATIONS and states != (states := {other for relation in linked for other in relation}):
        linked = [relation for relation in known if not states.isdisjoint(relation)]
    if not 1 < len(linked) <= MOST_RELATIONS:
        return None
    names, by_number = [f"x{i}" for i in range(len(linked))], dict(enumerate(linked))
    general = combination(dict(enumerate(map(RationalFunction.parameter, names))), by_number)
    clauses: list[Clause] = [[(x + ONE, "==") if other == state else (x, ">=")] for other, x in general.items()]
    with contextlib.suppress(UndecidedError):
        if (found := solve(names, clauses, effort=10)) and is_rational(found):
            return combination(dict(enumerate(found.values())), by_number)
    return None


def cone_model(minimal: Model, size: int) -> Transducer | None:
    """Ask z3 for `size` vectors of a minimal model whose cone holds the start and is kept by every letter.

    They are the states of an ordinary transducer. Finding none proves nothing here.
    """
    graph, places = minimal._graph, range(size)
    letters, names = sorted(set(graph.edges.letter.tolist())), list[str]()
    if size * (graph.size + 1 + size * len(letters)) > MOST_UNKNOWNS:
        return None

    def unknowns(count: int) -> Vector:
        names.extend(fresh := [f"x{len(names) + i:03}" for i in range(count)])
        return dict(enumerate(map(RationalFunction.parameter, fresh)))

    rays = {place: unknowns(graph.size) for place in places}
    start, rows = unknowns(size), {key: unknowns(size) for key in itertools.product(places, letters)}
    goals = [
        (start, graph.start_vector()),
        *((row, graph.after(rays[s], [letter])) for (s, letter), row in rows.items()),
    ]
    clauses: list[Clause] = [[(graph.value(ray) - ONE, "==")] for ray in rays.values()]
    for shares, goal in goals:
        mixed = combination(shares, rays)
        clauses += [[(x, ">=")] for x in shares.values()]
        clauses += [[(mixed[state] - goal.get(state, ZERO), "==")] for state in range(graph.size)]
    if (found := search(names, clauses)) is None:
        return None
    edges = ((s, letter, t, x) for (s, letter), row in rows.items() for t, x in row.items())
    cone = Graph.of(graph.letters, edges, start, [ONE] * size).at(found).reachable_part()[0]
    return Transducer._from_parts(minimal._parts_for(cone, [f"c{i}" for i in range(cone.size)]))
