"""networkx graphs, both ways."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from exactvat.errors import InputError, quoted
from exactvat.model.names import NO_ACTION
from exactvat.model.transducer import Transducer, ordinary

_DETAILS = ("name", "actions", "outputs", "assume")


def to_networkx(model: Transducer) -> Any:
    """A `MultiDiGraph`. Edges have `action`, `output` and an exact `probability`; the graph has `initial`.

    Args:
        model: A transducer.

    Cost: linear in the transitions.

    >>> from exactvat import zoo
    >>> to_networkx(zoo.golden_mean()).number_of_edges()
    3
    """
    import networkx

    details = {key: getattr(ordinary(model, "a graph"), key) for key in (*_DETAILS, "initial", "discount", "reset")}
    graph = networkx.MultiDiGraph(**details)
    graph.add_nodes_from(model.states)
    graph.add_edges_from((s, t, {"action": a, "output": y, "probability": p}) for s, a, y, t, p in model.transitions)
    return graph


def from_networkx(
    graph: Any,
    initial: object = None,
    *,
    action: str = "action",
    output: str = "output",
    probability: str = "probability",
) -> Transducer:
    """The transducer whose states are a graph's nodes, and whose transitions are its edges.

    Args:
        graph: A directed networkx graph.
        initial: The start state, or a mapping of states to probabilities. By default the graph's own `initial`.
        action, output, probability: The names of the edges' attributes. "action" and "probability" may be on no edge.

    Cost: linear in the edges.

    >>> from exactvat import zoo
    >>> from_networkx(to_networkx(zoo.tiger())) == zoo.tiger()
    True
    """
    if not graph.is_directed():
        raise InputError("the graph must be directed")
    if (initial := graph.graph.get("initial") if initial is None else initial) is None:
        raise InputError("give the start state or distribution as initial")
    edges = list(graph.edges(data=True))
    defaults = {
        key: x for key, x in (("action", NO_ACTION), ("probability", 1)) if not any(key in data for *_, data in edges)
    }
    rows = []
    for source, target, data in edges:
        values = defaults | data
        for key in (action, output, probability):
            if key not in values:
                raise InputError(f"the edge {quoted(source)} -> {quoted(target)} has no attribute {quoted(key)}")
        rows.append((source, values[action], values[output], target, values[probability]))
    model = Transducer(
        rows, initial, states=graph.nodes, **{key: graph.graph[key] for key in _DETAILS if graph.graph.get(key)}
    )
    return Transducer._from_parts(
        replace(model._parts(), discount=graph.graph.get("discount"), reset=graph.graph.get("reset"))
    )
