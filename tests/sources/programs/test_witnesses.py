"""A witness between two programs: where they part ways, and the test file that replays it."""

import random
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import exactvat as xv
from benchmarks import planted
from exactvat import testing
from tests.conftest import ROOT

SERVICE = f"py:{ROOT}/examples/service.py"
QUICK_BUGS = [name for name in planted.BUGS if name.startswith(("FrozenLake:", "CliffWalking: the", "LavaGap"))]
QUICK_REWRITES = [name for name in planted.REWRITES if name.startswith("FrozenLake:") and "log" not in name]


def passes(replay):
    Path("replayed.py").write_text(replay)
    tests = [test for name, test in runpy.run_path("replayed.py").items() if name.startswith("test_")]
    return [test() for test in tests] == [None, None]


@pytest.mark.parametrize("name", QUICK_BUGS)
def test_the_planted_line_is_shown(name):
    decision = xv.equivalent(*map(xv.from_program, planted.BUGS[name]))
    assert any(planted.MARK in text for _, text in decision.parting[1]), decision


@pytest.mark.parametrize("name", QUICK_REWRITES)
def test_a_harmless_rewrite_is_proved_so(name):
    testing.assert_equivalent(*map(xv.from_program, planted.REWRITES[name]))


def test_a_draw_is_shown_although_its_effect_comes_later():
    text = str(xv.equivalent(xv.load("py:coin.py:Coin"), xv.load("py:coin.py:Bent")))
    assert "when built, coin.py, line 19: super().__init__(0.51)" in text
    assert text.count('step 1, coin.py, line 12: self.face = "H" if random.random()') == 2


def test_the_service_and_its_mocks():
    real, mock, repaired = (xv.load(f"{SERVICE}:{name}", tick=1) for name in ("Real", "Mock", "RepairedMock"))
    decision = xv.equivalent(real, mock)
    assert [action for action, _ in decision.witness.word] == ["put", "put", "get"]
    assert any("None if fails" in text for _, text in decision.parting[1])
    assert passes(decision.replay)
    assert xv.check(testing.assert_equivalent(real, repaired, horizon=5).certificate, real, repaired).sources_verified


def test_the_replay_runs_under_pytest_and_fails_once_the_code_changes():
    Path("test_coin.py").write_text(xv.equivalent(xv.load("py:coin.py:Coin"), xv.load("py:coin.py:Coin,0.6")).replay)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_coin.py"]
    assert "2 passed" in subprocess.run(command, capture_output=True, text=True, check=False).stdout
    Path("coin.py").write_text(Path("coin.py").read_text().replace('"ok"', '"done"'))
    with pytest.raises(AssertionError):
        passes(Path("test_coin.py").read_text())


class Purse:
    """Its second coin takes two draws if the first was a 3, which a summary of the sum does not tell."""

    actions = ("toss",)
    jams_at = None

    def __init__(self):
        self.coins = []

    def step(self, action):
        if len(self.coins) == 4:
            return "full"
        self.coins.append(random.choice([1, 3]))
        if self.coins[0] == 3:
            random.randrange(2)
        return "jam" if len(self.coins) == self.jams_at else sum(self.coins)


class JammingPurse(Purse):
    jams_at = 4


def test_a_replay_follows_the_real_states_and_not_those_that_stand_for_them():
    purses = [xv.from_program(x, state=lambda p: (len(p.coins), sum(p.coins))) for x in (Purse, JammingPurse)]
    assert passes(xv.equivalent(*purses).replay)


def test_environments_that_python_names_have_a_replay():
    lakes = (xv.from_gymnasium("FrozenLake-v1", desc=["SF", "HG"], max_episode_steps=steps) for steps in (2, 3))
    assert passes(xv.equivalent(*lakes).replay)


def test_a_program_without_a_name_has_no_replay():
    decision = xv.equivalent(xv.from_program(lambda: Purse()), xv.from_program(JammingPurse))
    assert decision.parting and decision.replay is None
