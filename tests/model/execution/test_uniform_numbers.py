"""Code that calculates with uniform numbers is read as real floats would run it, or is refused."""

import asyncio  # noqa: F401  (a program must not be the first to import it)
import functools
import itertools
import random
import re
import warnings
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import exactvat as xv
from exactvat.model.execution.bytecode import may_catch_type_errors, names_in
from tests.model.execution.support import law_of, module_of
from tests.model.execution.test_libraries import program

CONSTANTS = ["0.25", "0.5", "0.75", "1", "2", "-1", "0", "0.0", "True", "np.float64(0.5)", "np.float32(0.25)"]
CONSTANTS += ["np.int64(2)", "np.float64(0)", "np.True_", "np.array(0.5)", "Fraction(1, 2)"]
CONSTANTS += ["math.inf", "-np.inf", "math.nan", "1e16"]
TABLES = [
    "np.array([0.25, 0.75])",
    "np.array([0, 1])",
    "np.array([0.5, np.inf], np.float32)",
    "np.array([True, False])",
]
TABLES += ["np.array([[0.25], [0.5]])", "np.array([0.5, np.nan])", "np.ma.array([0.25, 0.75], mask=[0, 1])"]
ORDERS = ["<", "<=", ">", ">=", "==", "!="]
UFUNCS = ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"]
GRAMMAR = {
    # A constant, a table, a number and an array that may be random, a truth, and what is shown.
    "C": CONSTANTS,
    "K": TABLES,
    "N": [
        *["u", "u", "u", "v", "a[0]", "a[1]"] * 4,
        *(form.replace("?", sign) for sign in "+-*" for form in ("(N ? C)", "(C ? N)")),
        *("(N / C)", "(N // C)", "(-N)", "(+N)", "abs(N)", "min(N, C)", "max(C, N)", "round(N, 0)", "int(N)"),
        *(f"np.{name}(N, C)" for name in ("add", "subtract", "multiply", "divide", "minimum", "maximum")),
        *(f"np.{name}(N)" for name in ("floor", "ceil", "trunc", "rint", "round", "abs", "negative", "asarray")),
        *("np.clip(N, 0.25, 0.75)", "np.where(T, N, C)[()]", "np.max([N, C])", "np.sum([N, C])", "math.floor(N)"),
        *("A[0]", "A[-1]", "A.tolist()[0]", "A.item(0)", "A.max()", "np.min(A)", "list(A)[0]", "(T, N)[1]"),
    ],
    "A": [
        *["a", "a", "a[:1]", "np.array([N])", "np.array([N, C])", "np.asarray([C, N])", "np.array([u, u])"] * 2,
        *("(A + C)", "(C - A)", "(A * C)", "(A / C)", "(A // C)", "(N * K)", "(K + N)", "(A - K)", "(-A)", "abs(A)"),
        *("np.clip(A, 0.25, 0.75)", "A.clip(0.5)", "np.maximum(A, C)", "np.where(M, A, C)", "np.floor(A)", "A.round()"),
        *("np.ceil([N, C])", "np.append(A, C)", "np.concatenate([A, [1]])", "np.sort(A)", "A[::-1]", "A.copy()"),
        *("np.array([N], float)", "np.atleast_1d(N)", "np.zeros_like(A)", "put(A, N)", "put(A, C)", "grown(A, C)"),
    ],
    "T": [
        *(form.replace("?", order) for order in ORDERS for form in ("(N ? C)", "(C ? N)", "(N ? 0.5)", "(u ? u)")),
        *(f"np.{name}({pair})" for name in UFUNCS for pair in ("N, C", "C, N")),
        *("(T + T)", "(T + T)", "(T + T)", "(~T)", "(T & T)", "(T * 2)", "(not T)", "(T is True)", "M.any()"),
        *("(N == None)", "(N < N)", "bool(N)", "isinstance(N, float)", "(u in A)"),
    ],
    "M": [
        *(form.replace("?", order) for order in ORDERS for form in ("(A ? C)", "(N ? K)", "(K ? N)", "(A ? K)")),
        *(form.replace("?", order) for order in ORDERS for form in ("(a[:1] ? a[0])", "(a[1] ? a[1:])")),
        *("(~M)", "(M + M)", "np.less(N, [0.25, 0.5])", "np.greater.outer(A, [0.25, 0.5])", "(N == [0.5, 1])"),
    ],
    "S": [
        *("T", "T", "T", "M", "M", "M.sum()", "(T, T)", "(M, T)", "N // 0.5", "N * 0", "np.floor(A)", "A.astype(int)"),
        *("(np.searchsorted([0.25, 0.75], N), T)", "np.digitize(A, [0.5])", "A.argmax()", "np.argsort(A)"),
        *("A.round().tolist()", "(A * 2).round()", "np.array([0.25, 0.5]).searchsorted(N)"),
    ],
}
HELPERS = """
from fractions import Fraction
def put(array, value):
    array = array.copy()
    array[0] = value
    return array
def grown(array, value):
    array = array.copy()
    array += value
    return array
"""


