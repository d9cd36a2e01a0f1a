"""False claims and tampered bundles, each aimed at one of the checker's tests.

True ones stand beside them, so that a checker cannot pass by refusing everything. `trials/mutation.py` runs these tests
on mutants of the checker, which it puts in the place of `checker`. So they take no fixtures.
"""

import collections
import contextlib
import functools
import hashlib
import io
import itertools
import json
import math
import random
import re
import sys
from fractions import Fraction
from pathlib import Path
from unittest import mock

import pytest
import z3

import exactvat as xv
from benchmarks import families
from exactvat import zoo
from exactvat.certificate import checker
from tests.conftest import CASES, ROOT


def machine(text, initial=None, **more):
    """From rows of state, action, output, next state and weight. With `final`, it is a generalised transducer."""
    rows = [row.split(" ", 4) for row in text.split(", ")]
    states, actions, outputs = (list(dict.fromkeys(row[i] for row in rows)) for i in range(3))
    return {
        "format": checker.GENERALISED if "final" in more else checker.TRANSDUCER,
        "states": states,
        "actions": actions,
        "outputs": outputs,
        "initial": {states[0]: "1"} if initial is None else initial,
        "transitions": rows,
        **more,
    }


def coin(zero="1/2", **more):
    if zero.isalpha():
        return machine(f"s a 0 s {zero}, s a 1 s 1 - {zero}", parameters=[zero], **more)
    return machine(f"s a 0 s {zero}, s a 1 s {1 - Fraction(zero)}", **more)


def table(laws, **more):
    """From "actions outputs" to a probability, with one character for each name."""
    entries = [[*map(list, key.split()), p] for key, p in laws.items()]
    actions, outputs = (sorted({name for entry in entries for name in entry[i]}) for i in range(2))
    horizon = len(entries[0][0]) - 1
    return {
        "format": checker.TABLE,
        "actions": actions,
        "outputs": outputs,
        "horizon": horizon,
        "entries": entries,
    } | more


def claiming(claim, *models, point=None, **proof):
    context = {"point": point or {}, "options": {}, "sources": [{} for _ in models]}
    return {"format": checker.FORMAT, "claim": claim, "models": list(models), "proof": proof, **context}


def bound(lower="0", upper="1", method="none", **more):
    return {"lower": lower, "upper": upper, "method": method, "blocks": [], "policy": []} | more


def mix(*entries):
    """Each is a state, and the state or the shares that stand for it."""
    shares = ((state, parts if isinstance(parts, list) else [(parts, 1)]) for state, parts in entries)
    return json.loads(json.dumps([[state, [[part, str(x)] for part, x in parts]] for state, parts in shares]))


def word(text):
    """As in "a0 b?", where a question mark means any output."""
    return [[action, None if shown == "?" else shown] for action, shown in text.split()]


def words(*texts):
    return list(map(word, texts))


def differ(left, right, text, values, claim="not-equivalent", **more):
    return claiming(claim, left, right, word=word(text), left=values[0], right=values[1], **more)


def altered(certificate, claim=None, models=None, **proof):
    changes = {"claim": claim or certificate["claim"], "models": models or certificate["models"]}
    return certificate | changes | {"proof": certificate["proof"] | proof}


def listing(*certificates):
    parts = [{key: certificate[key] for key in ("claim", "point", "proof")} for certificate in certificates]
    return claiming("all", *certificates[0]["models"], claims=parts)


def plain(result):
    return json.loads(json.dumps(result.certificate))


def model(document):
    return xv.from_document(document)


def case(name):
    return xv.load(CASES / f"{name}.json")


FAIR, THIRD, ZEROS, ONES = coin(), coin("1/3"), machine("s a 0 s 1"), machine("s a 1 s 1")
TWO_ZEROS = machine("s a 0 t 1, t a 0 s 1")
ALTERNATING = machine("s a 0 t 1, t a 1 s 1")
LATE_ONE = machine("s a 0 t 1, t a 0 u 1, u a 1 u 1")
HIDDEN_COIN = machine("s a 0 s 1/2, s a 0 t 1/2, t a 1 s 1/2, t a 1 t 1/2", {"s": "1/2", "t": "1/2"})
TWO_COINS = machine("s a 0 s 1/2, s a 1 s 1/2, t a 0 t 1/3, t a 1 t 2/3", {"s": "1/2", "t": "1/2"})
TWIN_COINS = machine("s a 0 s 1/2, s a 1 s 1/2, t a 0 t 1/2, t a 1 t 1/2", {"s": "1/2", "t": "1/2"})
SPARE = machine("s a 0 s 1, t a 1 t 1")
ECHO = machine("s a 0 s 1, s b 1 s 1")
DEAF = machine("s a 0 s 1, s b 0 s 1")
DELAY = machine("s a 0 s 1, s b 0 t 1, t a 1 s 1, t b 1 t 1")
PARITY = machine("s a 0 s 1, s b 0 t 1, t a 1 t 1, t b 1 s 1")
ABSORBING = machine("s a 0 t 1, t a 0 t 1")
DOUBLING = machine("s a 0 s 2", final={"s": "1"})
NEGATIVE = machine("s a 0 s 2, s a 1 s -1", final={"s": "1"})
ORACLE = table({"aa 00": "1", "ab 10": "1", "ba 00": "1", "bb 10": "1"})
SILENT = table({"aa 00": "1", "ab 00": "1", "ba 00": "1", "bb 00": "1"})
HALF, ONE = {"p": "1/2"}, mix((1, 0))
LEAKY = machine("s a 0 s p, s a 1 s 1/2", parameters=["p"])
"""Its row sums to 1 only at p = 1/2."""


def valid(document, **more):
    return claiming("valid", document, document, mixtures=ONE, **more)


def outside(assumption, p):
    return differ(coin("p", assume=[assumption]), coin("1/7"), "a0", [p, "1/7"], point={"p": p})


def equal_at(left, right, p):
    left, right = (machine(f"s a 0 s {x}, s a 1 s {y}", parameters=["p"]) for x, y in (left, right))
    return claiming("equivalent", left, right, mixtures=ONE, point={"p": p})


def split(claim, *models, order, splitters, **proof):
    return claiming(claim, *models, order=order, splitters=splitters, **proof)


def minimal(left, right, mixtures, histories, tests, **more):
    proof = {"histories": words(*histories), "tests": words(*tests), "prime": 101} | more
    return claiming(proof.pop("claim", "minimal"), left, right, mixtures=mixtures, **proof)


def at_least(lower, method, histories, tests, document=TWO_ZEROS, claim="minimal-nonnegative", **more):
    size = len(document["states"])
    twins = mix(*((size + i, i) for i in range(size)))
    return minimal(document, document, twins, histories, tests, claim=claim, lower=lower, method=method, **more)


def pump(document, loop, period=1, claim="infinite-beliefs", history="", **proof):
    proof = proof or {"state": 0}
    return claiming(claim, document, history=word(history), loop=word(loop), period=period, prime=101, **proof)


def maps(claim, source, target, outputs=("00", "11"), actions=("aa",), states=("ss",)):
    proof = {"states": dict(states), "actions": dict(actions), "outputs": list(map(list, outputs))}
    return claiming(claim, source, target, **proof)


def runs(claim, document, *texts, **more):
    return claiming(claim, document, runs=words(*texts), **more)


def origins(claim, document, left, right, state=0, **more):
    return claiming(claim, document, left=list(left), right=list(right), action="a", state=state, **more)


def distance(left, right, horizon, claim="distance", at_most=None, **proof):
    stated = {} if at_most is None else {"bound": at_most}
    return claiming(claim, left, right, horizon=horizon, distance=bound(**proof), **stated)


def on_grid(upper, pieces=(), left=FAIR, right=THIRD, horizon=1, **more):
    proof = {"bits": 2, "grid": ["0", "2", "4"], "places": [[[[0, "1"]], [[1, "1"]], list(pieces)]]} | more
    return distance(left, right, horizon, upper=upper, method="grid", **proof)


def risk(document, avoid, horizon=1, **proof):
    return claiming("risk", document, horizon=horizon, avoid=avoid, risk=bound(**proof))


def carried(claim, at_most, sandbox=FAIR, real=THIRD, **more):
    """The sandbox meets a 1 with probability 1/2, and the distance is 1/6."""
    own = bound("1/2", "1/2", "recurrence", policy=[["a", [["1", "left"]]]])
    proof = {"risk": own, "distance": bound("0", "1/6", "recurrence"), "bound": at_most} | more
    return claiming(claim, sandbox, real, horizon=1, avoid=["1"], **proof)


def paying(reward):
    return ZEROS | {"outputs": [["0", reward]], "transitions": [["s", "a", ["0", reward], "s", "1"]]}


GUESS = [["a", [["0", "left"]]]]
NO_RISK = {"upper": "0", "method": "recurrence"}
SIXTH = {"lower": "1/6", "upper": "1/6", "method": "recurrence", "policy": GUESS}
LATE_FAILURE = machine("r a 0 s 1, r b 0 s 1, s a 0 t 1, s b 0 u 1, t a 0 t 1, t b 0 t 1, u a 0 t 1, u b 0 t 1")
"""It is reversible through step 1, but not through step 2."""
EARLY = {h: plain(xv.reversible(model(LATE_FAILURE), horizon=h)) for h in (1, 2)}

