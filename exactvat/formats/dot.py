"""Reading automata in DOT, as AALpy and LearnLib write them. The file never says its kind, so the labels must."""

from __future__ import annotations

import html
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from exactvat.errors import InputError, located, quoted
from exactvat.exact.arrays import indices
from exactvat.exact.expressions import DECIMAL, FRACTION, parse_decimal
from exactvat.exact.rounding import TOLERANCE, Literal
from exactvat.exact.weights import ONE
from exactvat.formats.choices import Choices, deduplicated
from exactvat.formats.reading import Reading
from exactvat.model.names import NO_ACTION
from exactvat.model.phrases import row_place
from exactvat.model.transducer import Transducer

_TOKEN = re.compile(
    r'//[^\n]*|/\*.*?\*/|^#[^\n]*|"(?:[^"\\]|\\.)*"|<(?:[^<>]|<[^<>]*>)*>|->|-?[\w.]+|\S', re.DOTALL | re.MULTILINE
)
_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_MOORE_BAR = re.compile(r"\|| / ")
_PROBABILITY = re.compile(rf"\s*(?:{DECIMAL.pattern}|{FRACTION.pattern})\s*")


_Edge = tuple[str, str, dict[str, str]]


class _Branch(NamedTuple):
    source: str
    action: str
    output: str
    target: str
    probability: Literal


def read(data: bytes, reading: Reading) -> Transducer:
    text = data.decode("utf-8-sig", errors="replace")
    tokens = [token for token in _TOKEN.findall(text) if not token.startswith(("//", "/*", "#"))]
    graph = _parsed(text, tokens)
    nodes = {str(x): _attributes(x, "label", "shape", "color") for x in graph.nodes() if not x.startswith("__start")}
    edges = [(str(edge[0]), str(edge[1]), _attributes(edge, "label", "exact")) for edge in graph.edges()]
    ordered = _in_file_order(edges, tokens)
    if ordered is None and reading.number_choices:
        raise InputError("--number-choices needs the order of the edges; write each as 'source -> target'")
    starts = {target for source, target, _ in edges if source not in nodes}
    if not (edges := [edge for edge in ordered or edges if edge[0] in nodes]):
        raise InputError("the graph has no edges between states")
    for source, target, _ in edges:
        if target not in nodes:
            raise InputError(f"the edge {quoted(source)} -> {quoted(target)}: {quoted(target)} is not a state")
    if not starts:
        starts = {node for node, attributes in nodes.items() if attributes["color"] == "red"}
        starts = {edges[0][0]} if len(starts) != 1 and ordered else starts
    if len(starts) != 1 or not starts <= nodes.keys():
        raise InputError(f"expected one start state, marked by '__start0 -> state'; found {quoted(sorted(starts))}")
    kind = str(reading.format).partition("-")[2] or _kind(nodes, edges)
    shown = {} if kind in ("mealy", "smm") else _shown(nodes, kind)
    branches = [branch for edge in edges for branch in _branches(*edge, kind, shown)]
    return _model(list(nodes), starts.pop(), branches, shown, kind in ("mealy", "moore", "dfa"), reading)


def _attributes(item: Any, *keys: str) -> dict[str, str]:
    """By key, because iterating leaves out what `node [...]` and `edge [...]` set."""
    return {key: (item.attr[key] or "").strip() for key in keys}


def _in_file_order(edges: list[_Edge], tokens: list[str]) -> list[_Edge] | None:
    """Graphviz gives edges by node. None if some are not written one by one, as in `a -> {b c}`."""
    arrows = []
    for at in (at for at, token in enumerate(tokens) if token == "->"):
        before = at - 1
        while tokens[before - 1] == ":":  # a port
            before -= 2
        arrows.append(tuple(re.sub('^"|"$', "", tokens[i]).replace('\\"', '"') for i in (before, at + 1)))
    if len(arrows) > len(edges):
        raise InputError("two edges between the same states share a key, which makes Graphviz drop one")
    if Counter(arrows) != Counter(edge[:2] for edge in edges):
        return None
    parallel: dict[tuple[str, ...], list[_Edge]] = {}
    for edge in reversed(edges):
        parallel.setdefault(edge[:2], []).append(edge)
    return [parallel[arrow].pop() for arrow in arrows]


def _parsed(text: str, tokens: list[str]) -> Any:
    import pygraphviz

    if any("\ufffd" in token or "\0" in token for token in tokens):
        raise InputError("the text is not UTF-8")
    if not tokens or tokens[0].lower() != "digraph":
        hint = "; a strict graph merges parallel edges" * (tokens[:1] == ["strict"])
        raise InputError(f"expected 'digraph', found {quoted(tokens[0]) if tokens else 'nothing'}{hint}")
    depths = np.cumsum([(token == "{") - (token == "}") for token in tokens])
    if depths[-1] or tokens[-1] not in "};":
        raise InputError(f"the braces do not balance: the file ends with {quoted(tokens[-1])}. Is it cut short?")
    if sum(token == "{" and depth == 1 for token, depth in zip(tokens, depths, strict=True)) != 1:
        raise InputError("the file holds more than one graph")
    try:
        return pygraphviz.AGraph(string=text, strict=False, directed=True)
    except pygraphviz.DotError:
        raise InputError("Graphviz finds a syntax error, whose line it has printed") from None


