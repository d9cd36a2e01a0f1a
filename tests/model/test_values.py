"""Outputs, actions and states are what they contain, however they print."""

import collections
import dataclasses
import enum
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import exactvat as xv
from exactvat.model.values import LONGEST_NAME, value_of


@dataclasses.dataclass(frozen=True)
class Reading:
    sensor: str
    level: object = dataclasses.field(repr=False, compare=False)


class Quiet:
    def __init__(self, secret):
        self.secret = secret

    def __repr__(self):
        return "Quiet"


class Slotted:
    __slots__ = ("size",)

    def __init__(self, size):
        self.size = size


class Light(enum.Enum):
    RED, GREEN = 1, 2


Point = collections.namedtuple("Point", "x y")
BLANK, ONE_PIXEL = np.zeros((64, 64), int), np.pad([[1]], (30, 33))


def showing(value):
    return xv.Transducer.from_simulator(lambda state, action, chance: (value, state), 0, ["look"])


DIFFERENT = {
    "one pixel": (BLANK, ONE_PIXEL),
    "ninth decimal": (np.array([0.5]), np.array([0.500000001])),
    "shape": (np.zeros((2, 3)), np.zeros((3, 2))),
    "empty shape": (np.zeros((0, 3)), np.zeros((0, 2))),
    "tensor pixel": (torch.tensor(BLANK), torch.tensor(ONE_PIXEL)),
    "tensor decimal": (torch.tensor([0.5]), torch.tensor([0.50001])),
    "bfloat16": (torch.tensor([1.0], dtype=torch.bfloat16), torch.tensor([1.01], dtype=torch.bfloat16)),
    "nested": ({"seen": [(BLANK, 1)]}, {"seen": [(ONE_PIXEL, 1)]}),
    "arrays of objects": (np.array([Quiet(1)]), np.array([Quiet(2)])),
    "hidden field": (Reading("a", 1), Reading("a", 2)),
    "hidden attribute": (Quiet(1), Quiet(2)),
    "slot": (Slotted(1), Slotted(2)),
    "enum": (Light.RED, Light.GREEN),
    "number and text": (200, "200"),
    "nested number and text": ((200,), ("200",)),
    "none and text": (None, "None"),
    "a comma in text": (("a, b",), ("a", "b")),
    "quotes in text": (("a', 'b",), ("a", "b")),
    "list and tuple": ([1], (1,)),
    "keys": ({1: "a"}, {"1": "a"}),
    "long text": ("x" * 5000 + "a" + "x" * 5000, "x" * 5000 + "b" + "x" * 5000),
    "fraction": (Fraction(1, 3), 1 / 3),
    "decimal": (Decimal("0.1"), Decimal("0.1000000000000000000000000000000001")),
}
EQUAL = {
    "numpy scalar": ((np.int64(1), 0), (1, 0)),
    "numpy float and text": ({"a": np.float64(0.5), "b": np.str_("x")}, {"a": 0.5, "b": "x"}),
    "set order": (frozenset([0, 8]), frozenset([8, 0])),
    "dict order": ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
    "width of integers": (np.array([1, 2], np.uint8), np.array([1, 2], np.int64)),
    "memory layout": (ONE_PIXEL.T, ONE_PIXEL.T.copy(order="C")),
    "negative zero": (np.array([-0.0]), np.array([0.0])),
    "gradient": (torch.ones(3, requires_grad=True), torch.ones(3)),
    "objects with addresses": (Slotted([1]), Slotted([1])),
    "named tuple": (Point(np.int8(1), 2), Point(1, 2)),
}


@pytest.mark.parametrize("left, right", DIFFERENT.values(), ids=DIFFERENT)
def test_different_outputs_differ(left, right):
    decision = xv.equivalent(showing(left), showing(right))
    assert xv.check(decision.certificate).claim == "not-equivalent"
    assert {decision.witness.left, decision.witness.right} == {0, 1}


@pytest.mark.parametrize("left, right", EQUAL.values(), ids=EQUAL)
def test_equal_outputs_are_equal(left, right):
    assert xv.equivalent(showing(left), showing(right))


@pytest.mark.parametrize("left, right", DIFFERENT.values(), ids=DIFFERENT)
def test_one_model_keeps_different_outputs_apart(left, right):
    model = xv.Transducer.from_simulator(lambda s, a, chance: ([left, right][chance.randint(0, 1)], s), 0, ["look"])
    assert len(model.outputs) == 2
    assert xv.from_document(xv.to_document(model)).outputs == model.outputs


def test_actions_are_values_too():
    def model(moves_on):
        def step(state, action):
            return {(bool((action == moves_on).all()), state): 1}

        return xv.Transducer.from_function(step, 0, [BLANK, ONE_PIXEL])

    assert len(model(BLANK).actions) == 2
    assert model(BLANK).probability([(BLANK, True), (ONE_PIXEL, False)]) == 1
    assert not xv.equivalent(model(BLANK), model(ONE_PIXEL))


def test_a_long_value_has_a_short_name():
    (name,) = showing({"image": ONE_PIXEL, "mission": "go"}).outputs
    assert len(name) <= LONGEST_NAME
    assert name.startswith("{'image': array(64×64), 'mission': 'go'} #")


def test_a_witness_shows_where_two_values_differ():
    text = str(xv.equivalent(showing({"image": BLANK}), showing({"image": ONE_PIXEL})))
    assert "['image'][30, 30]" in text


def test_a_file_names_a_number_as_it_names_the_text():
    saved = xv.from_document(xv.to_document(showing(200)))
    assert xv.equivalent(saved, showing(200))
    assert xv.equivalent(saved, showing("200"))


@pytest.mark.parametrize("value", [object(), len, iter([1]), (x for x in "a")], ids=lambda x: type(x).__name__)
def test_a_thing_without_contents_is_refused(value):
    with pytest.raises(xv.InputError, match="no contents to compare"):
        value_of(value)


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(xv.InputError, match="contains itself"):
        value_of(loop)


@pytest.mark.parametrize("first, second", [(1, "1"), (Quiet(1), Quiet(2)), ((1, "a"), "(1, 'a')")], ids=str)
def test_unequal_states_get_unequal_names(first, second):
    def step(state, action):
        return {("first", second): 1} if state is first else {("second", first): 1}

    listed = xv.Transducer([(first, "a", "first", second, 1), (second, "a", "second", first, 1)], {first: 1})
    for model in listed, xv.Transducer.from_function(step, {first: 1}, ["a"]):
        assert len(set(model.states)) == 2
        assert model.probability([("a", "first"), ("a", "second"), ("a", "first")]) == 1


VALUES = st.recursive(
    st.one_of(st.none(), st.integers(0, 2), st.text("1a', ()", max_size=3), st.binary(max_size=1)),
    lambda parts: st.one_of(
        st.lists(parts, max_size=2),
        st.lists(parts, max_size=2).map(tuple),
        st.dictionaries(st.sampled_from([1, "1", "a: b"]), parts, max_size=2),
    ),
    max_leaves=4,
)


@given(st.lists(VALUES, min_size=2, max_size=12))
def test_exact_names_are_equal_exactly_when_the_values_are(values):
    for left in values:
        for right in values:
            assert (value_of(left).exact_name == value_of(right).exact_name) == (left == right)