FALSE = {
    # Numbers and models
    "a decimal that would be cut short": valid(machine("s a 0 s 1.9")),
    "a row that sums to less than 1": valid(machine("s a 0 s 9/10")),
    "a row that sums to 1 only over both actions": valid(machine("s a 0 s 1/2, s b 0 s 1/2")),
    "an action with no row": valid(ZEROS | {"actions": ["a", "b"]}),
    "a start that sums to 2": valid(machine("s a 0 s 1", {"s": "2"})),
    "a negative probability": valid(machine("s a 0 s 11/10, s a 1 s -1/10")),
    "a transducer with final weights": runs("not-valid", ZEROS | {"final": {"s": "2"}}, ""),
    "a state's name twice": split("not-bisimilar", ZEROS | {"states": ["s", "s"]}, ZEROS, order=[1], splitters=[]),
    "an output that is not listed": risk(ZEROS | {"outputs": [["0", "5"]]}, ["0"], **NO_RISK),
    "an action that is not listed": claiming(
        "anticipation-free", table({"a 0": "1", "c 0": "1"}) | {"actions": ["a", "b"]}, mixtures=[]
    ),
    "a generalised model as a transducer": claiming("valid", NEGATIVE, NEGATIVE, mixtures=ONE),
    "rewards that differ": claiming("equivalent", paying("1/2"), paying("1/3"), mixtures=ONE),
    "rewards that are equal": claiming(
        "not-equivalent", paying("1/2"), paying("2/4"), word=[["a", ["0", "1/2"]]], left="1", right="0"
    ),
    "a reward of zero is none": differ(ZEROS, paying("0/3"), "a0", "10"),
    "a point where a row does not sum to 1": differ(LEAKY, FAIR, "a0", ["1/3", "1/2"], point={"p": "1/3"}),
    "a point with a negative probability": differ(coin("p"), FAIR, "a0", ["2", "1/2"], point={"p": "2"}),
    "a point at a pole": runs(
        "not-valid", machine("s a 0 s (1)/(p)", final={"s": "1"}, parameters=["p"]), "a?", point={"p": "0"}
    ),
    **{f"a point outside p {sign} 1/2": outside(f"p {sign} 1/2", "1/2") for sign in ("<", "!=", ">")},
    **{f"a point outside p {sign} 1/2": outside(f"p {sign} 1/2", "2/3") for sign in ("<=", "==")},
    "a point outside p >= 1/2": outside("p >= 1/2", "1/3"),
    "equal only at the point": equal_at(("p", "1 - p"), ("1/2", "1/2"), "1/2"),
    "a power that is equal at the point": equal_at(("p", "1 - p"), ("p**2", "1 - p**2"), "1"),
    "a quotient that is equal at the point": equal_at(("p", "1 - p"), ("(p)/(1 + p)", "(1)/(1 + p)"), "0"),
    "a table that lacks a word": claiming(
        "anticipation-free", table({"a 0": "1"}) | {"actions": ["a", "b"]}, mixtures=[]
    ),
    "a table whose law sums to 2": claiming("anticipation-free", table({"a 0": "2"}), mixtures=[]),
    "a table with a short entry": claiming("anticipation-free", table({"a 0": "1"}) | {"horizon": 1}, mixtures=[]),
    "a word with an unknown action": runs("not-anticipation-free", FAIR, "z?"),
    "a word that is longer than the table": runs("not-anticipation-free", SILENT, "a? a? a?"),
    # Equivalence and bisimulation
    "a start that does not cancel": claiming("equivalent", FAIR, THIRD, mixtures=[]),
    "a state that behaves otherwise": claiming("equivalent", FAIR, THIRD, mixtures=ONE),
    "states that stand for nothing": claiming("equivalent", FAIR, THIRD, mixtures=mix((0, []), (1, []))),
    "final weights that differ": claiming("equivalent", ZEROS, machine("s a 0 s 1", final={"s": "2"}), mixtures=ONE),
    "a final weight that is missing": claiming("equivalent", ZEROS, machine("s a 0 s 1", final={}), mixtures=ONE),
    "a state that stands for itself": claiming(
        "canonical-dimension", ALTERNATING, mixtures=mix((1, 1)), tests=[[]], prime=101
    ),
    "a final weight of -1 for none": claiming(
        "equivalent", machine("s a 0 s 1", final={"s": "-1"}), machine("s a 0 s 1", final={}), mixtures=ONE
    ),
    "a solver for models without parameters": claiming("equivalent", FAIR, THIRD, mixtures=None),
    "models with other actions": distance(ZEROS, ECHO, 1, **NO_RISK),
    "a clock that stops early": claiming(
        "equivalent-through", table({"aa 00": "1"}), ALTERNATING, mixtures=mix(((0, 3), (0, 0)), ((1, 4), (1, 1)))
    ),
    "final weights that differ from a table's": claiming(
        "equivalent-through", table({"a 0": "1"}), machine("s a 0 s 1", final={"s": "2"}),
        mixtures=mix(((0, 2), (0, 0)), ((1, 2), (1, 1))),
    ),
    "a longer table that anticipates": claiming(
        "equivalent-through", ORACLE, table({"a 0": "1", "b 0": "1"}),
        mixtures=mix(((0, 9), (0, 0)), ((1, 10), (1, 1)), ((1, 11), (1, 5)), ((1, 3), []), ((1, 7), [])),
    ),
    "a horizon without a table": differ(FAIR, THIRD, "a0", ["1/2", "1/3"], "not-equivalent-through"),
    "a wrong left value": differ(FAIR, FAIR, "a0", ["1/3", "1/2"]),
    "a wrong right value": differ(FAIR, FAIR, "a0", ["1/2", "1/3"]),
    "one value in two forms": differ(FAIR, FAIR, "a0", ["1/2", "2/4"]),
    "blocks that are not stable": claiming("bisimilar", FAIR, THIRD, blocks=[[0, 1]]),
    "equivalent but not bisimilar": claiming("bisimilar", FAIR, HIDDEN_COIN, blocks=[[0, 1, 2]]),
    "no split at all": split("not-bisimilar", FAIR, FAIR, order=[0, 1], splitters=[[0, 2]]),
    "a splitter that cuts a block": split("not-bisimilar", FAIR, FAIR, order=[0, 1], splitters=[[0, 1]]),
    "a state that is counted twice": split("not-bisimilar", FAIR, FAIR, order=[0, 0, 1], splitters=[[0, 3]]),
    "a successor that is left out": split("not-bisimilar", ABSORBING, ZEROS, order=[0, 2], splitters=[[0, 2]]),
    "a splitter that cuts a new block": split(
        "not-bisimilar", SPARE, SPARE, order=[0, 1, 2, 3], splitters=[[0, 4], [0, 2]]
    ),
    # Sizes
    "a quotient of another model": split("quotient", FAIR, THIRD, blocks=[[0, 1]], order=[1], splitters=[]),
    "a quotient with twins": split("quotient", ZEROS, TWO_ZEROS, blocks=[[0, 1, 2]], order=[1, 2], splitters=[[0, 2]]),
    "a quotient with a spare state": split("quotient", ZEROS, SPARE, blocks=[[0, 1]], order=[1, 2], splitters=[[0, 2]]),
    "a minimal model of another": minimal(FAIR, THIRD, ONE, [""], [""]),
    "too few histories": minimal(ZEROS, SPARE, ONE, [""], ["", "a0"]),
    "too few tests": minimal(ZEROS, TWO_ZEROS, mix((1, 0), (2, 0)), ["", "a0"], [""]),
    "too few of both": minimal(ZEROS, TWO_ZEROS, mix((1, 0), (2, 0)), [""], [""]),
    "dependent tests": minimal(ZEROS, TWO_ZEROS, mix((1, 0), (2, 0)), ["", "a0"], ["", "a0"]),
    "dependent histories": minimal(FAIR, HIDDEN_COIN, mix((0, [(1, "1/2"), (2, "1/2")])), ["", "a0"], ["", "a0"]),
    "a construction that narrows the parameters": minimal(
        coin("p"), FAIR | {"parameters": ["p"], "assume": ["p == 1/2"]}, None, [""], [""], point=HALF
    ),
    "a dimension that is too low": claiming("canonical-dimension", ALTERNATING, mixtures=[], tests=[[]], prime=101),
    "a dimension from a wrong mixture": claiming(
        "canonical-dimension", ALTERNATING, mixtures=ONE, tests=[[]], prime=101
    ),
    **{f"a dimension from the final weight {x} for none": claiming(
        "canonical-dimension", machine("s a 0 t 1, t a 0 s 1", final={"s": "1"}),
        mixtures=mix((1, [(0, x)])), tests=[[]], prime=101,
    ) for x in (1, -1)},
    "bounds from another model": altered(at_least(1, "rank", [""], [""], ZEROS), models=[ALTERNATING, ZEROS]),
    "bounds that do not meet": at_least(1, "rank", [""], [""]),
    "a rank that is too low": at_least(2, "rank", [""], ["", "a0"]),
    "a rank from too few words": at_least(2, "rank", [""], [""]),
    "a rank from dependent rows": at_least(2, "rank", ["", "a0"], ["", "a0"]),
    "a rank from dependent histories": at_least(2, "rank", ["", "a0"], ["", "a0"], machine("s a 0 s 1, t a 1 t 1")),
    "a rank from independent words of a larger model": at_least(
        2, "rank", ["", "a0"], ["", "a0"], machine("s a 0 t 1, t a 0 s 1, u a 1 u 1"), "nonnegative-bounds"
    ),
    "a fooling set with an impossible pair": at_least(2, "fooling-set", ["", "a1"], ["", ""]),
    "a fooling set that one state serves": at_least(2, "fooling-set", ["", "a0"], ["", ""]),
    "a fooling set with one good pair": at_least(
        3, "fooling-set", ["", "a0", "a0 a1"], ["a0", "a1", "a0"], machine("s a 0 t 1, t a 1 s 1, u a 0 u 1")
    ),
    "a valid model that is another": claiming("valid", NEGATIVE, ZEROS, mixtures=ONE),
    "valid only where the right model is": claiming(
        "valid", machine("s a 0 s p, s a 1 s 1 - p", final={"s": "1"}, parameters=["p"]), coin("p"),
        mixtures=ONE, point=HALF,
    ),
    "a sum of 1 only where the right model assumes so": claiming(
        "valid", LEAKY, LEAKY | {"assume": ["p == 1/2"]}, mixtures=ONE, point=HALF
    ),
    "a word of value zero is not negative": runs("not-valid", ZEROS, "a1"),
    "a predictor of another model": split("epsilon", FAIR, THIRD, mixtures=ONE, order=[1], splitters=[]),
    "a predictor that must guess": split(
        "epsilon", FAIR, HIDDEN_COIN, mixtures=mix((0, [(1, "1/2"), (2, "1/2")])), order=[1, 2], splitters=[[0, 2]]
    ),
    "a predictor with twins": split(
        "epsilon", ZEROS, TWO_ZEROS, mixtures=mix((1, 0), (2, 0)), order=[1, 2], splitters=[[0, 2]]
    ),
    "too few beliefs": claiming("beliefs", TWO_ZEROS, ZEROS, mixtures=mix((1, 0), (2, 0))),
    "a belief twice": claiming("beliefs", ZEROS, TWO_ZEROS, mixtures=mix((1, 0), (2, 0))),
    "a loop with an open output": pump(machine("s a 0 s 1/2, s a 1 t 1/2, t a 1 t 1"), "a?", history="a0"),
    "a period that is too short": pump(TWO_ZEROS, "a0"),
    "a period that suits one cycle of two": pump(
        machine("r a 0 r 1, s a 0 t 1, t a 0 u 1, u a 0 s 1", {"r": "1/2", "s": "1/2"}), "a0", 2, state=1
    ),
    "a loop that changes nothing": pump(TWIN_COINS, "a0"),
    "a loop that changes only the mass": pump(FAIR, "a0", state=5),
    "a loop that has not settled yet": pump(machine("s a 0 t 1, t a 0 u 1, u a 0 u 1"), "a0", state=2),
    "beliefs that change, but not the future": pump(
        machine("s a 0 s 1/2, s a 0 t 1/2, t a 0 t 1"), "a0", claim="infinite-epsilon", test=word("a0"), state=0
    ),
    # Classes
    "input-moore": claiming("input-moore", ECHO),
    "output-moore": claiming("output-moore", TELLING := machine("s a 0 s 1/2, s a 1 t 1/2, t a 0 s 1")),
    "io-moore, but not on the input side": claiming("io-moore", ECHO),
    "io-moore, but not on the output side": claiming("io-moore", TELLING),
    "action-agnostic": claiming("action-agnostic", DELAY),
    "unifilar": claiming("unifilar", HIDDEN_COIN),
    "counifilar": claiming("counifilar", ABSORBING),
    "action-unifilar": claiming("action-unifilar", TELLING),
    "action-counifilar": claiming("action-counifilar", DELAY),
    "observable from a random start": claiming("observable", TWO_COINS),
    "observable with a hidden step": claiming("observable", HIDDEN_COIN | {"initial": {"s": "1"}}),
    **{f"not-{name}": claiming(f"not-{name}", DEAF) for name in checker.KERNEL_CLASSES},
    "a fault in an unreachable state": claiming("not-counifilar", machine("s a 0 s 1, t a 0 s 1")),
    "a fault away from the point": claiming("not-action-unifilar", machine(
        "s a 0 s 1 - p, s a 0 t p, t a 0 t 1", parameters=["p"]), point={"p": "0"}
    ),
    "predictive by a wrong block": claiming("predictive", TWO_COINS, blocks=[[0, 1]]),
    "predictive with two blocks left": claiming("predictive", TWO_COINS, blocks=[]),
    "not predictive": split("not-predictive", TWIN_COINS, order=[0, 1], splitters=[[0, 2]]),
    "a chain that is another model": claiming(
        "memoryless", ALTERNATING, chain=[[[None, None], [["a", "0", "1"]]]], mixtures=mix(((1, 0), (0, 0)))
    ),
    "a chain whose states stand for nothing": claiming(
        "memoryless", ALTERNATING, chain=[[[None, None], []]], mixtures=mix(((1, 0), []), ((0, 0), []), ((0, 1), []))
    ),
    "a chain that remembers too much": altered(
        plain(xv.classify(model(ALTERNATING))["last_output_is_state"]), "memoryless"
    ),
    "a chain that sees the action": claiming(
        "fully-observable", ECHO,
        chain=[[memory, [["a", "0", "1"], ["b", "1", "1"]]] for memory in ([None, None], ["a", "0"], ["b", "1"])],
        mixtures=mix(*(((1, i), (0, 0)) for i in range(3))),
    ),
    "last steps that agree": runs("not-memoryless", FAIR, "a0", "a1 a0"),
    "last steps of long runs that agree": runs("not-memoryless", THIRD, "a1 a0", "a0 a0"),
    "last steps with nothing in common": runs("not-last-output-is-state", ALTERNATING, "a0", "a0 a1 a1"),
    "last steps with other outputs": runs("not-memoryless", THIRD, "a0", "a1"),
    "last steps with other outputs after one memory": runs("not-fully-observable", THIRD, "a0 a0", "a0 a1"),
    "last steps with other actions": runs("not-last-output-is-state", ECHO, "a0", "b0"),
    "last steps with other memories": runs("not-last-output-is-state", ALTERNATING, "a0 a1", "a0 a1 a1"),
    "a first step and a later one": runs("not-fully-observable", ALTERNATING, "a0", "a0 a0"),
    "a memory that is left open": runs("not-last-output-is-state", ALTERNATING, "a? a0", "a0 a? a0"),
    "maps that do not carry": maps("homomorphism", FAIR, THIRD),
    "maps that do carry": maps("not-homomorphism", FAIR, FAIR),
    "maps that miss the start": maps("homomorphism", ZEROS, SPARE | {"initial": {"t": "1"}}, ["00"]),
    "a map to an unknown action": maps("not-homomorphism", FAIR, FAIR, actions=["az"]),
    "an output that is mapped twice": maps("homomorphism", THIRD, THIRD, ["01", "10", "00", "11"]),
    "a map of an output that is not there": altered(
        maps("homomorphism", paying("1"), paying("1")), outputs=[[["0", "1"]] * 2, ["0|1", "x"]]
    ),
    # Anticipation
    **{f"a table that is not {name}": claiming(name, ORACLE, mixtures=[]) for name in (
        "anticipation-free", "input-moore-interface", "lookahead-free"
    )},
    "a table that shows its action": claiming("input-moore-interface", table({"a 0": "1", "b 1": "1"}), mixtures=[]),
    "a table that shows its last action": claiming(
        "input-moore-interface", table({"aa 00": "1", "ab 01": "1", "ba 00": "1", "bb 01": "1"}), mixtures=[]
    ),
    "a table that remembers": claiming(
        "reversed-anticipation-free", table({"aa 00": "1", "ab 00": "1", "ba 01": "1", "bb 01": "1"}), mixtures=[]
    ),
    "a table that anticipates a little": claiming("anticipation-free", table(
        {f"{a}{b} {y}0": p for a in "ab" for b, ps in (("a", ("1/2", "1/2")), ("b", ("1/3", "2/3")))
         for y, p in zip("01", ps, strict=True)}
    ), mixtures=[]),
    "a machine that anticipates": claiming("input-moore-interface", ECHO, mixtures=[]),
    "an ending where none belongs": runs("not-anticipation-free", ALTERNATING, "a?", end=["s"]),
    "a post-selected table": claiming("post-selected-anticipation-free", SILENT, mixtures=[], end=None),
    "outputs that do add up": runs("not-anticipation-free", FAIR, "a?"),
    "one run with a stated output": runs("not-anticipation-free", FAIR, "a? a0"),
    "two runs that agree": runs("not-anticipation-free", FAIR, "a0", "a0 a?"),
    "two runs with other outputs": runs("not-anticipation-free", THIRD, "a0", "a1"),
    "two runs with other actions": runs("not-anticipation-free", ECHO, "a0", "b0"),
    "two runs with other earlier actions": runs("not-input-moore-interface", DELAY, "a? a0", "b? a0"),
    "two runs with other outputs, whatever the action": runs("not-input-moore-interface", THIRD, "a0", "a1"),
    "two runs of other lengths": runs("not-lookahead-free", machine(
        "s a 0 t 1, t a 0 t 1, u a 0 u 0, v a 1 u 1, w a 0 u -1", {"s": "1", "v": "1", "w": "1"},
        final={"s": "1", "t": "1", "u": "1"},
    ), "a1", "a1 a?"),
    "two runs with other seen actions": runs("not-reversed-anticipation-free", ECHO, "a0 a?", "b0 a?"),
    "two runs that agree once selected": runs(
        "not-post-selected-anticipation-free",
        machine("s a 0 s 1, s b 0 s 1/2, s b 0 t 1/2, t a 0 t 1, t b 0 t 1"), "a0 a?", "a0 b?", end=["s"],
    ),
    # Reversibility
    "moves that depend on the action": claiming("reversible", DELAY, method="action-agnostic"),
    "a kernel for each step": claiming("one-kernel-reversible", ABSORBING, method="action-agnostic"),
    **{f"{method} for each step": claiming(
        "one-kernel-reversible-through", ABSORBING, method=method, horizon=1, ratios=[],
        mixtures=mix(((0, 0), []), ((1, 1), [])),
    ) for method in ("timed-ratios", "shared-ratios")},
    "a horizon that the claim hides": altered(EARLY[1], "reversible"),
    "a horizon that is stretched": altered(EARLY[1], horizon=2),
    "no anchors": claiming("reversible", DELAY, method="ratios", ratios=[], mixtures=mix(((0, 0), []), ((0, 1), []))),
    "a wrong ratio": claiming(
        "reversible", DELAY, method="ratios", ratios=[[0, 1, 0, "1"]], mixtures=mix(((0, 0), []), ((0, 1), []))
    ),
    "a wrong ratio that counts for nothing": claiming(
        "reversible", DELAY, method="ratios", ratios=[[0, 1, 0, "1"]],
        mixtures=mix(((0, 0), []), ((0, 1), []), ((-1, -1), [])),
    ),
    "a wrong ratio at a later step": claiming(
        "reversible-through", LATE_FAILURE | {"states": list("turs")}, method="timed-ratios", horizon=2,
        ratios=[[2, 1, 0, "1"]], mixtures=mix(((0, 2), []), ((1, 3), []), ((2, 0), []), ((2, 1), [])),
    ),
    "a square with a minor": claiming(
        "reversible", DELAY, method="square", mixtures=mix(*(((0, i, 0, j), []) for i in (0, 1) for j in (0, 1)))
    ),
    "a square whose minors count for nothing": claiming("reversible", DELAY, method="square", mixtures=mix(
        ((-1, -1), []), *(((0, i, 0, j), []) for i in (0, 1) for j in (0, 1))
    )),
    "a square of equal lengths": claiming(
        "one-kernel-reversible", ABSORBING, method="square", mixtures=mix(((0, 0, 0, 0), []), ((0, 1, 0, 1), []))
    ),
    "a square that stops early": claiming(
        "reversible-through", DELAY, method="clocked-square", horizon=1, mixtures=mix(((0, 0, 0, 0), []))
    ),
    "a failure after the horizon": altered(EARLY[2], horizon=1),
    "a failure after the horizon, on one side": origins(
        "not-one-kernel-reversible-through", ABSORBING, "", "a", 1, horizon=0
    ),
    "words of other lengths": origins("not-reversible", ABSORBING, "", "a", 1),
    "origins that agree": origins("not-reversible", DELAY, "a", "a"),
    "origins of other steps": origins("not-reversible", PARITY, "a", "b"),
    "origins of other steps, swapped": origins("not-reversible", PARITY, "b", "a"),
    "origins that differ only in mass": origins(
        "not-reversible", machine("s a 0 s 1, s b 0 s 1/2, s b 0 t 1/2, t a 0 t 1, t b 0 s 1/2, t b 0 t 1/2"), "a", "b"
    ),
    # Distance and risk
    "a distance between parameters": distance(coin("p"), coin("p"), 1, lower="1") | {"point": HALF},
    "a distance by wrong blocks": distance(FAIR, THIRD, 1, blocks=[[0, 1]], **NO_RISK),
    "a lower bound above the policy's": distance(FAIR, THIRD, 1, lower="1/5", policy=GUESS),
    "a policy that goes on too long": distance(ZEROS, ALTERNATING, 1, lower="1", policy=[["a", [["0", 1]]], *GUESS]),
    "a policy that counts a run twice": distance(
        FAIR, THIRD, 2, lower="1/3", policy=[["a", [["0", "left"], ["1", 0]]]]
    ),
    "an upper bound below 1 for no reason": distance(ZEROS, ONES, 1, upper="99/100"),
    "an upper bound below the recurrence": distance(FAIR, THIRD, 1, upper="16/100", method="recurrence"),
    "an upper bound by the worse action": distance(ECHO, DEAF, 2, upper="99/100", method="recurrence"),
    "an upper bound from a step less": distance(ZEROS, LATE_ONE, 3, upper="99/100", method="recurrence"),
    "no distance by wrong mixtures": distance(FAIR, THIRD, 1, upper="0", method="equivalent", mixtures=ONE),
    "no distance by empty mixtures": distance(
        FAIR, THIRD, 1, upper="0", method="equivalent", mixtures=mix((0, []), (1, []))
    ),
    "a negative distance": distance(FAIR, FAIR, 1, upper="-1/2", method="equivalent", mixtures=ONE),
    "no distance by an early clock": distance(
        ZEROS, ALTERNATING, 2, upper="0", method="equivalent-through", mixtures=mix(((0, 1), (0, 0)), ((1, 2), (1, 0)))
    ),
    "a grid that drops the rest": on_grid("99/100", [], ZEROS, ONES),
    "a grid that forgets what was told apart": on_grid("99/100", [], ZEROS, ONES, 2),
    "a grid with pieces that are not there": on_grid("99/100", [["a", "0", 0, "4", "4"]], ZEROS, ONES),
    "a grid with negative pieces": on_grid("0", [], ZEROS, ONES, places=[
        [[[0, "1"]], [[1, "1"]], [["a", "0", 1, "-1", "0"], ["a", "1", 1, "0", "-1"]]], [[[0, "-4"]], [[1, "-4"]], []]
    ]),
    "a grid with odds above 1": on_grid("0", [], ZEROS, ONES, 2, grid=["0", "1000", "4"], places=[
        [[[0, "1"]], [[1, "1"]], [["a", "0", 1, "4", "0"]]], [[], [[1, "1"]], []]
    ]),
    "a grid from another start": on_grid("0", places=[[[], [], []]]),
    "a grid without even odds": on_grid("99/100", [], ZEROS, ONES, bits=0, grid=["0", "1"],
        places=[[[[0, "1"], [1, "-1"]], [], []]]),
    "a grid that does not reach 0": on_grid("99/100", [["a", "1", 0, "0", "4"], ["a", "0", 0, "4", "0"]], ZEROS, ONES,
        grid=["2", "4"]),
    "a grid that does not reach 1": on_grid("99/100", [["a", "1", 0, "0", "4"], ["a", "0", 0, "4", "0"]], ZEROS, ONES,
        grid=["0", "1"]),
    "a bound that the claim lacks": distance(ZEROS, ONES, 1, "distance-at-most"),
    "at most, by the lower end": distance(FAIR, THIRD, 1, "distance-at-most", "1/7"),
    "not at most, by the upper end": distance(FAIR, THIRD, 1, "not-distance-at-most", "1/2"),
    "not at most the distance itself": distance(FAIR, THIRD, 1, "not-distance-at-most", "1/6", **SIXTH),
    "a risk that is met": risk(FAIR, ["1"], **NO_RISK),
    "a risk of outputs that are not named": risk(FAIR, ["1"], lower="1", policy=[["a", [[y, "left"] for y in "01"]]]),
    "a risk of a name's letters": risk(machine("s a 01 s 1, s a 0 s 0, s a 1 s 0"), "01", **NO_RISK),
    "a risk of any reward": risk(paying("3"), ["0"], **NO_RISK),
    "a risk of one reward": risk(paying("-1/2"), ["0|-0.5"], **NO_RISK),
    "a risk of one pair": risk(paying("3"), [["0", "3"]], **NO_RISK),
    "a risk of the reward zero": risk(ZEROS, ["0|0"], **NO_RISK),
    "a risk that is carried without the distance": carried("carried-risk-at-most", "3/5"),
    "a risk that is carried from below": carried("not-carried-risk-at-most", "2/5", real=coin("2/3")),
    "the sandbox's risk as the real one": carried(
        "carried-risk-at-most", "3/5", real_risk=bound("0", "1/2", "recurrence")
    ),
    "one false claim in a list": listing(claiming("unifilar", ECHO), claiming("input-moore", ECHO)),
}  # fmt: skip


