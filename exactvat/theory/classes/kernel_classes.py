"""Classes that can be read off the kernel. Each test looks at the reachable states, and returns what breaks it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from exactvat.errors import quoted
from exactvat.exact.numbers.weights import ZERO, Weight
from exactvat.model.transducer import Transducer


class Edge(NamedTuple):
    state: str
    action: str
    output: object
    target: str
    weight: Weight

    def __str__(self) -> str:
        step = f"under {quoted(self.action)} emits {quoted(str(self.output))}"
        return f"{quoted(self.state)} {step} and goes to {quoted(self.target)}"


Test: TypeAlias = Callable[[Transducer], str | None]


def reachable_edges(model: Transducer) -> Iterator[Edge]:
    reachable = set(model.reachable_states())
    return (Edge(*row) for row in model._weighted_rows() if row[0] in reachable)


def clash(model: Transducer, given: Callable[[Edge], Hashable], determined: Callable[[Edge], Hashable]) -> str | None:
    """Two edges that agree in what is `given` but not in what it should determine."""
    first: dict[Hashable, Edge] = {}
    for edge in reachable_edges(model):
        if determined(other := first.setdefault(given(edge), edge)) != determined(edge):
            return f"{other}, but {edge}"
    return None


def _marginals(model: Transducer, part: Callable[[Edge], object]) -> dict[tuple[str, str], dict[object, Weight]]:
    laws: defaultdict[tuple[str, str], dict[object, Weight]] = defaultdict(dict)
    for edge in reachable_edges(model):
        law = laws[edge.state, edge.action]
        law[part(edge)] = law.get(part(edge), ZERO) + edge.weight
    return laws


def _dependence(model: Transducer, part: Callable[[Edge], object], verb: str) -> str | None:
    laws, first = _marginals(model, part), model.actions[0]
    for (state, action), law in laws.items():
        for value in (*law, *laws[state, first]):
            if (ours := law.get(value, ZERO)) != (theirs := laws[state, first].get(value, ZERO)):
                odds = f"{theirs} under {quoted(first)}, but {ours} under {quoted(action)}"
                return f"{quoted(state)} {verb} {quoted(str(value))} with probability {odds}"
    return None


def action_dependence(model: Transducer) -> str | None:
    return _dependence(model, lambda edge: edge.target, "goes to")


def _output_dependence(model: Transducer) -> str | None:
    return _dependence(model, lambda edge: edge.output, "emits")


def _correlation(model: Transducer) -> str | None:
    outputs, targets = _marginals(model, lambda edge: edge.output), _marginals(model, lambda edge: edge.target)
    for edge in reachable_edges(model):
        emits, goes = outputs[edge[:2]][edge.output], targets[edge[:2]][edge.target]
        if edge.weight != emits * goes:
            return f"{edge} with probability {edge.weight}, not ({emits}) × ({goes})"
    return None


def _determined(given: str, determined: str) -> Test:
    return lambda model: clash(model, attrgetter(*given.split()), attrgetter(determined))


def _unobservable(model: Transducer) -> str | None:
    if len(start := list(model.initial)) > 1:
        return f"it may start in {quoted(start[0])} or in {quoted(start[1])}"
    return TESTS["unifilar"](model)


TESTS: dict[str, Test] = {
    "input_moore": _output_dependence,
    "output_moore": _correlation,
    "io_moore": lambda model: _output_dependence(model) or _correlation(model),
    "unifilar": _determined("state action output", "target"),
    "counifilar": _determined("target action output", "state"),
    "action_agnostic": action_dependence,
    "action_unifilar": _determined("state action", "target"),
    "action_counifilar": _determined("target action", "state"),
    "observable": _unobservable,
}
