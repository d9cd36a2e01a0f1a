"""Simulators, and the tools for users' own tests."""

import random

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import exactvat as xv
from exactvat import testing, zoo
from exactvat.theory.classes.classification import CLASSES
from exactvat.theory.comparison.conformance import conformance
from tests import oracle


@pytest.mark.parametrize("seed", range(3))
def test_a_slip_of_12_percent_for_10_is_caught(seed):
    with pytest.raises(AssertionError, match=r"came [\d,]+ times in .* where the model expects"):
        testing.assert_conforms(xv.to_gymnasium(zoo.gridworld(slip="0.12")), zoo.gridworld(), seed=seed)


class Coin:
    def __init__(self, heads):
        self.heads = heads

    def reset(self, seed):
        self.rng, self.after_tails = random.Random(seed), False

    def step(self, action):
        self.after_tails = not self.after_tails and self.rng.random() >= self.heads
        return int(not self.after_tails)


def test_the_false_alarm_rate_over_many_seeds():
    def alarms(heads):
        options = {"steps": 2000, "false_alarm": 0.2}
        return sum(
            bool(conformance(Coin(heads), zoo.golden_mean(), seed=seed, **options).failure) for seed in range(200)
        )

    assert alarms(0.5) <= 0.2 * 200 < alarms(0.56)


def test_hidden_states_are_tracked():
    testing.assert_conforms(
        xv.to_gymnasium(zoo.tiger()), zoo.tiger(), steps=5000, policy=lambda history: "listen", episode_length=5
    )
    with pytest.raises(AssertionError):
        testing.assert_conforms(xv.to_gymnasium(zoo.tiger("0.7")), zoo.tiger(), steps=20_000)


def test_a_simulator_is_enumerated():
    def step(side, action, chance):
        if action == "listen":
            return f"hear{side if chance.bernoulli(0.85) else 'LR'.replace(side, '')}", side
        return "tiger" if action == f"open{side}" else "gold", chance.choice("LRX", [2, 2, 0])

    model = xv.Transducer.from_simulator(step, lambda chance: "LR"[chance.randint(0, 1)], zoo.tiger().actions)
    testing.assert_bisimilar(model, zoo.tiger())


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, a, chance, rng=random.Random(0): (rng.random(), s), "continuous random number"),  # noqa: B008
        (lambda s, a, chance: (next(i for i in range(10**6) if not chance.bernoulli(0.5)), s), "1,000 draws"),
        (lambda s, a, chance: ("y", s + chance.randint(0, 1)), "more than 20 states"),
        (lambda s, a, chance: (chance.bernoulli(1.5), s), "negative"),
    ],
)
def test_simulators_that_cannot_be_enumerated(step, message):
    with pytest.raises(xv.ExactvatError, match=message):
        xv.Transducer.from_simulator(step, 0, ["go"], max_states=20)


def test_assertions_show_the_evidence():
    with pytest.raises(AssertionError, match="in 2 steps"):
        testing.assert_equivalent(zoo.even(), zoo.golden_mean())
    with pytest.raises(AssertionError, match="Unknown"):
        testing.assert_not_equivalent(zoo.gridworld(), zoo.gridworld_early_slip(), limit=1)
    with pytest.raises(AssertionError, match="first fails at step 1"):
        testing.assert_reversible(zoo.delay())
    assert testing.assert_anticipation_free(zoo.delay(), input_moore=True).certificate


@pytest.mark.parametrize("kind", CLASSES)
@settings(max_examples=settings.default.max_examples // 5)
@given(data=st.data())
def test_strategies_by_class(kind, data):
    assert xv.classify(data.draw(testing.transducers(kind=kind, parameters=data.draw(st.sampled_from(["", "p"])))))[
        kind
    ]


@settings(max_examples=settings.default.max_examples // 3)
@given(testing.bisimilar_pairs(), testing.equivalent_pairs(max_states=3), st.integers(1, 5), st.data())
def test_strategies_for_pairs(same, alike, depth, data):
    assert oracle.bisimilar(*map(xv.to_document, same)) and not oracle.bisimilar(*map(xv.to_document, alike))
    testing.assert_equivalent(*alike)
    assert (
        oracle.shortest_difference(*map(xv.to_document, data.draw(testing.differing_pairs(depth, max_states=2))))
        == depth
    )


@given(testing.transducers(), st.data())
def test_histories_are_possible_and_policies_act(model, data):
    assert model.probability(data.draw(testing.histories(model))) > 0
    policy = data.draw(testing.policies(model))
    word = model.sample(policy, 4, seed=0)
    assert [action for action, _ in word] == [policy(word[:t]) for t in range(4)]


def test_strategies_shrink_well():
    smallest = find(testing.transducers(max_states=6), lambda model: not xv.classify(model).memoryless)
    assert len(smallest.states) <= 3 and len(smallest.actions) == 1 and smallest.transition_count <= 4
    assert find(testing.transducers(parameters=["p"]), lambda model: model.parameters).transition_count == 2


def test_done_may_be_a_method():
    class BreaksLate:
        def reset(self, seed):
            self.outputs = iter("001")

        def step(self, action):
            return next(self.outputs)

        def done(self):
            return False

    with pytest.raises(AssertionError, match="impossible output"):
        testing.assert_conforms(BreaksLate(), xv.Transducer([(0, "-", "0", 0, 1)], 0))


def test_a_reward_that_no_float_holds_conforms():
    model = xv.Transducer([(0, "a", xv.Rewarded("x", "1234567/7654321"), 0, 1)], 0)
    assert testing.assert_conforms(xv.to_gymnasium(model), model, steps=10).covered == 1
    with pytest.raises(xv.InputError, match="no action 'listen'"):
        testing.assert_conforms(xv.to_gymnasium(model), zoo.tiger())


def test_what_a_simulator_may_draw_and_return():
    def built(step):
        return xv.Transducer.from_simulator(lambda state, action, chance: step(chance), 0, ["-"])

    assert built(lambda chance: (chance.choice([1, 2], {2: 0.1, 1: 0.9}), 0)).probability([("-", 2)]) * 10 == 1
    assert set(built(lambda chance: (chance.choice([1, True]), 0)).outputs) == {"1", "True"}
    assert len(built(lambda chance: (1, [0])).states) == 2


@pytest.mark.parametrize(
    ("strategy", "name"),
    [
        (lambda: testing.transducers(min_states=0), "min_states"),
        (lambda: testing.transducers(min_states=3, max_states=2), "max_states"),
        (lambda: testing.histories(zoo.even(), min_length=-1), "min_length"),
        (lambda: testing.policies(zoo.even(), max_memory=-1), "max_memory"),
    ],
)
def test_a_strategy_refuses_a_bad_count(strategy, name):
    with pytest.raises(xv.InputError, match=f"{name} must be a whole number"):
        find(strategy(), bool)
