"""What stands in for a draw has the types, and the effects, that the real one would have."""

import itertools
import json
import random
import string
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import exactvat as xv
from tests.model.execution.support import law_of
from tests.model.execution.test_libraries import program, showing

DRAWS = [
    "random.random()",
    "rng.random()",
    "rng.uniform(np.float64(0), 1)",
    "rng.random(2)[0]",
    "rng.random(2, np.float32)[0]",
    "np.random.uniform(0, 1, 2)[1]",
    "rng.random(2).tolist()[0]",
    "rng.random(2).item(1)",
    "[(x := rng.random(1)).tolist(), x[0]][1]",
    "np.array([random.random(), 0.5])[0]",
    "(random.random() * np.float64(1))",
    "(np.int64(1) - random.random())",
]
USES = [
    "{} < 0.5",
    "{} >= HALF",
    "HALF > {}",
    "{} <= 1 / 2",
    "{} > 0.5",
    "{} == HALF",
    "{} != 0.5",
    "{} // 0.5",
    "round({}, 0)",
    "round({})",
    "{} * 0",
    "np.floor({} * 2)",
    "np.round({})",
    "isinstance({}, float)",
]


@pytest.mark.parametrize("draw", DRAWS)
def test_the_result_has_the_real_type(draw):
    for use in USES:
        names = {"random": random, "np": np, "rng": np.random.default_rng(0), "HALF": np.float64(0.5)}
        function = eval(f"lambda: (lambda x: (type(x), x))({use.format(draw)})", names)
        kind = function()[0]
        law, _ = law_of(function)
        assert {found for found, _ in law} == {kind}, use
        assert function() in law, use


def test_a_numpy_truth_is_negated_by_a_tilde():
    law, _ = law_of(lambda: bool(~(np.random.rand() < np.float64(0.25))))
    assert law == {True: Fraction(3, 4), False: Fraction(1, 4)}


def test_a_shuffle_of_rows_copies_some_as_the_real_one_does():
    def shuffled(generator=random):
        generator.shuffle(rows := np.arange(3).reshape(3, 1))
        return str(rows.tolist())

    def by_script(*answers):
        generator, left = random.Random(), iter(answers)
        generator._randbelow = lambda _: next(left)
        return shuffled(generator)

    real = Counter(itertools.starmap(by_script, itertools.product(range(3), range(2))))
    assert law_of(shuffled)[0] == {rows: Fraction(count, 6) for rows, count in real.items()}


def test_an_unset_file_name_stays_unset():
    model = program(
        make="self.error = OSError(2, 'x')", change="self.error.filename = 'f'", look="return str(self.error)"
    )
    assert xv.equivalent(model, showing("[Errno 2] x", "[Errno 2] x: 'f'"))


def test_to_pop_one_member_of_a_kept_set_is_refused():
    with pytest.raises(xv.InputError, match=r"line \d+: which member pop\(\) takes"):
        program(make="self.free = {0, 1, 2}", change="self.free.add(self.free.pop())")


def test_to_pop_them_all_is_not():
    model = program(make="self.free = {0, 1}", change="while self.free: self.free.pop()", look="return len(self.free)")
    assert xv.equivalent(model, showing(2, 0))


@pytest.mark.parametrize(
    "change, assumption",
    [("self.x = [float('nan')]", "NaNs that it keeps"), ("self.x = type(random.random()) is float", "type()")],
)
def test_what_cannot_be_imitated_is_stated(change, assumption):
    model = program(make="self.x = 0", change=change, look="return not self.x")
    assert assumption in str(xv.equivalent(model, model))


@pytest.mark.parametrize(
    "call",
    [
        "np.random.choice([(1, 2), (3, 4)])",
        "rng.choice(3, p=[0.33333] * 3)",
        "rng.multinomial(1, [2, 1, 1])",
        "rng.uniform(1, 0)",
        "rng.integers(254, 257, dtype=np.uint8)",
        "rng.integers(2, 2)",
        "rng.binomial(-1, 0.5)",
        "rng.choice([1, 2], size=())",
        "rng.integers(np.array(2))",
        "np.ceil(rng.random(2) - 1)",
        "round(random.uniform(-1, 1), 0)",
        "random.choice({0: 'a', 5: 'b'})",
    ],
)
def test_the_results_and_errors_are_the_real_ones(call):
    def result():
        try:
            return repr(function())
        except (ValueError, KeyError) as error:
            return repr(error)

    function = eval(f"lambda: {call}", {"random": random, "np": np, "rng": np.random.default_rng(0)})
    random.seed(0)
    assert set(law_of(result)[0]) == {result() for _ in range(200)}


@pytest.mark.parametrize("clause", ["except Exception:", "except:"])
@pytest.mark.parametrize("make, draw", [("pass", "random.random()"), ("self.kept = random.random()", "self.kept")])
def test_a_type_error_that_a_stand_in_causes_cannot_be_caught(clause, make, draw):
    with pytest.raises(xv.InputError, match=r"line \d+: a random number .* only a real float"):
        program(make=make, look=f"try:\n    return datetime.timedelta({draw})\n{clause}\n    return 'error'")


@pytest.mark.parametrize(
    "change, look, outputs",
    [
        ("json.JSONEncoder.item_separator = ','", "return json.dumps([1, 2])", ("[1, 2]", "[1,2]")),
        ("import string; string.octdigits = '0'", "import string; return len(string.octdigits)", (8, 1)),
    ],
)
def test_what_a_step_sets_in_the_standard_library_is_state(change, look, outputs):
    assert xv.equivalent(program(change=change, look=look), showing(*outputs))
    assert (json.dumps([1, 2]), string.octdigits) == ("[1, 2]", "01234567")