def left_open(left, right, claim="equivalent", point=HALF, **proof):
    return claiming(claim, left, right, point=point, **proof or {"mixtures": None})


def late(weight, **more):
    return machine(f"s a 0 t 1, t a 0 u 1, u a 0 u 1 - {weight}, u a 1 u {weight}", parameters=["p"], **more)


PINNED = {"assume": ["p**2 <= 0"]}
ZERO = {"p": "0"}
PEEKING = table({"aa 00": "1", "ab 00": "1 - p", "ab 10": "p", "ba 00": "1", "bb 00": "1"}, parameters=["p"])
ODDS = machine("s a 0 s (p)/(1 + p), s a 1 s (1)/(1 + p)", parameters=["p"])
DOUBTFUL = {
    "a sum of 1 only at the point": valid(LEAKY, point=HALF),
    "equivalent only at the point": left_open(coin("p"), FAIR),
    "a late difference": left_open(late("p"), ZEROS, point=ZERO),
    "a difference at the edge of the region": left_open(coin("p", assume=["p**2 == p"]), ONES, point=ZERO),
    "a difference at a negative point": left_open(
        machine("s a 0 s -p, s a 1 s 1 + p", parameters=["p"]), ONES, point=ZERO
    ),
    "a difference between quotients": left_open(ODDS | {"assume": ["p != 2", "p >= 1"]}, FAIR, point={"p": "1"}),
    "a difference behind a vanishing pivot": left_open(
        *(xv.to_document(case(f"param_trap_{side}")) | {"assume": ["p == 0"]} for side in ("left", "right")),
        point={"p": "0", "q": "1/2"},
    ),
    "bisimilar in no case": left_open(coin("p"), FAIR, "bisimilar", blocks=None, cases=[]),
    "bisimilar in one case": left_open(coin("p"), FAIR, "bisimilar", blocks=None, cases=[[[0, 1]]]),
    "a table that anticipates elsewhere": claiming("anticipation-free", PEEKING, mixtures=None, point=ZERO),
    "a factorisation that exists": at_least(2, "factorisation", ["", "a0"], ["", "a0"]),
    "a factorisation that needs zeros": at_least(
        3, "factorisation", ["", "a0", "a1"], ["a0", "a1", ""], machine("s a 0 t 1, t a 1 s 1, u a 0 u 1")
    ),
    "a false claim before a true one": listing(
        left_open(coin("p"), FAIR), left_open(coin("p"), FAIR, "bisimilar", blocks=None, cases=[[[0, 1]]])
    ),
    "a false claim before one about a point": listing(
        left_open(coin("p"), FAIR), differ(coin("p"), FAIR, "a0", ["1/3", "1/2"], point={"p": "1/3"})
    ),
    "a true claim before a false one": listing(
        left_open(coin("p", **PINNED), HIDDEN_ONES := machine("s a 1 t 1, t a 1 s 1"), point=ZERO),
        left_open(coin("p", **PINNED), HIDDEN_ONES, "bisimilar", ZERO, blocks=None, cases=[[]]),
    ),
}  # fmt: skip
"""The checker cannot refute these, so their queries must be satisfiable."""

