from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from exactvat import InputError, Transducer, Verdict, bisimilar, check, equivalent, load, quotient, save, zoo
from exactvat.exact.numbers.expressions import parse_weight
from exactvat.exact.numbers.weights import to_number
from exactvat.model.building.python_numbers import to_weight
from tests.conftest import CASES
from tests.model.test_model import coin


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("slip", ["p", "ε/(1 + ε)", "p*q"])
def test_the_early_slip_rewrite_holds_for_every_slip(slip, hidden):
    pair = zoo.gridworld(3, slip, hidden), zoo.gridworld_early_slip(3, slip, hidden)
    decision = equivalent(*pair)
    assert (decision.verdict, decision.bisimilar) == (Verdict.HOLDS, False)
    assert "all admissible parameters" in check(decision.certificate).statement
    assert check(bisimilar(*pair).certificate).claim == "not-bisimilar"


@pytest.mark.parametrize("name", ["param_slip", "param_trap"])
def test_a_difference_comes_with_a_point(name):
    models = [load(CASES / f"{name}_{side}.json") for side in ("left", "right")]
    witness = (decision := equivalent(*models)).witness
    fixed = [model.substitute({name: witness.point[name] for name in model.parameters}) for model in models]
    assert [model.probability(witness.word) for model in fixed] == [witness.left, witness.right]
    assert check(decision.certificate).claim == "not-equivalent"


def test_models_that_agree_at_the_first_point_tried():
    assert equivalent(coin("p", "1 - p"), coin("1/2", "1/2")).witness.point["p"] != Fraction(1, 2)


def test_a_special_point_does_not_lengthen_the_witness():
    fair_then_heads = Transducer(
        [*coin("1/2", "1/2").transitions[:1], ("s", "flip", "tails", "t", "1/2"), ("t", "flip", "heads", "t", 1)], "s"
    )
    assert len(equivalent(coin("p", "1 - p"), fair_then_heads).witness.word) == 1


def test_narrowing_is_pointed_out():
    text = str(equivalent(coin("p", "1 - p", name="wide"), coin("p", "1 - p", assume="0 < p < 1/100", name="narrow")))
    assert "assuming 0 < p, p < 1/100" in text
    assert "narrow narrows the parameters of wide" in text


def test_a_symbolic_quotient():
    result = quotient(zoo.tiger("h"))  # the first point tried, h = 1/2, makes listening useless but doors still differ
    assert check(result.certificate).claim == "quotient"
    merging = quotient(zoo.mess3("1/20", "a + 1/3 - 1/2"))
    assert len(merging.model.states) == 3
    assert merging.certificate["point"] != {"a": "1/2"}
    assert check(merging.certificate).claim == "quotient"


def test_sympy_in_and_out():
    p = sympy.Symbol("p")
    save(coin(p / (1 + p), 1 / (1 + p), assume=[p >= 0]), "coin.json")
    model = load("coin.json")
    assert sympy.simplify(model.probability([("flip", "heads"), ("flip", "tails")]) - p / (1 + p) ** 2) == 0
    assert model.substitute({p: 3}) == coin("3/4", "1/4")


@pytest.mark.parametrize(
    ("value", "message"), [("2", "'-1' is negative"), ("0", "the assumption p != 0 fails"), ("q", "not a number")]
)
def test_a_point_that_is_not_admissible(value, message):
    with pytest.raises(InputError, match=message):
        coin("p", "1 - p", assume=["p != 0"]).substitute({"p": value})


def test_typeset_signs():
    assert parse_weight("1 − 2·p – 3×q") == parse_weight("1 - 2*p - 3*q")


def test_a_pole():
    with pytest.raises(InputError, match="pole"):
        coin("1/p", "1 - 1/p").substitute({"p": 0})


EXPRESSIONS = st.recursive(
    st.sampled_from(["p", "q", "2", "3", "0.5"]),
    lambda inner: st.builds("({}){}({})".format, inner, st.sampled_from("+-*/"), inner) | inner.map("-({})**2".format),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_expressions_mean_what_sympy_says_and_print_back(text):
    try:
        weight = parse_weight(text)
    except InputError as error:
        assert "division by zero" in str(error)
        return
    assert sympy.cancel(to_number(weight) - sympy.sympify(text, rational=True)) == 0
    assert parse_weight(str(weight)) == weight == to_weight(to_number(weight))


@pytest.mark.parametrize(
    "text",
    [
        '__import__("os")',
        "p**10**9",
        "1e999999999",
        "1/0",
        "0**-1",
        "(" * 10_000 + "1" + ")" * 10_000,
        "((9**9999)**9999)**9999",
        "(a+b+c+d+e+f)**900",
        "*".join(f"(x{i} + y{i})" for i in range(40)),
        "+".join(f"1/(x{i} + y{i})" for i in range(40)),
        "sqrt(2)",
        "0,5",
        "50%",
        "1 2",
        "",
    ],
    ids=lambda text: text[:20],
)
def test_hostile_or_mistyped_expressions_are_refused(text):
    with pytest.raises(InputError):
        parse_weight(text)
