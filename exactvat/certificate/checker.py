"""Verify an exactvat certificate, with nothing but Python's standard library.

    python -I -S checker.py CERTIFICATE [--expect CLAIM] [--smtlib FILE] [--limit UNITS]
    python -I -S checker.py FOLDER [--limit UNITS]

Exit 0: the proof is valid. Exit 1: it is not, or it proves another claim than the expected one. Exit 2: the file is no
certificate. Exit 3: nothing is verified, because the proof needs more effort than --limit, or leaves a step to a
solver; --smtlib writes that step.
For an audit's folder, exit 1 also means a missing, extra or altered file or a verdict that is not the expected one, and
exit 3 a claim with no checked proof.

The checker does arithmetic on the models inside the certificate and never searches. It cannot tell whether
those are the models that you care about: `exactvat check CERTIFICATE MODEL...` does.
"""

from __future__ import annotations

import argparse
import bisect
import contextlib
import copy
import functools
import hashlib
import itertools
import json
import math
import operator as op
import re
import sys
import threading
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

FORMAT = "exactvat.certificate/1"
TRANSDUCER, GENERALISED, TABLE = (f"exactvat.{kind}/1" for kind in ("transducer", "generalised", "table"))

Number = Any  # a Fraction or a Ratio
Polynomial = dict[tuple[str, ...], Fraction]  # p*q**2 has the key ("p", "q", "q")
Output = tuple[str, str]  # an observation, and a reward in lowest terms
Letter = tuple[str, Output | None]  # an action and an output; in a word, None means any
State = Any  # a number, or in a derived system a tuple of numbers
Row = dict[tuple[Any, State], Number]  # letter and next state -> weight
Vector = dict[State, Number]
Point = dict[str, Fraction]
Proof = dict[str, Any]


class UnreadableError(Exception):
    """The input is no certificate of this format."""


class InvalidError(Exception):
    """The certificate does not prove its claim."""


class LimitError(MemoryError):
    """The proof needs more effort than the limit. As when memory runs out, nothing is known about the claim."""


def need(condition: object, problem: str) -> None:
    if not condition:
        raise InvalidError(problem)


@contextlib.contextmanager
def strictly() -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InvalidError(f"a value does not fit its place: {error!a}") from None


def show(value: object) -> str:
    """Text from the certificate, escaped so that it cannot pose as the checker's own."""
    return json.dumps(value, default=repr)


# ---- Effort ----
# Whatever can outgrow the file is paid for. Paying can only stop the checker, so no verdict rests on these estimates.

LIMIT = 10**10
TERM = 50  # units for an operation on small fractions
KEPT = 20  # what stays in memory costs so many times as much


class Effort(threading.local):
    left = LIMIT


EFFORT = Effort()


def spend(units: int) -> None:
    EFFORT.left -= units
    if EFFORT.left < 0:
        raise LimitError("the checker reached its limit on effort, so nothing is verified; raise it with --limit")


def cost_of_bits(bits: int) -> int:
    return TERM + (bits * (bits + 2048) >> 15)  # quadratic, as a greatest common divisor is


def cost(x: Number) -> int:
    return x.cost if type(x) is Ratio else cost_of_bits(x.numerator.bit_length() + x.denominator.bit_length())


def kept(vector: dict[Any, Number]) -> dict[Any, Number]:
    spend(KEPT * sum(map(cost, vector.values()), TERM))
    return vector


def products(left: Collection[tuple[Any, Number]], right: Collection[tuple[Any, Number]]) -> Iterator[Any]:
    """Every pair of terms, with the product of their values paid for."""
    spend(len(right) * sum(cost(x) for _, x in left) + len(left) * sum(cost(x) for _, x in right))
    return ((key, other, x * z) for key, x in left for other, z in right)


# ---- Numbers ----


def collected(terms: Iterable[tuple[Any, Number]]) -> dict[Any, Number]:
    """Add up the values of equal keys, and drop zeros."""
    sums: dict[Any, Number] = {}
    for key, value in terms:
        sums[key] = value = sums[key] + value if key in sums else value
        spend(units if (units := cost(value)) * len(sums) < 10**8 else KEPT * units)
    return {key: value for key, value in sums.items() if value}


def total(values: Iterable[Number]) -> Number:
    return collected((None, x) for x in values).get(None, 0)