TRUE_ON_A_SOLVERS_WORD = {
    "a sum": valid(LEAKY | {"assume": ["4*p**2 == 1"]}, point=HALF),
    "an equivalence": left_open(late("p", **PINNED), ZEROS, point=ZERO),
    "a quotient": left_open(ODDS | {"assume": ["p**2 == 1"]}, FAIR, point={"p": "1"}),
    "a bisimulation": left_open(coin("p", **PINNED), ONES, "bisimilar", ZERO, blocks=None, cases=[[], [[0, 1]]]),
    "a table": claiming("anticipation-free", PEEKING | PINNED, mixtures=None, point=ZERO),
    "a factorisation": at_least(2, "factorisation", ["", "a0"], ["a0", "a1"], ALTERNATING),
}


def answer(query):
    solver = z3.Solver()
    solver.from_string(query)
    return str(solver.check())


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_refused(name):
    with pytest.raises(checker.InvalidError):
        checker.verify(FALSE[name])


@pytest.mark.parametrize("name", [*DOUBTFUL, *TRUE_ON_A_SOLVERS_WORD])
def test_a_query_is_unsatisfiable_only_for_a_true_claim(name):
    certificate = (DOUBTFUL | TRUE_ON_A_SOLVERS_WORD)[name]
    verified = checker.verify(certificate)
    assert checker.describe(certificate, verified).startswith("CONDITIONAL")
    assert verified.query() == (query := verified.query()) and query.count("(check-sat)") == 1
    assert answer(query) == ("sat" if name in DOUBTFUL else "unsat")


