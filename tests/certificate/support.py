"""Small models, certificates and bundles for the checker, and the checks that the tests of its layers share.

`checker` is the one file that auditors get. `trials/mutation.py` puts its mutants in that module, so the tests that
it runs take no fixtures.
"""

import collections
import contextlib
import functools
import hashlib
import io
import itertools
import json
import sys
from fractions import Fraction
from pathlib import Path
from types import ModuleType
from unittest import mock

import pytest

import exactvat as xv
from exactvat import (
    bisimilar,
    equivalent,
    quotient,
    zoo,
)
from exactvat.certificate.stand_alone import checker_source
from tests.conftest import CASES

checker = ModuleType("checker")
exec(compile(checker_source(), "checker.py", "exec"), vars(checker))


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


def distance(left, right, horizon, claim="distance", at_most=None, **proof):
    stated = {} if at_most is None else {"bound": at_most}
    return claiming(claim, left, right, horizon=horizon, distance=bound(**proof), **stated)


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
ALL_PAIRS = [(i, j) for i in (0, 1) for j in (0, 1)]


def exit_code(*arguments):
    with (
        mock.patch.object(sys, "argv", ["checker.py", *arguments]),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        return checker.main()


def toml(value):
    return json.dumps(value, separators=(", ", " = "))


def sealed(files, **changes):
    """With the hashes made again."""
    manifest = json.loads(files.get("manifest.json", json.dumps({"format": checker.BUNDLE, "title": ""})))
    hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    hashes.pop("manifest.json", None)
    return files | {"manifest.json": json.dumps(manifest | {"files": hashes} | changes)}


def folder_of(files):
    folder = Path(hashlib.sha256(repr(files).encode()).hexdigest())
    if not folder.exists():
        (folder / "certificates").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
    return folder


APART = differ(FAIR, THIRD, "a0", ["1/2", "1/3"])
MISLEADING = Path(__file__).parent / "misleading"
RESETTING = ABSORBING | {"reset": "s"}


def stored(name):
    return json.loads((MISLEADING / f"{name}.json").read_bytes())


def through(left, right, horizon, steps=None, **proof):
    """With mixtures that take the right model's state number t, at time t, for the left one's only state."""
    mixtures = mix(*(((t, t + 1), (t, 0)) for t in range((horizon if steps is None else steps) + 1)))
    return claiming("equivalent-through", left, right, **{"horizon": horizon, "mixtures": mixtures} | proof)


LATE = differ(ZEROS, LATE_ONE, "a0 a0 a1", "01")
SIDE_ROAD = machine("s a 0 s 1/2, s a 1 t 1/2, t a 1 t 1")


def grid(slip="1/10"):
    return [build(2, slip) for build in (zoo.gridworld, zoo.gridworld_early_slip, zoo.gridworld_bug)]


WORLD, EARLY_SLIP, BUG = grid()
HONEST = {
    "equivalent": equivalent(WORLD, EARLY_SLIP).certificate,
    "not-equivalent": equivalent(WORLD, BUG).certificate,
    "bisimilar": bisimilar(zoo.deck(2, 1), quotient(zoo.deck(2, 1)).model).certificate,
    "not-bisimilar": bisimilar(WORLD, EARLY_SLIP).certificate,
    "quotient": quotient(zoo.deck(2, 1)).certificate,
}


def fresh(claim):
    return json.loads(json.dumps(HONEST[claim]))


def assert_rejected(certificate, reason=None):
    with pytest.raises(checker.InvalidError, match=reason):
        checker.verify(certificate)


def paths(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths(value[key], (*path, key))


JUNK = [None, True, -1, 0, 1, 2, 0.5, "0", "1", "1/2", "-1", "1/0", "s0", "p", [], {}, [[]], [0], "drop", "repeat"]


def accepted(certificate):
    try:
        xv.check(certificate)
    except (xv.InputError, xv.InvalidCertificateError):
        return False
    return True


def rejected(certificate, reason, **proof):
    assert_rejected(certificate | {"proof": certificate["proof"] | proof}, reason)


def refusals(certificates):
    @pytest.mark.parametrize("name", certificates)
    def test(name):
        with pytest.raises(checker.InvalidError):
            checker.verify(certificates[name])

    return test


def reasons(certificates):
    @pytest.mark.parametrize("name", certificates)
    def test(name):
        assert_rejected(*certificates[name])

    return test


def statements(certificates):
    """Each true claim stands under what the checker must say of it. So no checker passes by refusing everything."""

    @pytest.mark.parametrize("text", certificates)
    def test(text):
        report = checker.describe(certificates[text], checker.verify(certificates[text]))
        assert report.startswith("VALID") and text in report

    return test


def passes(searches):
    found = functools.cache(lambda name: plain(searches[name]()))

    @pytest.mark.parametrize("name", searches)
    def test(name):
        assert not checker.verify(found(name), found(name)["claim"]).doubts

    return test


def random_machine(rng, signed=False):
    """Few states and branches, so that it often has the property that is tested."""
    states, rows = "stu"[: rng.randint(1, 3)], []
    for state, action in itertools.product(states, "ab"):
        shares = rng.choice([["1"], ["1"], ["1/2", "1/2"], ["1/3", "2/3"], *[["2", "-1"], ["1/2"]] * signed])
        rows += [f"{state} {action} {rng.choice('001')} {rng.choice(states)} {p}" for p in shares]
    start = rng.choice([{"s": "1"}, dict.fromkeys(states, f"1/{len(states)}")])
    final = {"final": {state: rng.choice(["1", "1", "1", "0", "2"]) for state in states}} if signed else {}
    return machine(", ".join(rows), start, outputs=["0", "1"], **final)


def read(document, first=0):
    checker.EFFORT.left = checker.LIMIT
    return checker.Model(document, {}, first)


def values_of(system, longest):
    """The value of every word of a derived system up to this length, unless it is zero."""
    vectors, values = {(): system.start}, {}
    for _ in range(longest + 1):
        following = collections.defaultdict(collections.Counter)
        for letters, vector in vectors.items():
            values[letters] = sum(x * system.final(state) for state, x in vector.items())
            for state, x in vector.items() if len(letters) < longest else ():
                for (letter, target), p in system.row(state):
                    following[*letters, letter][target] += x * p
        vectors = following
    return without_zeros(values)


def without_zeros(values):
    return {key: value for key, value in values.items() if value}


def letters_of(steps):
    """A word of the oracle's, as the checker holds it."""
    return tuple((action, (shown, "0")) for action, shown in steps)
