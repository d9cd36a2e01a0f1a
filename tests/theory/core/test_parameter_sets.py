"""The exact set of parameter values at which a claim holds."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import product

import pytest
import sympy
import z3
from hypothesis import example, given, settings
from hypothesis import strategies as st

import exactvat as xv
from exactvat import zoo
from tests.conftest import CASES
from tests.model.test_model import coin

p, q = sympy.symbols("p q")
SHARES = [
    "p",
    "p",
    "q",
    "q",
    "1 - p",
    "p*q",
    "q**2",
    "1/2",
    "1/2",
    "1/4",
    "1",
    "p/(1 + q)",
    "(p + q)/2",
    "(2*p - 1)**2",
]
VALUES = [Fraction(x) for x in ("0", "1", "1/2", "1/4", "3/4", "1/3")]


@st.composite
def parametric(draw, actions):
    states, rows = range(draw(st.integers(1, 3))), []
    outcomes = st.tuples(st.sampled_from("001"), st.sampled_from(states))
    for state, action in product(states, actions):
        share = draw(st.sampled_from(SHARES))
        rows += [(state, action, *draw(outcomes), share), (state, action, *draw(outcomes), f"1 - ({share})")]
    return xv.Transducer(rows, 0, outputs="01", assume=["0 <= p <= 1", "0 <= q <= 1"])


def table_with_a_swap(model):
    laws = defaultdict(dict)
    for word, weight in xv.InterfaceTable.of(model, 1).entries.items():
        laws[word[1][0], word[0][0]][word[0][1], word[1][1]] = weight
    return xv.InterfaceTable(laws, outputs="01", assume=model.assume)


def sometimes(actions, share):
    """An explicit example. With the share 0 it never moves, and so every claim below holds."""
    moves = {(0, "a"): ("1", 1), (0, "b"): ("0", 0), (1, "a"): ("0", 0), (1, "b"): ("1", 1)}
    rows = [(s, a, y, t, share) for (s, a), (y, t) in moves.items() if a in actions]
    rows += [(s, a, "0", 0, f"1 - {share}") for s, a in moves if a in actions]
    return xv.Transducer(rows, 0, outputs="01", assume=["0 <= p <= 1", "0 <= q <= 1"])


QUESTIONS = {
    "equivalent": (xv.equivalent, ["a", "a"]),
    "bisimilar": (xv.bisimilar, ["a", "a"]),
    "reversible": (xv.reversible, ["ab"]),
    "one kernel": (lambda m: xv.reversible(m, one_kernel=True), ["a"]),
    "through step 1": (lambda m: xv.reversible(m, horizon=1), ["ab"]),
    "input-Moore": (lambda m: xv.anticipation_free(m, input_moore=True), ["ab"]),
    "reversed": (lambda m: xv.anticipation_free(m, reversed=True), ["ab"]),
    "table": (xv.anticipation_free, ["ab"]),
}
"""Each with the actions of its models."""


def vanish(polynomials, point):
    return all(sympy.simplify(sympy.sympify(x).subs(point)) == 0 for x in polynomials)


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_condition_agrees_with_the_verdict_at_each_point(name):
    (decide, alphabets), seen = QUESTIONS[name], Counter()

    @settings(max_examples=settings.default.max_examples // 3)
    @example([sometimes(actions, "0") for actions in alphabets])
    @example([sometimes(actions, share) for actions, share in zip(alphabets, "pq", strict=False)])
    @given(st.tuples(*map(parametric, alphabets)))
    def run(models):
        models = list(map(table_with_a_swap, models)) if name == "table" else models
        decision = decide(*models)
        assert xv.check(decision.certificate).claim == "not-" * (not decision) + decision.claim
        polynomials = [] if decision else decision.holds_iff
        points = [dict(zip("pq", values, strict=True)) for values in product(VALUES, repeat=2)]
        if not decision and (found := decision.condition.point):
            assert vanish(polynomials, found)
            points += [found] * all(isinstance(x, Fraction) for x in found.values())
        for point in points:
            truth = bool(decide(*(model.substitute(point) for model in models)))
            assert truth == vanish(polynomials, point), (point, polynomials)
            seen[bool(decision), truth] += 1

    run()
    assert set(seen) == {(True, True), (False, True), (False, False)}


def pair(name):
    return [xv.load(CASES / f"{name}_{side}.json") for side in ("left", "right")]


def test_the_slip_and_the_trap():
    slip, trap = xv.equivalent(*pair("param_slip")), xv.equivalent(*pair("param_trap"))
    assert (slip.holds_iff, str(slip.condition)) == ([p - q**2], "p = q**2")
    assert (trap.holds_iff, str(trap.condition)) == ([2 * q - 1], "q = 1/2")
    assert not slip.condition.rests_on_solver and not trap.condition.rests_on_solver


def test_the_gridworld_with_three_parameters():
    world, early, bug = (
        f(3, "p", bias="b", stall="s") for f in (zoo.gridworld, zoo.gridworld_early_slip, zoo.gridworld_bug)
    )
    assert xv.check(xv.equivalent(world, early).certificate).query is None
    assert set(str(xv.equivalent(early, bug).condition).split(", or ")) == {"p = 0", "b = 1", "s = 1"}


def test_which_values_match_a_reference():
    condition = xv.equivalent(zoo.mess3("x", "a"), zoo.mess3()).condition
    assert condition.point == {"x": Fraction(1, 20), "a": Fraction(17, 20)}


def test_a_point_is_algebraic_if_it_must_be():
    decision = xv.equivalent(coin("p**2", "1 - p**2", assume="p > 0"), coin("1/2", "1/2"))
    assert (str(decision.condition), decision.condition.point) == ("2*p**2 = 1", {"p": sympy.sqrt(2) / 2})
    quintic = xv.equivalent(coin("p**5 + p", "1 - p**5 - p"), coin("1/2", "1/2"))
    assert sympy.minimal_polynomial(quintic.condition.point["p"], p) == 2 * p**5 + 2 * p - 1


def test_a_curve_that_cannot_be_solved_for_a_parameter():
    def twice(first, second):
        rows = [
            (i, "-", y, 1, x)
            for i, heads in enumerate((first, second))
            for y, x in (("H", heads), ("T", f"1 - ({heads})"))
        ]
        return xv.Transducer(rows, 0)

    circle = "p**2 + q**2"
    assert xv.equivalent(twice(circle, circle), twice("1/2", f"({circle})*2*({circle})")).holds_iff == [
        2 * p**2 + 2 * q**2 - 1
    ]
    crossing = xv.equivalent(twice(circle, "p**2"), twice("1/2", "q**2")).condition
    assert {abs(x) for x in crossing.point.values()} == {Fraction(1, 2)}


def test_a_condition_that_no_admissible_point_meets():
    decision = xv.equivalent(coin("p", "1 - p", assume="p > 1/2"), coin("1/3", "2/3"))
    assert (decision.holds_iff, decision.condition.point, decision.condition.rests_on_solver) == ([1], None, True)
    assert "holds at no admissible point (this rests on z3)" in str(decision)


def test_an_empty_region_is_an_input_error():
    with pytest.raises(xv.InputError, match="no values of the parameters"):
        coin("p", "1 - p", assume=["p > 1"])
    with pytest.raises(xv.InputError, match="no values of the parameters"):
        coin("1 + p**2 + q**2", "-p**2 - q**2", assume=["p != 0"])
    with pytest.raises(xv.InputError, match="admissible in both"):
        xv.equivalent(coin("p", "1 - p", assume="p < 1/3"), coin("p", "1 - p", assume="p > 1/2"))
    with pytest.raises(xv.InputError, match="no values of the parameters"):
        xv.equivalent(coin("p", "1 - p", assume="p = 1/3"), coin("p", "1 - p", assume="p < 1/4"))


def test_linear_equations_need_no_solver():
    models = coin("p", "q", assume="p + q = 1"), coin("1 - q", "q")
    for decide in (xv.equivalent, xv.bisimilar):
        decision = decide(*models)
        assert decision and not decision.rests_on_solver
        assert xv.check(decision.certificate, *models)
    assert xv.minimal_linear(zoo.golden_mean("p")._assuming(coin("p", "1 - p", assume="p = 1").assume)).rank == 1
    with pytest.raises(xv.InputError, match=r"sum to p \+ q, not 1, as at p = 1/2, q = 1/3"):
        coin("p", "q", assume="p + q <= 1")


def test_no_step_brings_back_a_point_that_was_not_admissible():
    ratio = coin("p/(p + q)", "q/(p + q)")
    assert xv.equivalent(ratio, coin("p", "1 - p", assume=["p = q", "2*p**2 = p"]))
    assert xv.equivalent(ratio.substitute({"q": 0}), coin("1 - p", "p")).condition.point is None
    rows = [("s", "a", xv.Rewarded("H", 1), "s", "p - 1/2"), ("s", "a", "H", "s", "1/2"), ("s", "a", "T", "s", "1 - p")]
    blind = xv.Transducer(rows, "s").without_rewards().renamed({"a": "flip"}, {"H": "heads", "T": "tails"})
    assert xv.equivalent(blind, coin("1/4", "3/4")).condition.point is None


def test_a_size_that_no_admissible_point_attains_is_not_called_minimal():
    rows = [(i, "-", y, 1 - i, x) for i, h in enumerate("pq") for y, x in (("H", h), ("T", f"1 - {h}"))]
    model = xv.Transducer(rows, 0, assume="p**2 = q**2")
    assert xv.minimal_nonnegative(model).states is None
    assert "only an upper bound" in str(xv.quotient(model))


def test_a_construction_cannot_be_left_to_a_solver():
    certificate = xv.minimal_linear(zoo.golden_mean("p")).certificate
    with pytest.raises(xv.InvalidCertificateError, match="may not be left to a solver"):
        xv.check(certificate | {"proof": certificate["proof"] | {"mixtures": None}})


def test_a_narrow_region_is_found_by_z3():
    decision = xv.equivalent(coin("p", "1 - p", assume="0.123456 < p < 0.123457"), coin("1/2", "1/2"))
    assert Fraction("0.123456") < decision.point["p"] < Fraction("0.123457")
    assert xv.check(decision.certificate)


def solver_says(query):
    solver = z3.SolverFor("QF_NRA")
    solver.from_string(query)
    return str(solver.check())


ON_A_CIRCLE = coin("p**2", "q**2", assume="p**2 + q**2 = 1")
PINCHED = ["p >= 0", "p <= 0"]


def pinched_delay(assume):
    """The action is copied to the state with probability p."""
    rows = [
        (s, a, s, t, x)
        for s, a in product("01", repeat=2)
        for t, x in ((a, "p"), ("0", "(1 - p)/2"), ("1", "(1 - p)/2"))
    ]
    return xv.Transducer(rows, "0", assume=assume)


CONDITIONAL = {
    "sums": lambda assume: xv.equivalent(ON_A_CIRCLE, coin("1 - q**2", "q**2")),
    "equivalent": lambda assume: xv.equivalent(coin("p", "1 - p", assume=assume), coin(0, 1)),
    "table": lambda assume: xv.equivalent(xv.InterfaceTable.of(coin("p", "1 - p", assume=assume), 1), coin(0, 1)),
    "bisimilar": lambda assume: xv.bisimilar(coin("p", "1 - p", assume=assume), coin(0, 1)),
    "reversible": lambda assume: xv.reversible(pinched_delay(assume)),
    "through": lambda assume: xv.reversible(pinched_delay(assume), horizon=1),
    "reversed": lambda assume: xv.anticipation_free(pinched_delay(assume), reversed=True),
    "reversed table": lambda assume: xv.anticipation_free(
        xv.InterfaceTable.of(pinched_delay(assume), 1), reversed=True
    ),
}


@pytest.mark.parametrize("name", CONDITIONAL)
def test_what_rests_on_z3_is_never_passed_as_proved(name):
    decision = CONDITIONAL[name](PINCHED)
    assert decision and decision.rests_on_solver and "on z3's word alone" in str(decision)
    checked = xv.check(decision.certificate)
    assert str(checked).startswith("CONDITIONAL") and solver_says(checked.query) == "unsat"
    with pytest.raises(xv.UndecidedError):
        bool(checked)
    # The query comes from the models: with the assumptions gone the claim is false, and the query says so.
    for model in decision.certificate["models"]:
        model.pop("assume", None)
    assert solver_says(xv.check(decision.certificate).query) == "sat"


def test_a_rational_claim_cannot_be_left_to_a_solver():
    forged = xv.equivalent(zoo.even(), zoo.golden_mean()).certificate | {
        "claim": "equivalent",
        "proof": {"mixtures": None},
    }
    for point in ({}, None):
        with pytest.raises(xv.InvalidCertificateError):
            xv.check(forged | {"point": point})


def test_a_region_with_only_irrational_points():
    model = coin("p**2", "1 - p**2", assume="2*p**2 = 1")
    decision = xv.equivalent(model, coin("1/2", "1/2"))
    assert decision and decision.rests_on_solver
    with pytest.raises(xv.UndecidedError, match="rational admissible point"):
        _ = decision.certificate
    assert "fails at p = " in xv.equivalent(model, coin("1/3", "2/3")).reason


def test_the_limit_of_the_solver_gives_unknown():
    models = coin("p", "1 - p", assume="p >= 1/2"), coin("p", "1 - p", assume="p**3 <= 1/8 + (p - 1/2)**2/9")
    narrow = coin("p**7", "1 - p**7", assume=["p**3 + q**3 = 1/9", "q > 0"]), coin("q", "1 - q")
    assert xv.equivalent(*models)
    with xv.solver_limit(1):
        decision = xv.equivalent(*narrow)
    assert decision.verdict is xv.Verdict.UNKNOWN and "solver_limit=" in decision.reason


CONSTRUCTIONS = {
    "quotient": xv.quotient,
    "rank": xv.minimal_linear,
    "beliefs": lambda model: xv.belief_transducer(model, max_states=12),
    "epsilon": lambda model: xv.epsilon_transducer(model, max_states=12),
}


@pytest.mark.parametrize("name", CONSTRUCTIONS)
def test_a_construction_keeps_its_size_outside_its_exceptions(name):
    build, seen = CONSTRUCTIONS[name], set()

    @settings(max_examples=settings.default.max_examples // 4)
    @example(sometimes("a", "p"))
    @given(parametric("a"))
    def run(model):
        if (general := build(model)).model is None:
            return
        cases = general.exceptions().cases
        for values in product(VALUES, repeat=2):
            point = dict(zip("pq", values, strict=True))
            smaller = len(build(model.substitute(point)).model.states) != len(general.model.states)
            assert not smaller or any(vanish(case, point) for case in cases), (point, cases)
            seen.add(smaller)

    run()
    assert seen == {True, False}


def test_exceptions_are_stated():
    assert "There can be fewer states only when a = 1/3, or x = 1/3." in str(xv.quotient(zoo.mess3("x", "a")))
    assert "There can be fewer dimensions only when p = 1." in str(xv.minimal_linear(zoo.golden_mean("p")))
    assert "No admissible values of the parameters give fewer states" in str(xv.quotient(zoo.tiger("h")))