DERIVED = {
    "anticipation-free": {},
    "lookahead-free": {"lookahead": True},
    "input-moore-interface": {"input_moore": True},
    "reversed-anticipation-free": {"reversed": True},
    "post-selected-anticipation-free": {"post_selected": ["s"]},
    "reversible": {},
    "one-kernel-reversible": {"one_kernel": True},
    "reversible-through": {"horizon": 1},
    "one-kernel-reversible-through": {"horizon": 1, "one_kernel": True},
}
ORDINARY = {
    "echo": ECHO,
    "delay": DELAY,
    "late failure": LATE_FAILURE | {"states": list("stur")},
    "mixing": machine("s a 0 s 1/2, s a 1 t 1/2, s b 0 s 1, t a 0 s 1/3, t a 1 t 2/3, t b 1 s 1/4, t b 1 t 3/4"),
    "decaying": machine("s a 0 s 1/2, s a 1 s 1/4, s a 0 t 1/4, s b 1 s 1/2, s b 1 t 1/2, t a 0 t 1, t b 0 t 1"),
    "drifting": machine("s a 0 s 1/2, s a 1 t 1/2, s b 1 s 1/2, s b 0 t 1/2, t a 0 s 1, t b 1 s 1"),
    "three origins": machine(
        "r a 0 s 1/2, r a 0 t 1/4, r a 0 u 1/4, r b 0 s 1/4, r b 0 t 1/2, r b 0 u 1/4, "
        + ", ".join(f"{state} {action} 0 s 1" for state in "stu" for action in "ab")
    ),
}
SIGNED = {
    "doubling": DOUBLING,
    "negative": NEGATIVE,
    "scaled": machine("s a 0 s 1", {"s": "2"}, final={"s": "1/2"}),
    "dying": machine("s a 0 s 1, s a 1 t 1, t a 0 t 1", final={"s": "1"}),
    "ending": ORDINARY["decaying"] | {"format": checker.GENERALISED, "final": {"s": "1"}},
    "guessing": machine(
        "r a 0 s 1, r b 0 s 1, r a 1 t 1, r b 1 t 1, s a 0 u 1, t b 0 u 1, u a 0 u 1, u b 0 u 1",
        final={"r": "1", "s": "1/2", "t": "1/2", "u": "1"},
    ),
    "shifting": machine(
        "r a 0 s 1, r a 1 t 1, s a 0 u 1, t a 0 u 0, u a 0 u 1", final={"r": "1", "s": "1/2", "t": "1/2", "u": "1"}
    ),
}


@functools.cache
def by_the_search(claim, name):
    decide = xv.reversible if "reversible" in claim else xv.anticipation_free
    return bool(decide(model((ORDINARY | SIGNED)[name]), **DERIVED[claim]))


@pytest.mark.parametrize(
    ("claim", "name"), [*itertools.product(DERIVED, ORDINARY), *itertools.product(list(DERIVED)[:4], SIGNED)]
)
def test_a_derived_system_vanishes_only_for_a_true_claim(claim, name):
    """A forger would fit the mixtures to a faulty system. The query says whether any fit, given an idle parameter."""
    proof = {"end": ["s"]} if claim.startswith("post") else {}
    if "reversible" in claim:
        proof = {"method": "clocked-square", "horizon": 1} if claim.endswith("through") else {"method": "square"}
    document = (ORDINARY | SIGNED)[name] | {"parameters": ["p"]}
    query = checker.verify(claiming(claim, document, point=ZERO, mixtures=None, **proof)).query()
    assert answer(query) == ("unsat" if by_the_search(claim, name) else "sat")


@pytest.mark.parametrize("prime", [2, 101, 2**255 - 19])
def test_a_sum_of_rows_is_not_independent_of_them(prime):
    rng = random.Random(0)
    rows = [{i: 1} | {j: rng.randrange(prime) for j in range(i + 1, 9)} for i in range(6)]
    assert checker.independent(rows, prime) == 6
    with pytest.raises(checker.InvalidError):
        checker.independent([*rows, {j: sum(row.get(j, 0) for row in rows) for j in range(9)}], prime)


TINY = Fraction(1, 10**400)


def assert_least(certificate, upper):
    """The checker takes this upper bound, and nothing below it."""
    proof = certificate["proof"]["distance"]
    assert checker.verify(altered(certificate, distance=proof | {"upper": str(upper)}))
    with pytest.raises(checker.InvalidError):
        checker.verify(altered(certificate, distance=proof | {"upper": str(upper - TINY)}))


PAIRS = {
    "small": (ORDINARY["mixing"], ORDINARY["decaying"]),
    "long denominators": (TWO_COINS, coin(f"{2**300}/{2**301 + 1}")),
}


@functools.cache
def exact_distance(name):
    return plain(xv.distance(*map(model, PAIRS[name]), 3))


