import math

import torch

import exactvat as xv
from exactvat import neural, zoo
from exactvat.neural.episodes import seeded
from exactvat.neural.reference import Reference
from tests.neural.networks import PAYING, TIGER


def test_sampled_episodes_have_the_models_law():
    with seeded(0):
        actions, outputs, rewards, _ = Reference(PAYING).episodes(100_000, 2)
    steps, counts = torch.stack([actions, outputs], 2).flatten(1).unique(dim=0, return_counts=True)
    for (a, y, b, z), count in zip(steps.tolist(), counts.tolist(), strict=True):
        word = [(PAYING.actions[a], PAYING.outputs[y]), (PAYING.actions[b], PAYING.outputs[z])]
        expected = 100_000 * PAYING.probability(word) / 9
        assert abs(count - expected) < 5 * math.sqrt(expected)
    assert set(rewards.flatten().tolist()) == {-100, -1, 10}


def test_training_is_seeded_and_learns():
    before, lines = torch.get_rng_state(), []
    with xv.reporting(lines.append):
        first, again, other = (neural.train(TIGER, steps=3, seed=seed).state_dict() for seed in (1, 1, 2))
    assert torch.equal(before, torch.get_rng_state()) and lines[-1].done == 1
    assert all(map(torch.equal, first.values(), again.values())) and not torch.equal(first["start"], other["start"])
    model = zoo.even()
    recurrent, memoryless = (
        neural.crosscheck(neural.train(model, steps=300, batch=64, memory=memory, imagination=3), model)
        for memory in (True, False)
    )
    assert recurrent.mean_error < 0.02 < 0.08 < memoryless.mean_error and max(recurrent.imagination.by_step[:3]) < 0.05
    assert recurrent.geometry.r_squared > 0.99 and recurrent.extraction.distance.upper < 0.05
