"""Names, arguments and options, and what each mistake in them is told."""

import pickle
import random
import sys
from fractions import Fraction
from pathlib import Path

import cloudpickle
import pytest

import exactvat as xv
from exactvat import testing


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("py:coin.py", "expected py:FILE.py:NAME"),
        ("py:coin.py:Con", "did you mean 'Coin'"),
        ("py:coin.py:random", "no class or function"),
        ("py:absent.py:Coin", "cannot read it"),
        ("py:absent:Coin", "No module named 'absent'"),
        ("py:coin.py:Coin,q=1", r"cannot call Coin\(p\): .* 'q'"),
        ("py:coin.py:Coin,1,2", "too many positional arguments"),
        ("py:coin.py:Coin,p=1,p=0", "given twice"),
        ("py:coin.py:Coin,p=[1", "brackets do not match"),
        ("py:coin.py:Coin,p=[x]", "not a literal"),
        pytest.param(f"py:coin.py:Coin,p=[{'-' * 9000}1]", "not a literal", id="too deep"),
        ("py:collections:OrderedDict", "has no attribute actions"),
        ("gym:Absent-v0", "gym:MODULE:ID"),
        ("gym:FrozenLake-v1,3", "expected gym:ID"),
        ("gym:FrozenLake-v1,slippery=true", "unexpected keyword argument 'slippery'"),
        ("gym:FrozenLake-v1,map_name=9x9", r"KeyError\('9x9'\)"),
        ("gym:Pendulum-v1", "cannot be listed"),
        ("gym:CartPole-v1", r"cartpole\.py, line \d+: a continuous random number"),
    ],
)
def test_bad_names_and_arguments(source, message):
    with pytest.raises(xv.InputError, match=message):
        xv.load(source)


class Die:
    actions = ("roll",)

    def step(self, action):
        return random.randrange(6)


class SometimesGreets(Die):
    def reset(self):
        return random.choice([None] * 99 + ["hello"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xv.from_program(Die()), "a class or a function"),
        (lambda: xv.from_program(lambda sides: Die()), "missing a required argument: 'sides'"),
        (lambda: xv.from_program(Die, ticks=1), "did you mean 'tick'"),
        (lambda: xv.from_program(Die, tick=-1), "negative"),
        (lambda: xv.from_program(Die, state="face"), "state is a function"),
        (lambda: xv.from_program(Die, actions="roll"), "list of actions"),
        (lambda: xv.from_program(Die, actions=[]), "action"),
        (lambda: xv.from_program(SometimesGreets), "only by chance"),
        (lambda: xv.from_gymnasium(Die), "an id or an environment"),
        (lambda: testing.replay("py:coin.py:Coin", [("toss", [0])]), "beginning"),
        (lambda: testing.replay("py:coin.py:Coin", [(None, []), ("toss", [2])]), "outcome 2 of a draw that has 2"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(xv.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ny = x / 0\n", r"broken\.py, line 2: .* ZeroDivisionError"),
        ("def f(:\n", r"SyntaxError.*line 1"),
        ("import sys\nsys.exit(0)\n", "SystemExit"),
        ("import random\nP = random.random()\n", "when it is imported"),
    ],
)
def test_a_file_that_cannot_be_imported(text, message):
    Path("broken.py").write_text(text)
    with pytest.raises(xv.InputError, match=message):
        xv.load("py:broken.py:X")


@pytest.mark.parametrize("saved", [lambda x: b"\xef\xbb\xbf" + x, lambda x: x.replace(b"\n", b"\r\n")])
def test_a_file_as_people_save_it(saved):
    Path("my coin.py").write_bytes(saved(Path("coin.py").read_bytes()))
    testing.assert_equivalent(xv.load("py:my coin.py:Coin, p = 0.51"), xv.load("py:coin.py:Bent"))


@pytest.mark.parametrize("late", [False, True])
def test_two_files_keep_their_own_neighbours(late):
    at_the_top, in_the_step = ("pass", "import settings") if late else ("import settings", "pass")
    for folder, answer in ("old", 1), ("new", 2):
        Path(folder).mkdir()
        Path(folder, "settings.py").write_text(f"ANSWER = {answer}\n")
        step = f"    def step(self, action):\n        {in_the_step}\n        return settings.ANSWER\n"
        Path(folder, "app.py").write_text(f"{at_the_top}\nclass App:\n    actions = ['ask']\n{step}")
    old, new = xv.load("py:old/app.py:App"), xv.load("py:new/app.py:App")
    assert (old.outputs, new.outputs) == (("1",), ("2",))
    assert not xv.equivalent(old, new) and "settings" not in sys.modules


def test_a_named_result_of_from_program_keeps_its_options():
    Path("timed.py").write_text(
        "import time, exactvat as xv\n"
        "class Timer:\n"
        "    actions = ['wait']\n"
        "    def __init__(self): self.began = time.time()\n"
        "    def step(self, action): return xv.Rewarded(time.time() - self.began > 3, 5)\n"
        "model = xv.from_program(Timer, tick=2, ignore_rewards=True)\n"
    )
    model = xv.load("py:timed.py:model")
    assert model.probability([("wait", False), ("wait", False), ("wait", True)]) == 1
    decision = xv.equivalent(model, model, horizon=3)
    assert "tick" in str(decision).splitlines()[0]
    assert xv.check(decision.certificate, "py:timed.py:model", "py:timed.py:model").sources_verified


@pytest.mark.parametrize(
    "make",
    [
        lambda: xv.load("py:coin.py:Counter"),
        lambda: xv.load("gym:FrozenLake-v1"),
        lambda: xv.from_gymnasium("FrozenLake-v1", is_slippery=False),
        lambda: xv.from_program(Die, observe=lambda face: face % 2),
    ],
)
@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_models_can_be_pickled(make, pickler):
    testing.assert_equivalent(pickle.loads(pickler.dumps(make())), make(), horizon=4)


def test_results_can_be_pickled():
    decision = xv.equivalent(xv.load("py:coin.py:Counter"), xv.load("py:coin.py:Counter,2"))
    again = pickle.loads(pickle.dumps(decision))
    assert (str(again), again.replay, again.witness.left) == (str(decision), decision.replay, decision.witness.left)
    assert abs(again.witness.left - again.witness.right) == Fraction(1, 8)


def test_a_pickled_model_finds_its_module_from_another_folder(monkeypatch):
    Path("own_coin_module.py").write_text(Path("coin.py").read_text())
    pickled = pickle.dumps(xv.load("py:own_coin_module:Counter"))
    del sys.modules["own_coin_module"]
    monkeypatch.chdir("..")
    assert pickle.loads(pickled).probability([("add", "ok"), ("read", 1)]) == Fraction(1, 2)


def test_an_exception_beyond_the_horizon_is_no_obstacle():
    class Deck:
        actions = ("draw",)

        def __init__(self):
            self.cards = [1, 2, 3]

        def step(self, action):
            return self.cards.pop()

    deck = xv.from_program(Deck)
    assert xv.equivalent(deck, deck, horizon=3)
    assert xv.distance(deck, deck, horizon=3).upper == 0
    with pytest.raises(xv.InputError, match=r"in step 4, .* raised IndexError"):
        xv.equivalent(deck, deck)
