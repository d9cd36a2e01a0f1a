"""Verify an exactvat certificate, with nothing but Python's standard library.

    python -I -S checker.py CERTIFICATE [--expect CLAIM]

Exit 0: the proof is valid. Exit 1: it is not, or it proves another claim than the expected one. Exit 2: the file is no
certificate. The checker does arithmetic on the models inside the certificate and never searches. It cannot tell whether
those are the models that you care about: `exactvat check CERTIFICATE MODEL...` does.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import math
import operator
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

FORMAT, MODEL_FORMAT = "exactvat.certificate/1", "exactvat.transducer/1"

Number = Any  # a Fraction or a Ratio
Polynomial = dict[tuple[str, ...], Fraction]  # p*q**2 has the key ("p", "q", "q")
Letter = tuple[str, str, tuple[int, int]]  # action, observation, reward in lowest terms
Row = dict[tuple[Letter, int], Number]  # letter and next state -> probability
Vector = dict[int, Number]


class UnreadableError(Exception):
    """The input is no certificate of this format."""


class InvalidError(Exception):
    """The certificate does not prove its claim."""


def need(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidError(problem)


def show(value: object) -> str:
    """Text from the certificate, escaped so that it cannot pose as the checker's own."""
    text = json.dumps(value, default=repr)
    return text if len(text) <= 200 else text[:200] + "..."


def collected(terms: Iterable[tuple[Any, Number]]) -> dict[Any, Number]:
    """Add up the values of equal keys, and drop zeros."""
    sums: dict[Any, Number] = {}
    for key, value in terms:
        sums[key] = sums[key] + value if key in sums else value
    return {key: value for key, value in sums.items() if value}


# ---- Numbers ----


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    return collected((tuple(sorted(m + n)), a * b) for m, a in left.items() for n, b in right.items())


class Ratio:
    """One polynomial over another, not reduced. It is zero iff it is falsy; `==` is never used on it."""

    def __init__(self, top: Polynomial, bottom: Polynomial | None = None) -> None:
        self.top = top
        self.bottom: Polynomial = {(): Fraction(1)} if bottom is None else bottom
        need(self.bottom, "a division by zero")

    def __add__(self, other: Number) -> Ratio:
        other = other if isinstance(other, Ratio) else Ratio(collected([((), other)]))
        if self.bottom == other.bottom:
            return Ratio(collected([*self.top.items(), *other.top.items()]), self.bottom)
        terms = [*times(self.top, other.bottom).items(), *times(other.top, self.bottom).items()]
        return Ratio(collected(terms), times(self.bottom, other.bottom))

    def __mul__(self, other: Number) -> Ratio:
        other = other if isinstance(other, Ratio) else Ratio({(): other})
        return Ratio(times(self.top, other.top), times(self.bottom, other.bottom))

    __radd__, __rmul__ = __add__, __mul__

    def __bool__(self) -> bool:
        return bool(self.top)


def value_at(number: Number, point: dict[str, Fraction]) -> Fraction:
    if isinstance(number, Fraction):
        return number
    top, bottom = (
        sum((math.prod((point[name] for name in names), start=c) for names, c in part.items()), Fraction(0))
        for part in (number.top, number.bottom)
    )
    need(bottom, "the point is a pole of a weight")
    return top / bottom


def rational(text: Any) -> Fraction:
    need(isinstance(text, str) and re.fullmatch("-?[0-9]+(/0*[1-9][0-9]*)?", text), f"{show(text)} is no fraction")
    return Fraction(*(int(Decimal(part)) for part in text.split("/")))  # int() alone stops at 4300 digits


def polynomial(text: str, parameters: list[str]) -> Polynomial:
    """Expanded form only, as in `1 - 2/3*p*q**2`."""
    terms = []
    for term in text.replace(" - ", " + -").split(" + "):
        coefficient, names = Fraction(-1 if term.startswith("-") else 1), []
        for factor in term.removeprefix("-").replace("**", "^").split("*"):
            power = re.fullmatch(r"([^\W\d]\w*)(?:\^([0-9]{1,4}))?", factor)
            if power:
                need(power[1] in parameters, f"{show(power[1])} is not a parameter")
                names += [power[1]] * int(power[2] or 1)
            else:
                coefficient *= rational(factor)
        terms.append((tuple(sorted(names)), coefficient))
    return collected(terms)


def number(text: Any, parameters: list[str]) -> Number:
    need(isinstance(text, str), f"{show(text)} is not a number written as text")
    if not parameters:
        return rational(text)
    quotient = re.fullmatch(r"\(([^()]*)\)/\(([^()]*)\)", text)
    return Ratio(*(polynomial(part, parameters) for part in (quotient.groups() if quotient else [text])))


# ---- Models ----


