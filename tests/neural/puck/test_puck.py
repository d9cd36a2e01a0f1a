import json
from fractions import Fraction

import numpy as np
import pytest
import torch

from exactvat import neural
from exactvat.cli.running import run
from exactvat.neural.episodes import seeded


def test_imagining_in_place_changes_nothing():
    class Drifting:
        def __init__(self, imagine):
            self.imagine = imagine

        def initial_state(self, batch):
            return torch.zeros(batch, 2, dtype=torch.float64)

        def predict(self, state, action):
            return state

        def update(self, state, action, output):
            return (state + output) / 2

    first, second = (neural.crosscheck(Drifting(add), neural.Puck()) for add in (torch.add, torch.Tensor.add_))
    assert (first.ratio, first.imagination) == (second.ratio, second.imagination)


def test_the_kalman_filter_is_exact_and_optimal():
    puck = neural.Puck()
    with seeded(0):
        forces, seen, rewards, _ = (part.numpy() for part in puck.episodes(40_000, 6))
    positions, expected_rewards = puck.filtered(forces, seen)
    misses = seen - positions
    assert (misses**2).sum(2).mean(0) == pytest.approx(np.array(puck.optimal_errors(6), float), rel=0.03)
    assert (rewards - expected_rewards).mean(0) == pytest.approx(0, abs=0.01)
    # What the best predictor misses has nothing in common with what it knew.
    assert np.abs(np.corrcoef(np.c_[misses[:, 5, 0], seen[:, :5, 0], forces[:, :, 0]].T)[0, 1:]).max() < 0.02
    exact = puck.best_predictions(forces[0], seen[0])
    assert isinstance(exact[5][0], Fraction) and np.array(exact, float) == pytest.approx(positions[0])


def test_memory_finds_the_pucks_velocity():
    recurrent, memoryless = (
        neural.crosscheck(neural.train(neural.Puck(), steps=400, batch=64, memory=memory), neural.Puck(), tolerance=2)
        for memory in (True, False)
    )
    assert recurrent and not memoryless and 1 < recurrent.ratio < memoryless.ratio / 2
    assert recurrent.geometry.r_squared > 0.9 > memoryless.geometry.r_squared
    assert recurrent.mean_error == pytest.approx(recurrent.ratio * recurrent.optimum, rel=0.03)


def test_the_puck_from_the_shell(capsys):
    assert run(["train", "puck", "-o", "w", "--steps", "2", "--set", "noise=1/10"]) == 0
    assert run(["crosscheck", "w", "puck", "--tolerance", "0.1", "--json", "--plot", "probe.svg"]) == 1
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["ratio"] > 10
    assert run(["crosscheck", "w", "puck", "--depth", "3"]) == run(["train", "puck", "-o", "no/w"]) == 2
