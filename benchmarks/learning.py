"""Full training runs, and the batched walk against a query for each history."""

import functools
import random
import time
from fractions import Fraction

import numpy as np
import torch
from torch import nn

import exactvat as xv
from benchmarks import tiger_probe
from benchmarks.timing import heading, ratio, row, seconds
from exactvat import neural, zoo
from exactvat.theory.agents.value import value


def timed(call, *arguments, **options):
    """The CPU time of one call, and its result."""
    start = time.process_time()
    result = call(*arguments, **options)
    return time.process_time() - start, result


@functools.cache
def by_default(name):
    model = getattr(zoo, name)()
    return model, *timed(neural.train, model)


def transducers():
    heading("Training on transducers", "Model", "Training", "Mean error", "Worst to step 4", "Worst to step 32")
    for model, training, network in map(by_default, ("rrxor", "mess3", "gridworld")):
        errors = neural.crosscheck(network, model, depth=4).accuracy.total_variation
        figures = (f"{x:.2g}" for x in (errors.mean, errors.exhaustive.error, errors.worst.error))
        row(model.name, seconds(training), *figures)


def puck():
    heading("Training on the puck", "Training", "Error over the optimum", "Reward error", "Drift at 2 and 8 steps")
    training, network = timed(neural.train, neural.Puck())
    result = neural.crosscheck(network, neural.Puck())
    drift = f"{result.imagination[1]:.2g}, {result.imagination[7]:.2g}"
    row(seconds(training), f"{result.ratio:.3f}×", f"{result.reward_error:.2g}", drift)


def planning(horizon=20, episodes=30):
    """The gridworld shows its cell, so what each choice loses is known exactly, and only the cells met are sampled."""
    heading("Planning on the gridworld", "Best value", "Choices", "Share of the best value", "In the worst episode")
    (model, _, network), tables = by_default("gridworld"), []
    kernel, values = model.to_array(float), np.zeros(len(model.states))
    rewards = np.array([[float(getattr(y, "reward", 0))] for y in model.outputs])
    for _ in range(horizon):
        tables.insert(0, np.einsum("ayst,yt->sa", kernel, rewards + values))
        values = tables[0].max(1)
    best = float(value(model, horizon).lower)
    assert abs(best - values[model.states.index("0,0")]) < 1e-9
    agent, shares = functools.cache(neural.planner(network, model)), np.ones(episodes)
    for seed in range(episodes):
        for table, state, (action, _) in zip(tables, *model.run(agent, horizon, seed=seed), strict=False):
            worth = table[model.states.index(state)]
            shares[seed] -= (worth.max() - worth[model.actions.index(action)]) / best
    share = f"{shares.mean():.2%} ± {shares.std(ddof=1) / episodes**0.5:.2%}"
    row(f"{best:.4f}", horizon * episodes, share, f"{shares.min():.1%}")


def repair(seeds=range(3)):
    heading(
        "The tiger's worst error to step 32: the cross-check's and the probe's", "Seed", "Before", "Repair", "After"
    )
    for seed in seeds:
        first = neural.train(model := zoo.tiger(), seed=seed, steps=800)
        training, second = timed(neural.train, model, seed=seed, resume=first, repair=4, steps=2500)
        before, after = (
            f"{neural.crosscheck(x, model, depth=4).worst_error:.2g}, {tiger_probe.worst_error(x):.2g}"
            for x in (first, second)
        )
        row(seed, before, seconds(training), after)


def unifilar(seed, size=10, actions=2, outputs=3):
    """Every output is possible everywhere, and leads to a state drawn at random. One letter walks a ring."""
    rng, rows = random.Random(seed), []
    for s in range(size):
        for a in range(actions):
            weights = [rng.randint(1, 9) for _ in range(outputs)]
            for y, weight in enumerate(weights):
                target = (s + 1) % size if a == y == 0 else rng.randrange(size)
                rows.append((s, a, y, target, Fraction(weight, sum(weights))))
    return xv.Transducer(rows, 0, name=f"random unifilar {seed}")


def plain_gru(model, steps=400):
    """As a user would train one: on drawn tokens, by Adam, with the cross-entropy alone."""
    torch.manual_seed(0)
    gru, head = nn.GRU(len(model.outputs), 4, batch_first=True), nn.Linear(4, len(model.outputs))
    optimiser = torch.optim.Adam([*gru.parameters(), *head.parameters()], betas=(0.9, 0.99))
    for step, tokens in enumerate(neural.labelled_batch(model, steps * 512, 12).tokens.split(512)):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / steps)
        states = nn.functional.pad(gru(nn.functional.one_hot(tokens, len(model.outputs)).float())[0], (0, 0, 1, -1))
        optimiser.zero_grad()
        nn.functional.cross_entropy(head(states).mT, tokens).backward()
        optimiser.step()
    return neural.PlainGRU(gru, head, model.actions, model.outputs)


def proof(model, filter_name, tolerance, train, **options):
    training, network = timed(train, model, **options)
    proving, result = timed(neural.certify, network, model, tolerance, search_depth=200)
    found = f"{float(result.bound):g}" if result.bound else f"{result.verdict} at {tolerance}"
    row(model.name, filter_name, seconds(training), seconds(proving), result.boxes or "", found)


def proofs():
    heading("Proofs for every history", "Model", "The filter", "Training", "Proof", "Boxes", "Bound")
    for model in (zoo.golden_mean(), zoo.even()):
        proof(model, "a plain GRU, trained on drawn tokens", "0.01", plain_gru)
    models = [zoo.golden_mean(), zoo.even(), zoo.rrxor(), zoo.rrxor(stationary=True), zoo.gridworld(), zoo.deck(2, 2)]
    for model in (*models, *map(unifilar, range(3))):
        proof(model, "set by formula", "0.01", neural.train, certifiable=True, steps=800)


def mess3():
    for seed in range(3):
        proof(zoo.mess3(), f"trained on boxes, seed {seed}", "0.05", neural.train, certifiable=True, seed=seed)


@torch.no_grad()
def one_by_one(network, model, depth):
    """The worst error, and the number of histories. Each is one update from its parent, so no prefix is run twice."""
    kernel, worst, count = model.to_array(float), 0.0, 0
    stack = [(network.initial_state(1), [float(model.initial.get(state, 0)) for state in model.states], 1)]
    while stack:
        state, belief, step = stack.pop()
        count += 1
        for number, images in enumerate(belief @ kernel):
            action, law = torch.tensor([number]), images.sum(1)
            worst = max(worst, abs(network.predict(state, action)[0].numpy() - law).sum() / 2)
            for output in law.nonzero()[0] if step < depth else ():
                stack.append(
                    (network.update(state, action, torch.tensor([output])), images[output] / law[output], step + 1)
                )
    return worst, count


def walk():
    heading("The batched walk", "Model", "Histories", "Batched", "One by one")
    for model, depth in ((zoo.even(), 18), (zoo.mess3(), 9), (zoo.tiger(), 6)):
        network = neural.train(model, steps=20)
        ours, result = timed(neural.crosscheck, network, model, depth=depth, search_depth=0)
        theirs, (worst, count) = timed(one_by_one, network, model, depth)
        assert count == result.accuracy.histories and abs(worst - result.worst_error) < 1e-5
        row(model.name, f"{count:,}", seconds(ours), f"{seconds(theirs)} ({ratio(theirs / ours)})")


def run():
    transducers()
    puck()
    planning()
    repair()
    proofs()
    mess3()
    walk()
