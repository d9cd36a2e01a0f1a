"""Which kind of machine a DOT file holds. It never says, so a file that fits two kinds is refused."""

from __future__ import annotations

import re
from typing import TypeAlias

from exactvat.errors import InputError, quoted
from exactvat.exact.numbers.expressions import DECIMAL, FRACTION
from exactvat.wording import option

Attributes: TypeAlias = dict[str, str]
Edge: TypeAlias = tuple[str, str, Attributes]

BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
MOORE_BAR = re.compile(r"\|| / ")
"""Between a state's name and its output."""
NO_LABEL = "", "\\N"

_PROBABILITY = re.compile(rf"\s*(?:{DECIMAL.pattern}|{FRACTION.pattern})\s*")
_SERIAL_NUMBER = re.compile("[sq]?[0-9]+", re.IGNORECASE)


def kind_of(nodes: dict[str, Attributes], edges: list[Edge]) -> str:
    labels = list(dict.fromkeys(attributes["label"] for _, _, attributes in edges))
    by_nodes, by_edges = _by_nodes(nodes), {_by_edge(label): label for label in labels}
    has_outputs = _labels_may_be_outputs(nodes)
    if all(map(DECIMAL.fullmatch, labels)) and (labels == ["1"] or not all(map(str.isdigit, labels))):
        by_edges = {"mc": labels[0]}

    if by_nodes == "dfa" and has_outputs:
        raise _ambiguous("the states' labels may be outputs or mere names", "moore", "dfa")
    if by_nodes:
        kind, label = next(iter(by_edges.items()))
        # Read as inputs, a Mealy machine's labels leave gaps, and a DFA would hide them all as rejections.
        has_gaps = len({(source, x["label"]) for source, _, x in edges}) < len(nodes) * len(labels)
        fits_both = (by_nodes == "dfa" and has_gaps) if kind == "mealy" else (kind != "moore" and labels != ["1"])
        if len(by_edges) == 1 and fits_both:
            raise _ambiguous(f"the states' shapes suggest one kind, and {quoted(label)} another", by_nodes, kind)
        return by_nodes

    if len(by_edges) > 1:
        examples = " and ".join(f"{quoted(label)} ({kind})" for kind, label in by_edges.items())
        remedy = f"if they are right, give {option('format', 'dot-KIND')}"
        raise InputError(f"the edge labels are of different kinds, as in {examples}; {remedy}")
    ((kind, label),) = by_edges.items()
    ratios = [re.fullmatch(r"([0-9]{1,99})/([0-9]{1,99})", label) for label in labels]
    if all(ratio and 0 < int(ratio[1]) <= int(ratio[2]) for ratio in ratios):
        raise _ambiguous(f"{quoted(label)} may be a probability or input/output", "mc", "mealy")
    if kind in ("mdp", "smm", "mc") and all(label.rpartition(":")[2] == "1" for label in labels):
        certain = "mealy" if kind == "smm" else "moore"
        raise _ambiguous(f"the 1 in {quoted(label)} may be a probability or part of a name", kind, certain)
    if kind in ("mealy", "smm") and has_outputs:
        on_states = "moore" if kind == "mealy" else "mdp"
        raise _ambiguous(f"the outputs may be in {quoted(label)} or in the states' labels", kind, on_states)
    if kind == "moore" and _labels_are_names(nodes):
        raise _ambiguous("the states' labels may be outputs or mere names", "moore", "dfa")
    return kind


def _by_nodes(nodes: dict[str, Attributes]) -> str | None:
    """A record `name|output` shows a Moore machine, and a double circle a DFA."""
    shapes = {x["shape"] for x in nodes.values()}
    if shapes & {"record", "mrecord", "doublecircle"} and any(MOORE_BAR.search(x["label"]) for x in nodes.values()):
        return "moore"
    return "dfa" if "doublecircle" in shapes else None


def _by_edge(label: str) -> str:
    before, colon, after = label.rpartition(":")
    if colon and _PROBABILITY.fullmatch(after) and not BREAK.search(label):
        return "smm" if "/" in before else "mdp"
    return "mealy" if "/" in label or BREAK.search(label) else "moore"


def _labels_are_names(nodes: dict[str, Attributes]) -> bool:
    """Whether each label repeats its node's id, or is a serial number that no other has, as in LearnLib."""
    others = [x["label"] for node, x in nodes.items() if x["label"].lower() != node.lower()]
    others = [label for label in others if label not in NO_LABEL]
    return len(set(others)) == len(others) and all(map(_SERIAL_NUMBER.fullmatch, others))


def _labels_may_be_outputs(nodes: dict[str, Attributes]) -> bool:
    return all(x["label"] not in NO_LABEL for x in nodes.values()) and not _labels_are_names(nodes)


def _ambiguous(reason: str, first: str, second: str) -> InputError:
    return InputError(f"{reason}; give {option('format', f'dot-{first}')} or {option('format', f'dot-{second}')}")