def _kind(nodes: dict[str, dict[str, str]], edges: list[_Edge]) -> str:
    def kind_of(label: str) -> str:
        before, colon, after = label.rpartition(":")
        if colon and _PROBABILITY.fullmatch(after) and not _BREAK.search(label):
            return "smm" if "/" in before else "mdp"
        return "mealy" if "/" in label or _BREAK.search(label) else "moore"

    labels = [attributes["label"] for _, _, attributes in edges]
    kinds = {kind_of(label): label for label in labels}
    if len(kinds) > 1:
        examples = " and ".join(f"{quoted(label)} ({kind})" for kind, label in kinds.items())
        raise InputError(
            f"the edge labels are of different kinds, as in {examples}; if they are right, give --format dot-KIND"
        )
    ratios = [re.fullmatch(r"([0-9]{1,99})/([0-9]{1,99})", label) for label in labels]
    if all(ratio and 0 < int(ratio[1]) <= int(ratio[2]) for ratio in ratios):
        raise InputError(f"{quoted(labels[0])} may be a probability or input/output; give --format dot-mc or dot-mealy")
    if all(map(parse_decimal, labels)) and not all(map(str.isdigit, labels)):  # whole numbers are inputs
        return "mc"
    if "moore" not in kinds or any(_MOORE_BAR.search(x["label"]) for x in nodes.values()):
        return kinds.popitem()[0]
    if any(x["shape"] == "doublecircle" for x in nodes.values()):
        return "dfa"
    if all(x["label"] == node for node, x in nodes.items()):
        raise InputError("the states' labels may be outputs or mere names; give --format dot-moore or dot-dfa")
    return "moore"


def _shown(nodes: dict[str, dict[str, str]], kind: str) -> dict[str, str]:
    if kind == "dfa":
        return {node: "accept" if x["shape"] == "doublecircle" else "reject" for node, x in nodes.items()}
    shown = {}
    for node, attributes in nodes.items():
        if (label := attributes["label"]) in ("", "\\N"):
            raise InputError(f"state {quoted(node)} has no label, which in this kind of machine ({kind}) is its output")
        if kind == "moore":
            label = label[1:-1] if label[0] + label[-1] == "{}" else label
            label = _MOORE_BAR.split(label, maxsplit=1)[-1].strip()
            label += " (accept)" * (attributes["shape"] == "doublecircle")
        shown[node] = label
    return shown


def _branches(source: str, target: str, attributes: dict[str, str], kind: str, shown: dict[str, str]) -> list[_Branch]:
    label, probability = attributes["label"], Literal(ONE)
    with located(f"the edge {quoted(source)} -> {quoted(target)}"):
        if not label:
            raise InputError("it has no label")
        if kind in ("mdp", "smm", "mc"):
            label, _, number = label.rpartition(":")
            probability = _probability(number.strip(), attributes["exact"])
        if kind == "mc" and label:
            raise InputError(f"it has the input {quoted(label)}, and a Markov chain has none")
        if re.search("<table", label, re.IGNORECASE):
            raise InputError("its label is an HTML table; write 'input/output'")
        if kind not in ("mealy", "smm"):
            return [_Branch(source, NO_ACTION if kind == "mc" else label.strip(), shown[target], target, probability)]
        is_html = _BREAK.search(label)
        bare = label.strip("<>") if label[0] + label[-1] == "<>" else label
        if len(sides := _BREAK.split(bare, maxsplit=1) if is_html else label.split("/", 1)) != 2:
            raise InputError(f"expected 'input/output', found {quoted(label)}")
    actions, output = (
        (html.unescape(sides[0]).split("|"), html.unescape(sides[1])) if is_html else ([sides[0]], sides[1])
    )
    return [_Branch(source, action.strip(), output.strip(), target, probability) for action in actions]


def _probability(text: str, exact: str) -> Literal:
    """`exact` is an attribute that exactvat writes beside a decimal that cannot be exact."""
    if not _PROBABILITY.fullmatch(text):
        raise InputError(f"expected a probability, found {quoted(text)}")
    literal = Literal(*decimal) if (decimal := parse_decimal(text)) else Literal(fmpq(text))
    if exact and not (FRACTION.fullmatch(exact) and abs(fmpq(exact) - literal.value) <= TOLERANCE**3):
        raise InputError(f"its label says {text}, but its attribute exact says {quoted(exact)}")
    return Literal(fmpq(exact)) if exact else literal


def _model(
    states: list[str], start: str, branches: list[_Branch], shown: dict[str, str], certain: bool, reading: Reading
) -> Transducer:
    number = {state: i for i, state in enumerate(states)}
    # Without probabilities each distinct edge is a choice of its own, so two under one input are nondeterminism.
    choices: dict[tuple[str, ...], list[_Branch]] = {}
    for branch in sorted(dict.fromkeys(branches) if certain else branches, key=lambda branch: number[branch.source]):
        choices.setdefault(branch[:4] if certain else branch[:2], []).append(branch)
    keys, branches = list(choices), [branch for group in choices.values() for branch in group]
    actions, action = deduplicated([key[1] for key in keys])
    outputs, output = deduplicated([*(branch.output for branch in branches), *([shown[start]] if shown else [])])
    numbers, which = deduplicated([branch.probability for branch in branches])
    choice = np.repeat(np.arange(len(keys)), [len(group) for group in choices.values()])
    targets = indices([number[branch.target] for branch in branches])
    return Transducer.from_parts(
        Choices(
            states,
            actions,
            outputs,
            numbers,
            indices([number[key[0]] for key in keys]),
            action,
            choice,
            output[: len(branches)],
            targets,
            which,
            start=number[start],
            first_output=int(output[-1]) if shown else None,
            place=lambda i: row_place(*keys[i][:2]),
        ).parts(reading)
    )