class World(NamedTuple):
    """Two models side by side. The left model's states are numbered first."""

    rows: list[Row]
    starts: list[Vector]
    left_size: int

    def mapped(self, function: Callable[[Number], Number]) -> World:
        rows, starts = (
            [collected((key, function(value)) for key, value in vector.items()) for vector in vectors]
            for vectors in (self.rows, self.starts)
        )
        return World(rows, starts, self.left_size)

    def state(self, value: Any) -> int:
        need(type(value) is int and 0 <= value < len(self.rows), f"{show(value)} is not the number of a state")
        return int(value)


def items(value: Any, what: str, length: int | None = None) -> list[Any]:
    need(isinstance(value, list) and length in (None, len(value)), f"malformed {what}: {show(value)[:60]}")
    return list(value)


def fields(value: Any, what: str, required: str, optional: str = "") -> None:
    need(isinstance(value, dict), f"{what} is not an object")
    for key in required.split():
        need(key in value, f"{what} lacks {key!r}")
    for key in value:
        need(key in f"{required} {optional}".split(), f"{what} has the unknown key {show(key)}")


def names(values: Any, what: str) -> dict[str, int]:
    need(all(isinstance(name, str) for name in items(values, what)), f"{what} are not all text")
    need(len(set(values)) == len(values), f"two {what} have the same name")
    return {name: i for i, name in enumerate(values)}


def output(value: Any) -> tuple[str, tuple[int, int]]:
    observation, reward = (value, "0") if isinstance(value, str) else items(value, "output", 2)
    need(isinstance(observation, str), f"{show(observation)} is not an observation")
    return observation, rational(reward).as_integer_ratio()


def read_model(model: Any, first: int, point: dict[str, Fraction]) -> tuple[list[Row], Vector]:
    """Rows and start, numbered from `first`, of a model that is a distribution everywhere and admits `point`."""
    fields(model, "a model", "format states actions outputs initial transitions", "name parameters assume discount")
    need(model["format"] == MODEL_FORMAT, f"unknown model format {show(model['format'])}")
    states, actions = names(model["states"], "states"), names(model["actions"], "actions")
    outputs = {output(value) for value in items(model["outputs"], "outputs")}
    parameters = list(names(model.get("parameters", []), "parameters"))
    need(actions and isinstance(model["initial"], dict), "a model needs actions and a start")
    need(all(name in point for name in parameters), "the point does not fix every parameter")
    for condition in items(model.get("assume", []), "assumptions"):
        left, relation, right = items(re.split(" (<|<=|==|!=|>=|>) ", str(condition)), "assumption", 3)
        sides = (value_at(number(side, parameters), point) for side in (left, right))
        need(RELATIONS[relation](*sides), f"the point breaks the assumption {show(condition)}")

    @functools.cache
    def probability(text: str) -> Number:
        value = number(text, parameters)
        need(value_at(value, point) >= 0, f"the probability {show(text)} is negative")
        return value

    @functools.cache
    def letter(action: str, value: Any) -> Letter:
        shown = output(value if isinstance(value, str) else list(value))
        need(action in actions and shown in outputs, f"unknown action or output in {show([action, value])}")
        return action, *shown

    def state(name: str) -> int:
        need(name in states, f"unknown state {show(name)}")
        return states[name]

    branches: list[list[tuple[tuple[Letter, int], Number]]] = [[] for _ in states]
    for transition in items(model["transitions"], "transitions"):
        source, action, value, target, text = items(transition, "transition", 5)
        key = letter(action, tuple(value) if isinstance(value, list) else value), first + state(target)
        branches[state(source)].append((key, probability(text)))
    rows = [collected(row) for row in branches]
    for name, row in zip(states, rows, strict=True):
        excess = collected([*((key[0][0], p) for key, p in row.items()), *((a, Fraction(-1)) for a in actions)])
        need(not excess, f"the probabilities of state {show(name)} do not sum to 1 under {show(list(excess))}")
    start = collected((first + state(name), probability(text)) for name, text in model["initial"].items())
    need(not sum(start.values(), Fraction(-1)), "the start probabilities do not sum to 1")
    return rows, start


# ---- Rules ----


def word_differs(world: World, proof: dict[str, Any]) -> str:
    """The two models give the word the stated probabilities, and those differ."""
    steps = [items(step, "step", 2) for step in items(proof["word"], "word")]
    for side, vector in zip(("left", "right"), world.starts, strict=True):
        for action, value in steps:
            letter = (action, *output(value))
            vector = collected(
                (target, x * p) for s, x in vector.items() for (at, target), p in world.rows[s].items() if at == letter
            )
        need(sum(vector.values()) == rational(proof[side]), f"the {side} model gives the word another probability")
    need(rational(proof["left"]) != rational(proof["right"]), "both models give the word the same probability")
    return f"the word {show(steps)} has probability {show(proof['left'])} and {show(proof['right'])}"


