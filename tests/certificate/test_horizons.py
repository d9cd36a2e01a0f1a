"""Equivalence for so many steps, and models that are listed only in part."""

import random

import pytest

import exactvat as xv
from exactvat import zoo
from tests import oracle
from tests.certificate.support import (
    ALTERNATING,
    APART,
    DEAF,
    DELAY,
    FAIR,
    LATE,
    LATE_ONE,
    NEGATIVE,
    ONE,
    ORACLE,
    SIDE_ROAD,
    SILENT,
    THIRD,
    ZEROS,
    bound,
    checker,
    claiming,
    differ,
    distance,
    letters_of,
    machine,
    mix,
    model,
    passes,
    plain,
    random_machine,
    read,
    reasons,
    refusals,
    rejected,
    risk,
    statements,
    table,
    through,
    values_of,
    without_zeros,
)


def partly(certificate, *unexplored):
    return certificate | {"sources": [{"unexplored": list(states)} for states in unexplored]}


FALSE = {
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
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

REFUSED = {
    "a horizon past the difference": (through(ZEROS, LATE_ONE, 3, steps=2), "does not behave"),
    "a horizon that is no count": (through(ZEROS, ZEROS, -1), "not a horizon"),
    "mixtures without a clock that are wrong": (through(FAIR, THIRD, 1, mixtures=ONE, timed=False), "does not behave"),
    "no clock and no horizon": (claiming("equivalent-through", SILENT, DEAF, mixtures=[], timed=False), "timed"),
    "a word past the horizon": (
        differ(ZEROS, LATE_ONE, "a0 a0 a1", "01", "not-equivalent-through", horizon=2),
        "longer than",
    ),
    "a word through an unexplored state": (partly(LATE, "", "u"), "not explored"),
    "a word from an unexplored start": (partly(APART, "s", ""), "not explored"),
    "a horizon past what is explored": (partly(through(ZEROS, LATE_ONE, 2), "", "t"), "not explored"),
    "a distance past what is explored": (partly(distance(ZEROS, LATE_ONE, 3), "", "u"), "not explored"),
    "a risk past what is explored": (partly(risk(ALTERNATING, ["1"], 2), "t"), "not explored"),
    "equivalence of a part": (
        partly(claiming("equivalent", ZEROS, machine("s a 0 s 1, t a 0 t 1"), mixtures=ONE), "", "t"),
        "listed whole",
    ),
    "a class of a part": (partly(claiming("unifilar", LATE_ONE), "u"), "listed whole"),
    "an unknown unexplored state": (partly(APART, "z", ""), "does not fit"),
    "a signed model in part": (partly(differ(NEGATIVE, ZEROS, "a1", ["-1", "0"]), "s", ""), "only a transducer"),
    "one of two words that is not listed": (
        partly(differ(LATE_ONE, ALTERNATING, "a0 a0", "10"), "u", "t"),
        "not explored",
    ),
    "one of two models that is too short": (partly(distance(LATE_ONE, LATE_ONE, 2), "u", "t"), "not explored"),
    "one source with unexplored states": (APART | {"sources": [{}, {"unexplored": ["s"]}]}, "not explored"),
    "a clock that is no flag": (through(FAIR, FAIR, 1, mixtures=ONE, timed=0), "timed"),
    "no horizon at all": (claiming("equivalent-through", FAIR, FAIR, mixtures=[]), "no horizon"),
    "a table with a reset": (claiming("anticipation-free", SILENT | {"reset": "s"}, mixtures=[]), "unknown key"),
}
test_a_refusal_gives_its_reason = reasons(REFUSED)

SAID = {
    "at most 2 steps": plain(xv.equivalent(model(SILENT), model(DEAF))),
    'has probability "1" and "0"': differ(
        ORACLE, machine("s a 1 s 1, s b 1 s 1"), "a0", "10", "not-equivalent-through"
    ),
    "model 1: steps: 2,": partly(claiming("anticipation-free", SILENT, mixtures=[]), ""),
    'ABSENT OUTPUT: the right model has no output ["1"]': partly(
        claiming("carried-risk", FAIR, LATE_ONE, horizon=1, avoid=["1"], risk=bound(), distance=bound()), "", "u"
    ),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    "equivalent to a table": lambda: xv.equivalent(xv.InterfaceTable.of(zoo.delay(), 1), zoo.delay()),
    "tables of two lengths": lambda: xv.equivalent(*(xv.InterfaceTable.of(zoo.delay(), h) for h in (1, 2))),
    "not equivalent to a table": lambda: xv.equivalent(model(SILENT), model(DELAY)),
}
test_an_honest_certificate_passes = passes(SEARCHES)

ACCEPTED = {
    "a horizon before the difference": through(ZEROS, LATE_ONE, 2),
    "mixtures without a clock": through(FAIR, FAIR, 10**9, steps=0, mixtures=ONE, timed=False),
    "a word within the horizon": differ(ZEROS, LATE_ONE, "a0 a0 a1", "01", "not-equivalent-through", horizon=3),
    "a horizon that ends in unexplored states": partly(through(ZEROS, LATE_ONE, 2), "", "u"),
    "a word that passes unexplored states by": partly(differ(ZEROS, SIDE_ROAD, "a0 a0 a1", ["0", "1/8"]), "", "t"),
    "a distance within what is explored": partly(distance(ZEROS, LATE_ONE, 2), "", "u"),
    "a risk within what is explored": partly(risk(LATE_ONE, ["0"], 2), "u"),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_is_accepted(name):
    statement = xv.check(ACCEPTED[name]).statement
    assert ("listed only as far as this claim needs" in statement) == ("explored" in name)
    assert "unexplored" not in statement


def test_a_longer_table_that_anticipates_has_no_shorter_law():
    longer = xv.InterfaceTable({(a, b): {(int(b == "b"), 0): 1} for a in "ab" for b in "ab"})
    honest = xv.InterfaceTable({(a, b): {(0, 0): 1} for a in "ab" for b in "ab"}, outputs="01")
    certificate = xv.equivalent(honest, xv.InterfaceTable({"a": {"0": 1}, "b": {"0": 1}})).certificate
    certificate["models"][0] = xv.to_document(longer)
    rejected(certificate, "longer table anticipates")


@pytest.mark.parametrize("seed", range(12))
def test_the_clocked_system_is_the_difference_on_short_words_and_nothing_else(seed):
    rng, length = random.Random(seed), seed % 3
    left, right = random_machine(rng), random_machine(rng, signed=True)
    system = checker.clocked(checker.difference(read(left), read(right, len(left["states"]))), length)
    short = oracle.words(oracle.letters(left), length)
    gaps = {letters_of(steps): oracle.value(left, steps) - oracle.value(right, steps) for steps in short}
    assert values_of(system, length + 2) == without_zeros(gaps)
