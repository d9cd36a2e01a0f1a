"""Belief transducers and epsilon-transducers, and proofs that they are infinite."""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from typing import Any

from .automata import at_point, closure, determines, quoted_word
from .kernel.bisimulation import split
from .kernel.equivalence import equivalent, kept, read_mixtures
from .kernel.models import ORDINARY, Model
from .kernel.reading import TERM, collected, need, show, spend, whole
from .kernel.theorems import Facts, Proof, Theorem, proves
from .minimal import Residues, all_apart
from .parameters import Parametric
from .polynomials import value_at


@proves(
    "beliefs epsilon",
    [ORDINARY, ORDINARY],
    "mixtures order? splitters?",
    "the two models are equivalent, with the right one's state fixed by the history",
    "the right model is the left one's {name}, of size {size}",
    premises=[equivalent],
)
def predictor(claim: str, proof: Proof, equivalence: Theorem) -> Facts:
    """The states must differ in their futures, or else in the beliefs that the mixtures give them."""
    right = equivalence.models[1]
    need(determines(right, lambda state: state), "the history does not determine the right model's state")
    if claim == "epsilon":
        all_apart(at_point(right), split(proof, at_point(right).rows))
        return {"name": "epsilon-transducer", "size": len(right.rows)}
    beliefs = read_mixtures(proof, equivalence.models)
    point = right.parameters.point if isinstance(right, Parametric) else {}
    need(set(beliefs) == set(right.rows), "the mixtures are not the right model's states")
    values = {state: collected((s, value_at(x, point)) for s, x in belief.items()) for state, belief in beliefs.items()}
    all_apart(at_point(right), {state: frozenset(belief.items()) for state, belief in values.items()})
    return {"name": "belief transducer", "size": len(right.rows)}


@proves(
    "infinite-beliefs infinite-epsilon",
    [ORDINARY],
    "history loop period prime test? state?",
    "repeats of {loop} after the word {history} lead to infinitely many {things}",
)
def pumping(claim: str, proof: Proof, model: Model) -> Facts:
    """Beliefs converge along an aperiodic power of the loop.

    If they were finitely many, they would be constant after as many repeats as there are states. Yet they still change.
    """
    history, loop, period = model.word(proof["history"]), model.word(proof["loop"]), whole(proof["period"], "a period")
    need(all(shown is not None for _, shown in history + loop), "the history leaves an output open")
    successors = functools.cache(lambda state: kept(model.after({state: 1}, loop)).keys())
    states = closure(model.after(model.start, history), successors)
    spend(2 * TERM * (len(loop) + 1) * (len(states) + period))
    for own in periods(states, successors):
        need(period % own == 0, f"the period is no multiple of {own}")
    residues = Residues(model, proof["prime"])
    settling, further = ((step for _ in range(count) for step in loop) for count in (len(states), period))
    before = residues.after(residues.start, itertools.chain(history, settling))
    later = residues.after(before, further)
    if claim == "infinite-epsilon":
        first, second = (sum(residues.after(x, model.word(proof["test"])).values()) for x in (before, later))
    else:
        first, second = (x.get(whole(proof["state"], "a state"), 0) for x in (before, later))
    need((first * sum(later.values()) - second * sum(before.values())) % residues.prime, "the loop changes nothing")
    things = "laws of the future" if claim == "infinite-epsilon" else "beliefs"
    return {"loop": show(proof["loop"]), "history": quoted_word(proof["history"], model), "things": things}


def periods(states: set[int], successors: Callable[[Any], Set[int]]) -> Iterator[int]:
    """For each strong component, the greatest common divisor of the lengths of its cycles, or 1 if it has none."""
    predecessors, seen = defaultdict(list), set[int]()
    for state in states:
        for target in successors(state):
            predecessors[target].append(state)
    for root in (state for state in states if state not in seen):
        level, returning, queue = {root: 0}, closure([root], predecessors.__getitem__), [root]
        for state in queue:
            for target in successors(state):
                if target in returning and target not in level:
                    level[target] = level[state] + 1
                    queue.append(target)
        seen |= level.keys()
        yield math.gcd(*(level[s] + 1 - level[t] for s in level for t in successors(s) if t in level)) or 1