def expression(rng, symbol="S", depth=4):
    forms = GRAMMAR[symbol] if depth > 0 else {"N": ["u"], "A": ["a"], "T": ["(u < C)"], "M": ["(a < C)"]}.get(symbol)
    form = rng.choice(forms or GRAMMAR[symbol])
    return re.sub(r"\b[CKNATM]\b", lambda found: expression(rng, found[0], depth - 1), form)


def by_real_floats(play, used, points):
    """The law on a grid, for the draws that are `used`. It is exact if every threshold is a multiple of 1/points."""
    law, grid = Counter(), [(i + 0.4375) / points for i in range(points)]
    axes = [[x + i / 4096 for x in grid] if is_used else [0.3] for i, is_used in enumerate(used)]
    for u, v, *a in itertools.product(*axes):
        try:
            law[play(u, v, np.array(a))] += Fraction(1, points ** sum(used))
        except Exception as error:
            law[type(error).__name__] += Fraction(1, points ** sum(used))
    return dict(law)


def outcome(text):
    """Whether the expression is read right or refused, or else both laws. A coarse grid settles most."""
    play = module_of(f"{HELPERS}play = lambda u, v, a: repr(({text}))").play
    forms = r"\bu\b", r"\bv\b", r"\ba\b(?!\[1)", r"\ba\b(?!\[0|\[:1)"
    if sum(used := [bool(re.search(form, text)) for form in forms]) > 2:
        return "skipped"
    with warnings.catch_warnings(action="ignore"):
        try:
            law = law_of(lambda: play(random.random(), random.random(), np.random.random(2)))[0]
        except (xv.InputError, xv.UndecidedError) as error:
            assert re.search(r"\.py, line \d+: .*; ", str(error)), text
            return "refused"
        for points, tolerance in ((8, 0), (24, 0), (96, Fraction(1, 48))):
            real = by_real_floats(play, used, points)
            if real.keys() <= law.keys() and all(abs(p - real.get(x, 0)) <= tolerance for x, p in law.items()):
                return "right"
    return law, real


def test_generated_expressions_are_read_right_or_refused():
    rng = random.Random(0)
    found = {text: outcome(text) for text in [expression(rng) for _ in range(300)]}
    assert not {text: laws for text, laws in found.items() if not isinstance(laws, str)}
    assert list(found.values()).count("right") > 150


@pytest.mark.parametrize(
    "use", ["np.searchsorted([0.5, 0.8], u)", "np.array([u])", "np.array([0.5]).searchsorted(u)", "np.argmax([u, 0.5])"]
)
def test_numpy_does_not_change_the_number_that_it_is_given(use):
    play = module_of(f"def play():\n    u = random.random()\n    {use}\n    return (u > 0.5) + (u > 0.8)").play
    assert law_of(play)[0] == {0: Fraction(1, 2), 1: Fraction(3, 10), 2: Fraction(1, 5)}


@pytest.mark.parametrize(
    "text",
    [
        *(f"a[:1] {order} a[0], a[0] {order} a[:1]" for order in ORDERS),
        *(f"np.{name}(u, 0.25), np.{name}([0.5, 0.75], u)" for name in UFUNCS),
        "u / np.float64(0), (u - 0.5) / np.float64(0), u // np.float64(0)",
        "u / 0",
        "math.inf * (1 + u) == math.inf, u - math.inf, (u - 0.5) // math.inf, (u - 0.5) * 0",
        "1.7e9 + u < 1.7e9 + 0.25",
        "(x := np.clip(a, 0.25, 0.75)[0]) > 0.125, (x > 0.125) + (x > 0.5)",
        "np.clip(u, 0.25, 0.75) > 0.5",
        "a.round(), a.round().tolist()",
        "(a / 2).round(1)[0] > 0.25",
        "np.floor(np.where(a < 0.5, a * 4, 0))",
        "put(a[:1], 1), str(put(a[:1], 1)), np.clip(np.array([u * np.float32(1)]), 0.5, 1)[0] // 1",
        "np.zeros_like(a), (a * 4).astype(int)",
    ],
)
def test_it_is_read_right(text):
    assert outcome(text) == "right"


