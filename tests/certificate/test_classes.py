"""Classes, homomorphisms and lists of claims."""

import itertools
import math
import random
from fractions import Fraction

import pytest

import exactvat as xv
from exactvat import zoo
from tests import oracle
from tests.certificate.support import (
    ABSORBING,
    ALTERNATING,
    DEAF,
    DELAY,
    ECHO,
    FAIR,
    HIDDEN_COIN,
    SPARE,
    THIRD,
    TWIN_COINS,
    TWO_COINS,
    ZEROS,
    altered,
    case,
    checker,
    claiming,
    letters_of,
    listing,
    machine,
    maps,
    mix,
    model,
    passes,
    paying,
    plain,
    random_machine,
    read,
    reasons,
    refusals,
    rejected,
    runs,
    split,
    statements,
    stored,
    values_of,
    without_zeros,
)

FALSE = {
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
    "one false claim in a list": listing(claiming("unifilar", ECHO), claiming("input-moore", ECHO)),
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

REFUSED = {
    "a key beside a list": (altered(listing(claiming("unifilar", ECHO)), horizon=1), "unknown key"),
    "a key in a list": (claiming("all", ECHO, claims=[claiming("unifilar", ECHO)]), "unknown key"),
}
test_a_refusal_gives_its_reason = reasons(REFUSED)

SAID = {
    '{"outputs": [], "actions": [], "states": []} carry': maps("homomorphism", ZEROS, DEAF, ["00"]),
    "model 1: states: 1": claiming("unifilar", ZEROS),
    '{"outputs": [["0", "1"], ["1", "0"]], ': maps("homomorphism", FAIR, FAIR, ["01", "10"]),
    "do not carry": maps("not-homomorphism", FAIR, THIRD),
    "unifilar (on its reachable states, the model is unifilar); not-input-moore": listing(
        claiming("unifilar", ECHO), claiming("not-input-moore", ECHO)
    ),
    '"outputs": [["crash", "fine"]]': stored("E-hidden-output-map"),
    '["room_11", "z"]]} carry': stored("E-hidden-output-map"),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    **{
        f"the classes of {name}": lambda name=name: xv.classify(case(name))
        for name in ("delay", "golden_mean", "tiger", "ce_latch", "ce_thm1_coin", "ce_parity", "fig4_memoryless")
    },
}
test_an_honest_certificate_passes = passes(SEARCHES)


def test_one_false_claim_spoils_a_list():
    certificate = xv.classify(zoo.tiger()).certificate
    first, *rest = certificate["proof"]["claims"]
    rejected(certificate, "say otherwise", claims=[*rest, first | {"claim": "input-moore"}])
    rejected(certificate, "no claims", claims=[])


def test_a_changed_homomorphism():
    reduced = xv.quotient(zoo.deck(2, 1))
    certificate = xv.homomorphism(zoo.deck(2, 1), reduced.model, reduced.block_of).certificate
    rejected(certificate | {"claim": "not-homomorphism"}, "say otherwise")
    rejected(certificate, "say otherwise", outputs=[["red", "black"], ["black", "red"]])
    rejected(certificate, "say otherwise", actions={"rotate": "shuffle", "shuffle": "rotate"})
    rejected(certificate, "say otherwise", states=dict.fromkeys(reduced.block_of, reduced.model.states[0]))
    rejected(certificate, "does not fit", states={})


MEMORIES = {
    "memoryless": lambda action, shown: (None, None),
    "fully-observable": lambda action, shown: (action, shown),
    "last-output-is-state": lambda action, shown: (None, shown),
}


@pytest.mark.parametrize(("claim", "seed"), list(itertools.product(MEMORIES, range(6))))
def test_the_markov_system_is_the_model_less_the_chain(claim, seed):
    document = random_machine(rng := random.Random(seed))
    alphabet, laws = oracle.letters(document), {}
    for memory in [(None, None), *(MEMORIES[claim](*letter) for letter in alphabet)]:
        zeros = [Fraction(rng.randint(0, 3), 3)] * 2
        zeros[1] = zeros[0] if claim == "fully-observable" else Fraction(rng.randint(0, 3), 3)
        laws[memory] = {(a, y): x if y == "0" else 1 - x for a, x in zip("ab", zeros, strict=True) for y in "01"}

    def by_the_chain(steps):
        memories = [(None, None), *(MEMORIES[claim](*step) for step in steps)]
        return math.prod(laws[memory][step] for memory, step in zip(memories, steps, strict=False))

    chain = [[list(memory), [[*letter, str(p)] for letter, p in law.items()]] for memory, law in laws.items()]
    gaps = {letters_of(w): oracle.value(document, w) - by_the_chain(w) for w in oracle.words(alphabet, 3)}
    assert values_of(checker.markov(claim, chain, read(document)), 3) == without_zeros(gaps)