def cost_of_terms(terms: Polynomial) -> int:
    return sum(len(names) + cost(c) for names, c in terms.items())


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    spend(KEPT // 2 * (len(right) * cost_of_terms(left) + len(left) * cost_of_terms(right)))
    return collected((tuple(sorted(m + n)), a * b) for m, a in left.items() for n, b in right.items())


class Ratio:
    """A sum of polynomials over polynomials, by denominator. It is zero iff it is falsy; `==` is never used on it."""

    def __init__(self, parts: Iterable[tuple[Polynomial, Polynomial]]) -> None:
        sums: dict[Any, list[Any]] = defaultdict(list)
        self.cost = TERM
        for top, bottom in parts:
            need(bottom, "a division by zero")
            spend(2 * (units := cost_of_terms(top) + cost_of_terms(bottom)))
            self.cost += units
            sums[frozenset(bottom.items())] += top.items()
        self.parts = [(top, dict(bottom)) for bottom, terms in sums.items() if (top := collected(terms))]

    def __add__(self, other: Number) -> Ratio:
        return Ratio(self.parts + parts_of(other))

    def __mul__(self, other: Number) -> Ratio:
        return Ratio((times(a, c), times(b, d)) for a, b in self.parts for c, d in parts_of(other))

    __radd__, __rmul__ = __add__, __mul__

    def __bool__(self) -> bool:
        top: Polynomial = {}
        bottom = UNIT
        for a, b in self.parts:
            key = min(b)
            if times(b, {(): (scale := a.get(key, 0) / b[key])}) == a:  # a constant, which needs no denominator
                a, b = {(): scale}, UNIT
            top, bottom = collected([*times(top, b).items(), *times(a, bottom).items()]), times(bottom, b)
        return bool(top)


UNIT: Polynomial = {(): Fraction(1)}


def parts_of(number: Number) -> list[tuple[Polynomial, Polynomial]]:
    return number.parts if isinstance(number, Ratio) else [({(): Fraction(number)}, UNIT)]


def value_at(number: Number, point: Mapping[str, Any]) -> Fraction:
    def term(names: tuple[str, ...], c: Fraction) -> Fraction:
        powers = [(point[name], k) for name, k in Counter(names).items()]
        bits = sum(k * (x.numerator.bit_length() + x.denominator.bit_length()) for x, k in powers)
        spend(TERM * len(names) + cost_of_bits(bits))
        return math.prod((x**k for x, k in powers), start=c)

    def value(terms: Polynomial) -> Fraction:
        return Fraction(total(itertools.starmap(term, terms.items())))

    return Fraction(total(value(a) / value(b) for a, b in number.parts) if isinstance(number, Ratio) else number)


def equal(left: Number, right: Number) -> bool:
    return not total([left, right * -1])


def rational(text: Any) -> Fraction:
    need(isinstance(text, str) and re.fullmatch("-?[0-9]+(/0*[1-9][0-9]*)?", text), f"{show(text)} is no fraction")
    spend(cost_of_bits(4 * len(text)))
    return Fraction(*(int(Decimal(part)) for part in text.split("/")))  # int() alone stops at 4300 digits


def polynomial(text: str, parameters: Collection[str]) -> Polynomial:
    """Expanded form only, as in `1 - 2/3*p*q**2`."""
    terms = []
    for term in text.replace(" - ", " + -").split(" + "):
        coefficient, names = Fraction(-1 if term.startswith("-") else 1), []
        for factor in term.removeprefix("-").replace("**", "^").split("*"):
            power = re.fullmatch(r"([^\W\d]\w*)(?:\^([0-9]{1,4}))?", factor)
            if power:
                need(power[1] in parameters, f"{show(power[1])} is not a parameter")
                spend(TERM * int(power[2] or 1))
                names += [sys.intern(power[1])] * int(power[2] or 1)
            else:
                spend(cost(coefficient := coefficient * rational(factor)))
        terms.append((tuple(sorted(names)), coefficient))
    return collected(terms)


def number(text: Any, parameters: Collection[str], point: Point | None = None) -> Number:
    """With a `point`, the denominator as it is written may not vanish there."""
    need(isinstance(text, str), f"{show(text)} is not a number written as text")
    if not parameters:
        return rational(text)
    quotient = re.fullmatch(r"\(([^()]*)\)/\(([^()]*)\)", text)
    top, bottom = quotient.groups() if quotient else (text, "1")
    denominator = polynomial(bottom, parameters)
    need(not point or value_at(Ratio([(denominator, UNIT)]), point), f"the point is a pole of {show(text)}")
    return Ratio([(polynomial(top, parameters), denominator)])


# ---- Reading ----


def items(value: Any, what: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        raise InvalidError(f"malformed {what}: {show(value)[:60]}")
    return value


def fields(value: Any, what: str, required: str, optional: str = "") -> None:
    need(isinstance(value, dict), f"{what} is not an object")
    for key in required.split():
        need(key in value, f"{what} lacks {key!r}")
    for key in value:
        need(key in f"{required} {optional}".split(), f"{what} has the unknown key {show(key)}")


def whole(value: Any, what: str, below: float = math.inf) -> int:
    if type(value) is not int or not 0 <= value < below:
        raise InvalidError(f"{show(value)} is not {what}")
    return value


def names(values: Any, what: str) -> dict[str, int]:
    need(all(isinstance(name, str) for name in items(values, what)), f"{what} are not all text")
    need(len(set(values)) == len(values), f"two {what} have the same name")
    return {name: i for i, name in enumerate(values)}


def output(value: Any) -> Output:
    observation, reward = (value, "0") if isinstance(value, str) else items(value, "output", 2)
    return sys.intern(observation), "0" if reward == "0" else lowest_terms(rational(reward))


def lowest_terms(x: Fraction) -> str:
    """Names are interned, so that a long one is compared as fast as a short one."""
    return sys.intern(f"{x.numerator:x}/{x.denominator:x}") if x else "0"


# ---- Steps that are left to a solver ----


class Doubts:
    """What the proof does not show, as a query rebuilt from the models. The claim holds if it is unsatisfiable."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.admissible: list[tuple[Number, str, Number]] = []
        self.failures: list[Sequence[Collection[Number] | System]] = []
        self.formulas: list[str] = []

    def admit(self, left: Number, relation: str, right: Number, point: Point, problem: str) -> None:
        if isinstance(left, Ratio) or isinstance(right, Ratio):
            self.admissible.append((left, relation, right))
        need(RELATIONS[relation](value_at(left, point), value_at(right, point)), problem)

    def unless_zero(self, cases: Sequence[Collection[Number] | System]) -> None:
        """The claim holds at the admissible points where, in some case, all the numbers or all words' values vanish."""
        need(self.names, "only a claim about parameters may be left to a solver")
        self.failures.append(cases)

    def query(self) -> str:
        """It can be large, so it is built only when asked for."""
        unknowns = {name: f"p{i}" for i, name in enumerate(sorted(self.names))}

        def term(number: Number) -> str:
            def written(terms: Polynomial) -> str:
                spend(KEPT * cost_of_terms(terms))
                return nest(
                    "+", [nest("*", [smt_number(c), *map(unknowns.get, names)]) for names, c in terms.items()], "0"
                )

            return nest(
                "+", [written(a) if b == UNIT else f"(/ {written(a)} {written(b)})" for a, b in parts_of(number)], "0"
            )

        def fails(case: Collection[Number] | System) -> str:
            numbers = word_values(case) if isinstance(case, System) else case
            return nest("or", [f"(distinct {term(x)} 0)" for x in numbers], "false")

        formulas = list(self.formulas)
        if self.failures:
            region = [
                f"(distinct {term(Ratio([(b, UNIT)]))} 0)"
                for x, _, z in self.admissible
                for _, b in parts_of(x) + parts_of(z)
                if b != UNIT
            ]
            region += [f"({SMT_RELATIONS.get(sign, sign)} {term(x)} {term(z)})" for x, sign, z in self.admissible]
            broken = [nest("and", list(map(fails, cases)), "true") for cases in self.failures]
            formulas.append(nest("and", [*dict.fromkeys(region), nest("or", broken)]))
        lines = [
            f"(declare-const {name} Real)" for name in sorted(set(re.findall(r"\b[pht][0-9_]+\b", " ".join(formulas))))
        ]
        lines += [f"; {unknown} is {show(name)}" for name, unknown in unknowns.items()]
        return "\n".join(["(set-logic QF_NRA)", *lines, f"(assert {nest('or', formulas)})", "(check-sat)", ""])


SMT_RELATIONS = {"==": "=", "!=": "distinct"}


def nest(operation: str, terms: Sequence[Any], neutral: str = "") -> str:
    return f"({operation} {' '.join(terms)})" if len(terms) > 1 else terms[0] if terms else neutral


def smt_number(value: Fraction) -> str:
    size = f"(/ {Decimal(abs(value.numerator))} {Decimal(value.denominator)})"
    return f"(- {size})" if value < 0 else size


# ---- Models ----


class Model:
    """A model of any kind, as a weighted automaton whose states are numbered from `first`.

    It is verified to be valid for all parameters and to admit `point`.
    """

    def __init__(self, document: Any, source: Any, first: int, point: Point, doubts: Doubts) -> None:
        self.kind, self.first, self.point, self.doubts = document["format"], first, point, doubts
        self.document, self.source = document, source
        need(self.kind in (TRANSDUCER, GENERALISED, TABLE), f"unknown model format {show(self.kind)}")
        own = (
            "horizon entries"
            if self.kind == TABLE
            else "states initial transitions" + " final" * (self.kind == GENERALISED)
        )
        fields(document, "a model", f"format actions outputs {own}", "name parameters assume discount reset")
        self.actions = dict.fromkeys(map(sys.intern, names(document["actions"], "actions")))
        self.outputs = {output(value) for value in items(document["outputs"], "outputs")}
        self.parameters = names(document.get("parameters", []), "parameters")
        need(self.actions, "a model needs an action")
        need(all(name in point for name in self.parameters), "the point does not fix every parameter")
        doubts.names.update(self.parameters)
        for condition in items(document.get("assume", []), "assumptions"):
            left, relation, right = items(re.split(" (<|<=|==|!=|>=|>) ", condition), "assumption", 3)
            doubts.admit(
                number(left, self.parameters, point),
                relation,
                number(right, self.parameters, point),
                point,
                f"the point breaks the assumption {show(condition)}",
            )

        @functools.cache
        def weight(text: str) -> Number:
            value = number(text, self.parameters, point)
            relation, bound = ("==", value) if self.kind == GENERALISED else (">=", Fraction(0))
            doubts.admit(value, relation, bound, point, f"the probability {show(text)} is negative")
            return value

        self.rows: dict[int, Row] = {}
        self.length: float = math.inf
        self.start, self.final = (self.read_table if self.kind == TABLE else self.read_machine)(document, weight)
        if "reset" in document:
            need(self.kind == TRANSDUCER, "only a transducer has a reset step")
            reset = self.state(document["reset"])
            laws = by_letter({(a, (y, t)): p for ((a, y), t), p in self.rows[reset].items()}).values()
            first_law = next(iter(laws))
            same = all(equal(p, law.get(step, 0)) for law in laws for step, p in first_law.items())
            need(same and set(self.start) == {reset}, "the reset is not the whole start, or depends on the action")
        unexplored = items(source.get("unexplored", []), "unexplored states")
        need(self.kind == TRANSDUCER or not unexplored, "only a transducer may be listed in part")
        self.unexplored = set(map(self.state, unexplored))

    @functools.cached_property
    def at_point(self) -> Model:
        return self.mapped(lambda x: value_at(x, self.point)) if self.parameters else self

    def letter(self, action: Any, value: Any) -> Letter:
        if action not in self.actions or (shown := output(value)) not in self.outputs:
            raise InvalidError(f"unknown action or output in {show([action, value])}")
        return sys.intern(action), shown

    def state(self, name: Any) -> int:
        if name not in self.names:
            raise InvalidError(f"unknown state {show(name)}")
        return self.first + self.names[name]

    def sums_to_one(self, excesses: Iterable[Number], problem: str) -> None:
        """A sum that is 1 only under the assumptions is left to a solver."""
        for excess in filter(None, excesses):
            need(isinstance(excess, Ratio) and not value_at(excess, self.point), problem)
            self.doubts.unless_zero([[excess]])

    def read_machine(self, document: Any, weight: Callable[[str], Number]) -> tuple[Vector, Vector]:
        self.names = names(document["states"], "states")
        branches: dict[int, list[Any]] = {self.state(name): [] for name in self.names}
        for transition in items(document["transitions"], "transitions"):
            source, action, value, target, text = items(transition, "transition", 5)
            branches[self.state(source)].append(((self.letter(action, value), self.state(target)), weight(text)))
        self.rows = {state: collected(row) for state, row in branches.items()}
        start, final = (
            collected((self.state(name), weight(text)) for name, text in vector.items())
            for vector in (document["initial"], document.get("final", dict.fromkeys(self.names, "1")))
        )
        if self.kind == TRANSDUCER:
            for name, row in zip(self.names, self.rows.values(), strict=True):
                excess = collected([*((key[0][0], p) for key, p in row.items()), *((a, -1) for a in self.actions)])
                if excess:
                    self.sums_to_one(excess.values(), f"the probabilities of state {show(name)} do not sum to 1")
            self.sums_to_one([total([*start.values(), -1])], "the start probabilities do not sum to 1")
        return start, final

    def read_table(self, document: Any, weight: Callable[[str], Number]) -> tuple[Vector, Vector]:
        """A state for each prefix. A short word is taken to go on with the least action."""
        self.length = whole(document["horizon"], "a horizon") + 1
        self.entries: list[tuple[list[Letter], Number]] = []
        following: dict[tuple[int, Letter], int] = {}
        self.rows, final, least = {self.first: {}}, list[Any](), min(self.actions)
        for entry in items(document["entries"], "entries"):
            actions, outputs, text = items(entry, "entry", 3)
            word = list(map(self.letter, items(actions, "word", self.length), items(outputs, "word", self.length)))
            self.entries.append((word, p := weight(text)))
            path = [self.first]
            for letter in word:
                state = following.setdefault((path[-1], letter), self.first + len(self.rows))
                self.rows[path[-1]][letter, state] = Fraction(1)
                self.rows.setdefault(state, {})
                path.append(state)
            padded = max((t + 1 for t, action in enumerate(actions) if action != least), default=0)
            final += ((state, p) for state in path[padded:])
        masses = collected((tuple(action for action, _ in word), p) for word, p in self.entries)
        complete = masses and len(masses) == len(self.actions) ** self.length
        need(complete, "the table lacks a word of actions")
        self.sums_to_one([mass + -1 for mass in masses.values()], "the table's laws do not sum to 1")
        return {self.first: Fraction(1)}, collected(final)

    @functools.cached_property
    def moves(self) -> dict[int, Row]:
        """The rows with outputs summed out."""
        return {s: collected(((letter[0], t), p) for (letter, t), p in row.items()) for s, row in self.rows.items()}

    @functools.cached_property
    def steps(self) -> dict[Letter, dict[int, list[tuple[int, Number]]]]:
        """The rows by letter. Each step is also listed under its action with any output."""
        steps: dict[Letter, dict[int, list[tuple[int, Number]]]] = defaultdict(lambda: defaultdict(list))
        for state, row in self.rows.items():
            for ((action, shown), target), p in row.items():
                for letter in (action, shown), (action, None):
                    steps[letter][state].append((target, p))
        return steps

    @functools.cached_property
    def reachable(self) -> set[int]:
        return closure(self.start, lambda state: (target for _, target in self.rows[state]))

    def word(self, steps: Any) -> list[Letter]:
        pairs = [items(step, "step", 2) for step in items(steps, "word")]
        need(all(action in self.actions for action, _ in pairs), "a word has an unknown action")
        need(len(pairs) <= self.length, "a word is longer than the table")
        return [(sys.intern(action), None if value is None else output(value)) for action, value in pairs]

    def after(self, vector: Vector, word: Iterable[Letter], prime: int = 0) -> Vector:
        """With a `prime`, for weights that are residues modulo it."""
        for letter in word:
            spend(TERM + 5 * len(vector))
            steps = self.steps.get(letter, {})
            vector = collected((t, x * p) for s, x in vector.items() for t, p in steps.get(s, ()))
            vector = {s: x % prime for s, x in vector.items()} if prime else vector
        return vector

    def value(self, word: Iterable[Letter]) -> Number:
        return dot(self.after(self.start, word), self.final)

    def modulo(self, prime: Any) -> Model:
        """Weights at the point, modulo `prime`. What is not zero there is not zero."""
        need(whole(prime, "a modulus below 2**256", 2**256) > 1, "the modulus is too small")
        return self.at_point.mapped(lambda x: x.numerator * pow(x.denominator, -1, prime) % prime)

    def mapped(self, function: Callable[[Number], Number]) -> Model:
        start, final, *rows = (
            collected((key, function(x)) for key, x in vector.items())
            for vector in (self.start, self.final, *self.rows.values())
        )
        return self.having(start, final, dict(zip(self.rows, rows, strict=True)))

    def transposed(self) -> Model:
        rows: dict[int, Row] = {state: {} for state in self.rows}
        for state, row in self.rows.items():
            for (letter, target), p in row.items():
                rows[target][letter, state] = p
        return self.having(self.final, self.start, rows)

    def having(self, start: Vector, final: Vector, rows: dict[int, Row]) -> Model:
        model = copy.copy(self)
        vars(model).update(start=start, final=final, rows=rows)
        for cached in ("moves", "steps", "reachable", "at_point"):
            vars(model).pop(cached, None)
        return model


RELATIONS = {"<": op.lt, "<=": op.le, "==": op.eq, "!=": op.ne, ">=": op.ge, ">": op.gt}


def dot(left: Vector, right: Vector) -> Number:
    spend(TERM + 5 * len(left))
    return total(x * right[state] for state, x in left.items() if state in right)


def closure(start: Iterable[State], successors: Callable[[State], Iterable[State]]) -> set[State]:
    found = set(start)
    for state in (queue := list(found)):
        spend(TERM + 2 * len(targets := set(successors(state))))
        queue += (fresh := targets - found)
        found |= fresh
    return found


def is_function(pairs: Iterable[tuple[Any, Any]]) -> bool:
    found: dict[Any, Any] = {}
    for key, value in pairs:
        if key not in found:
            spend(KEPT * TERM)
        if found.setdefault(key, value) != value:
            return False
    return True


# ---- Rules ----


class System(NamedTuple):
    """A weighted automaton whose rows are computed on demand."""

    start: Vector
    row: Callable[[State], Iterable[tuple[tuple[Any, State], Number]]]
    final: Callable[[State], Number]


def difference(left: Model, right: Model) -> System:
    """Both models side by side, with the right one's start negated."""
    need(set(left.actions) == set(right.actions), "the models have different actions")
    rows, final = left.rows | right.rows, left.final | right.final
    start = left.start | {state: p * -1 for state, p in right.start.items()}
    return System(start, lambda state: rows[state].items(), lambda state: final.get(state, 0))


def clocked(system: System, length: float) -> System:
    """The states are (steps taken, state)."""
    return System(
        {(0, state): p for state, p in system.start.items()},
        lambda s: (((letter, (s[0] + 1, t)), p) for (letter, t), p in (system.row(s[1]) if s[0] != length else ())),
        lambda s: system.final(s[1]),
    )


def vanishes(system: System, mixtures: dict[State, Vector]) -> None:
    """Every word has value zero: each listed state behaves as its mixture of unlisted ones, and so the start cancels.

    The vectors (state - mixture) then span a subspace that holds the start, is closed under every letter, and has value
    zero throughout.
    """
    for problem, _ in discrepancies(system, mixtures):
        raise InvalidError(problem)


def discrepancies(system: System, mixtures: dict[State, Vector]) -> Iterator[tuple[str, Number]]:
    def rewritten(row: Iterable[tuple[tuple[Any, State], Number]]) -> Row:
        return collected(
            ((letter, part), p if t not in mixtures else p * share)
            for (letter, t), p in row
            for part, share in (mixtures.get(t, {t: 1}) or {t: 0}).items()  # a zero term, so that it is paid for
        )

    row_of = functools.cache(lambda state: kept(rewritten(system.row(state))))
    for state, mixture in mixtures.items():
        need(not any(part in mixtures for part in mixture), f"the mixture of state {state} has a listed state in it")
        if gap := total(share * system.final(part) for part, share in [*mixture.items(), (state, -1)]):
            yield f"the mixture of state {state} does not sum to the state's own weight", gap
    for state, mixture in mixtures.items():
        parts = ((key, p * share) for part, share in mixture.items() for key, p in row_of(part).items())
        own = ((key, p * -1) for key, p in rewritten(system.row(state)).items())
        for gap in collected(itertools.chain(parts, own)).values():
            yield f"state {state} does not behave as the states that stand for it", gap
    for gap in rewritten(((None, state), p) for state, p in system.start.items()).values():
        yield "the proof does not cancel the start", gap


def is_zero(system: System, proof: Proof, models: Sequence[Model], derived: bool = False) -> None:
    """By the proof's mixtures. If those are null, it is left to a solver."""
    if proof["mixtures"] is None:
        models[0].doubts.unless_zero([system])
    else:
        vanishes(system, read_mixtures(proof, models, derived))


def word_values(system: System) -> Iterator[Number]:
    """Numbers that vanish together exactly where every word's value does.

    Words shorter than the number of states suffice, and of those, only ones whose vectors are no rational combination
    of earlier ones.
    """
    row = functools.cache(lambda state: kept(collected(system.row(state))))
    basis: dict[Any, dict[Any, Fraction]] = {}
    layer = [system.start]
    for _ in range(len(closure(system.start, lambda state: (key[1] for key in row(state))))):
        previous, layer = layer, []
        for vector in previous:
            rest = collected(
                ((s, frozenset(b.items()), m), c)
                for s, x in vector.items()
                for a, b in parts_of(x)
                for m, c in a.items()
            )
            spend(5 * len(basis))
            for pivot, other in basis.items():
                if scale := rest.get(pivot):
                    rest = collected([*rest.items(), *((key, -scale * c) for key, c in other.items())])
            if rest:
                pivot = next(iter(rest))
                basis[pivot] = kept(collected((key, c / rest[pivot]) for key, c in rest.items()))
                yield total(x * system.final(state) for state, x in vector.items())
                layer += by_letter(
                    kept(collected((key, x * p) for s, x in vector.items() for key, p in row(s).items()))
                ).values()


def by_letter(row: Row) -> dict[Any, Vector]:
    vectors: dict[Any, Vector] = defaultdict(dict)
    for (letter, state), x in row.items():
        vectors[letter][state] = x
    return vectors


def read_mixtures(proof: Proof, models: Sequence[Model], derived: bool = False) -> dict[State, Vector]:
    size, parameters = sum(len(model.rows) for model in models), {name for m in models for name in m.parameters}

    def state(value: Any) -> State:
        if derived:
            small = all(type(part) is int and abs(part) < 2**60 for part in items(value, "state"))
            need(small and len(value) <= 4, f"{show(value)} is not a state")
        return tuple(value) if derived else whole(value, "the number of a state", size)

    mixtures = {}
    for entry in items(proof["mixtures"], "mixtures"):
        listed, parts = items(entry, "mixture", 2)
        need(state(listed) not in mixtures, f"state {listed} has two mixtures")
        shares = (items(part, "share", 2) for part in items(parts, "mixture"))
        mixtures[state(listed)] = collected((state(part), number(share, parameters)) for part, share in shares)
    return mixtures


def read_blocks(proof: Proof, size: int) -> dict[State, Vector]:
    """A partition is stable iff each state behaves as the first of its block. Unlisted states are blocks of one."""
    blocks = [items(block, "block") for block in items(proof["blocks"], "blocks")]
    members = [whole(state, "the number of a state", size) for block in blocks for state in block]
    need(len(set(members)) == len(members), "a state is listed twice")
    return {state: {block[0]: 1} for block in blocks for state in block[1:]}


def split(proof: Proof, rows: dict[int, Row]) -> dict[int, int]:
    """The block of each state in `order` after the splits. Bisimilar states are never parted.

    That holds by induction: a union of blocks is a union of bisimulation classes, so bisimilar states enter it with
    equal probability under each letter.
    """
    order = [whole(state, "the number of a state") for state in items(proof["order"], "order")]
    block, sizes = dict.fromkeys(order, 0), [len(order)]
    need(len(block) == len(order), "a state is listed twice")
    entering = defaultdict(list)
    for state in order:
        for (letter, target), p in rows[state].items():
            need(target in block, f"the order lacks state {target}, which state {state} leads to")
            entering[target].append(((state, letter), p))
    for i, splitter in enumerate(items(proof["splitters"], "splitters")):
        low, high = (whole(end, "a place in the order") for end in items(splitter, "splitter", 2))
        spend(TERM // 2 * len(members := order[low:high]))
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


def images(model: Model, words: Any, prime: int, backwards: bool = False) -> Iterator[Vector]:
    """The start after each word, or else each word's value from every state, for weights that are residues."""
    model = model.transposed() if backwards else model
    known: dict[tuple[Letter, ...], Vector] = {(): model.start}
    for steps in items(words, "words"):
        word = tuple(model.word(steps)[:: -1 if backwards else 1])
        prefix = word[:-1] if word[:-1] in known else ()
        yield known.setdefault(word, model.after(known[prefix], word[len(prefix) :], prime))
        spend(4 * TERM * len(known[word]))


def independent(vectors: Iterable[Vector], prime: int) -> int:
    """The vectors are independent modulo `prime`, and so exactly. Returns their number.

    This is Gaussian elimination with each row held as the digits of one integer, so that adding rows is one operation.
    Nothing carries: a digit starts below `prime`, and gains less than prime**2 from each of fewer than 2**32 rows.
    """
    size = prime.bit_length() // 4 + 5  # of a digit, in bytes
    places: dict[State, None] = {}
    basis: dict[int, int] = {}  # the place of a row's leading digit, which is 1 -> its other digits

    def row(digits: Iterable[int]) -> int:
        return int.from_bytes(b"".join((x % prime).to_bytes(size, "little") for x in digits), "little")

    for vector in vectors:
        places |= dict.fromkeys(vector)
        spend(4 * size * len(places))
        rest = row(vector.get(state, 0) for state in places)
        while True:
            need(rest, "the words do not give independent vectors")
            place = (rest.bit_length() - 1) // (8 * size)
            spend(TERM + place * size * size // 512)
            lead = rest >> 8 * size * place
            rest ^= lead << 8 * size * place
            if place in basis:
                rest += -lead % prime * basis[place]
            elif lead % prime:
                break
        inverse = pow(lead, -1, prime)  # it exists only for a unit, so `prime` need not be trusted
        data = rest.to_bytes(size * place, "little")
        basis[place] = row(inverse * int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))
    return len(basis)


# ---- Claims ----


class Claim(NamedTuple):
    prove: Callable[..., str]
    """Takes the claim's name, the proof and the models. Returns what it established."""
    kinds: Sequence[Collection[str]]
    keys: str
    optional: str


CLAIMS: dict[str, Claim] = {}
ORDINARY, MACHINE, ANY = [TRANSDUCER], [TRANSDUCER, GENERALISED], [TRANSDUCER, GENERALISED, TABLE]


def proves(claims: str, kinds: Sequence[Collection[str]], keys: str = "", optional: str = "") -> Callable[..., Any]:
    """A claim that begins with "not-" or "infinite-" is about the certificate's point; any other, about all points."""

    def register(prove: Callable[..., str]) -> Callable[..., str]:
        CLAIMS.update(dict.fromkeys(claims.split(), Claim(prove, kinds, keys, optional)))
        return prove

    return register


def and_there(model: Model) -> str:
    """What follows is shown only at the point, and what went before for all parameters."""
    if not model.point:
        return ", and"
    at = show({name: str(x) for name, x in model.point.items()})
    return f", for all admissible parameters; but only at the parameters {at} is it shown that"


def measure(*models: Model) -> str:
    return "weight" if any(model.kind == GENERALISED for model in models) else "probability"


def steps(count: float, *models: Model) -> str:
    """So many steps in words, and whether a reset is among them."""

    def reset(model: Model) -> str:
        if "reset" in model.document:
            return "the first step is the reset"
        return "the reset step is left out" if model.source.get("no_first_observation") else "there is no reset step"

    left, right = reset(models[0]), reset(models[-1])
    note = left if left == right else f"in the left model {left}, and in the right one {right}"
    return f"{count} step{'' if count == 1 else 's'} ({note})"


def listed_steps(model: Model) -> float:
    """For how many steps no run needs the row of an unexplored state."""
    layer, seen, count = set(model.start), set(model.start), 0
    while layer and layer.isdisjoint(model.unexplored):
        layer = {target for state in layer for _, target in model.rows[state]} - seen
        seen |= layer
        count += 1
    return count if layer else math.inf


def lists_word(model: Model, word: Sequence[Letter]) -> bool:
    vector = model.start
    for letter in word:
        if not model.unexplored.isdisjoint(vector):
            return False
        vector = model.after(vector, [letter])
    return True


def need_listed(claim: str, proof: Proof, models: Sequence[Model]) -> None:
    """The rows of unexplored states are placeholders, so the claim may not depend on them."""
    if claim.startswith("not-equivalent"):
        listed = all(lists_word(model, model.word(proof["word"])) for model in models)
    else:
        bounded = re.fullmatch("equivalent-through|(not-)?(distance|risk|carried-risk)(-at-most)?", claim)
        need(bounded, "this claim needs models that are listed whole")
        length = min(proof.get("horizon", math.inf), *(model.length for model in models))
        listed = all(listed_steps(model) >= length for model in models)
    need(listed, "the claim depends on a state that is not explored")


def both(claims: str) -> str:
    return f"{claims} {negated(claims)}"


def negated(claims: str) -> str:
    return " ".join(f"not-{claim}" for claim in claims.split())


@proves("equivalent", [MACHINE, MACHINE], "mixtures")
def equivalent(claim: str, proof: Proof, left: Model, right: Model) -> str:
    need(claim == "equivalent" or proof["mixtures"] is not None, "a construction may not be left to a solver")
    is_zero(difference(left, right), proof, [left, right])
    return f"the two models give every word the same {measure(left, right)}"


def common_length(proof: Proof, *models: Model) -> float:
    length = min(model.length for model in models)
    if "horizon" in proof:
        length = min(length, whole(proof["horizon"], "a horizon"))
    for model in models:
        need(
            model.length in (length, math.inf) or not table_gaps("anticipation-free", model),
            "the longer table anticipates",
        )
    return length


@proves("equivalent-through", [ANY, ANY], "mixtures", "horizon timed")
def equivalent_through(claim: str, proof: Proof, left: Model, right: Model) -> str:
    length, timed, system = common_length(proof, left, right), proof.get("timed", True), difference(left, right)
    need(length < math.inf, "there is no horizon, and neither model is a table")
    need(timed is True or (timed is False and "horizon" in proof), "timed is true, or false beside a horizon")
    is_zero(clocked(system, length) if timed else system, proof, [left, right], derived=timed)
    return f"the two models give the same {measure(left, right)} to every word of at most {steps(length, left, right)}"


@proves("not-equivalent not-equivalent-through", [ANY, ANY], "word left right", "horizon")
def word_differs(claim: str, proof: Proof, left: Model, right: Model) -> str:
    difference(left, right)
    length, noun = common_length(proof, left, right), measure(left, right)
    need(claim.endswith("through") == (length < math.inf), "the claim and the proof disagree about a horizon")
    need(len(proof["word"]) <= length, "the word is longer than the horizon")
    for side, model in (("left", left), ("right", right)):
        need(
            model.value(model.word(proof["word"])) == rational(proof[side]),
            f"the {side} model gives the word another {noun}",
        )
    need(rational(proof["left"]) != rational(proof["right"]), f"both models give the word the same {noun}")
    word = f"the word {show(proof['word'])} of {steps(len(proof['word']), left, right)}"
    return f"{word} has {noun} {show(proof['left'])} and {show(proof['right'])}"


@proves("bisimilar", [ORDINARY, ORDINARY], "blocks", "cases")
def bisimilar(claim: str, proof: Proof, left: Model, right: Model) -> str:
    system, size = difference(left, right), len(left.rows) + len(right.rows)
    if proof["blocks"] is None and claim == "bisimilar":
        partitions = (read_blocks({"blocks": blocks}, size) for blocks in items(proof["cases"], "cases"))
        gaps = (collected(enumerate(gap for _, gap in discrepancies(system, blocks))) for blocks in partitions)
        left.doubts.unless_zero([kept(case).values() for case in gaps])
    else:
        vanishes(system, read_blocks(proof, size))
    return "a bisimulation relates the two starts"


@proves("not-bisimilar", [ORDINARY, ORDINARY], "order splitters")
def not_bisimilar(claim: str, proof: Proof, left: Model, right: Model) -> str:
    block, start = split(proof, left.rows | right.rows), difference(left, right).start
    need(all(state in block for state in start), "the order lacks a start state")
    need(collected((block[state], p) for state, p in start.items()), "the starts put equal mass on every block")
    return "no bisimulation relates the two starts"


def all_apart(model: Model, label: Mapping[int, Any]) -> None:
    need(model.reachable == set(model.rows), "the right model has an unreachable state")
    need(
        len({label[state] for state in model.rows if state in label}) == len(model.rows),
        "two states are not told apart",
    )


@proves("quotient", [ORDINARY, ORDINARY], "blocks order splitters")
def quotient(claim: str, proof: Proof, left: Model, right: Model) -> str:
    bisimilar(claim, proof, left, right)
    all_apart(right.at_point, split(proof, right.at_point.rows))
    return f"the right model is bisimilar to the left{and_there(left)} no such model has fewer states"


@proves("minimal", [MACHINE, MACHINE], "mixtures histories tests prime")
def minimal(claim: str, proof: Proof, left: Model, right: Model) -> str:
    """Histories and tests that each span the right model give a non-singular Hankel minor of its size."""
    equivalent(claim, proof, left, right)
    model, prime = right.modulo(proof["prime"]), proof["prime"]
    forward = independent(images(model, proof["histories"], prime), prime)
    backward = independent(images(model, proof["tests"], prime, backwards=True), prime)
    need(forward == backward == len(right.rows), "the minor is smaller than the right model")
    return f"the two models are equivalent{and_there(left)} the Hankel rank is {forward}, the right one's size"


@proves("canonical-dimension", [MACHINE], "mixtures tests prime")
def canonical_dimension(claim: str, proof: Proof, model: Model) -> str:
    mixtures = read_mixtures(proof, [model])
    vanishes(System({}, lambda s: model.rows[s].items(), lambda s: model.final.get(s, 0)), mixtures)
    residues, prime = model.modulo(proof["prime"]), proof["prime"]
    dimension = independent(images(residues, proof["tests"], prime, backwards=True), prime)
    need(dimension + len(mixtures) == len(model.rows), "the bounds on the dimension do not meet")
    return f"the canonical dimension is at most {dimension}{and_there(model)} it is exactly {dimension}"


@proves(
    "minimal-nonnegative nonnegative-bounds",
    [ORDINARY, ORDINARY],
    "mixtures method lower histories tests",
    "prime",
)
def nonnegative(claim: str, proof: Proof, left: Model, right: Model) -> str:
    """A model with k states makes the probabilities of histories and then tests a sum of k non-negative products."""
    equivalent(claim, proof, left, right)
    lower, method = whole(proof["lower"], "a size"), proof["method"]
    need(claim == "nonnegative-bounds" or lower == len(right.rows), "the bounds do not meet")
    if method == "rank":
        model, prime = left.modulo(proof["prime"]), proof["prime"]
        futures = list(images(model, proof["tests"], prime, backwards=True))
        pasts = list(images(model, proof["histories"], prime))
        if len(futures) == len(model.rows):  # a non-singular square factor keeps the rank of the other
            factors: list[Iterable[Vector]] = [pasts, futures]
        else:
            factors = [(dict(enumerate(dot(x, future) for future in futures)) for x in pasts)]
        need(all(independent(rows, prime) >= lower for rows in factors), "the minor is too small")
    else:
        histories, tests = ([left.word(word) for word in items(proof[key], key)] for key in ("histories", "tests"))
        spend(KEPT * TERM * len(histories) * len(tests))
        matrix = [[left.at_point.value(history + test) for test in tests] for history in histories]
        if method == "fooling-set":
            need(all(matrix[i][i] > 0 for i in range(lower)), "a pair of the fooling set is impossible")
            pairs = itertools.combinations(range(lower), 2)  # only now is `lower` known to be small
            need(all(matrix[i][j] * matrix[j][i] == 0 for i, j in pairs), "one state could serve two pairs")
        else:
            need(
                method == "factorisation" and lower <= min(len(histories), len(tests)),
                "unknown method, or too few words",
            )
            left.doubts.formulas.append(factorisation(matrix, lower - 1))
    fewest = f"the fewest states of an equivalent transducer are from {lower} to {len(right.rows)}"
    return f"the two models are equivalent{and_there(left)} {fewest}"


def factorisation(matrix: list[list[Fraction]], size: int) -> str:
    spend(KEPT * TERM * len(matrix) * len(matrix[0]) * (size + 1))
    parts = []
    for i, j in itertools.product(range(len(matrix)), range(len(matrix[0]))):
        parts += [f"(>= {name}_{k} 0)" for name in (f"h{i}", f"t{j}") for k in range(size)]
        parts.append(
            f"(= {nest('+', [f'(* h{i}_{k} t{j}_{k})' for k in range(size)], '0')} {smt_number(matrix[i][j])})"
        )
    return nest("and", list(dict.fromkeys(parts)))


@proves("valid", [MACHINE, ORDINARY], "mixtures")
def valid(claim: str, proof: Proof, left: Model, right: Model) -> str:
    need(
        not right.parameters or left.document == right.document,
        "the right model might admit fewer points than the left",
    )
    equivalent(claim, proof, left, right)
    return "the left model's values are the probabilities of the right one"


@proves("not-valid", [MACHINE], "runs")
def not_valid(claim: str, proof: Proof, model: Model) -> str:
    if model.value(model.word(proof["runs"][0])) < 0:
        return f"the word {show(proof['runs'][0])} of {steps(len(proof['runs'][0]), model)} has a negative value"
    return str(anticipates("not-anticipation-free", proof, model))


@proves("beliefs epsilon", [ORDINARY, ORDINARY], "mixtures", "order splitters")
def predictor(claim: str, proof: Proof, left: Model, right: Model) -> str:
    equivalent(claim, proof, left, right)
    need(one_path(right, lambda state: state), "the history does not determine the right model's state")
    general = f"the two models are equivalent, with the right one's state fixed by the history{and_there(left)}"
    if claim == "epsilon":
        all_apart(right.at_point, split(proof, right.at_point.rows))
        return f"{general} the right model is the left one's epsilon-transducer, of size {len(right.rows)}"
    beliefs = read_mixtures(proof, [left, right])
    need(set(beliefs) == set(right.rows), "the mixtures are not the right model's states")
    values = {
        s: frozenset(collected((t, value_at(x, left.point)) for t, x in b.items()).items()) for s, b in beliefs.items()
    }
    all_apart(right.at_point, values)
    return f"{general} the right model is the left one's belief transducer, of size {len(right.rows)}"


@proves("infinite-beliefs infinite-epsilon", [ORDINARY], "history loop period prime", "test state")
def pumping(claim: str, proof: Proof, model: Model) -> str:
    """Beliefs converge along an aperiodic power of the loop. If finitely many, they would be constant by now."""
    history, loop, period = model.word(proof["history"]), model.word(proof["loop"]), whole(proof["period"], "a period")
    need(all(shown is not None for _, shown in history + loop), "the history leaves an output open")
    successors = functools.cache(lambda state: kept(model.after({state: 1}, loop)).keys())
    states, predecessors, seen = closure(model.after(model.start, history), successors), defaultdict(list), set[int]()
    spend(2 * TERM * (len(loop) + 1) * (len(states) + period))
    for state in states:
        for target in successors(state):
            predecessors[target].append(state)
    for root in (state for state in states if state not in seen):
        level, returning = {root: 0}, closure([root], predecessors.__getitem__)
        for state in (queue := [root]):
            for target in successors(state) & returning:
                queue += [target] * (target not in level)
                level.setdefault(target, level[state] + 1)
        seen |= level.keys()  # the strong component of `root`
        cycles = math.gcd(*(level[s] + 1 - level[t] for s in level for t in successors(s) if t in level))
        need(period % (cycles or 1) == 0, f"the period is no multiple of {cycles}")
    residues, prime = model.modulo(proof["prime"]), proof["prime"]
    settling, further = ((step for _ in range(count) for step in loop) for count in (len(states), period))
    before = residues.after(residues.start, itertools.chain(history, settling), prime)
    later = residues.after(before, further, prime)
    if claim == "infinite-epsilon":
        first, second = (sum(residues.after(x, model.word(proof["test"]), prime).values()) for x in (before, later))
    else:
        first, second = (x.get(whole(proof["state"], "a state"), 0) for x in (before, later))
    need((first * sum(later.values()) - second * sum(before.values())) % prime, "the loop changes nothing")
    things = "laws of the future" if claim == "infinite-epsilon" else "beliefs"
    return f"repeats of {show(proof['loop'])} after {show(proof['history'])} lead to infinitely many {things}"


# ---- Classes ----


def edges(model: Model) -> list[tuple[int, str, Any, int, Number]]:
    return [(s, a, y, t, p) for s in model.reachable for ((a, y), t), p in model.rows[s].items()]


def ignores_action(model: Model, part: int) -> bool:
    """Whether the law of this part of an edge is the same under every action."""
    laws = collected(((edge[0], edge[1], edge[part]), edge[4]) for edge in edges(model))
    return all(equal(p, laws.get((s, other, x), 0)) for (s, _, x), p in laws.items() for other in model.actions)


def factorises(model: Model) -> bool:
    emits = collected(((s, a, y), p) for s, a, y, _, p in edges(model))
    return all(equal(p, emits[s, a, y] * model.moves[s][a, t]) for s, a, y, t, p in edges(model))


def one_path(model: Model, block: Callable[[int], Any]) -> bool:
    """Whether the history determines the block of the state."""
    steps = (((s, a, y), block(t)) for s, a, y, t, _ in edges(model))
    return len(set(map(block, model.start))) == 1 and is_function(steps)


KERNEL_CLASSES: dict[str, Callable[[Model], bool]] = {
    "input-moore": lambda model: ignores_action(model, 2),
    "output-moore": factorises,
    "io-moore": lambda model: ignores_action(model, 2) and factorises(model),
    "action-agnostic": lambda model: ignores_action(model, 3),
    "unifilar": lambda model: is_function(((s, a, y), t) for s, a, y, t, _ in edges(model)),
    "counifilar": lambda model: is_function(((t, a, y), s) for s, a, y, t, _ in edges(model)),
    "action-unifilar": lambda model: is_function(((s, a), t) for s, a, _, t, _ in edges(model)),
    "action-counifilar": lambda model: is_function(((t, a), s) for s, a, _, t, _ in edges(model)),
    "observable": lambda model: one_path(model, lambda state: state),
}


@proves(both(" ".join(KERNEL_CLASSES)), [ORDINARY])
def kernel_class(claim: str, proof: Proof, model: Model) -> str:
    name = claim.removeprefix("not-")
    need(KERNEL_CLASSES[name](model) == (name == claim), "the kernel says otherwise")
    return f"on its reachable states, the model is {claim.replace('not-', 'not ')}"


@proves("predictive", [ORDINARY], "blocks")
def predictive(claim: str, proof: Proof, model: Model) -> str:
    mixtures = read_blocks(proof, len(model.rows))
    vanishes(System({}, lambda state: model.rows[state].items(), lambda state: 1), mixtures)
    need(one_path(model, lambda state: min(mixtures.get(state, [state]))), "a history leaves two blocks possible")
    return "the states that a history leaves possible are bisimilar"


@proves("not-predictive", [ORDINARY], "order splitters")
def not_predictive(claim: str, proof: Proof, model: Model) -> str:
    need(not one_path(model, split(proof, model.rows).__getitem__), "each history leaves one block possible")
    return "a history leaves states possible that are not bisimilar"


REMEMBERED: dict[str, Callable[[Letter], Any]] = {
    "memoryless": lambda letter: (None, None),
    "fully-observable": lambda letter: letter,
    "last-output-is-state": lambda letter: (None, letter[1]),
}
DEPENDS_ON = {
    "memoryless": "its own action",
    "fully-observable": "the action and output before it",
    "last-output-is-state": "its own action and the output before it",
}


@proves(" ".join(REMEMBERED), [ORDINARY], "chain mixtures")
def markov(claim: str, proof: Proof, model: Model) -> str:
    """The model equals a chain whose state is what the class may remember. States are (0, state) and (1, entry)."""
    memories, laws = {}, []
    for i, entry in enumerate(items(proof["chain"], "chain")):
        (action, value), law = items(entry, "entry", 2)
        memories[action, None if value is None else output(value)] = i
        laws.append(collected((model.letter(a, y), number(p, model.parameters)) for a, y, p in law))
        same = all(equal(p, laws[-1].get((b, y), 0)) for (_, y), p in laws[-1].items() for b in model.actions)
        need(same or claim != "fully-observable", "an output depends on its own action")

    def row(state: State) -> Iterable[Any]:
        if state[0] == 0:
            return (((letter, (0, t)), p) for (letter, t), p in model.rows[state[1]].items())
        law = laws[state[1]] if state[1] >= 0 else {}
        return (((letter, (1, memories.get(REMEMBERED[claim](letter), -1))), p) for letter, p in law.items())

    start = {(0, state): p for state, p in model.start.items()} | {(1, memories[None, None]): -1}
    vanishes(System(start, row, lambda state: 1), read_mixtures(proof, [model], derived=True))
    return f"each output depends on {DEPENDS_ON[claim]} alone"


@proves(negated(" ".join(REMEMBERED)), [ORDINARY], "runs")
def not_markov(claim: str, proof: Proof, model: Model) -> str:
    name, (left, right) = claim.removeprefix("not-"), map(model.word, items(proof["runs"], "two runs", 2))
    need(all(shown is not None for _, shown in left + right), "a run leaves an output open")
    memories = {REMEMBERED[name](run[-2]) if len(run) > 1 else (None, None) for run in (left, right)}
    last_steps = {run[-1][1] if name == "fully-observable" else run[-1] for run in (left, right)}
    need(len(memories) == len(last_steps) == 1, "the runs differ in what an output may depend on")
    need(model.value(left) * model.value(right[:-1]) != model.value(right) * model.value(left[:-1]), "the runs agree")
    return f"an output depends on more than {DEPENDS_ON[name]}: compare the last steps of {show(proof['runs'])}"


@proves(both("homomorphism"), [ORDINARY, ORDINARY], "states actions outputs")
def homomorphism(claim: str, proof: Proof, source: Model, target: Model) -> str:
    states = {source.state(old): target.state(new) for old, new in proof["states"].items()}
    outputs = {output(old): output(new) for old, new in items(proof["outputs"], "outputs")}
    need(len(outputs) == len(proof["outputs"]) and outputs.keys() <= source.outputs, "an output is repeated or unknown")
    actions = {action: sys.intern(proof["actions"][action]) for action in source.actions}
    need(set(actions.values()) <= set(target.actions), "an action is mapped to an unknown one")

    def terms() -> Iterator[tuple[Any, Number]]:
        yield from (((None, states[s]), p) for s, p in source.start.items())
        yield from (((None, s), p * -1) for s, p in target.start.items())
        yield from (((s, a, outputs[y], states[t]), p) for s, a, y, t, p in edges(source))
        for s, a in itertools.product(source.reachable, actions):
            spend(5 * len(row := target.rows[states[s]]))
            yield from (((s, a, y, t), p * -1) for ((b, y), t), p in row.items() if b == actions[a])

    need((not collected(terms())) == (claim == "homomorphism"), "the kernels say otherwise")
    verb = "carry" if claim == "homomorphism" else "do not carry"
    maps = f"the maps that change only {show(changes(proof))}"
    return f"{maps} {verb} the left model into the right"


MAPS = ("outputs", "actions", "states")


def changes(maps: Any) -> dict[str, list[Any]]:
    """The pairs [old, new] of each map in which a name does not stay as it is."""
    pairs = {key: maps[key].items() if isinstance(maps[key], dict) else maps[key] for key in MAPS}
    return {key: sorted(([old, new] for old, new in pairs[key] if old != new), key=repr) for key in MAPS}


# ---- Anticipation ----

READINGS = {
    "anticipation-free": "the values are consistent, and outputs never depend on later actions",
    "lookahead-free": "the values of each length add up to 1, and outputs never depend on later actions",
    "post-selected-anticipation-free": "given an ending of total not 0, outputs never depend on later actions",
    "input-moore-interface": "outputs never depend on their own or later actions",
    "reversed-anticipation-free": "outputs never depend on the actions of earlier steps whose outputs are left open",
}
BEFORE, AFTER, MASS, UNIT_MASS, SWITCH = range(5)


def relevant(reading: str, word: Sequence[Letter]) -> tuple[Any, ...]:
    """What the probability of a word's stated outputs may depend on, if there is no anticipation."""
    steps = list(word[::-1] if reading.startswith("reversed") else word)
    while steps and steps[-1][1] is None:
        steps.pop()
    if steps and reading.startswith("input-moore"):
        steps[-1] = "", steps[-1][1]
    return *steps, None if reading == "anticipation-free" else len(word)


def selected(reading: str, proof: Proof, model: Model) -> tuple[Model, str]:
    """The model with the final weights that the claim is about."""
    need(("end" in proof) == reading.startswith("post"), "only post-selection has an ending")
    need(model.kind != TABLE or not reading.startswith(("post", "lookahead")), "a table has no such reading")
    if proof.get("end") is None:
        return model, READINGS[reading]
    final = {model.state(name): 1 for name in items(proof["end"], "end states")}
    return model.having(model.start, final, model.rows), f"{READINGS[reading]} (it ends in {show(proof['end'])})"


@proves(" ".join(READINGS), [ANY], "mixtures", "end")
def no_anticipation(claim: str, proof: Proof, model: Model) -> str:
    model, statement = selected(claim, proof, model)
    if model.kind != TABLE:
        system = post_selected(model) if claim.startswith("post") else switching(claim, model)
        is_zero(system, proof, [model], derived=True)
        return statement
    if gaps := table_gaps(claim, model):
        need(proof["mixtures"] is None, "it anticipates")
        model.doubts.unless_zero([gaps])
    return f"within {steps(model.length, model)}, {statement}"


def table_gaps(reading: str, model: Model) -> list[Number]:
    """The differences between probabilities that are equal if the table does not anticipate."""
    times, gaps = range(length := len(model.entries[0][0])), list[Number]()
    spend(10 * len(model.entries) * length**2)
    for shown in (times[-k:] if reading.startswith("reversed") else times[:k] for k in range(1, length + 1)):
        laws = collected(
            (tuple((a, y if t in shown else None) for t, (a, y) in enumerate(w)), p) for w, p in model.entries
        )
        alike = defaultdict(list)
        for word, p in laws.items():
            alike[relevant(reading, word)].append(p)
        count = len(model.actions) ** (length - len(shown) + reading.startswith("input-moore"))
        for values in alike.values():  # a word that is missing has probability zero
            gaps += values if len(values) < count else filter(None, (total([p, values[0] * -1]) for p in values))
    return gaps


def switching(reading: str, model: Model) -> System:
    """Run, take one step minus another that should change nothing, and run on. Beside that, all outputs add up to 1."""
    before, after = (model.moves, model.rows) if reading.startswith("reversed") else (model.rows, model.moves)
    switch = model.rows if reading.startswith("input-moore") else model.moves

    def row(label: State) -> Iterator[Any]:
        part, state = label
        if part == UNIT_MASS:
            yield from ((((MASS, action), label), 1) for action in model.actions)
        elif part != AFTER or reading != "anticipation-free":
            steps = {BEFORE: before, AFTER: after, MASS: model.moves}[part][state]
            yield from ((((part, letter), (part, t)), p) for (letter, t), p in steps.items())
        if part == BEFORE:
            steps_ = [(*(x if switch is model.rows else (x, None)), t, p) for (x, t), p in switch[state].items()]
            idle = (
                [(None, state, 1)]
                if reading == "anticipation-free"
                else [s[1:] for s in steps_ if s[0] == next(iter(model.actions))]
            )
            yield from ((((SWITCH, a, y), (AFTER, t)), p) for a, y, t, p in steps_)
            yield from ((((SWITCH, a, y), (AFTER, t)), p * -1) for a in model.actions for y, t, p in idle)

    start = {(part, state): p for part in (BEFORE, MASS) for state, p in model.start.items()} | {(UNIT_MASS, 0): -1}
    return System(start, row, lambda s: 0 if s[0] == BEFORE else 1 if s[0] == UNIT_MASS else model.final.get(s[1], 0))


def post_selected(model: Model) -> System:
    """The cross product of two conditional probabilities: a word and its total, under two futures and swapped."""

    def row(label: State) -> Iterator[Any]:
        part, i, j = label
        first = model.rows if part == BEFORE else model.moves
        for (a, k), (b, m), p in products(first[i].items(), model.moves[j].items()):
            if part != BEFORE or a[0] == b:
                letter = (BEFORE, a) if part == BEFORE else (AFTER, a, b) if part == AFTER else (AFTER, b, a)
                yield (letter, (part, k, m)), p
        if part == BEFORE:
            yield from (((SWITCH, (AFTER, i, j)), 1), ((SWITCH, (MASS, i, j)), -1))

    start = collected(((BEFORE, i, j), p) for i, j, p in products(model.start.items(), model.start.items()))
    return System(start, row, lambda s: 0 if s[0] == BEFORE else model.final.get(s[1], 0) * model.final.get(s[2], 0))


@proves(negated(" ".join(READINGS)), [ANY], "runs", "end")
def anticipates(claim: str, proof: Proof, model: Model) -> str:
    reading, runs = claim.removeprefix("not-"), list(map(model.word, items(proof["runs"], "runs")))
    model, statement = selected(reading, proof, model)
    values = [model.value(run) for run in runs]
    if reading.startswith("post"):
        values = [Fraction(x) / model.value((a, None) for a, _ in run) for x, run in zip(values, runs, strict=True)]
    if len(runs) == 1 and all(shown is None for _, shown in runs[0]):
        need(values[0] != 1, "the outputs do add up to 1")
        return f"the values are no interface: those of all outputs do not add up to 1 under {show(proof['runs'][0])}"
    need(len(runs) == 2 and relevant(reading, runs[0]) == relevant(reading, runs[1]), "the runs may rightly differ")
    need(values[0] != values[1], "the runs have the same probability")
    return f"it is false that {statement}: see {show(proof['runs'])}"


# ---- Reversibility ----

REVERSIBLE = "reversible reversible-through one-kernel-reversible one-kernel-reversible-through"


def scope(claim: str, proof: Proof, model: Model) -> tuple[bool, float, str]:
    need(("horizon" in proof) == claim.endswith("through"), "the claim and the proof disagree about a horizon")
    horizon = whole(proof["horizon"], "a horizon") if "horizon" in proof else math.inf
    one_kernel = "one-kernel" in claim
    within = f" through step {horizon}, counted from 0, which is {steps(horizon + 1, model)}"
    return one_kernel, horizon, "reversible" + " with one kernel" * one_kernel + within * ("horizon" in proof)


@proves(REVERSIBLE, [ORDINARY], "method", "horizon ratios mixtures")
def reversible(claim: str, proof: Proof, model: Model) -> str:
    """All words of actions give proportional laws on each set of states that an action can lead to one state."""
    (one_kernel, horizon, statement), method = scope(claim, proof, model), proof["method"]
    need(method not in ("action-agnostic", "timed-ratios") or not one_kernel, "the method gives a kernel for each step")
    if method == "action-agnostic":
        need(ignores_action(model, 3), "the moves depend on the action")
    elif method in ("square", "clocked-square"):
        is_zero(square(model, None if method == "square" else int(horizon), one_kernel), proof, [model], derived=True)
    else:
        need(
            method == "ratios" or (method in ("shared-ratios", "timed-ratios") and horizon < math.inf), "unknown method"
        )
        system = fixed_ratios(model, proof, None if method == "ratios" else int(horizon), method == "timed-ratios")
        vanishes(system, read_mixtures(proof, [model], derived=True))
    return f"the model is {statement}"


def advanced(model: Model, horizon: int | None, time: int, state: int) -> list[Any]:
    """The moves of (time, state). Without a horizon, the time stays 0."""
    spend(TERM * len(model.moves[state]))
    steps = model.moves[state].items() if time != horizon else ()
    return [((action, (0 if horizon is None else time + 1, t)), p) for (action, t), p in steps]


def square(model: Model, horizon: int | None, one_kernel: bool) -> System:
    """Two words of actions side by side, and a last letter for each minor of their two laws that must vanish."""

    def row(label: State) -> Iterator[Any]:
        if label == (-1, -1):
            return
        left, right, i, j = (
            advanced(model, horizon, *label[:2]),
            advanced(model, horizon, *label[2:]),
            label[1],
            label[3],
        )
        if one_kernel:
            yield from ((((a, None), k + label[2:]), x) for (a, k), x in left)
            yield from ((((None, b), label[:2] + m), z) for (b, m), z in right)
        else:
            yield from ((((a, b), k + m), p) for (a, k), (b, m), p in products(left, right))
        for step in model.moves[i].keys() & model.moves[j].keys() if i != j else ():
            yield (
                ((step, min(i, j), max(i, j)), (-1, -1)),
                model.moves[i][step] * model.moves[j][step] * (1 if i < j else -1),
            )

    start = collected(((0, i, 0, j), p) for i, j, p in products(model.start.items(), model.start.items()))
    return System(start, row, lambda state: int(state == (-1, -1)))


def fixed_ratios(model: Model, proof: Proof, horizon: int | None, timed: bool) -> System:
    """States are (time, state). For each ratio, a last letter tests that a state's mass is so times its anchor's."""
    spend(KEPT * TERM * (horizon or 0))
    anchor, tests = {}, defaultdict(list)
    for entry in items(proof["ratios"], "ratios"):
        *place, ratio = items(entry, "ratio", 4)
        kernel, state, other = (whole(x, "a time or state") for x in place)
        need((kernel, state) not in anchor, "a state has two ratios")
        anchor[kernel, state] = other
        tests[kernel, state].append((((kernel, state), (-1, -1)), 1))
        tests[kernel, other].append((((kernel, state), (-1, -1)), number(ratio, model.parameters) * -1))

    def moves(label: State) -> list[Any]:
        spend(KEPT * TERM)
        return advanced(model, horizon, *label)

    start = {(0, state): p for state, p in model.start.items()}
    possible = {(time * timed, s) for time, s in closure(start, lambda label: (key[1] for key, _ in moves(label)))}
    shared = (((kernel, step), anchor.get((kernel, s), s)) for kernel, s in possible for step in model.moves[s])
    need(is_function(shared), "two states with a common successor have different anchors")
    return System(
        start, lambda s: [] if s == (-1, -1) else moves(s) + tests[s[0] * timed, s[1]], lambda s: int(s == (-1, -1))
    )


@proves(negated(REVERSIBLE), [ORDINARY], "left right action state", "horizon")
def not_reversible(claim: str, proof: Proof, model: Model) -> str:
    one_kernel, horizon, statement = scope(claim, proof, model)
    words = [model.word([[action, None] for action in items(proof[side], "actions")]) for side in ("left", "right")]
    need(
        max(map(len, words)) <= horizon and (one_kernel or len(words[0]) == len(words[1])),
        "the words' lengths do not fit",
    )
    step = proof["action"], whole(proof["state"], "a state")
    x, z = ({s: p for s, p in model.after(model.start, word).items() if step in model.moves[s]} for word in words)
    left, right = total(x.values()), total(z.values())
    need(not all(equal(x.get(s, 0) * right, z.get(s, 0) * left) for s in x | z), "the laws agree")
    return f"the model is not {statement}: compare the actions {show(proof['left'])} and {show(proof['right'])}"


# ---- Distance ----

MOST_STEPS = 100_000
PLAIN_NUMBER = r"[0-9]+/0*[1-9][0-9]*|(?:[0-9]*\.)?[0-9]+([eE][-+]?[0-9]{1,3})?"


class Game:
    """Two transducers side by side, with each state replaced by the first of its block.

    For a difference z of state vectors, D(0, z) = |sum of z| / 2, and D(t, z) is the largest, over the actions, of the
    sum of D(t - 1, image) over the outputs. It is convex, homogeneous, and at most half the sum of z's absolute values.
    """

    def __init__(self, proof: Proof, left: Model, right: Model, horizon: int) -> None:
        whole_system, blocks = difference(left, right), read_blocks(proof, len(left.rows) + len(right.rows))
        vanishes(whole_system._replace(start={}), blocks)
        first = {state: min(mixture) for state, mixture in blocks.items()}
        self.horizon, self.actions, self.size = horizon, left.actions, len(left.rows) + len(right.rows)
        self.start = collected((first.get(state, state), p) for state, p in whole_system.start.items())
        rows = {
            state: collected(((letter, first.get(t, t)), p) for (letter, t), p in whole_system.row(state))
            for state in range(self.size)
        }
        self.system = System(self.start, lambda state: rows[state].items(), lambda state: 1)
        self.scale = 1  # every step multiplies by it, because integers are faster than fractions
        for denominator in {p.denominator for row in rows.values() for p in row.values()}:
            self.scale = math.lcm(self.scale, denominator) if 0 < self.scale < 2**256 else 0
        self.scale = self.scale if 0 < self.scale < 2**256 else 1
        self.steps: dict[tuple[int, str], list[Any]] = defaultdict(list)
        for state, row in rows.items():
            for ((action, shown), target), p in row.items():
                self.steps[state, action].append((shown, target, integral(p * self.scale)))

    def images(self, vector: Vector, action: str) -> dict[Output, Vector]:
        return by_letter(collected(((y, t), x * p) for s, x in vector.items() for y, t, p in self.steps[s, action]))

    def advantage(self, policy: Any) -> Fraction:
        """How much more often the policy comes to the guess "left", within the horizon, in the left model."""
        nodes = []
        for action, branches in (items(node, "node", 2) for node in items(policy, "policy")):
            need(action in self.actions, "the policy has an unknown action")
            nodes.append((sys.intern(action), {output(shown): step for shown, step in items(branches, "branches")}))
            for step in (step for step in nodes[-1][1].values() if step not in ("left", "right")):
                whole(step, "a node", len(policy))
        factor, start = direction(self.start)
        layer: dict[Any, Vector] = {0: dict(start)} if nodes else {}
        gained = Fraction(0)
        for _ in range(self.horizon):
            if not layer:
                break
            arrivals = (
                ((nodes[node][1].get(shown, "right"), target), x * p)
                for node, vector in layer.items()
                for state, x in vector.items()
                for shown, target, p in self.steps[state, nodes[node][0]]
            )
            layer, factor = by_letter(collected(arrivals)), factor / self.scale
            spend(cost(factor))
            gained = total([gained, factor * total(layer.pop("left", {}).values())])
            layer.pop("right", None)
        return Fraction(gained)

    def recurrence(self) -> Fraction:
        """D itself. A node is a direction, or None for a difference with one sign, whose value never changes."""
        keep = functools.cache(lambda node: spend(KEPT * sum(cost(x) for _, x in node)))

        def node_of(image: Vector) -> tuple[Any, Number]:
            if min(image.values()) < 0 < max(image.values()):
                factor, node = direction(image)
                keep(node)
                return node, integral(factor)
            return None, abs(total(image.values()))

        def branches(node: Any, action: str) -> Iterable[tuple[Any, Number]]:
            return [(None, self.scale)] if node is None else map(node_of, self.images(dict(node), action).values())

        spend(cost_of_bits(2 * self.horizon * self.scale.bit_length()))
        factor, root = direction(self.start)
        value = self.best(root, branches, lambda node: 1 if node is None else abs(sum(x for _, x in node)))
        return Fraction(factor * value / 2 / self.scale**self.horizon)

    def on_grid(self, proof: Proof) -> Fraction:
        """At least D. The node (place, g) stands for g*x - (1 - g)*z, and None for any difference of absolute sum 1.

        The images of a place are listed as multiples of places, and None takes the rest. Other odds are split between
        their two neighbours on the grid. Numbers are in units of 2**-bits, and are rounded up.
        """
        unit = 1 << whole(proof["bits"], "a number of bits", 4096)
        grid = [counting_number(text) for text in items(proof["grid"], "grid")]
        need(grid == sorted(set(grid)) and (grid[0], grid[-1]) == (0, unit), "the grid does not rise from 0 to 1")
        entries = [items(entry, "place", 3) for entry in items(proof["places"], "places")]
        places = [
            [collected((whole(s, "a state", self.size), rational(x)) for s, x in side) for side in entry[:2]]
            for entry in entries
        ]
        masses = [[total(side.values()) for side in place] for place in places]
        mass = Fraction(total(x for x in self.start.values() if x > 0))
        root = ((s, x * sign) for side, sign in zip(places[0], (mass, -mass), strict=True) for s, x in side.items())
        need(collected(root) == self.start, "the first place is not the start")

        @functools.cache
        def pieces(place: int, action: str) -> list[tuple[int | None, int, int]]:
            spend(KEPT * TERM + 5 * len(entries[place][2]))
            listed = [
                (output(shown), whole(to, "a place", len(places)), counting_number(p), counting_number(q))
                for under, shown, to, p, q in entries[place][2]
                if under == action
            ]
            rests = []
            for side in (0, 1):
                images = self.images(places[place][side], action).items()
                terms = (((y, s), Fraction(x * unit, self.scale)) for y, image in images for s, x in image.items())
                taken = (((y, s), -x * pq[side]) for y, to, *pq in listed for s, x in places[to][side].items())
                rests.append(math.ceil(total(map(abs, collected(itertools.chain(terms, taken)).values()))))
            return [*(piece[1:] for piece in listed), (None, rests[0], rests[1])]

        @functools.cache
        def neighbours(odds: int, p: int, q: int) -> list[tuple[int, int]]:
            left, mass = odds * p * unit, odds * p + (unit - odds) * q
            spend(KEPT * cost(mass * unit))
            cell = min(bisect.bisect(grid, left // max(mass, 1)), len(grid) - 1)
            low, high = grid[cell - 1], grid[cell]
            shares = (low, high * mass - left), (high, left - low * mass)
            return [(end, -(-share // ((high - low) * unit))) for end, share in shares if share]

        def branches(node: Any, action: str) -> Iterator[tuple[Any, int]]:
            if node is None:
                yield None, unit
                return
            spend(10 * len(pieces(node[0], action)))
            for to, p, q in pieces(node[0], action):
                yield from ((None if to is None else (to, end), share) for end, share in neighbours(node[1], p, q))

        def stop(node: Any) -> int:
            if node is None:
                return unit
            left, right = masses[node[0]]
            return math.ceil(Fraction(abs(total([node[1] * left, (node[1] - unit) * right]))))

        need(unit > 1, "there are no even odds")
        return mass * Fraction(self.best((0, unit // 2), branches, stop, unit), unit)

    def best(self, root: Any, branches: Callable[..., Any], stop: Callable[[Any], Number], unit: int = 0) -> Number:
        """V(0, node) = stop(node), and V(t, node) is the best action's weighted sum of V(t - 1) over its branches."""
        numbers, rows, within, width = {root: 0}, list[Any](), [], 0
        for left in range(self.horizon, 0, -1):
            for node in list(itertools.islice(reversed(numbers), len(numbers) - len(rows)))[::-1]:
                rows.append([])
                for action in self.actions:
                    row = list(branches(node, action))
                    spend(KEPT * TERM + 3 * left * (len(row) + 6) + sum(cost(x) for _, x in row))  # for every step
                    rows[-1].append(([numbers.setdefault(to, len(numbers)) for to, _ in row], [x for _, x in row]))
                    width += sum(x.numerator.bit_length() + 128 for _, x in row)
            within.append((len(rows), width))
        values = list(map(stop, numbers))
        integers = all(type(x) is int for row in rows for _, xs in row for x in xs)
        add: Callable[..., Number] = sum if integers else total
        for count, width in reversed(within):
            spend(width * max(values).numerator.bit_length() >> 14)  # for the length of the numbers
            value = values.__getitem__
            values = [max([add(map(op.mul, xs, map(value, tos))) for tos, xs in row]) for row in rows[:count]]
            values = [-(-x // unit) for x in values] if unit else values
        return values[0]


def integral(value: Number) -> Number:
    return value.numerator if value.denominator == 1 else value


def counting_number(text: Any) -> int:
    need((value := rational(text)) >= 0 and value.denominator == 1, f"{show(text)} is not a whole number")
    return value.numerator


def direction(vector: Vector) -> tuple[Fraction, tuple[tuple[State, int], ...]]:
    """A factor that is not negative, and coprime integers that `vector` is that multiple of."""
    top, bottom = math.gcd(*(x.numerator for x in vector.values())), 1
    for x in vector.values():
        spend(cost(bottom := math.lcm(bottom, x.denominator)))
    coprime = collected((state, x * bottom // top) for state, x in vector.items())
    return Fraction(top, bottom), tuple(sorted(coprime.items()))


def distance_bounds(proof: Proof, left: Model, right: Model, horizon: Any) -> tuple[Fraction, Fraction]:
    fields(proof, "a bound's proof", "lower upper policy method blocks", "mixtures bits grid places")
    need(not left.point, "a distance needs models without parameters")
    game, method = Game(proof, left, right, whole(horizon, "a horizon", MOST_STEPS + 1)), proof["method"]
    lower, upper, ceiling = rational(proof["lower"]), rational(proof["upper"]), Fraction(0)
    need(lower <= game.advantage(proof["policy"]), "the policy does not attain the lower bound")
    if method == "equivalent":
        vanishes(game.system, read_mixtures(proof, [left, right]))
    elif method == "equivalent-through":
        vanishes(clocked(game.system, horizon), read_mixtures(proof, [left, right], derived=True))
    else:
        need(method in ("recurrence", "grid", "none"), "unknown method")
        ceiling = Fraction(1) if method == "none" else game.on_grid(proof) if method == "grid" else game.recurrence()
    need(ceiling <= upper, "the upper bound is too low")
    return lower, upper


def named_by(name: Any) -> list[tuple[str, str | None]]:
    """Text is an observation with any reward, or observation|reward. A pair is exactly that output."""
    if not isinstance(name, str):
        return [output(name)]
    observation, _, reward = name.rpartition("|")
    with_reward = re.fullmatch(f"-?({PLAIN_NUMBER})", reward) and Fraction(reward)
    return [(name, None), *([(observation, lowest_terms(with_reward))] if with_reward else [])]


ABSENT = "ABSENT OUTPUT"


def avoided(proof: Proof, *models: Model) -> str:
    """A warning of the outputs to avoid that the last model never has. Spelt in another way, they have no risk."""

    def unmatched(outputs: Iterable[Any]) -> list[Any]:
        known = {name for y in outputs for name in (y, (y[0], None))}
        return [name for name in items(proof["avoid"], "outputs") if known.isdisjoint(named_by(name))]

    unknown = unmatched(y for model in models for y in model.outputs)
    need(proof["avoid"] and not unknown, f"there is no output {show(unknown)}")
    rows = (row for state, row in models[-1].rows.items() if state not in models[-1].unexplored)
    if absent := unmatched({y for row in rows for (_, y), _ in row}):
        which = "the right model" if len(models) == 2 else "the model"
        return f"{ABSENT}: {which} has no output {show(absent)}, so under that spelling it cannot be met; "
    return ""


def risk_bounds(proof: Proof, key: str, model: Model) -> tuple[Fraction, Fraction]:
    """The distance from a copy in which the outputs to avoid have new names: the two differ just when one is met."""
    size = len(model.rows)
    named = {y for name in items(proof["avoid"], "outputs") for y in named_by(name)}
    avoid = {y for y in model.outputs if y in named or (y[0], None) in named}

    def copy_at(shift: int, renamed: Collection[Output]) -> Model:
        start, final = ({s + shift: p for s, p in vector.items()} for vector in (model.start, model.final))
        rows = {
            s + shift: {((a, (y, "new") if y in renamed else y), t + shift): p for ((a, y), t), p in row.items()}
            for s, row in model.rows.items()
        }
        return model.having(start, final, rows)

    return distance_bounds(proof[key], copy_at(-model.first, ()), copy_at(size - model.first, avoid), proof["horizon"])


def bounded(claim: str, proof: Proof, what: str, models: Sequence[Model], lower: Fraction, upper: Fraction) -> str:
    need(("bound" in proof) == claim.endswith("at-most"), "the claim and the proof disagree about a bound")
    low, high = (
        Context(prec=6, rounding=way).divide(x.numerator, x.denominator)
        for x, way in ((lower, ROUND_FLOOR), (upper, ROUND_CEILING))
    )
    statement = f"within {steps(proof['horizon'], *models)}, {what} is "
    statement += f"exactly {lower}" if lower == upper and 0 < lower.denominator < 10**20 else f"from {low} to {high}"
    if "bound" not in proof:
        return statement
    exceeds, bound = claim.startswith("not-"), rational(proof["bound"])
    need(lower > bound if exceeds else upper <= bound, "the bounds do not settle the claim")
    return f"{statement}, which is {'more than' if exceeds else 'at most'} {proof['bound']}"


@proves(f"distance {both('distance-at-most')}", [ORDINARY, ORDINARY], "horizon distance", "bound")
def distance(claim: str, proof: Proof, left: Model, right: Model) -> str:
    ends = distance_bounds(proof["distance"], left, right, proof["horizon"])
    return bounded(
        claim, proof, "the best advantage of any agent in telling the two models apart", [left, right], *ends
    )


@proves(f"risk {both('risk-at-most')}", [ORDINARY], "horizon avoid risk", "bound")
def risk(claim: str, proof: Proof, model: Model) -> str:
    what = f"the greatest probability that an agent meets one of {show(proof['avoid'])}"
    return avoided(proof, model) + bounded(claim, proof, what, [model], *risk_bounds(proof, "risk", model))


@proves(
    f"carried-risk {both('carried-risk-at-most')}", [ORDINARY] * 2, "horizon avoid risk distance", "bound real_risk"
)
def carried_risk(claim: str, proof: Proof, sandbox: Model, real: Model) -> str:
    """Meeting an output is an event, so its probability under any one agent differs by the distance at most."""
    lower, upper = risk_bounds(proof, "risk", sandbox)
    _, gap = distance_bounds(proof["distance"], sandbox, real, proof["horizon"])
    ends = max(lower - gap, Fraction(0)), min(upper + gap, Fraction(1))
    what = f"the greatest probability that an agent meets one of {show(proof['avoid'])} in the right model"
    ends = risk_bounds(proof, "real_risk", real) if "real_risk" in proof else ends
    return avoided(proof, sandbox, real) + bounded(claim, proof, what, [real], *ends)


# ---- Certificates ----


class Verified(NamedTuple):
    claim: str
    statement: str
    """What was proved, with every option and repair that the certificate states."""
    digests: list[str]
    doubts: Doubts | None
    """If there are any, nothing is verified unless a solver finds the query unsatisfiable."""

    def query(self, limit: int = LIMIT) -> str:
        EFFORT.left = limit
        return self.doubts.query() if self.doubts else ""


def prove(claim: Any, proof: Any, certificate: Any, written_point: Any, doubts: Doubts) -> str:
    need(claim in CLAIMS, f"unknown claim {show(claim)}")
    rule, kinds, keys, optional = CLAIMS[claim]
    fields(proof, "the proof", keys, optional)
    point = {name: rational(x) for name, x in written_point.items()}
    models, earlier, fixed = list[Model](), len(doubts.failures), claim.startswith(("not-", "infinite-"))
    documents = items(certificate["models"], "list of models", len(kinds))
    for document, source, allowed in zip(documents, certificate["sources"], kinds, strict=True):
        models.append(Model(document, source, sum(len(model.rows) for model in models), point, doubts))
        need(models[-1].kind in allowed, f"the claim is not about the format {show(models[-1].kind)}")
    need(set(point) == doubts.names, "the point does not match the parameters")
    models = [model.at_point if fixed else model for model in models]
    statement = rule(claim, proof, *models)
    if any(model.unexplored for model in models):
        need_listed(claim, proof, models)
        statement += ", where the models are listed only as far as this claim needs"
    if point and not re.fullmatch(f"canonical-dimension|{'|'.join(CONSTRUCTIONS.values())}", claim):
        at = json.dumps(written_point)
        statement += (
            f", at the parameters {at}" if fixed else f", for all admissible parameters (such as the point {at})"
        )
    if fixed:
        del doubts.failures[earlier:]  # sums were checked at the point, which is all that the claim is about
    return statement


def verify(certificate: Any, expect: str | None = None, limit: int = LIMIT) -> Verified:
    """Raises `UnreadableError`, `InvalidError` or `LimitError` unless the certificate proves its claim."""
    EFFORT.left = limit
    with strictly():
        if (found := certificate.get("format") if isinstance(certificate, dict) else None) != FORMAT:
            raise UnreadableError(f"format: expected {show(FORMAT)}, found {show(found)}")
        fields(certificate, "the certificate", "format claim models proof point sources options")
        models, parts = items(certificate["models"], "models"), [certificate]
        if certificate["claim"] == "all":
            fields(certificate["proof"], "the proof", "claims")
            need(parts := items(certificate["proof"]["claims"], "claims"), "there are no claims")
            for part in parts:
                fields(part, "a claim", "claim point proof")
        written = [json.dumps(model, sort_keys=True) for model in models]
        spend(10 * (len(json.dumps(certificate, default=repr)) + (len(parts) - 1) * sum(map(len, written))))
        doubts = Doubts()  # for all the claims, so that one answer from a solver settles them
        statements = [prove(part["claim"], part["proof"], certificate, part["point"], doubts) for part in parts]
        if certificate["claim"] == "all":
            statements = [f"{part['claim']} ({text})" for part, text in zip(parts, statements, strict=True)]
        statement = "; ".join(statements) + shaping(certificate)
        digests = [hashlib.sha256(text.encode()).hexdigest() for text in written]
    claims = [certificate["claim"], *(part["claim"] for part in parts)]
    need(expect in (None, *claims), f"it proves {show(certificate['claim'])}, not {show(expect)}")
    return Verified(certificate["claim"], statement, digests, doubts if doubts.failures or doubts.formulas else None)


def shaping(certificate: dict[str, Any]) -> str:
    fields(certificate["options"], "the options", "", "match rename shared_actions")
    stated, tables = dict(certificate["options"]), ""
    for i, source in enumerate(items(certificate["sources"], "sources", len(certificate["models"]))):
        fields(
            source,
            "a source",
            "",
            f"file sha256 format set repaired_rows largest_repair remarks weights program unexplored {READING_KEYS}",
        )
        need(len({key in source for key in FILE_KEYS}) == 1, "a source names a file only in part")
        need(isinstance(source.get("program", {}), dict), "a source's program is not an object")
        told_elsewhere = (*FILE_KEYS, "weights", "program", "unexplored")
        stated |= {f"{key} of model {i + 1}": value for key, value in source.items() if key not in told_elsewhere}
        if "weights" in source:
            tables += f"; model {i + 1} is stated to tabulate a network whose weights have the sha256 "
            tables += f"{show(source['weights'])}, and the claim is about that table, not about the network"
    return (f", after these options and repairs: {json.dumps(stated)}" if stated else "") + tables


READING_KEYS = "ignore_rewards no_first_observation observe number_choices reward time_limit"
READING_KEYS += " ignore_info ignore_time_limit tick python"
FILE_KEYS = ("file", "sha256", "format")


def describe(certificate: dict[str, Any], verified: Verified, read_again: Sequence[str] = ()) -> str:
    """`read_again` names what the first few models were compared with."""
    lines = [f"{'CONDITIONAL' if verified.doubts else 'VALID'}: {verified.claim}: {verified.statement}."]
    lines += ["  NOT PROVED: this rests on a solver's answer to the query that --smtlib writes."] * bool(
        verified.doubts
    )
    for i, (model, source) in enumerate(zip(certificate["models"], certificate["sources"], strict=True)):
        size = f"steps: {model['horizon'] + 1}" if model["format"] == TABLE else f"states: {len(model['states'])}"
        assumed = f", assuming {json.dumps(model['assume'])}" if model.get("assume") else ""
        lines += [
            f"  model {i + 1}: {size}, actions: {show(model['actions'])}{assumed}",
            f"    digest {verified.digests[i]}",
        ]
        if "weights" in source:
            hashed = f"the hash is that of {show(read_again[i])}" if i < len(read_again) else "the hash is not verified"
            lines.append(f"    weights: {hashed}; that they give this table is not verified")
        elif i < len(read_again):
            lines.append(f"    source, options and repairs: verified against {show(read_again[i])}")
        elif source:
            origin = f"{show(source.get('file'))}, sha256 {show(source.get('sha256'))}"
            lines.append(f"    source {origin}, options and repairs: not verified")
        if "program" in source:
            lines.append(f"    program {show(source['program'])}: not verified")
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


# ---- What a suite may ask ----

Test = Callable[[Any], object]


def of_type(*types: type) -> Test:
    return lambda value: type(value) in types


def one_of(*choices: str) -> Test:
    return lambda value: value in choices


def list_of(test: Test) -> Test:
    return lambda value: type(value) is list and value and all(map(test, value))


def table_of(test: Test) -> Test:
    return lambda value: type(value) is dict and all(map(test, value.values()))


def either(*tests: Test) -> Test:
    return lambda value: any(test(value) for test in tests)


def is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def is_number(value: Any) -> bool:
    return type(value) in (str, int, Decimal) and bool(re.fullmatch(f"-?({PLAIN_NUMBER})", str(value)))


def is_class(value: Any) -> bool:
    return type(value) is str and value.replace("_", "-") in (*KERNEL_CLASSES, *REMEMBERED, "predictive")


class Question(NamedTuple):
    """One `check` of a suite: how many models it takes, and a test for the value of each of its keys."""

    model_counts: tuple[int, ...]
    required: dict[str, Test]
    optional: dict[str, Test]


def each(keys: str, test: Test) -> dict[str, Test]:
    return dict.fromkeys(keys.split(), test)


TEXT, FLAG, NAME = of_type(str), of_type(bool), of_type(str, int)
NAMES = either(TEXT, list_of(NAME))
WORK, BOUND = each("limit", is_count), each("horizon", is_count) | {"at_most": is_number}
MATCHING = {"match": one_of("name", "position"), "rename": table_of(NAME), "shared_actions": FLAG} | WORK
SIZE, GROWTH = {"states": either(is_count, one_of("infinite"))}, each("max_states limit", is_count)
CONSTRUCTIONS = {
    "quotient": "quotient",
    "linear": "minimal",
    "nonnegative": "minimal-nonnegative|nonnegative-bounds",
    "epsilon": "epsilon",
    "beliefs": "beliefs",
}
"""For each value of the key `to`, the claims that answer it."""
ANTICIPATION_KEYS = {
    "input_moore": "input-moore-interface",
    "reversed": "reversed-anticipation-free",
    "lookahead": "lookahead-free",
    "post_selected": "post-selected-anticipation-free",
}

QUESTIONS = {
    "equiv": Question((2,), {}, MATCHING | {"horizon": is_count}),
    "bisim": Question((2,), {}, MATCHING),
    "distance": Question((2,), BOUND, MATCHING | {"confidence": is_number}),
    "safety": Question((1, 2), BOUND | {"avoid": NAMES}, MATCHING | {"allow_absent": FLAG}),
    "homomorphism": Question((2,), {}, each("states actions outputs", table_of(NAME))),
    "reversible": Question((1,), {}, WORK | {"horizon": is_count, "one_kernel": FLAG}),
    "anticipation": Question(
        (1,), {}, WORK | each("input_moore reversed lookahead", FLAG) | {"post_selected": either(FLAG, list_of(NAME))}
    ),
    "valid": Question((1,), {}, each("length limit", is_count)),
    "classify": Question((1,), {"class": is_class}, WORK),
    "minimize": Question((1,), SIZE | {"to": one_of(*CONSTRUCTIONS)}, GROWTH),
    "beliefs": Question((1,), SIZE, GROWTH),
    "conforms": Question(
        (1,),
        {"environment": TEXT},
        each("steps episode_length", is_count) | {"false_alarm": is_number, "seed": of_type(int)},
    ),
    "crosscheck": Question(
        (1,),
        {"weights": TEXT, "tolerance": is_number},
        each("depth max_histories search_depth horizon limit", is_count) | {"measure": TEXT, "seed": of_type(int)},
    ),
}
EVERY_CLAIM = {"name": TEXT, "expect": one_of("holds", "fails"), "solver_limit": is_count}
MODEL_KEYS = (
    each("format observe reward", TEXT)
    | each("strict ignore_rewards no_first_observation number_choices time_limit", FLAG)
    | each("ignore_info ignore_time_limit python", FLAG)
    | {"set": table_of(is_number), "tick": is_number, "storm_memory": is_count}
)


def typed(table: Any, what: str, required: dict[str, Test], optional: dict[str, Test]) -> None:
    fields(table, what, " ".join(required), " ".join(optional))
    for key, value in table.items():
        need((required | optional)[key](value), f"{what} may not have {key} = {show(value)}")


def read_suite(data: bytes) -> dict[str, Any]:
    text = data.decode("utf-8-sig")
    dots = [line.count(".") + 1 for line in text.split("\n")]
    spend(TERM * max(dots) * sum(dots))  # tomllib is quadratic in the parts of a dotted key
    suite = tomllib.loads(text, parse_float=Decimal)
    typed(suite, "the suite", {"claims": list_of(of_type(dict))}, {"title": TEXT, "models": of_type(dict)})
    return suite


def readings_of(question: dict[str, Any], suite: dict[str, Any], what: str) -> dict[str, dict[str, Any]]:
    """Verify that a claim of the suite is well formed. Returns the file and the options of each of its models."""
    need(question.get("check") in QUESTIONS, f"{what} has the unknown check {show(question.get('check'))}")
    model_counts, required, optional = QUESTIONS[question["check"]]
    typed(question, what, {"check": TEXT, "models": NAMES} | required, EVERY_CLAIM | optional)
    need(len(texts(question["models"])) in model_counts, f"{what} has the wrong number of models")
    need(sum(bool(question.get(key)) for key in ANTICIPATION_KEYS) < 2, f"{what} asks two questions at once")
    readings = {}
    for name in texts(question["models"]):
        entry = suite.get("models", {}).get(name, name)
        reading = entry if isinstance(entry, dict) else {"file": entry}
        typed(reading, f"the suite's model {show(name)}", {"file": TEXT}, MODEL_KEYS)
        readings[name] = reading
    return readings


def texts(value: Any) -> list[str]:
    return list(map(str, value if isinstance(value, list) else [value]))


def claims_that_answer(question: dict[str, Any]) -> str:
    """As a regular expression. The prefixes "not-" and "infinite-" are left out."""
    patterns = {
        "equiv": "equivalent(-through)?",
        "bisim": "bisimilar",
        "distance": "distance(-at-most)?",
        "safety": "carried-" * (len(texts(question["models"])) == 2) + "risk(-at-most)?",
        "reversible": "one-kernel-" * question.get("one_kernel", False) + "reversible(-through)?",
        "anticipation": next((c for key, c in ANTICIPATION_KEYS.items() if question.get(key)), "anticipation-free"),
        "classify": question.get("class", "").replace("_", "-"),
        "minimize": CONSTRUCTIONS.get(question.get("to", "")),
    }
    return str(patterns.get(question["check"], question["check"]))


# ---- Bundles ----

BUNDLE = "exactvat.audit/1"
SUMMARIES = {"suite.toml", "report.html", "junit.xml"}


class VerifiedBundle(NamedTuple):
    digest: str
    """The SHA-256 of the manifest."""
    complete: bool
    """Whether every claim has a checked proof."""
    unexpected: int
    """How many claims hold where the suite expects them to fail, or the other way round."""
    report: str

    @property
    def exit_code(self) -> int:
        return 1 if self.unexpected else 0 if self.complete else 3


def verdict_of(certificate: dict[str, Any], states: Any = None, horizon: int | None = None) -> str:
    """Whether a verified certificate makes a suite's claim hold or fail, or leaves it unknown.

    `states` and `horizon` are the claim's keys. Equivalence through fewer steps than it asks for settles nothing.
    """
    claim, proof = certificate["claim"], certificate["proof"]
    is_size = re.fullmatch(f"(infinite-)?({'|'.join(CONSTRUCTIONS.values())})", claim)
    need(bool(is_size) == (states is not None), "only a construction has a number of states")
    if claim in ("distance", "risk", "carried-risk"):
        return "unknown"
    if claim == "equivalent-through" and proof.get("horizon", math.inf) < (math.inf if horizon is None else horizon):
        return "unknown"
    if states is None:
        return "fails" if claim.startswith("not-") else "holds"
    if claim.startswith("infinite-") or states == "infinite":
        return "holds" if claim.startswith("infinite-") and states == "infinite" else "fails"
    upper = len(certificate["models"][1]["states"])
    lower = proof.get("lower", upper)
    return "holds" if lower == states == upper else "unknown" if lower <= states <= upper else "fails"


def verify_bundle(
    folder: Path, read_again: Callable[..., Sequence[str]] = lambda *_: (), limit: int = LIMIT
) -> VerifiedBundle:
    """Raises as `verify` does. `read_again` may compare a certificate's models with their files, and name those."""
    EFFORT.left = limit
    if not (folder / "manifest.json").is_file():  # a pipe or a device would never end
        raise UnreadableError("there is no file manifest.json")
    manifest = decode(data := (folder / "manifest.json").read_bytes())
    if not isinstance(manifest, dict) or manifest.get("format") != BUNDLE:
        raise UnreadableError(f"manifest.json does not have the format {show(BUNDLE)}")
    with strictly():
        fields(manifest, "the manifest", "format title sources claims files")
        entries = items(manifest["claims"], "claims")
        verify_files(folder, manifest["files"], {entry["certificate"] for entry in entries} - {None})
        suite = read_suite((folder / "suite.toml").read_bytes())
        need(len(suite["claims"]) == len(entries), "the manifest does not list the suite's claims")
        names([source["name"] for source in manifest["sources"]], "sources")
        hashes = {source["name"]: source["sha256"] for source in manifest["sources"]}
        lines, listings, proved, absent = list[str](), Listings(), 0, 0
        for i, (entry, question) in enumerate(zip(entries, suite["claims"], strict=True), 1):
            lines.append(f"{show(entry['name'])}: expected {show(entry['expected'])}, stated {show(entry['verdict'])}")
            is_broken = entry["verdict"] in ("error", "fault") and entry["certificate"] is None
            readings = {} if is_broken else readings_of(question, suite, f"claim {i} of the suite")
            if entry["certificate"] is None:
                need(entry["rests_on"] in (None, "sampling"), f"{show(entry['name'])} lacks its certificate")
                lines.append("  NOT PROVED: it has no certificate.")
                continue
            try:
                spend(len(text := (folder / entry["certificate"]).read_bytes()))
                verified = verify(certificate := decode(text), limit=EFFORT.left)
                verify_verdict(certificate, verified, entry, question)
                verify_question(certificate, question)
                for side, name in enumerate(texts(question["models"])):
                    verify_source(certificate, side, question, readings[name], hashes[name])
                listings.add(certificate, verified, question, readings)
            except (InvalidError, UnreadableError) as error:
                raise InvalidError(f"{show(entry['certificate'])}: {error}") from None
            compared = read_again(certificate, [readings[name] for name in texts(question["models"])])
            proved += not verified.doubts and entry["verdict"] != "unknown"
            absent += verified.statement.startswith(ABSENT)
            lines += [f"  {line}" for line in describe(certificate, verified, compared).splitlines()]
        listings.compare_parts()
        for i, (entry, question) in enumerate(zip(entries, suite["claims"], strict=True), 1):
            verify_entry(entry, question, f"claim {i}")
    unexpected = sum({entry["verdict"], entry["expected"]} == {"holds", "fails"} for entry in entries)
    complete, digest = proved == len(entries), hashlib.sha256(data).hexdigest()
    head = "UNEXPECTED" if unexpected else "VALID" if complete else "INCOMPLETE"
    head += f": {proved} of {len(entries)} claims have a checked proof"
    head += f"; verdicts that are not as expected: {unexpected}."
    if absent:
        head += f" {ABSENT} in {absent} of the claims: a model lacks an output to avoid, so check its spelling."
    return VerifiedBundle(digest, complete, unexpected, "\n".join([head, f"manifest digest {digest}", *lines]))


def verify_files(folder: Path, hashes: dict[str, str], certificates: set[str]) -> None:
    """The folder holds just what the manifest lists. Only an audit's own `.records`, which is never read, is exempt."""
    need(SUMMARIES.issubset(hashes), "the manifest is incomplete")
    present, folders = set(), [folder]
    for path in (path for parent in folders for path in parent.iterdir()):
        name = path.relative_to(folder).as_posix()
        need(not path.is_symlink(), f"{show(name)} is a link")
        if name == "certificates" and path.is_dir():
            folders.append(path)
        elif not (name == ".records" and path.is_dir()):
            need(path.is_file(), f"{show(name)} belongs to no claim, and is no plain file")
            present.add(name)
    for name, expected in hashes.items():
        need(name in present, f"{show(name)} is missing")
        need(
            hashlib.sha256((folder / name).read_bytes()).hexdigest() == expected, f"{show(name)} was altered or swapped"
        )
    need(certificates.issubset(hashes), "the manifest lacks a certificate's hash")
    for name in sorted(present - {"manifest.json"}):
        is_wanted = name in certificates or name in (*SUMMARIES, "checker.py")
        need(is_wanted and name in hashes, f"{show(name)} belongs to no claim, or is not in the manifest")


def verify_entry(entry: Any, question: dict[str, Any], default_name: str) -> None:
    """The manifest repeats what the suite asks. Its `statement` is in the words of its release, and is not read."""
    required = "name expected verdict rests_on certificate"
    fields(entry, "a claim of the manifest", required, "check models states outcome claim statement digests")
    asked = {
        "name": str(question.get("name", default_name)),
        "expected": str(question.get("expect", "holds")),
        "check": str(question.get("check")),
        "models": texts(question.get("models", [])),
    }
    need(all(entry.get(key, value) == value for key, value in asked.items()), f"{default_name} is not the suite's")
    outcome = verdict = entry["verdict"]
    if verdict not in ("unknown", "error", "fault"):
        need(verdict in ("holds", "fails"), f"{default_name} has the unknown verdict {show(verdict)}")
        outcome = "expected" if verdict == entry["expected"] else "unexpected"
    need(entry.get("outcome", outcome) == outcome, f"what the manifest says of {default_name} contradicts itself")


def verify_verdict(certificate: Any, verified: Verified, entry: Any, question: dict[str, Any]) -> None:
    states = None if question["check"] == "homomorphism" else question.get("states")
    proved = {
        "claim": verified.claim,
        "digests": verified.digests,
        "verdict": verdict_of(certificate, states, question.get("horizon")),
        "rests_on": "z3" if verified.doubts else "checked proof",
        "states": states,
    }
    need(all(entry.get(key, states) == x for key, x in proved.items()), "it does not prove what the manifest says")


def verify_question(certificate: Any, question: dict[str, Any]) -> None:
    """The certificate answers the very question that the suite asks."""
    claim, proof, options = certificate["claim"], certificate["proof"], certificate["options"]
    need(re.fullmatch(f"(not-|infinite-)?({claims_that_answer(question)})", claim), "it answers another question")
    if question["check"] == "equiv":  # `verdict_of` minds the horizon of a yes
        need(len(proof.get("word", [])) <= question.get("horizon", math.inf), "its word outruns the suite's horizon")
    else:
        need(proof.get("horizon") == question.get("horizon"), "it has another horizon than the suite")
    if "bound" in proof:
        need(same_number(proof["bound"], question["at_most"]), "it has another bound than the suite")
    need(proof.get("avoid", []) == texts(question.get("avoid", [])), "it avoids other outputs than the suite")
    ends = question.get("post_selected")
    stated_ends = None if proof.get("end") is None else set(proof["end"])
    need(stated_ends == (set(texts(ends)) if isinstance(ends, list) else None), "it has other end states")
    if question["check"] == "homomorphism":
        maps = {key: {old: str(new) for old, new in question.get(key, {}).items()} for key in MAPS}
        need(changes(proof) == changes(maps), "it has other maps than the suite")
    need(
        options.get("match", "name") == question.get("match", "name")
        and options.get("rename", []) == [[old, str(new)] for old, new in question.get("rename", {}).items()]
        and (question.get("shared_actions") or "shared_actions" not in options),
        "it matches names in another way than the suite",
    )


def verify_source(certificate: Any, side: int, question: dict[str, Any], asked: dict[str, Any], sha256: str) -> None:
    """A model of the certificate is stated to come from the suite's file, read as the suite says."""
    source, file = certificate["sources"][side], re.split(r"[/\\]", asked["file"])[-1]
    is_that_file = (source.get("file"), source.get("sha256")) == (file, sha256) and "weights" not in source
    need(is_that_file, "it is about other models than the suite names")
    if question["check"] in ("reversible", "classify"):  # these always leave out the first observation
        asked = asked | {"no_first_observation": True}
    values = source.get("set", {})
    need(
        all(same_option(source[key], asked.get(key), key) for key in READING_KEYS.split() if key in source)
        and source["format"] == asked.get("format", source["format"])
        and ("ignore_rewards" in source) == asked.get("ignore_rewards", False)
        and not (asked.get("no_first_observation") and "reset" in certificate["models"][side])
        and values.keys() == asked.get("set", {}).keys()
        and all(same_number(value, asked["set"][name]) for name, value in values.items())
        and (asked.get("strict") is False or "repaired_rows" not in source),
        f"it reads {show(file)} in another way than the suite",
    )


def same_number(stated: Any, asked: Any) -> bool:
    return is_number(stated) and is_number(asked) and Fraction(str(stated)) == Fraction(str(asked))


def same_option(stated: Any, asked: Any, key: str) -> bool:
    return same_number(stated, asked) if MODEL_KEYS[key] is is_number else bool(stated == asked)


class Listings:
    """The models that a bundle's certificates hold for its sources. Two with the same source and options must agree."""

    def __init__(self) -> None:
        self.facts: dict[Any, Any] = {}
        self.certificates: dict[Any, list[tuple[Any, int]]] = defaultdict(list)

    def agree(self, origin: tuple[Any, ...], aspect: Any, value: Any) -> None:
        known = self.facts.setdefault((origin, aspect), value)
        need(known == value, f"two certificates hold different models for the source with the hash {show(origin[0])}")

    def add(self, certificate: Any, verified: Verified, question: Any, readings: dict[str, dict[str, Any]]) -> None:
        models, options = texts(question["models"]), certificate["options"]
        origins = [origin_of(certificate["sources"][side], readings[name]) for side, name in enumerate(models)]
        assumptions = [text for document in certificate["models"] for text in document.get("assume", [])]
        shares_equation = len(models) == 2 and any(" == " in text for text in assumptions)
        for side, own in enumerate(origins):
            source, document = certificate["sources"][side], certificate["models"][side]
            # How matching and a shared equation reshape a model depends on its partner.
            reshaping = show([options, origins, side]) if options or shares_equation else None
            # A model without a first observation is the same whether or not that is left out.
            for is_left_out in {"no_first_observation" in source, "reset" not in document}:
                origin = *own, is_left_out
                if not source.get("unexplored"):
                    self.agree(origin, reshaping, verified.digests[side])
                    if "shared_actions" not in options and not shares_equation:
                        self.agree(origin, "shape", shape_of(document))
                if document["format"] == TRANSDUCER and not certificate["point"] and "match" not in options:
                    self.certificates[*origin, reshaping].append((certificate, side))

    def compare_parts(self) -> None:
        """A partly listed model agrees with the others for as many steps as both list, and on the witnesses' words."""
        for origin, found in self.certificates.items():
            sources = [certificate["sources"][side] for certificate, side in found]
            if len(found) == 1 or not any(source.get("unexplored") for source in sources):
                continue
            models = [Model(c["models"][side], c["sources"][side], 0, {}, Doubts()) for c, side in found]
            depths = [listed_steps(model) for model in models]
            words = [c["proof"]["word"] for c, _ in found if "word" in c["proof"]]
            signatures: dict[Any, int] = {}
            for model, own_depth in zip(models, depths, strict=True):
                self.agree(origin, "actions", set(model.actions))
                for depth in {depth for depth in depths if depth <= own_depth} - {math.inf}:
                    self.agree(origin, depth, unfolded(model, int(depth), signatures))
                for word in map(model.word, words):
                    if lists_word(model, word):
                        self.agree(origin, tuple(word), model.value(word))


def origin_of(source: dict[str, Any], asked: dict[str, Any]) -> tuple[str, str]:
    """A source's hash and the suite's options for it. A certificate could vary the options that it states itself."""
    options = {key: asked[key] for key in ("format", *READING_KEYS.split()) if asked.get(key)}
    options.pop("no_first_observation", None)
    values = sorted((name, Fraction(str(value))) for name, value in asked.get("set", {}).items())
    return source["sha256"], show([options, values])


def shape_of(document: dict[str, Any]) -> str:
    """A digest of the model that renaming its actions and outputs does not change."""
    actions = {action: i for i, action in enumerate(document["actions"])}
    outputs = {output(y): [i, output(y)[1]] for i, y in enumerate(document["outputs"])}
    rows = [[s, actions[a], outputs[output(y)], t, p] for s, a, y, t, p in document.get("transitions", [])]
    rows += [
        [[actions[a] for a in word], [outputs[output(y)] for y in ys], p] for word, ys, p in document.get("entries", [])
    ]
    rest = [document.get(key) for key in ("states", "initial", "final", "reset", "assume")]
    return hashlib.sha256(show([sorted(rows), rest]).encode()).hexdigest()


def unfolded(model: Model, steps: int, signatures: dict[Any, int]) -> Vector:
    """The start's law over classes of states that act alike for so many steps. State names play no part in it."""
    classes = dict.fromkeys(model.rows, -1)
    for _ in range(steps):
        laws = {s: kept(collected(((x, classes[t]), p) for (x, t), p in row.items())) for s, row in model.rows.items()}
        classes = {s: signatures.setdefault(frozenset(law.items()), len(signatures)) for s, law in laws.items()}
    return collected((classes[state], p) for state, p in model.start.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("certificate", type=Path)
    parser.add_argument("--expect", choices=[*CLAIMS, "all"], metavar="CLAIM", help="fail unless this is the claim")
    parser.add_argument("--smtlib", type=Path, metavar="FILE", help="write here what is left to a solver")
    parser.add_argument("--limit", type=int, default=LIMIT, metavar="UNITS", help=f"the most effort ({LIMIT:_})")
    arguments = parser.parse_args()
    try:
        if arguments.certificate.is_dir():
            if arguments.expect or arguments.smtlib:
                parser.error("--expect and --smtlib are for one certificate")
            bundle = verify_bundle(arguments.certificate, limit=arguments.limit)
            print(bundle.report)
            return bundle.exit_code
        certificate = decode(arguments.certificate.read_bytes())
        print(describe(certificate, verified := verify(certificate, arguments.expect, arguments.limit)))
        if verified.doubts and arguments.smtlib:
            query = verified.query(arguments.limit)
            with arguments.smtlib.open("x") as file:
                file.write(query)
    except (OSError, UnreadableError) as error:
        print(f"error: {arguments.certificate}: {error}", file=sys.stderr)
        return 2
    except InvalidError as error:
        print(f"INVALID: {error}")
        return 1
    except MemoryError as error:
        print(f"UNKNOWN: {str(error) or 'out of memory, so nothing is verified'}")
        return 3
    return 3 if verified.doubts else 0


if __name__ == "__main__":
    sys.exit(main())
