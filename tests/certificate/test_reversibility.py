"""Reversibility, with and without a horizon."""

import collections
import itertools
import random
from fractions import Fraction

import pytest

import exactvat as xv
from exactvat import (
    zoo,
)
from tests import oracle
from tests.certificate.support import (
    ABSORBING,
    ALL_PAIRS,
    DELAY,
    HIDDEN_COIN,
    LATE_FAILURE,
    PARITY,
    altered,
    case,
    checker,
    claiming,
    machine,
    mix,
    model,
    passes,
    plain,
    random_machine,
    read,
    refusals,
    rejected,
    statements,
    values_of,
    without_zeros,
)
from tests.theory.time.test_reversibility import two_cycles


def origins(claim, document, left, right, state=0, **more):
    return claiming(claim, document, left=list(left), right=list(right), action="a", state=state, **more)


EARLY = {h: plain(xv.reversible(model(LATE_FAILURE), horizon=h)) for h in (1, 2)}

FALSE = {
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
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

SAID = {
    "the model is reversible.": claiming(
        "reversible", ABSORBING, method="square", mixtures=mix(((0, 0, 0, 0), []), ((0, 1, 0, 1), []))
    ),
    "is reversible with one kernel.": claiming(
        "one-kernel-reversible", PARITY, method="square", mixtures=mix(*(((0, i, 0, j), []) for i, j in ALL_PAIRS))
    ),
    "through step 0, counted from 0, which is 1 step (there is no reset step).": claiming(
        "reversible-through",
        HIDDEN_COIN,
        method="clocked-square",
        horizon=0,
        mixtures=mix(((0, 0, 0, 0), []), ((0, 1, 0, 1), []), ((0, 0, 0, 1), [((0, 1, 0, 0), -1)])),
    ),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    "a late failure": lambda: xv.reversible(model(LATE_FAILURE), horizon=2),
    **{
        f"the reversal of {name}, {horizon}, {one}": lambda name=name, horizon=horizon, one=one: xv.reversible(
            case(name), horizon=horizon, one_kernel=one
        )
        for name in ("ce_late_failure", "tiger", "golden_mean", "deck_1_1")
        for horizon in (None, 3)
        for one in (False, True)
    },
}
test_an_honest_certificate_passes = passes(SEARCHES)


def test_a_horizon_cannot_be_stretched_or_dropped():
    certificate = xv.reversible(two_cycles(2), horizon=6).certificate
    rejected(certificate, "different anchors|does not behave", horizon=7)
    del certificate["proof"]["horizon"]
    rejected(certificate | {"claim": "reversible"}, "unknown method")
    failure = xv.reversible(two_cycles(2), horizon=9).certificate
    rejected(failure, "lengths do not fit", horizon=6)


def test_a_kernel_for_each_step_is_not_one_kernel():
    rejected(xv.reversible(zoo.golden_mean()).certificate | {"claim": "one-kernel-reversible"}, "kernel for each step")
    failure = xv.reversible(zoo.golden_mean(), one_kernel=True).certificate
    rejected(failure | {"claim": "not-reversible"}, "lengths do not fit")
    rejected(xv.reversible(zoo.rrxor()).certificate, "different anchors", ratios=[], mixtures=[])


RANDOM = [LATE_FAILURE, ABSORBING, *(random_machine(random.Random(seed)) for seed in range(25))]


@pytest.mark.parametrize(("last", "one_kernel"), list(itertools.product([1, 2, None], [False, True])))
def test_the_square_has_a_value_just_if_the_model_is_not_reversible(last, one_kernel):
    """A word has a letter for each step, or with one kernel for each step of each side, and then one for the minor."""
    verdicts = set()
    for document in RANDOM:
        failure = oracle.first_irreversible_step(document, last or (4 if one_kernel else 3), one_kernel)
        values = values_of(checker.square(read(document), last, one_kernel), 5 if one_kernel else 4)
        assert bool(values) == (failure is not None)
        assert one_kernel or failure is None or min(map(len, values)) == failure + 1
        verdicts.add(bool(values))
    assert verdicts == {False, True}


@pytest.mark.parametrize(("last", "timed"), [(None, False), (2, False), (2, True)])
def test_fixed_ratios_compare_each_mass_with_its_anchors(last, timed):
    rng, refused = random.Random(0), 0
    for document in RANDOM:
        states, expected, anchors = document["states"], {}, collections.defaultdict(set)
        places = itertools.product(range(3 if timed else 1), range(len(states)))
        ratios = {place: (rng.choice([0, 0, 0, place[1]]), Fraction(rng.randint(0, 2), 2)) for place in places}
        for actions in oracle.words(document["actions"], 3 if last is None else last):
            masses = [oracle.value(document | {"final": {s: "1"}}, [(a, None) for a in actions]) for s in states]
            kernel = len(actions) if timed else 0
            for i, mass in enumerate(masses):
                anchor, ratio = ratios[kernel, i]
                expected[*actions, (kernel, i)] = mass - ratio * masses[anchor]
                for state, action, _, target, _ in document["transitions"]:
                    if mass and state == states[i]:
                        anchors[kernel, action, target].add(anchor)
        written = [[*place, anchor, str(ratio)] for place, (anchor, ratio) in ratios.items()]
        if any(len(found) > 1 for found in anchors.values()):
            refused += 1
            with pytest.raises(checker.InvalidError, match="different anchors"):
                checker.fixed_ratios(read(document), written, last, timed)
        else:
            assert values_of(checker.fixed_ratios(read(document), written, last, timed), 4) == without_zeros(expected)
    assert 0 < refused < len(RANDOM) / 2