def mixtures_agree(world: World, mixtures: dict[int, Vector]) -> None:
    """Each listed state behaves as its mixture of unlisted ones, and by those mixtures the starts are equal.

    The vectors (state - mixture) then span a subspace that holds the difference of the starts, is closed under every
    letter, and sums to zero. So every word has the same probability on both sides.
    """

    def rewritten(row: Iterable[tuple[tuple[Any, int], Number]]) -> Row:
        return collected(
            ((letter, part), p * share) for (letter, t), p in row for part, share in mixtures.get(t, {t: 1}).items()
        )

    row_of = functools.cache(lambda state: rewritten(world.rows[state].items()))
    for state, mixture in mixtures.items():
        need(not any(part in mixtures for part in mixture), f"the mixture of state {state} has a listed state in it")
        need(not sum(mixture.values(), Fraction(-1)), f"the mixture of state {state} does not sum to 1")
    for state, mixture in mixtures.items():
        parts = [(key, p * share) for part, share in mixture.items() for key, p in row_of(part).items()]
        own = [(key, p * -1) for key, p in rewritten(world.rows[state].items()).items()]
        need(not collected(parts + own), f"state {state} does not behave as the states that stand for it")
    signed = (
        ((None, s), p * sign) for sign, start in zip((1, -1), world.starts, strict=True) for s, p in start.items()
    )
    need(not rewritten(signed), "the proof does not make the two starts equal")


def read_mixtures(world: World, entries: Any, parameters: list[str]) -> dict[int, Vector]:
    mixtures = {}
    for entry in items(entries, "mixtures"):
        state, parts = items(entry, "mixture", 2)
        shares = (items(part, "share", 2) for part in items(parts, "mixture"))
        need(world.state(state) not in mixtures, f"state {state} has two mixtures")
        mixtures[state] = collected((world.state(part), number(share, parameters)) for part, share in shares)
    return mixtures


def read_blocks(world: World, blocks: Any) -> dict[int, Vector]:
    """A partition is stable iff each state behaves as the first of its block. Unlisted states are blocks of one."""
    members = [world.state(state) for block in items(blocks, "blocks") for state in items(block, "block")]
    need(len(set(members)) == len(members), "a state is listed twice")
    return {state: {block[0]: 1} for block in blocks for state in block[1:]}


def split(world: World, proof: dict[str, Any]) -> dict[int, int]:
    """The block of each state in `order` after the splits. Bisimilar states are never parted.

    That holds by induction: a union of blocks is a union of bisimulation classes, so bisimilar states enter it with
    equal probability under each letter.
    """
    order = [world.state(state) for state in items(proof["order"], "order")]
    block, sizes = dict.fromkeys(order, 0), [len(order)]
    need(len(block) == len(order), "a state is listed twice")
    entering = defaultdict(list)
    for state in order:
        for (letter, target), p in world.rows[state].items():
            need(target in block, f"the order lacks state {target}, which state {state} leads to")
            entering[target].append(((state, letter), p))
    for i, splitter in enumerate(items(proof["splitters"], "splitters")):
        low, high = items(splitter, "splitter", 2)
        need(type(low) is type(high) is int and 0 <= low < high <= len(order), f"splitter {i} is no slice of the order")
        members = order[low:high]
        need(sum(sizes[b] for b in {block[s] for s in members}) == len(members), f"splitter {i} is no union of blocks")
        signatures = defaultdict(set)
        for (state, letter), p in collected(edge for member in members for edge in entering[member]).items():
            signatures[state].add((letter, p))
        pieces = defaultdict(list)
        for state, signature in signatures.items():
            pieces[block[state], frozenset(signature)].append(state)
        for (parent, _), piece in pieces.items():
            block.update(dict.fromkeys(piece, len(sizes)))
            sizes[parent] -= len(piece)
            sizes.append(len(piece))
    return block


def starts_differ(world: World, block: dict[int, int]) -> None:
    need(all(state in block for start in world.starts for state in start), "the order lacks a start state")
    left, right = (collected((block[state], p) for state, p in start.items()) for start in world.starts)
    need(left != right, "the starts put equal mass on every block")


def right_is_minimal(world: World, block: dict[int, int]) -> None:
    queue = list(world.starts[1])
    reached = set(queue)
    for state in queue:
        fresh = {target for _, target in world.rows[state]} - reached
        reached |= fresh
        queue += fresh
    need(len(reached) == len(world.rows) - world.left_size, "the right model has an unreachable state")
    need(len({block[state] for state in reached if state in block}) == len(reached), "two states are not told apart")


# ---- Claims ----

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
PROOF_KEYS = {
    "equivalent": "mixtures",
    "not-equivalent": "word left right",
    "bisimilar": "blocks",
    "not-bisimilar": "order splitters",
    "quotient": "blocks order splitters",
}


