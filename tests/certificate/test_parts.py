"""What each operator means, against flat products; and proofs by parts that are each aimed at one test."""

import functools
import itertools
import json
import random

import pytest

import exactvat as xv
from tests.certificate.support import (
    DOUBLING,
    ECHO,
    FAIR,
    HALF,
    LATE_ONE,
    LEAKY,
    ONE,
    ONES,
    THIRD,
    ZEROS,
    altered,
    bound,
    checker,
    coin,
    machine,
    mix,
    plain,
    read,
    reasons,
    statements,
)
from tests.certificate.test_systems import (
    BLIND,
    DIFFERS,
    MATCHED,
    PARTLY,
    PASS,
    PAYS,
    SAME,
    SIXTH,
    TAKES,
    about,
    apart,
    both,
    composed,
    same,
    system,
)
from tests.model.systems.flat import CASHIER, FLIP, REWARDED, built, channel, flat, leaf

RNG = random.Random(5)
PAYING, RESET = leaf(RNG, outputs=REWARDED), leaf(RNG, outputs=REWARDED, resets=True)
LATCH = machine("s 0 0 s 1, s 1 0 t 1, t 0 1 s 1, t 1 1 t 1", {"s": "1/3", "t": "2/3"})
SOURCE = machine("s a 0 s 1/2, s a 1 t 1/2, t a 1 s 1", {"t": "1"})
AGENT = machine("s (start) 1 t 1, s 0 0 t 1, s 1 1 s 1, t (start) 0 s 1, t 0 1 s 1, t 1 0 t 1")
LOOP = "closed", {"world": PAYING, "agent": AGENT}


def reading(observations):
    return channel({repr(shown): "01"[i % 2] for i, shown in enumerate(observations)})


def between_two(**parts):
    """These parts in parallel, after a source and before a part that reads them."""
    shown = (dict(zip(parts, each, strict=True)) for each in itertools.product(REWARDED, repeat=len(parts)))
    return "cascade", [SOURCE, ("parallel", parts), reading(shown)]


SHAPES = {
    "turns": ("interleave", {"x": LATCH, "y": SOURCE, "z": FLIP}),
    "side by side": ("parallel", {"x": PAYING, "y": LATCH}),
    "a reward that passes, and is taken": ("cascade", [PAYING, LATCH, FLIP, CASHIER]),
    "a reward that passes all": ("cascade", [PAYING, LATCH]),
    "a first part that resets": ("cascade", [RESET, LATCH]),
    "a part that waits": ("cascade", [SOURCE, RESET]),
    "two resets side by side": between_two(x=RESET, y=leaf(RNG, resets=True, most=1)),
    "one reset of two": between_two(x=RESET, y=FLIP),
    "a reset within": between_two(x=("cascade", [FLIP, RESET])),
    "a reset among turns": ("cascade", [channel({"a": "x.0", "b": "x.1"}), ("interleave", {"x": RESET})]),
    "a loop": LOOP,
    "a loop that is read": ("cascade", [LOOP, reading(itertools.product("01", "01"))]),
}


@functools.cache
def against_its_product(name):
    return plain(xv.equivalent(built(SHAPES[name]), flat(SHAPES[name])))


@pytest.mark.parametrize("name", SHAPES)
def test_a_system_is_its_flat_product(name):
    assert "composed" in against_its_product(name)["proof"]["by_parts"]
    checker.verify(against_its_product(name), "equivalent")


def test_a_product_and_a_pass_keep_the_final_weights():
    """State u is twice s less t, and has the final weight 0."""
    rows = "r a 0 u 1, s a 0 z 1, t a 0 z 1, u a 0 z 1, z a 0 r 1"
    part = read(machine(rows, final={"r": "1", "s": "1", "t": "2"}))
    step = {"at": 0, "states": [[s] for s in range(5)], "passes": [[False, mix((3, [(1, 2), (2, -1)]))]]}
    product = checker.product_of(checker.Composite("interleave", {"x": part}), step)
    assert [product.value([("x.a", None)] * n) for n in range(4)] == [1, 0, 0, 1] and len(product.rows) == 4


@pytest.mark.parametrize(
    ("rows", "start", "final", "is_stochastic"),
    [
        ("s a 0 s 1/2, s a 1 t 1/2, t a 0 t 1", ["1/2", "1/2"], "11", True),
        ("s a 0 s 1, t a 0 t 1", ["3/2", "-1/2"], "11", False),
        ("s a 0 s 3/2, s a 1 t -1/2, t a 0 t 1", ["1/2", "1/2"], "11", False),
        ("s a 0 s 1/2, t a 0 t 1", ["1/2", "1/2"], "11", False),
        ("s a 0 s 1, t a 0 t 1", ["1/2", "1/2"], "12", False),
    ],
)
def test_only_probabilities_have_a_distance(rows, start, final, is_stochastic):
    document = machine(rows, dict(zip("st", start, strict=True)), final=dict(zip("st", final, strict=True)))
    assert checker.is_stochastic(read(document)) == is_stochastic