@pytest.mark.parametrize(
    "text",
    [
        "u + 1e16 > 1e16",
        "u * 1e308 * 10 == math.inf",
        "u * 1e-322 > 0",
        "u + np.float32(1e6) > 1e6",
        "u + 1e6 > np.float32(1e6)",
        "u + 1e6 > np.array([1e6], np.float32)",
        "u < np.ma.array([0.5, 0.5], mask=[0, 1])",
        "a < np.matrix([0.5, 0.5])",
        "u < np.array([np.nan])",
        "np.random.shuffle(np.ma.array([1, 2], mask=[0, 1]))",
        "np.array([u, 'x'])",
        "np.int32(a * 4)",
        "a.tobytes()",
        "np.cov(a)",
    ],
)
def test_it_is_refused(text):
    assert outcome(text) == "refused"


def test_a_kept_array_is_state():
    make = "self.a = np.random.random(2)"
    model = program(make=make, change="self.a[0] = 0.75", look="return (self.a[0] > 0.5) + (self.a[0] > 0.25)")
    by_hand = program(make="self.p = random.random()", change="self.p = 0.75", look="return self.p > 0.25")
    assert xv.equivalent(model, by_hand)


@pytest.mark.parametrize(
    "kept", ["np.random.random(2)", "np.array([random.random(), 0.5])", "np.random.rand(2, 1)[0].copy() * 1"]
)
def test_an_array_that_a_step_keeps_is_state(kept):
    models = [
        program(make="self.a = [1]", change=f"self.a = {x}", look="return bool(self.a[0] > 0.25)")
        for x in (kept, "[random.random()]")
    ]
    assert xv.equivalent(*models, horizon=4)


def test_a_kept_view_of_one_is_refused():
    with pytest.raises(xv.InputError, match="cannot save"):
        program(
            make="self.a = self.b = [0]",
            change="self.a = np.random.random(2); self.b = self.a[:1]",
            look="return self.a[0] is self.b[0]",
        )


def test_a_running_sum_of_numpy_floats_is_read_alike_on_either_side():
    def first(is_below):
        u = random.random()
        return next((i for i, total in enumerate(np.cumsum([1 / 70] * 70)) if is_below(u, total)), None)

    for is_below in (lambda u, total: u < total, lambda u, total: total > u):
        assert law_of(functools.partial(first, is_below))[0] == dict.fromkeys(range(70), Fraction(1, 70))


def test_multinomial_takes_a_size():
    law, _ = law_of(lambda: repr(np.random.default_rng().multinomial(1, [0.25, 0.75], size=2).tolist()))
    assert len(law) == 4 and law["[[1, 0], [0, 1]]"] == Fraction(3, 16)
    assert law_of(lambda: np.random.multinomial(1, [0.5, 0.5], (2, 0)).shape)[0] == {(2, 0, 2): 1}


def test_a_draw_cannot_be_pickled():
    with pytest.raises(xv.InputError, match=r"line \d+: a continuous random number"):
        program(look="try:\n    return len(pickle.dumps([random.random()]))\nexcept Exception:\n    return 0")


@pytest.mark.parametrize(
    "form",
    [
        "try: {}\nfinally: return 0",
        "try: {}\nexcept KeyError: pass\nexcept: pass",
        "try: {}\nexcept (KeyError, ValueError): pass\nexcept self.errors: pass",
        "with contextlib.suppress(*self.errors): {}",
        "with contextlib.ExitStack() as stack:\n    stack.push(lambda *_: True)\n    {}",
        "import asyncio\nasync def fail(): {}\nasync def run(): await asyncio.gather(fail(), return_exceptions=True)\n"
        "asyncio.run(run())",
    ],
)
def test_no_handler_hides_the_type_error_that_a_stand_in_causes(form):
    look = form.format("datetime.timedelta(seconds=random.random())") + "\nreturn 0"
    with pytest.raises(xv.InputError, match=r"line \d+: a random number .* may have gone where only a real float"):
        program(make="self.errors = (TypeError,)", look=look)


def test_a_handler_of_other_errors_is_not_traced():
    code = module_of("def f():\n    try: g()\n    except (KeyError, OSError): pass\n    except ValueError as e: pass").f
    assert not may_catch_type_errors(code.__code__, names_in(code.__code__))
