"""Claims about parameters: the point must be admissible, and a proof must be an identity."""

import copy

import pytest

import exactvat as xv
from exactvat import Transducer, UndecidedError, check, equivalent, zoo
from tests.certificate.support import (
    FAIR,
    HALF,
    LEAKY,
    ODDS,
    ONE,
    THIRD,
    ZEROS,
    assert_rejected,
    claiming,
    coin,
    differ,
    grid,
    machine,
    model,
    passes,
    reasons,
    refusals,
    runs,
    statements,
    stored,
    valid,
)


def outside(assumption, p):
    return differ(coin("p", assume=[assumption]), coin("1/7"), "a0", [p, "1/7"], point={"p": p})


def equal_at(left, right, p):
    left, right = (machine(f"s a 0 s {x}, s a 1 s {y}", parameters=["p"]) for x, y in (left, right))
    return claiming("equivalent", left, right, mixtures=ONE, point={"p": p})


FALSE = {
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
}  # fmt: skip
test_a_false_claim_is_refused = refusals(FALSE)

REFUSED = {
    "a pole under a numerator of zero": (stored("G-pole"), "pole"),
    "a pole in an assumption": (valid(coin("p", assume=["(0)/(p) >= 0"]), point={"p": "0"}), "pole"),
    "a pole that cancels": (valid(machine("s a 0 s (p)/(p)", parameters=["p"]), point={"p": "0"}), "pole"),
    "a false assumption without parameters": (
        claiming("equivalent", ZEROS, ZEROS | {"assume": ["0 > 1"]}, mixtures=ONE),
        "breaks",
    ),
    "a parameter without a value": (
        claiming("equivalent", ZEROS, ZEROS | {"parameters": ["p"]}, mixtures=ONE),
        "does not fix",
    ),
    "a value without a parameter": (valid(ZEROS, point=HALF), "does not fix"),
    "a parameter of the other model": (
        claiming("valid", coin("p"), coin("p") | {"parameters": []}, mixtures=ONE, point=HALF),
        "no fraction",
    ),
}
test_a_refusal_gives_its_reason = reasons(REFUSED)

SAID = {
    "at the parameters": differ(LEAKY, THIRD, "a0", ["1/2", "1/3"], point=HALF),
    'assuming ["p > 0"]': valid(coin("p", assume=["p > 0"]), point=HALF),
}
test_what_is_said_is_what_was_proved = statements(SAID)

SEARCHES = {
    "equivalent in a parameter": lambda: xv.equivalent(zoo.gridworld(2, "p"), zoo.gridworld_early_slip(2, "p")),
    "equivalent quotients": lambda: xv.equivalent(model(ODDS), model(ODDS)),
    "valid in a parameter": lambda: xv.valid(zoo.even("p")),
}
test_an_honest_certificate_passes = passes(SEARCHES)


def test_symbolic_certificates_need_an_admissible_point_and_an_identity():
    honest = equivalent(*grid("p")[:2]).certificate
    assert check(honest).claim == "equivalent"
    assert_rejected(honest | {"point": {"p": "2"}}, "negative")
    assert_rejected(honest | {"point": {}}, "does not fix")
    (assuming := copy.deepcopy(honest))["models"][0]["assume"] = ["p > 1"]
    assert_rejected(assuming, "breaks the assumption")
    at_one_point = equivalent(*grid("1/2")[:2]).certificate["proof"]
    assert_rejected(honest | {"proof": at_one_point, "point": {"p": "1/2"}})


def test_many_denominators_do_not_exhaust_the_machine():
    def model(count):
        weights = [f"{top}/({count}*(1 + p{i}))".format(i) for top in ("1", "p{}") for i in range(count)]
        return Transducer([("s", "a", y, "s", weight) for y, weight in enumerate(weights)], "s")

    assert check(equivalent(model(12), model(12)).certificate).claim == "equivalent"
    with pytest.raises(UndecidedError, match="too large to multiply"):
        model(32)