def alone(part):
    return system("parallel", x=part)


def itself(whole, sources=({}, {}), **more):
    return about("equivalent", whole, whole, sources, by_parts={"parts": {"x": SAME}}) | more


def loop(agent, world=FAIR, **more):
    return itself(system("closed", world=world, agent=agent, **more))


def as_automata(left, right, sources=({}, {}), step=None, **entry):
    entry = {"parts": {}, "steps": [{"at": 0, "states": [[0, 0]], "passes": []} | (step or {})]} | entry
    return about("equivalent", left, right, sources, by_parts={"composed": [entry, None], "mixtures": ONE})


def through(horizon, **parts):
    pair = both("parallel", ZEROS), system("parallel", x=ZEROS, y=LATE_ONE)
    return about("equivalent-through", *pair, horizon=horizon, by_parts={"parts": {"x": SAME, "y": TWO_STEPS} | parts})


def with_a_pass(mixtures):
    """State u, the start, is twice s less t."""
    part = machine("s a 0 s 1/2, s a 1 s 1/2, t a 1 s 1, u a 0 s 1", {"u": "1"})
    entry = composed((0, [[0], [1], [2]], [[False, mixtures]]))
    bounds = {"composed": [entry, None], "distance": bound()}
    return about("distance", system("interleave", x=part), machine("s x.a 0 s 1"), **WHOLLY, bounds=bounds)


def cut(certificate, side):
    return certificate | {"sources": [{"parts": own} for own in PARTLY[:: -1 if side else 1]]}


def matched(left, right, matching, horizon=1):
    """That the distance is 0."""
    return apart(alone(left), alone(right), "0", "0", horizon, x=MATCHED | {"matching": matching})


WHOLLY = {"horizon": 1, "lower": "0", "upper": "1", "bits": 9}
TWO_STEPS = {"horizon": 2, "mixtures": mix(*(((t, t + 1), (t, 0)) for t in range(3)))}
RESETS = PASS | {"reset": "s", "transitions": BLIND["transitions"]}
FITS = {"(start)": "a", "0": "a", "1": "a"}
SEEN = system("cascade", FAIR, PASS)
NONE, ZERO = {"distance": bound()}, {"distance": bound("0", "0", "recurrence")}
TURNS = system("interleave", x=FAIR, y=FAIR), system("interleave", x=FAIR, y=THIRD)
FAR = apart(alone(FAIR), alone(THIRD), "0", "1/6", x=SIXTH)
MARGINAL = about("not-equivalent", alone(FAIR), alone(THIRD), part=["x"], **DIFFERS)
STAGES = system("cascade", PAYS, TAKES, PASS, PASS)

