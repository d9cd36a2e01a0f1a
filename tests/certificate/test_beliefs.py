"""Belief transducers and epsilon-transducers, finite and infinite."""

import exactvat as xv
from exactvat import zoo
from tests.certificate.support import (
    FAIR,
    HIDDEN_COIN,
    ONE,
    THIRD,
    TWIN_COINS,
    TWO_COINS,
    TWO_ZEROS,
    ZEROS,
    case,
    claiming,
    machine,
    mix,
    passes,
    pump,
    refusals,
    rejected,
    split,
    statements,
    stored,
    word,
)
from tests.conftest import CASES

FALSE = {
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
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

SAID = {
    "infinitely many beliefs": pump(machine("r a 0 s 1, s a 0 s 1/2, s a 0 t 1/2, t a 0 t 1"), "a0", state=1),
    "infinitely many laws": pump(TWO_COINS, "a0", claim="infinite-epsilon", test=word("a0")),
    'only at the parameters {"p": "1/3"} is it shown that the right model is the left one\'s epsilon': stored(
        "D1-epsilon-for-all"
    ),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    "infinitely many beliefs": lambda: xv.belief_transducer(zoo.tiger()),
    "infinitely many futures": lambda: xv.epsilon_transducer(case("sns")),
}
test_an_honest_certificate_passes = passes(SEARCHES)


def test_a_pump_with_too_short_a_period():
    swapping = xv.Transducer([(0, "-", "0", 1, 1), (1, "-", "0", 0, 1)], 0)
    forged = xv.belief_transducer(zoo.tiger()).certificate | {"models": [xv.to_document(swapping)]}
    rejected(forged, "no multiple of 2", history=[], loop=[["-", "0"]], period=1, state=0)
    rejected(forged, "changes nothing", history=[], loop=[["-", "0"]], period=2, state=0)
    rejected(forged, "leaves an output open", history=[], loop=[["-", None]], period=2, state=0)


def test_beliefs_are_not_the_epsilon_transducer():
    model = xv.load(CASES / "ce_appO_beliefs.json")
    beliefs, epsilon = xv.belief_transducer(model).certificate, xv.epsilon_transducer(model).certificate
    rejected(beliefs | {"claim": "epsilon"}, "not told apart", order=[3, 4], splitters=[[0, 2]])
    rejected(epsilon | {"claim": "beliefs"}, "not the right model's states")
    itself = xv.quotient(zoo.tiger()).certificate
    mixtures = xv.equivalent(zoo.tiger(), zoo.tiger()).certificate["proof"]["mixtures"]
    del itself["proof"]["blocks"]
    rejected(itself | {"claim": "epsilon"}, "does not determine", mixtures=mixtures)