@pytest.mark.parametrize("name", PAIRS)
def test_an_exact_distance_has_no_slack(name):
    proof = (certificate := exact_distance(name))["proof"]["distance"]
    assert_least(certificate, exact := Fraction(proof["lower"]))
    with pytest.raises(checker.InvalidError):
        checker.verify(altered(certificate, distance=proof | {"lower": str(exact + TINY), "upper": "1"}))


def by_the_grid_rule(transitions, places, grid, horizon):
    """W(horizon, place 0, U/2)/U, as docs/certificates.md defines it."""
    unit = grid[-1]

    @functools.cache
    def rest(place, action, side):
        left = collections.Counter()
        for state, under, shown, target, p in transitions:
            left[shown, target] += unit * places[place][side].get(state, 0) * p * (under == action)
        for under, shown, to, *sizes in places[place][2]:
            for state, x in places[to][side].items():
                left[shown, state] -= x * sizes[side] * (under == action)
        return math.ceil(sum(map(abs, left.values())))

    def terms(t, place, g, action):
        own = [piece[2:] for piece in places[place][2] if piece[0] == action]
        for to, p, q in [*own, (None, rest(place, action, 0), rest(place, action, 1))]:
            if mass := g * p + (unit - g) * q:
                odds = Fraction(g * p * unit, mass)
                low, high = next(pair for pair in itertools.pairwise(grid) if odds <= pair[1])
                for end, share in (low, high - odds), (high, odds - low):
                    yield math.ceil(mass * share / ((high - low) * unit)) * value(t - 1, to, end)

    @functools.cache
    def value(t, place, g):
        if place is None:
            return unit
        if t == 0:
            return math.ceil(abs(g * sum(places[place][0].values()) - (unit - g) * sum(places[place][1].values())))
        return max(math.ceil(Fraction(sum(terms(t, place, g, action)), unit)) for action in "ab")

    return Fraction(value(horizon, 0, unit // 2), unit)


@pytest.mark.parametrize("seed", range(12))
def test_a_grid_bound_has_no_slack(seed):
    """The rule holds for any places and pieces, so these are drawn at random."""
    rng, unit, horizon, documents = random.Random(seed), 2**6, 1 + seed % 3, PAIRS["small"]
    transitions = [
        (2 * side + "st".index(s), a, y, 2 * side + "st".index(t), Fraction(p))
        for side, document in enumerate(documents)
        for s, a, y, t, p in document["transitions"]
    ]
    vectors = [({0: Fraction(1)}, {2: Fraction(1)})]
    vectors += [
        [{s + i: Fraction(rng.randint(0, 5) * 100 ** (seed % 2), 7) for i in (0, 1)} for s in (0, 2)] for _ in range(2)
    ]
    places = [
        (*pair, [[a, y, rng.randrange(3), *rng.choices([0, 1, 20, 37], k=2)] for a in "ab" for y in "01"])
        for pair in vectors
    ]
    grid = [0, 1, *sorted(rng.sample(range(2, unit), 3)), unit]
    for *_, pieces in places:
        pieces += [[a, "0", rng.randrange(3), 1, q] for a in "ab" for q in (0, 50)]  # these reach the least mass
    written = [
        [*([[s, str(x)] for s, x in side.items()] for side in sides), [[*z[:3], *map(str, z[3:])] for z in pieces]]
        for *sides, pieces in places
    ]
    certificate = on_grid("1", [], *documents, horizon, bits=6, grid=list(map(str, grid)), places=written)
    assert_least(certificate, upper := by_the_grid_rule(transitions, places, grid, horizon))
    assert horizon < 3 or upper >= Fraction(exact_distance("small")["proof"]["distance"]["lower"])


TIGERS = zoo.tiger(), zoo.tiger("4/5")
READINGS = [{}, {"lookahead": True}, {"input_moore": True}, {"reversed": True}]
SEARCHES = {
    "equivalent in a parameter": lambda: xv.equivalent(zoo.gridworld(2, "p"), zoo.gridworld_early_slip(2, "p")),
    "equivalent quotients": lambda: xv.equivalent(model(ODDS), model(ODDS)),
    "equivalent to a table": lambda: xv.equivalent(xv.InterfaceTable.of(zoo.delay(), 1), zoo.delay()),
    "tables of two lengths": lambda: xv.equivalent(*(xv.InterfaceTable.of(zoo.delay(), h) for h in (1, 2))),
    "not equivalent to a table": lambda: xv.equivalent(model(SILENT), model(DELAY)),
    "not bisimilar": lambda: xv.bisimilar(zoo.gridworld(2), zoo.gridworld_early_slip(2)),
    "a quotient": lambda: xv.quotient(zoo.deck(2, 1)),
    "a long quotient": lambda: xv.quotient(model(families.corridor(6))),
    "bisimilar": lambda: xv.bisimilar(model(FAIR), model(TWIN_COINS)),
    "a dimension": lambda: xv.canonical_dimension(model(TWIN_COINS)),
    "a rank with long words": lambda: xv.minimal_linear(model(families.corridor(4))),
    "a late failure": lambda: xv.reversible(model(LATE_FAILURE), horizon=2),
    "a rank": lambda: xv.minimal_linear(zoo.rrxor()),
    "a rank in a parameter": lambda: xv.minimal_linear(zoo.golden_mean("p")),
    "a non-negative rank": lambda: xv.minimal_nonnegative(zoo.rrxor()),
    "a fooling set": lambda: xv.minimal_nonnegative(case("ce_square")),
    "valid": lambda: xv.valid(xv.minimal_linear(zoo.even()).model),
    "valid in a parameter": lambda: xv.valid(zoo.even("p")),
    "a negative word": lambda: xv.valid(model(NEGATIVE)),
    "inconsistent": lambda: xv.valid(model(DOUBLING)),
    "infinitely many beliefs": lambda: xv.belief_transducer(zoo.tiger()),
    "infinitely many futures": lambda: xv.epsilon_transducer(case("sns")),
    **{
        f"the classes of {name}": lambda name=name: xv.classify(case(name))
        for name in ("delay", "golden_mean", "tiger", "ce_latch", "ce_thm1_coin", "ce_parity", "fig4_memoryless")
    },
    **{
        f"the anticipation of {name}, {options}": lambda document=document, options=options: xv.anticipation_free(
            model(document), **options
        )
        for name, document in {"echo": ECHO, "delay": DELAY, "deaf": DEAF, "oracle": ORACLE, "silent": SILENT}.items()
        for options in READINGS
        if "entries" not in document or "lookahead" not in options
    },
    "post-selected": lambda: xv.anticipation_free(model(TWO_COINS), post_selected=["s"]),
    "post-selected with actions": lambda: xv.anticipation_free(model(DELAY), post_selected=["s"]),
    "not post-selected": lambda: xv.anticipation_free(
        model(PARITY | {"initial": TWO_COINS["initial"]}), post_selected="s"
    ),
    **{
        f"the reversal of {name}, {horizon}, {one}": lambda name=name, horizon=horizon, one=one: xv.reversible(
            case(name), horizon=horizon, one_kernel=one
        )
        for name in ("ce_late_failure", "tiger", "golden_mean", "deck_1_1")
        for horizon in (None, 3)
        for one in (False, True)
    },
    "a distance": lambda: xv.distance(*TIGERS, 3, at_most="1/10"),
    "a distance between copies": lambda: xv.distance(model(TWO_COINS), model(TWIN_COINS), 2),
    "no distance": lambda: xv.distance(model(FAIR), model(HIDDEN_COIN), 3),
    "a risk": lambda: xv.safety(TIGERS[0], "tiger", 2, at_most="1/2"),
    "a carried risk": lambda: xv.safety(TIGERS[0], "tiger", 2, real=TIGERS[1], at_most="4/5"),
}
STORED = {path.name: path for path in sorted((ROOT / "proofs" / "certificates").glob("*.json"))}


@functools.cache
def honest(name):
    return json.loads(STORED[name].read_bytes()) if name in STORED else plain(SEARCHES[name]())


@pytest.mark.parametrize("name", [*SEARCHES, *STORED])
def test_an_honest_certificate_passes(name):
    assert not checker.verify(honest(name), honest(name)["claim"]).doubts


ALL_PAIRS = [(i, j) for i in (0, 1) for j in (0, 1)]
TRUE = {
    "has probability \"1/2\" and \"1/3\"": differ(FAIR, THIRD, "a0", ["1/2", "1/3"]),
    "at the parameters": differ(LEAKY, THIRD, "a0", ["1/2", "1/3"], point=HALF),
    "parameters; but only at the parameters": minimal(coin("p"), coin("p"), ONE, [""], [""], point=HALF),
    "at most 2 steps": plain(xv.equivalent(model(SILENT), model(DEAF))),
    "infinitely many beliefs": pump(machine("r a 0 s 1, s a 0 s 1/2, s a 0 t 1/2, t a 0 t 1"), "a0", state=1),
    'has probability "1" and "0"': differ(
        ORACLE, machine("s a 1 s 1, s b 1 s 1"), "a0", "10", "not-equivalent-through"
    ),
    '{"outputs": [], "actions": [], "states": []} carry': maps("homomorphism", ZEROS, DEAF, ["00"]),
    "it is false that outputs never depend on their own": runs(
        "not-input-moore-interface", machine("s a 0 s 1, s b 0 s 2", final={"s": "1"}), "a?", "b?"
    ),
    "model 1: states: 1": claiming("unifilar", ZEROS),
    "weights: the hash is not verified": valid(ZEROS) | {"sources": [{}, {"weights": "0"}]},
    'sha256 "y", options and repairs: not verified': valid(ZEROS) | {
        "sources": [{"file": "x", "sha256": "y", "format": "json"}, {}]
    },
    "infinitely many laws": pump(TWO_COINS, "a0", claim="infinite-epsilon", test=word("a0")),
    '{"outputs": [["0", "1"], ["1", "0"]], ': maps("homomorphism", FAIR, FAIR, ["01", "10"]),
    "do not carry": maps("not-homomorphism", FAIR, THIRD),
    "the model is reversible.": claiming(
        "reversible", ABSORBING, method="square", mixtures=mix(((0, 0, 0, 0), []), ((0, 1, 0, 1), []))
    ),
    "is reversible with one kernel.": claiming(
        "one-kernel-reversible", PARITY, method="square", mixtures=mix(*(((0, i, 0, j), []) for i, j in ALL_PAIRS))
    ),
    "through step 0, counted from 0, which is 1 step (there is no reset step).": claiming(
        "reversible-through", HIDDEN_COIN, method="clocked-square", horizon=0,
        mixtures=mix(((0, 0, 0, 0), []), ((0, 1, 0, 1), []), ((0, 0, 0, 1), [((0, 1, 0, 0), -1)])),
    ),
    "is exactly 1/6, which is at most 1/6": distance(FAIR, THIRD, 1, "distance-at-most", "1/6", **SIXTH),
    "is exactly 1/6, which is more than 1/7": distance(FAIR, THIRD, 1, "not-distance-at-most", "1/7", **SIXTH),
    "is from 0.166666 to 0.333334": distance(FAIR, THIRD, 1, **SIXTH | {"upper": "1/3"}),
    "within 2 steps": distance(ZEROS, LATE_ONE, 2, upper="0", method="equivalent-through", mixtures=mix(
        *(((t, t + 1), (t, 0)) for t in range(3))
    )),
    "is from 0.333333 to 0.666667, which is at most": carried("carried-risk-at-most", "2/3"),
    "is from 0 to 1, which is at most": carried("carried-risk-at-most", "1", distance=bound()),
    '["0|-0.5"] is exactly 1': risk(paying("-1/2"), ["0|-0.5"], lower="1", policy=[["a", [[["0", "-1/2"], "left"]]]]),
    '"rename": [], "repaired_rows of model 2": 3': valid(ZEROS) | {
        "options": {"rename": []}, "sources": [{}, {"repaired_rows": 3}]
    },
    "model 1 is stated to tabulate": valid(ZEROS) | {"sources": [{"weights": "0"}, {}]},
    'assuming ["p > 0"]': valid(coin("p", assume=["p > 0"]), point=HALF),
    "unifilar (on its reachable states, the model is unifilar); not-input-moore": listing(
        claiming("unifilar", ECHO), claiming("not-input-moore", ECHO)
    ),
}  # fmt: skip
"""By what the checker must say of each."""


@pytest.mark.parametrize("text", TRUE)
def test_what_is_said_is_what_was_proved(text):
    report = checker.describe(TRUE[text], checker.verify(TRUE[text]))
    assert report.startswith("VALID") and text in report


def exit_code(*arguments):
    with (
        mock.patch.object(sys, "argv", ["checker.py", *arguments]),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        return checker.main()


FILES = {
    "true": (0, json.dumps(valid(ZEROS)), "--expect", "valid"),
    "false": (1, json.dumps(valid(NEGATIVE))),
    "another claim": (1, json.dumps(claiming("not-input-moore", ECHO)), "--expect", "input-moore"),
    "another format": (2, json.dumps(valid(ZEROS) | {"format": "exactvat.certificate/2"})),
    "a key twice": (2, '{"claim": "not-valid", ' + json.dumps(valid(ZEROS))[1:]),
    "conditional": (3, json.dumps(valid(LEAKY, point=HALF))),
    "over the limit": (3, json.dumps(valid(ZEROS)), "--limit", "9"),
}


@pytest.mark.parametrize("name", FILES)
def test_only_a_proof_of_the_expected_claim_exits_with_zero(name):
    code, text, *options = FILES[name]
    Path("proof.json").write_text(text)
    assert exit_code("proof.json", *options) == code


def toml(value):
    return json.dumps(value, separators=(", ", " = "))


def bundle(certificate, check, verdict="holds", entry=None, reading=None, source=None, **question):
    """The files of an audit of one claim about x.json and perhaps y.json, with a manifest that suits them."""
    names = question.pop("models", "xy"[: len(certificate["models"])])
    sources = [{"file": f"{name}.json", "sha256": name, "format": "json"} for name in "xy"]
    sources[0] |= source or {}
    certificate = certificate | {"sources": sources[: len(certificate["models"])]}
    question |= {"check": check, "models": list(names)}
    lines = ["[models]", f"x = {toml({'file': 'in/x.json'} | (reading or {}))}", 'y = "y.json"', "[[claims]]"]
    lines += [f"{key} = {toml(value)}" for key, value in question.items()]
    verified = checker.verify(certificate)
    stated = {"name": "claim 1", "expected": "holds", "verdict": verdict, "certificate": "certificates/1.json"}
    stated |= {"claim": verified.claim, "statement": verified.statement, "digests": verified.digests}
    stated |= {"rests_on": "z3" if verified.doubts else "checked proof"} | (entry or {})
    files = {"suite.toml": "\n".join(lines), "report.html": "", "junit.xml": ""}
    files |= {"certificates/1.json": json.dumps(certificate)} if stated["certificate"] else {}
    return sealed(files, claims=[stated], sources=[{"name": name, "sha256": name} for name in "xy"])


def sealed(files, **changes):
    """With the hashes made again."""
    manifest = json.loads(files.get("manifest.json", json.dumps({"format": checker.BUNDLE, "title": ""})))
    hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    hashes.pop("manifest.json", None)
    return files | {"manifest.json": json.dumps(manifest | {"files": hashes} | changes)}


def without(files, name):
    return {key: text for key, text in files.items() if key != name}


def folder_of(files):
    folder = Path(hashlib.sha256(repr(files).encode()).hexdigest())
    if not folder.exists():
        (folder / "certificates").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
    return folder


def with_proof(files, **more):
    name = "certificates/1.json"
    return sealed(files | {name: json.dumps(altered(json.loads(files[name]), **more))})


def sized(certificate, verdict, states, to="quotient"):
    return bundle(certificate, "minimize", verdict, to=to, states=states, models="x")


SAME = claiming("equivalent", FAIR, FAIR, mixtures=ONE)
APART = differ(FAIR, THIRD, "a0", ["1/2", "1/3"])
NEAR = distance(FAIR, THIRD, 1, "distance-at-most", "1/5", **SIXTH)
SAFE = altered(risk(SPARE, ["1"], **NO_RISK), "risk-at-most", bound="0")
SMALLEST = split("quotient", TWO_ZEROS, ZEROS, blocks=[[0, 1, 2]], order=[2], splitters=[])
ONE_OR_TWO = at_least(1, "rank", [""], [""], claim="nonnegative-bounds")
SELECTED = plain(xv.anticipation_free(model(TWO_COINS), post_selected=["s"]))
AGNOSTIC = claiming("reversible", ABSORBING, method="action-agnostic")
WITH_RESET = claiming("not-counifilar", ABSORBING | {"reset": "s"})
FLIP = maps("homomorphism", FAIR, FAIR, ["01", "10"])
UNSURE = DOUBTFUL["equivalent only at the point"]
GOOD = bundle(SAME, "equiv")
ASK_NEAR, ASK_SAFE = {"horizon": 1, "at_most": 0.2}, {"horizon": 1, "at_most": 0, "avoid": "1"}

TAMPERED = {
    "an altered report": GOOD | {"report.html": "All is well."},
    "a missing report": without(GOOD, "report.html"),
    "a report without a hash": sealed(without(GOOD, "report.html")) | {"report.html": "All is well."},
    "a certificate without a hash": GOOD | sealed(without(GOOD, "certificates/1.json")),
    "a certificate of no claim": GOOD | {"certificates/2.json": "{}"},
    "no claims": sealed(without(GOOD, "certificates/1.json") | {"suite.toml": "claims = []"}, claims=[]),
    "a claim that is left out": sealed(GOOD | {"suite.toml": GOOD["suite.toml"] + "\n[[claims]]"}),
    "another name": bundle(SAME, "equiv", name="x is safe"),
    "another expectation": bundle(SAME, "equiv", expect="fails"),
    "a proof that is said to exist": bundle(SAME, "equiv", entry={"certificate": None}),
    "another verdict": bundle(APART, "equiv"),
    "a solver's word as a proof": bundle(UNSURE, "equiv", entry={"rests_on": "checked proof"}),
    "another question": bundle(SAME, "bisim"),
    "a size that is not asked": bundle(SMALLEST, "minimize", to="quotient", models="x"),
    "the size before the construction": sized(SMALLEST, "holds", 2),
    "a lower bound that nothing proves": with_proof(sized(SMALLEST, "fails", 1), lower=2),
    "a finite size as infinite": sized(SMALLEST, "holds", "infinite"),
    "an infinite size as finite": sized(pump(TWO_COINS, "a0"), "holds", 2, "beliefs"),
    "beliefs for futures": sized(pump(TWO_COINS, "a0"), "holds", "infinite", "epsilon"),
    **{
        f"{states} states as {verdict}": sized(ONE_OR_TWO, verdict, states, "nonnegative")
        for states in (1, 2) for verdict in ("holds", "fails")
    },
    "bounds as a verdict": bundle(distance(ZEROS, ONES, 1), "distance", **ASK_NEAR),
    "another horizon": bundle(NEAR, "distance", horizon=9, at_most=0.2),
    "another bound": bundle(NEAR, "distance", horizon=1, at_most=0.1),
    "another output to avoid": bundle(SAFE, "safety", **ASK_SAFE | {"avoid": "0"}),
    "a kernel for each step": bundle(AGNOSTIC, "reversible", one_kernel=True),
    "another reading": bundle(plain(xv.anticipation_free(model(ECHO))), "anticipation", input_moore=True),
    "other end states": bundle(SELECTED, "anticipation", post_selected=["t"]),
    "no end states for the final weights": bundle(
        altered(SELECTED, end=[], mixtures=mix(*(((part, i, j), []) for part in range(3) for i, j in ALL_PAIRS))),
        "anticipation", post_selected=True,
    ),
    "other maps": bundle(FLIP, "homomorphism"),
    "names matched by position": bundle(SAME | {"options": {"match": "position"}}, "equiv"),
    "names that are changed": bundle(SAME | {"options": {"rename": [["0", "1"]]}}, "equiv"),
    "actions that are dropped": bundle(SAME | {"options": {"shared_actions": True}}, "equiv"),
    "another file": bundle(SAME, "equiv", source={"file": "z.json"}),
    "another hash": bundle(SAME, "equiv", source={"sha256": "z"}),
    "a file that poses as weights": bundle(SAME, "equiv", source={"weights": "x"}),
    "an option that is not asked": bundle(SAME, "equiv", source={"observe": "labels"}),
    "a first observation that is dropped": bundle(SAME, "equiv", source={"no_first_observation": True}),
    "rewards that are kept": bundle(SAME, "equiv", reading={"ignore_rewards": True}),
    "a first observation that is kept": bundle(
        valid(ZEROS | {"reset": "s"}), "valid", reading={"no_first_observation": True}, models="x"
    ),
    "a class with the first observation": bundle(WITH_RESET, "classify", "fails", **{"class": "counifilar"}),
    "a value that is not set": bundle(SAME, "equiv", reading={"set": {"p": 1}}),
    "another value": bundle(SAME, "equiv", reading={"set": {"p": 1, "q": 1}}, source={"set": {"p": "1", "q": "0"}}),
    "repairs that are not allowed": bundle(SAME, "equiv", source={"repaired_rows": 1}),
}  # fmt: skip

INTACT = {
    "equivalent": (0, GOOD),
    "not equivalent": (1, bundle(APART, "equiv", "fails")),
    "a distance": (0, bundle(NEAR, "distance", **ASK_NEAR)),
    "a risk": (0, bundle(SAFE, "safety", **ASK_SAFE)),
    "a carried risk": (0, bundle(carried("carried-risk-at-most", "1"), "safety", **ASK_SAFE | {"at_most": 1})),
    "a size": (0, sized(SMALLEST, "holds", 1)),
    "another size": (1, sized(SMALLEST, "fails", 2)),
    "not infinite": (1, sized(SMALLEST, "fails", "infinite")),
    "infinite": (0, sized(pump(TWO_COINS, "a0"), "holds", "infinite", "beliefs")),
    "not finite": (1, sized(pump(TWO_COINS, "a0"), "fails", 2, "beliefs")),
    "a size below the bounds": (1, sized(ONE_OR_TWO, "fails", 0, "nonnegative")),
    "end states": (0, bundle(SELECTED, "anticipation", post_selected=["s"])),
    "maps": (0, bundle(FLIP, "homomorphism", outputs={"0": 1, "1": 0}, states={"s": "s"})),
    "a first observation": (0, bundle(AGNOSTIC, "reversible", source={"no_first_observation": True})),
    "options": (0, bundle(
        SAME | {"options": {"shared_actions": True, "rename": [["0", "1"]]}}, "equiv",
        reading={"strict": False, "set": {"p": 0.5}, "ignore_rewards": True, "no_first_observation": True},
        source={"repaired_rows": 1, "set": {"p": "1/2"}, "ignore_rewards": True}, shared_actions=True, rename={"0": 1},
    )),
    "a reset": (0, bundle(valid(ZEROS | {"reset": "s"}), "valid", models="x")),
    "an open size": (3, sized(ONE_OR_TWO, "unknown", 2, "nonnegative")),
    "an open distance": (3, bundle(distance(ZEROS, ONES, 1), "distance", "unknown", **ASK_NEAR)),
    "a solver's word": (3, bundle(UNSURE, "equiv")),
    "sampling": (3, bundle(
        SAME, "conforms", models="x", environment="E", entry={"certificate": None, "rests_on": "sampling"}
    )),
    "another format": (2, sealed(GOOD, format="exactvat.audit/2")),
}  # fmt: skip


@pytest.mark.parametrize("name", TAMPERED)
def test_a_tampered_bundle_is_refused(name):
    with pytest.raises(checker.InvalidError):
        checker.verify_bundle(folder_of(TAMPERED[name]))


@pytest.mark.parametrize("name", INTACT)
def test_a_bundle_exits_with_zero_only_if_all_is_proved(name):
    code, files = INTACT[name]
    assert exit_code(str(folder_of(files))) == code


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("equivalent", "VALID: 1 of 1 claims have a checked proof; verdicts that are not as expected: 0."),
        ("an open size", "INCOMPLETE: 0 of 1 claims have a checked proof; verdicts that are not as expected: 0."),
    ],
)
def test_the_first_line_of_a_bundles_report(name, head):
    assert checker.verify_bundle(folder_of(INTACT[name][1])).report.splitlines()[0] == head


@pytest.mark.parametrize("option", ["--expect", "--smtlib"])
def test_an_option_is_not_ignored_for_a_bundle(option):
    with pytest.raises(SystemExit, match="2"):
        exit_code(str(folder_of(GOOD)), option, "valid")


def audited(models, claim):
    Path("suite.toml").write_text(f"models = {toml(models)}\nclaims = [{toml(claim)}]")
    xv.audit("suite.toml", "out")
    return {path.relative_to("out").as_posix(): path.read_text() for path in Path("out").glob("[!.]*/*.json")} | {
        path.name: path.read_text(encoding="utf-8") for path in Path("out").glob("[!.]*.*")
    }


def test_a_model_file_cannot_pose_as_weights():
    xv.save(model(NEGATIVE), "x.json")
    forged = valid(ZEROS) | {"sources": [{"weights": xv.load("x.json").provenance.sha256}, {}]}
    with pytest.raises(xv.InvalidCertificateError, match="no safetensors file"):
        xv.check(forged, "x.json")


def test_a_bundle_cannot_leave_out_an_option_of_the_suite():
    rows = "state 0 init\n action 0\n  1 : 1\nstate 1\n action 0\n  2 : 1\nstate 2 end\n action 0\n  2 : 1"
    Path("x.drn").write_text(f"@type: DTMC\n@model\n{rows}\n")
    claim = {"check": "classify", "models": "x", "class": "last-output-is-state"}
    files = audited({"x": {"file": "x.drn"}}, claim)
    forged = sealed(files | {"suite.toml": files["suite.toml"].replace('"x.drn"', '"x.drn", observe = "labels"')})
    assert xv.check_bundle(folder_of(files), "x.drn")
    with pytest.raises(xv.InvalidCertificateError, match=r"misstates|is not the model"):
        xv.check_bundle(folder_of(forged), "x.drn")


def test_a_bundle_cannot_rename_the_other_model():
    """Names that are rotated in the left model fit, and those rotated in the right one do not."""
    for name, shares in (("x", "123"), ("y", "312")):
        xv.save(model(machine(", ".join(f"s a {y} s {x}/6" for y, x in enumerate(shares)))), f"{name}.json")
    rotation = {"0": "1", "1": "2", "2": "0"}
    assert not xv.equivalent(xv.load("x.json"), xv.load("y.json"), rename=rotation)
    files = audited({}, {"check": "equiv", "models": ["y.json", "x.json"], "rename": rotation})
    other = {'"x.json"': '"y.json"', '"y.json"': '"x.json"'}
    forged = {name: re.sub(r'"[xy]\.json"', lambda found: other[found[0]], text) for name, text in files.items()}
    assert json.loads(forged["manifest.json"])["claims"][0]["verdict"] == "holds"
    with pytest.raises(xv.InvalidCertificateError, match="hash differs"):
        xv.check_bundle(folder_of(sealed(forged)), "x.json", "y.json")
