import math

import pytest
import torch

import exactvat as xv
from exactvat import neural, zoo
from exactvat.cli.running import run
from exactvat.neural.episodes import seeded
from exactvat.neural.optimiser import Optimiser
from exactvat.neural.reference import Reference
from exactvat.neural.repair import HardHistories
from exactvat.theory.agents.value import value
from tests.neural.networks import PAYING, TIGER, Filter


def test_sampled_episodes_have_the_models_law():
    with seeded(0):
        actions, outputs, rewards, _ = Reference(PAYING).episodes(100_000, 2)
    steps, counts = torch.stack([actions, outputs], 2).flatten(1).unique(dim=0, return_counts=True)
    for (a, y, b, z), count in zip(steps.tolist(), counts.tolist(), strict=True):
        word = [(PAYING.actions[a], PAYING.outputs[y]), (PAYING.actions[b], PAYING.outputs[z])]
        expected = 100_000 * PAYING.probability(word) / 9
        assert abs(count - expected) < 5 * math.sqrt(expected)
    assert set(rewards.flatten().tolist()) == {-100, -1, 10}


def test_a_belief_neither_underflows_nor_makes_a_state_possible():
    rows = [(s, "-", y, s, x) for s, p in (("A", "1/1000"), ("B", 1)) for y, x in (("H", p), ("T", f"1 - {p}"))]
    world = Reference(xv.Transducer([*rows, ("C", "-", "H", "C", 1)], {"A": "1/2", "B": "1/2"}))
    beliefs, first = world.start[None], torch.zeros(1, dtype=torch.int64)
    for _ in range(120):
        beliefs = world.after(beliefs, first, first)
    assert beliefs.tolist() == [[1e-150, 1, 0]]


def test_training_is_seeded_and_learns():
    before, lines = torch.get_rng_state(), []
    with xv.reporting(lines.append):
        first, again, other = (neural.train(TIGER, steps=3, seed=seed).state_dict() for seed in (1, 1, 2))
    assert torch.equal(before, torch.get_rng_state()) and lines[-1].done == 1
    assert all(map(torch.equal, first.values(), again.values())) and not torch.equal(first["start"], other["start"])
    model = zoo.even()
    recurrent, memoryless = (
        neural.crosscheck(neural.train(model, steps=300 if memory else 30, batch=24, memory=memory), model)
        for memory in (True, False)
    )
    assert recurrent.mean_error < 0.02 < 0.08 < memoryless.mean_error and max(recurrent.imagination.by_step) < 0.05
    assert recurrent.geometry.r_squared > 0.98 and recurrent.extraction.distance.upper < 0.05


def test_labels_are_the_exact_beliefs_and_laws():
    batch = neural.labelled_batch(PAYING, 20, 5, seed=1)
    assert torch.equal(batch.tokens, neural.labelled_batch(PAYING, 20, 5, seed=1).tokens)
    for tokens, beliefs, laws in zip(batch.tokens, batch.beliefs, batch.laws, strict=True):
        *history, (action, _) = Reference(PAYING).word(tokens)
        exact = [PAYING.probability([*history, (action, y)]) / PAYING.probability(history) for y in PAYING.outputs]
        assert laws[-1].tolist() == pytest.approx(exact)
        assert laws[-1].tolist() == pytest.approx(
            beliefs[-1].numpy() @ PAYING.to_array(float)[PAYING.actions.index(action)].sum(2).T
        )


def test_resuming_leaves_the_original_and_matches_names():
    model = zoo.golden_mean("9/10")
    first = neural.WorldModel(model.actions, model.outputs[::-1], latent=4, width=8)
    before = first.decoder[0].weight.clone()
    second = neural.train(model, steps=120, batch=8, window=4, resume=first)
    assert torch.equal(first.decoder[0].weight, before) and second.outputs == first.outputs
    assert neural.crosscheck(second, model, search_depth=0).mean_error < 0.1


def test_repair_breeds_possible_histories_with_their_exact_laws():
    network = neural.train(TIGER, steps=2, latent=4, width=4, repair=1)
    hard = HardHistories(network, world := Reference(TIGER), 8)
    hard.pool, hard.scores = torch.tensor([[0] * 32, [6] * 32]), torch.tensor([1, 1e-9])
    with seeded(0):
        steps, laws = hard.bred(64)
    assert (steps == 0).double().mean() > 0.6 and len(steps.unique(dim=0)) > 16  # like the worse parent, but varied
    for row, law in zip(steps[:8], laws, strict=False):
        *history, _ = world.word(row)
        chance = TIGER.probability(history)
        exact = [TIGER.probability([*history, (a, y)]) / chance for a in TIGER.actions for y in TIGER.outputs]
        assert law[-1].flatten().tolist() == pytest.approx(exact, abs=1e-6)


def test_the_optimiser_is_not_slowed_by_a_narrow_valley():
    with seeded(0):
        axes, weights = torch.linalg.qr(torch.randn(8, 8)).Q, torch.randn(3, 8, requires_grad=True)
    bias = torch.ones(1, requires_grad=True)
    optimiser = Optimiser([weights, bias])
    for step in range(300):
        weights.grad = bias.grad = None
        ((weights @ axes * torch.logspace(0, -2, 8)).square().sum() + bias.square()).backward()
        optimiser.step(0.1 * (1 - step / 300))
    assert weights.abs().max() < 0.1 and bias.abs() < 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("puck --repair 1", "--repair has no use with the puck"),
        ("puck --resume w.safetensors", "not trained on the puck"),
        ("tiger.json --resume w.safetensors --latent 4", "--latent has no use with --resume"),
        ("tiger.json --resume w.safetensors --ignore-rewards", "has the outputs"),
        ("tiger.json --certifiable --window 4", "--window has no use with --certifiable"),
        ("tiger.json --certifiable --sampled", "on the exact laws"),
    ],
)
def test_options_that_do_not_go_together(trained, capsys, options, message):
    assert run(["train", *options.split(), "-o", "new"]) == 2 and message in capsys.readouterr().err


class Dreamer(Filter):
    def imagine(self, belief, action):
        return torch.einsum("bs,byst->bt", belief, self.kernel[action])


def test_a_planner_with_a_perfect_imagination_is_optimal():
    grid = zoo.gridworld(size=3, slip=0)
    assert value(grid, 8, agent=neural.planner(Dreamer(grid), grid, 4)).lower == value(grid, 8).upper == 2
    assert value(grid, 8, agent=neural.planner(Dreamer(grid), grid, 1)).lower == 0  # too shallow
    heard = (("listen", PAYING.outputs[PAYING.to_array(float)[0, :, 0].sum(1).argmax()]),)
    for imagine in (True, False):
        agent = neural.planner(Dreamer(PAYING), PAYING, 2, discount=0.8, imagine=imagine)
        assert agent(heard) == "listen" and agent(heard * 4) == "open-right"


def test_a_planner_imagines_only_with_a_prior_that_learnt_to():
    for steps in (1, 3):
        neural.save(neural.train(PAYING, steps=0, imagination=steps), "w")
        network, calls = neural.load("w"), []
        network.filter.register_forward_hook(lambda *_, calls=calls: calls.append(1))
        neural.planner(network, PAYING, 2)(())
        assert network.imagination == steps and bool(calls) == (steps == 1)
    assert neural.train(PAYING, steps=0, resume=network, imagination=1).imagination == 1
