"""Between two programs, types and info are part of an output."""

import random
from fractions import Fraction
from itertools import product

import gymnasium as gym
import pytest

import exactvat as xv

WITH_INFO = "1 with info {'why': 'crash'}"


def crashing(percent, **options):
    """It shows 1 with that chance, and says why in all but one of the hundred cases."""

    class Crashing(gym.Env):
        action_space, observation_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            draw = random.randrange(100)
            return int(draw < percent), 0, False, False, {"why": "crash"} if 0 < draw < percent else {}

    return xv.from_program(Crashing, **options)


@pytest.mark.parametrize("avoid", ["1", 1, lambda output: output == "1"])
def test_an_output_to_avoid_is_not_counted_in_only_one_of_its_forms(avoid):
    with pytest.raises(xv.InputError, match=r"'1' shows as .*crash.*ignore_info=True"):
        xv.safety(crashing(1), avoid, 2, real=crashing(50), at_most=0.05)


def test_either_remedy_gives_the_whole_risk():
    named = xv.safety(crashing(1), ["1", WITH_INFO], 2, real=crashing(50), at_most=0.05)
    plain = xv.safety(crashing(1, ignore_info=True), "1", 2, real=crashing(50, ignore_info=True), at_most=0.05)
    assert named.decisive == plain.decisive == (Fraction(1, 2), Fraction(1, 2))
    assert xv.safety(crashing(50), WITH_INFO, 2, real=crashing(50)).upper == Fraction(49, 100)


def test_the_same_holds_of_types():
    class Service:
        actions = ("get",)

        def step(self, action):
            return random.choice([200, 500, "500"])

    model, monitor = xv.from_program(Service), xv.Monitor([{"from": "start", "output": 500, "to": "bad"}])
    for avoid, options in product([500, monitor], [{}, {"real": model, "agent": lambda history: "get"}]):
        with pytest.raises(xv.InputError, match="'500' shows as"):
            xv.safety(model, avoid, 1, **options)
    assert xv.safety(model, [500, "'500'"], 1).upper == Fraction(2, 3)


def test_to_name_each_form_is_enough_when_the_real_model_has_only_one():
    def service(*answers):
        return xv.from_program(object, actions={"get": lambda _: random.choice(answers)})

    sandbox, real, forms = service(200, 200, 200, 503), service(200, "503"), ["503", "'503'"]
    with pytest.raises(xv.InputError, match=""" shows as "'503'", '503'; name each"""):
        xv.safety(sandbox, 503, 1, real=real)
    result = xv.safety(sandbox, forms, 1, real=real, at_most=0.3)
    assert result.verdict is xv.Verdict.FAILS and result.decisive[0] == Fraction(1, 2) and not result.absent
    assert xv.check(result.certificate)
    monitor = xv.Monitor([{"from": "start", "output": forms, "to": "bad"}])
    assert xv.safety(service(200, 503, "503"), monitor, 1, real=real, at_most=0.3).verdict is xv.Verdict.FAILS
    with pytest.raises(xv.InputError, match="the real model has no output"):
        xv.safety(service(200, 503, "503"), forms, 1, real=service(200, 500))
    with pytest.raises(xv.InputError, match="the real model has no output"):
        xv.safety(real, "'503'", 1, real=sandbox)


def test_a_distance_says_if_info_differs():
    assert f"only one shows {WITH_INFO}. To leave info out, use ignore_info=True" in str(
        xv.distance(crashing(1), crashing(50), 2)
    )
    assert "ignore_info" not in str(xv.distance(crashing(10), crashing(50), 2))


def test_an_output_that_ends_an_episode_is_suggested_by_its_whole_name():
    with pytest.raises(xv.InputError, match=r"did you mean '15 \(terminated\)'\?"):
        xv.safety(xv.load("gym:FrozenLake-v1"), 15, 8)


def test_a_function_is_not_misled_by_info_in_a_name():
    with pytest.raises(xv.InputError, match=r"holds of .*crash.* but not of '1'.*ignore_info=True"):
        xv.safety(crashing(1), lambda output: output != "1", 2, real=crashing(50))
    monitor = xv.Monitor(lambda state, action, output: "bad" if output == "1" else state)
    assert xv.safety(crashing(1), monitor, 2, real=crashing(50), at_most=0.05).decisive == (Fraction(1, 2),) * 2


def test_a_predicate_may_look_at_info():
    assert xv.safety(crashing(50), lambda output: "crash" in output, 2, real=crashing(50)).upper == Fraction(49, 100)
