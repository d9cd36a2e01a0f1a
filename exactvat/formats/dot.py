"""Reading automata in DOT, as AALpy and LearnLib write them. The file never says its kind, so the labels must."""

from __future__ import annotations

import html
import re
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

KINDS = ("mealy", "moore", "mdp", "smm", "mc")
_TOKEN = re.compile(
    r'//[^\n]*|/\*.*?\*/|^#[^\n]*|"(?:[^"\\]|\\.)*"|<(?:[^<>]|<[^<>]*>)*>|->|[\w.]+|\S', re.DOTALL | re.MULTILINE
)
_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_PROBABILITY = re.compile(rf"\s*(?:{DECIMAL.pattern}|{FRACTION.pattern})\s*")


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
    nodes = {str(node): dict(node.attr) for node in graph.nodes() if not node.startswith("__start")}
    edges = [(str(edge[0]), str(edge[1]), dict(edge.attr)) for edge in graph.edges()]
    starts = {target for source, target, _ in edges if source not in nodes}
    if not (edges := [edge for edge in edges if edge[0] in nodes]):
        raise InputError("the graph has no edges between states")
    if not starts:
        starts = {node for node, attributes in nodes.items() if attributes.get("color") == "red"}
        starts = starts if len(starts) == 1 else {tokens[tokens.index("->") - 1].strip('"')}
    if len(starts) != 1 or not starts <= nodes.keys():
        raise InputError(f"expected one start state, found {quoted(sorted(starts))}")
    kind = str(reading.format).partition("-")[2] or _kind(edges)
    shown = _shown(nodes, kind) if kind in ("moore", "mdp", "mc") else {}
    branches = [branch for edge in edges for branch in _branches(*edge, kind, shown)]
    return _model(list(nodes), starts.pop(), branches, shown, kind in ("mealy", "moore"), reading)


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


def _kind(edges: list[tuple[str, str, dict[str, str]]]) -> str:
    def kind_of(label: str) -> str:
        before, colon, after = label.rpartition(":")
        if colon and _PROBABILITY.fullmatch(after) and not _BREAK.search(label):
            return "smm" if "/" in before else "mdp"
        return "mealy" if "/" in label or _BREAK.search(label) else "moore"

    labels = [attributes.get("label", "").strip() for _, _, attributes in edges]
    kinds = {kind_of(label): label for label in labels}
    if len(kinds) > 1:
        examples = " and ".join(f"{quoted(label)} ({kind})" for kind, label in kinds.items())
        raise InputError(
            f"the edge labels are of different kinds, as in {examples}; if they are right, give --format dot-KIND"
        )
    # Whole numbers are a Moore machine's inputs.
    return "mc" if all(map(parse_decimal, labels)) and not all(map(str.isdigit, labels)) else kinds.popitem()[0]


def _shown(nodes: dict[str, dict[str, str]], kind: str) -> dict[str, str]:
    if kind == "moore" and any(attributes.get("shape") == "doublecircle" for attributes in nodes.values()):
        return {node: "accept" if x.get("shape") == "doublecircle" else "reject" for node, x in nodes.items()}
    shown = {}
    for node, attributes in nodes.items():
        if (label := attributes.get("label", "").strip()) in ("", "\\N"):
            raise InputError(f"state {quoted(node)} has no label, which in this kind of machine ({kind}) is its output")
        if kind == "moore":
            label = label[1:-1] if label[0] + label[-1] == "{}" else label
            label = re.split(r"\|| / ", label, maxsplit=1)[-1].strip()
        shown[node] = label
    return shown


def _branches(source: str, target: str, attributes: dict[str, str], kind: str, shown: dict[str, str]) -> list[_Branch]:
    label, probability = attributes.get("label", "").strip(), Literal(ONE)
    with located(f"the edge {quoted(source)} -> {quoted(target)}"):
        if not label:
            raise InputError("it has no label")
        if kind in ("mdp", "smm", "mc"):
            label, _, number = label.rpartition(":")
            probability = _probability(number.strip(), attributes.get("exact", ""))
        if kind not in ("mealy", "smm"):
            return [_Branch(source, NO_ACTION if kind == "mc" else label.strip(), shown[target], target, probability)]
        is_html = _BREAK.search(label)
        if (
            len(
                sides := _BREAK.split(label.strip("<>") if label[0] == "<" and label[-1] == ">" else label, maxsplit=1)
                if is_html
                else label.split("/", 1)
            )
            != 2
        ):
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