REFUSED = {
    "a generalised part": (itself(alone(DOUBLING)), "no ordinary transducer"),
    "a model with parts": (itself(alone(FAIR), ({"x": {"parts": {}}}, {})), "no ordinary transducer"),
    "the source of no part": (itself(alone(FAIR), ({"y": {"unexplored": ["s"]}}, {})), "does not fit its system"),
    "a placeholder that is misspelt": (itself(alone(FAIR), ({"x": {"unexploded": ["s"]}}, {})), "unknown key"),
    "a system with placeholders of its own": (
        itself(alone(FAIR)) | {"sources": [{"parts": {}, "unexplored": ["s"]}, {"parts": {}}]},
        "does not fit its system",
    ),
    "a system's source without parts": (itself(alone(FAIR)) | {"sources": [{"parts": {}}, {}]}, "only a system has"),
    "a part whose assumptions are no list": (itself(alone(FAIR | {"assume": None})), "assumptions"),
    "a part whose parameters are no list": (itself(alone(FAIR | {"parameters": 0})), "parameters"),
    "a key of a system": (itself(alone(FAIR) | {"assume": []}), "unknown key"),
    "a third part of a loop": (loop(channel(FITS), judge=FAIR), "unknown key"),
    "an agent that cannot start": (loop(channel({"0": "a", "1": "a"})), "lacks the action"),
    "an agent with another action": (loop(channel(FITS | {"1": "b"})), "gives no action"),
    "an agent that pays": (loop(channel(FITS | {"1": ("a", "1")})), "gives no action"),
    "an agent that cannot see": (loop(channel({"(start)": "a", "0": "a"})), "no action for the output"),
    "two resets in a cascade": (itself(system("cascade", RESETS, RESETS)), "two parts of a cascade"),
    "a cascade in a cascade": (itself(system("cascade", SEEN, PASS)), "holds a cascade"),
    "a reward that a part does not take": (
        itself(system("cascade", channel({"a": ("0", "2")}), TAKES)),
        "no action for the output",
    ),
    "two actions for one reward": (
        itself(system("cascade", PAYS, channel({"0|1": "0", "0|1.0": "1"}))),
        "two actions stand",
    ),
    "parts with other actions": (
        about(
            "not-equivalent",
            *(system("interleave", x=c, y=y) for c, y in ((FAIR, FAIR), (THIRD, ECHO))),
            **MARGINAL["proof"],
        ),
        "different actions",
    ),
    "runs of parts in parallel": (same(alone(FAIR), alone(FAIR), SAME, runs=[[1, 1]]), "operators differ"),
    "one of two later parts that takes rewards": (
        same(*[system("cascade", PAYS, PASS, PASS, TAKES)] * 2, SAME, SAME, runs=[[1, 1], [3, 3]]),
        "inside a run",
    ),
    "a placeholder that is composed": (as_automata(SEEN, FAIR, ({"1": {"unexplored": ["s"]}}, {})), "listed whole"),
    "a composition of no part": (as_automata(SEEN, FAIR, parts={"3": None}), "unknown part"),
    "a composition of a model": (as_automata(SEEN, FAIR, parts={"1": composed()}), "only a system is composed"),
    "a key of a composition": (as_automata(SEEN, FAIR, order=[]), "unknown key"),
    "a key of a step": (as_automata(SEEN, FAIR, step={"order": []}), "unknown key"),
    "a product's state twice": (as_automata(SEEN, FAIR, step={"states": [[0, 0]] * 2}), "listed twice"),
    "a pass that is half transposed": (as_automata(SEEN, FAIR, step={"passes": [[1, []]]}), "transposed or not"),
    "a key of the proof": (altered(itself(alone(FAIR)), horizon=1), "unknown key"),
    "a key beside the parts": (altered(itself(alone(FAIR)), by_parts={"parts": {"x": SAME}, "x": 0}), "unknown key"),
    "a key of a part's proof": (through(2, x=SAME | {"timed": False}), "unknown key"),
    "a key of a part's bounds": (apart(alone(FAIR), alone(FAIR), "0", "1", x=NONE | {"episodes": 0}), "unknown key"),
    "the horizon of the better part": (through(3), "too few steps"),
    "a horizon that the claim does not name": (altered(MARGINAL, horizon=1), "just if there is a horizon"),
    "agreement through a placeholder on the right": (cut(itself(alone(FAIR)), 1), "only for so many steps"),
    **{f"a distance through placeholder {side}": (cut(FAR, side), "not explored") for side in (0, 1)},
    "a distance with parameters": (
        apart(alone(coin("p")), alone(FAIR), "0", "1", x=NONE) | {"point": HALF},
        "without parameters",
    ),
    "a distance with signed weights": (with_a_pass(mix((2, [(0, 2), (1, -1)]))), "signed weights"),
    "the overlap of the better turn": (apart(*TURNS, "0", "0", x=MATCHED, y=MATCHED), "too low"),
    "a part that makes up for another's start": (
        apart(*TURNS, "0", "1/10", x=ZERO, y=MATCHED),
        "too low",
    ),
    "a part that makes up for another's steps": (
        apart(both("parallel", FAIR), system("parallel", x=FAIR, y=THIRD), "0", "1/10", x=ZERO, y=MATCHED),
        "too low",
    ),
    "a branch that the partner lacks": (matched(ZEROS, ONES, [[0, 1]]), "too low"),
    "a start that the partner lacks": (matched(ZEROS, machine("s a 1 s 1, t a 0 t 1"), [[0, 2]]), "too low"),
    "a point of no parameter": (itself(alone(FAIR), point=HALF), "does not fix"),
    "a parameter without a point": (itself(alone(FAIR | {"parameters": ["p"]})), "does not fix"),
    "a false assumption in one part": (
        about("equivalent", alone(FAIR | {"assume": ["1 < 0"]}), alone(FAIR), by_parts={"parts": {"x": SAME}}),
        "breaks the assumption",
    ),
}
test_a_forgery_is_refused = reasons(json.loads(json.dumps(REFUSED)))

RUN = {"composed": [composed((0, [[0, 0]], [])), None], "mixtures": ONE}
SAID = {
    "at most 2 steps (there is no reset step)": through(2),
    "is from 0 to 1": with_a_pass([]),
    "is exactly 1/6": apart(*TURNS, "1/6", "1/6", x=ZERO, y=SIXTH),
    "listed only as far": cut(apart(alone(FAIR), alone(THIRD), "0", "0", 0, x=ZERO), 0),
    "for all admissible parameters": itself(alone(coin("p")), point=HALF),
    "cascade of 4 parts": same(STAGES, system("cascade", channel({"a": "1"}), PASS), RUN, RUN, runs=[[2, 1], [2, 1]]),
    'parallel of ["x"]': same(alone(RESETS), alone(BLIND), x=SAME),
}
test_what_is_said_is_what_was_proved = statements(json.loads(json.dumps(SAID)))


def test_a_part_whose_rows_sum_to_one_only_at_the_point_leaves_a_doubt():
    assert checker.verify(itself(alone(LEAKY), point=HALF)).doubts