class Verified(NamedTuple):
    claim: str
    statement: str
    digests: list[str]


def prove(claim: str, proof: dict[str, Any], world: World, point: dict[str, Fraction]) -> str:
    """Apply the claim's rules, and say what they established."""
    everywhere = " at every parameter value that both admit" if point else ""
    there = f" at {show({name: str(value) for name, value in point.items()})}" if point else ""
    fixed = world.mapped(lambda value: value_at(value, point)) if point else world
    if claim == "equivalent":
        mixtures_agree(world, read_mixtures(world, proof["mixtures"], list(point)))
        return f"the two models give every word the same probability{everywhere}"
    if claim == "not-equivalent":
        return word_differs(fixed, proof) + there
    if claim == "not-bisimilar":
        starts_differ(fixed, split(fixed, proof))
        return f"no bisimulation relates the two starts{there}"
    mixtures_agree(world, read_blocks(world, proof["blocks"]))
    if claim == "bisimilar":
        return f"a bisimulation relates the two starts{everywhere}"
    right_is_minimal(fixed, split(fixed, proof))
    return f"the right model is bisimilar to the left{everywhere}, and no such model has fewer states{there}"


def verify(certificate: Any, expect: str | None = None) -> Verified:
    """Raises `UnreadableError` or `InvalidError` unless the certificate proves its claim."""
    if not isinstance(certificate, dict) or certificate.get("format") != FORMAT:
        found = certificate.get("format") if isinstance(certificate, dict) else None
        raise UnreadableError(f"format: expected {show(FORMAT)}, found {show(found)}")
    try:
        fields(certificate, "the certificate", "format claim models proof point sources options")
        claim, models = certificate["claim"], items(certificate["models"], "list of two models", 2)
        need(claim in PROOF_KEYS, f"unknown claim {show(claim)}")
        fields(certificate["proof"], "the proof", PROOF_KEYS[claim])
        for source in items(certificate["sources"], "sources", 2):
            fields(source, "a source", "", "file sha256 format ignore_rewards set repaired_rows largest_repair")
        fields(certificate["options"], "the options", "", "match rename shared_actions")
        point = {name: rational(value) for name, value in certificate["point"].items()}
        left_rows, left_start = read_model(models[0], 0, point)
        right_rows, right_start = read_model(models[1], len(left_rows), point)
        need(set(models[0]["actions"]) == set(models[1]["actions"]), "the models have different actions")
        need(set(point) == {name for m in models for name in m.get("parameters", [])}, "the point has a spare name")
        world = World(left_rows + right_rows, [left_start, right_start], len(left_rows))
        statement = prove(claim, certificate["proof"], world, point)
        digests = [hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest() for model in models]
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise InvalidError(f"a value has the wrong type: {error!a}") from None
    need(expect in (None, claim), f"it proves {show(claim)}, not {show(expect)}")
    return Verified(claim, statement, digests)


def describe(certificate: dict[str, Any], verified: Verified, sources_verified: bool = False) -> str:
    status = "verified against the files" if sources_verified else "not verified"
    shaping = {f"{side} {key}": value for side, source in zip(("left", "right"), certificate["sources"], strict=True)
               for key, value in source.items() if key not in ("file", "sha256", "format")}  # fmt: skip
    shaping |= certificate["options"]
    after = f" Options and repairs ({status}): {json.dumps(shaping)}" if shaping else ""
    lines = [f"VALID: {verified.claim}: {verified.statement}.{after}"]
    for i, side in enumerate(("left", "right")):
        model, source = certificate["models"][i], certificate["sources"][i]
        assumed = f", assuming {json.dumps(model['assume'])}" if model.get("assume") else ""
        sizes = f"states: {len(model['states'])}, actions: {show(model['actions'])}{assumed}"
        lines += [f"  {side} model: {sizes}", f"    digest {verified.digests[i]}"]
        if "file" in source:
            lines.append(f"    source {show(source['file'])}, sha256 {show(source.get('sha256'))}: {status}")
    return "\n".join(lines)


def decode(data: bytes) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(result := dict(pairs)) < len(pairs):
            raise ValueError("a key appears twice")
        return result

    try:
        return json.loads(data, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"not JSON: {error}") from None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("certificate", type=Path)
    parser.add_argument("--expect", choices=list(PROOF_KEYS), help="fail unless this is the claim")
    arguments = parser.parse_args()
    try:
        certificate = decode(arguments.certificate.read_bytes())
        print(describe(certificate, verify(certificate, arguments.expect)))
    except (OSError, UnreadableError) as error:
        print(f"error: {arguments.certificate}: {error}", file=sys.stderr)
        return 2
    except InvalidError as error:
        print(f"INVALID: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
