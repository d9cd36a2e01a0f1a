"""The recurrent ε-transducer, and the ergodic parts of a process, from which it and the measures are put together."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from exactvat.exact.graphs.graph import Graph, Vector, combination
from exactvat.exact.numbers.weights import ONE, Weight, identity, total
from exactvat.exact.work import DEFAULT_LIMIT, OutOfWorkError, Work
from exactvat.model.base import Model
from exactvat.model.transducer import Transducer
from exactvat.theory.core import caveats, layout
from exactvat.theory.core.asking import attributes
from exactvat.theory.core.decision import Result, out_of_work
from exactvat.theory.core.models_asked import Subject
from exactvat.theory.inference.beliefs import MAX_STATES, MOST_SHOWN
from exactvat.theory.measures.causal_states import causal_states
from exactvat.theory.measures.chains import Chain, RecurrentClass, recurrent_classes
from exactvat.theory.measures.stationary import with_numbers
from exactvat.theory.minimal.linear import dependencies
from exactvat.wording import counted, option, whole_number


def side_by_side(parts: list[tuple[Weight, Chain]], factor: Weight = ONE) -> Graph:
    """The process that first draws one of these. The weight of each edge is multiplied by `factor`."""
    edges, start = list[tuple[int, int, int, Weight]](), dict[int, Weight]()
    for chance, chain in parts:
        first = len(start)
        edges += [(first + s, y, first + t, p * factor) for s, row in enumerate(chain.rows) for y, t, p in row]
        start |= {first + state: chance * p for state, p in chain.law.items()}
    return Graph.of(parts[0][1].letters, edges, start, [ONE] * len(start))


def as_transducer(model: Transducer, machines: list[tuple[Weight, Chain]]) -> Transducer:
    """The chains took each action with an equal chance, which is divided out again."""
    graph = side_by_side(machines, ONE * len(model.actions))
    parts = replace(model._parts_for(graph, [f"c{i}" for i in range(graph.size)]), reset=None)
    return Transducer._from_parts(parts)._made_from(model, "recurrent ε")


def ergodic_parts(recurrent: list[RecurrentClass], work: Work) -> list[tuple[Weight, Chain]]:
    """Recurrent classes that give the same process count as one. An infinite past tells any others apart."""
    classes = [(part.chance, part.chain) for part in recurrent]
    if len(classes) == 1:
        return classes
    graph, first = side_by_side(classes), 0
    meaning: dict[int, Vector] = {state: {state: ONE} for state in range(graph.size)}
    meaning |= dependencies(graph, work)[0]
    parts: dict[Hashable, list[tuple[Weight, Chain]]] = {}
    for chance, chain in classes:
        prediction = combination({first + state: p for state, p in chain.law.items()}, meaning)
        parts.setdefault(frozenset((s, identity(x)) for s, x in prediction.items()), []).append((chance, chain))
        first += len(chain.rows)
    return [
        (total(chance for chance, _ in same), min((chain for _, chain in same), key=lambda c: not c.unifilar))
        for same in parts.values()
    ]


@dataclass(frozen=True, eq=False)
class RecurrentModel(Result):
    """The recurrent ε-transducer, if it is finite. It is true unless that is unknown."""

    outcome: Literal["finite", "infinite", "unknown"]
    model: Transducer | None = None
    """If finite: a unifilar transducer with the states "c0", "c1", ..., which starts in their stationary law."""
    reason: str | None = None
    """Why the outcome is unknown."""
    subject: Subject[Transducer] = field(kw_only=True, repr=False)

    def _why_unknown(self) -> str | None:
        return self.reason

    @property
    def states(self) -> int | Literal["infinite"] | None:
        return len(self.model.states) if self.model else "infinite" if self.outcome == "infinite" else None

    def _facts(self) -> dict[str, Any]:
        return attributes(self, "outcome", "states", "reason")

    def __str__(self) -> str:
        label, body = self.subject.labels[0], []
        if self.model:
            headline = f"Finite: {label} has {counted(len(self.model.states), 'recurrent ε-state')}"
            body = [f"Their stationary law is {layout.distribution(self.model.initial, MOST_SHOWN)}"]
        elif self.reason is None:
            headline = f"Infinite: {label} has infinitely many recurrent ε-states"
        else:
            headline = f"Unknown: it is not decided whether {label} has finitely many recurrent ε-states"
            body = [f"Reason: {self.reason}."]
        return layout.report(headline, caveats.qualifiers(self.subject), body)


def recurrent_epsilon_transducer(
    model: Model, *, max_states: int = MAX_STATES, limit: int = DEFAULT_LIMIT
) -> RecurrentModel:
    """The ε-transducer without its transient states: a state for each law of the future given an infinite past.

    For a process it is the ε-machine, and equivalent to `stationary(model)`. With several actions, the past is one of
    uniformly random actions. It is found even if the transient states are infinitely many. It has no certificate.

    Args:
        model: An ordinary transducer without parameters.
        max_states: States to build for each recurrent class before the outcome is unknown.
        limit: Units of work before the outcome is unknown.

    Cost: that of `stationary` and of the quotient if the model is unifilar; otherwise as `epsilon_transducer`.
    Reference: Barnett and Crutchfield (2015), Computational mechanics of input-output processes.

    >>> from exactvat import epsilon_transducer, zoo
    >>> rrxor = zoo.rrxor(stationary=True)
    >>> epsilon_transducer(rrxor).states, recurrent_epsilon_transducer(rrxor).states
    (36, 5)
    """
    whole_number("max_states", max_states)
    whole_number("limit", limit)
    model = with_numbers(model, "the recurrent ε-transducer")
    result, work = RecurrentModel("unknown", subject=Subject.of(model)), Work(limit)
    try:
        classes = recurrent_classes(model._graph, work, ONE / len(model.actions))
        machines = []
        for chance, chain in ergodic_parts(classes, work):
            if (found := causal_states(chain, max_states, work)).outcome == "infinite":
                return replace(result, outcome="infinite")
            machines.append((chance, found.machine))
    except OutOfWorkError:
        return replace(result, reason=out_of_work(limit))
    if len(finite := [(chance, machine) for chance, machine in machines if machine]) < len(machines):
        reason = f"no set of at most {max_states:,} was found, nor a proof that they are infinitely many"
        return replace(result, reason=f"{reason}; raise the limit with {option('max_states')}")
    return replace(result, outcome="finite", model=as_transducer(model, finite))
