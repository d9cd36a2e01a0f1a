"""Seeded model families, as native documents, whose answers are known by construction."""

import random
from collections import defaultdict
from fractions import Fraction

import numpy as np
from flint import fmpq

from exactvat import Transducer
from exactvat.exact.graphs.graph import Masses
from exactvat.exact.numbers.weight_table import ONE_ID, WeightTable
from exactvat.model.building.unchecked import Columns, Parts


def hashable(output):
    """An output with a reward is a list in JSON."""
    return tuple(output) if isinstance(output, list) else output


def kernel(model):
    rows = defaultdict(lambda: defaultdict(Fraction))
    for state, action, output, target, p in model["transitions"]:
        rows[state, action][hashable(output), target] += Fraction(p)
    return rows


def document(rows, initial):
    transitions = [[s, a, y, t, str(p)] for (s, a), row in rows.items() for (y, t), p in row.items() if p]
    states, actions, outputs = (list(dict.fromkeys(row[i] for row in transitions)) for i in range(3))
    return {
        "format": "exactvat.transducer/1",
        "states": states,
        "actions": actions,
        "outputs": outputs,
        "initial": initial,
        "transitions": transitions,
    }


def random_world(size, actions, outputs, branches, seed):
    """Every state is reachable: one branch of the first action walks a ring."""
    rng, rows = random.Random(seed), defaultdict(lambda: defaultdict(Fraction))
    for s in range(size):
        for a in range(actions):
            weights = [rng.randint(1, 9) for _ in range(branches)]
            for i, weight in enumerate(weights):
                target = (s + 1) % size if a == i == 0 else rng.randrange(size)
                rows[f"s{s}", f"a{a}"][f"y{rng.randrange(outputs)}", f"s{target}"] += Fraction(weight, sum(weights))
    return document(rows, {"s0": "1"})


def sparse(size, seed):
    """Outputs reveal much, so beliefs stay sparse. Dense elimination is slow here."""
    return random_world(size, 4, 4, 3, seed)


def mixing(size, seed):
    """Outputs reveal little, so beliefs fill up. Elimination over fractions explodes here."""
    return random_world(size, 2, 2, 8, seed)


def corridor(size, last="1/2"):
    """Only the far end emits anything: `size` refinement rounds, and witnesses of length `size`."""
    rows = {(f"s{s}", "go"): {("dark", f"s{s + 1}"): Fraction(1)} for s in range(size - 1)}
    rows[f"s{size - 1}", "go"] = {("light", "s0"): Fraction(last), ("dark", "s0"): 1 - Fraction(last)}
    return document(rows, {"s0": "1"})


def split(model, seed):
    """A bisimilar twin with two copies of each state."""
    rng, rows = random.Random(seed), {}
    for (s, a), row in kernel(model).items():
        for copy in "LR":
            rows[f"{copy}{s}", a] = twin = {}
            for (y, t), p in row.items():
                share = Fraction(rng.randint(0, 4), 4)
                twin[y, f"L{t}"], twin[y, f"R{t}"] = p * share, p * (1 - share)
    return document(rows, {f"L{s}": p for s, p in model["initial"].items()})


def blend(model, count, seed):
    """An equivalent twin, as a rule not bisimilar: up to `count` new states each put off a choice of two successors."""
    rng, old, rows = random.Random(seed), kernel(model), kernel(model)
    for key in rng.sample(list(old), len(old)):
        targets = defaultdict(list)
        for (y, t), p in old[key].items():
            targets[y].append((t, p))
        choices = [(y, pair[:2]) for y, pair in targets.items() if len(pair) > 1]
        if not count or not choices:
            continue
        (y, pair), name, count = choices[0], f"blend{count}", count - 1
        total = sum(rows[key].pop((y, t)) for t, _ in pair)
        rows[key][y, name] = total
        for a in model["actions"]:
            for t, p in pair:
                for branch, q in old[t, a].items():
                    rows[name, a][branch] += q * p / total
    return document(rows, model["initial"])


def nudge(model, seed, share=Fraction(1, 10**30)):
    """Give a tiny share of one branch's mass another output. An unreachable branch changes nothing."""
    rng, rows = random.Random(seed), kernel(model)
    row = rng.choice(list(rows.values()))
    output, target = rng.choice(list(row))
    other = rng.choice([y for y in map(hashable, model["outputs"]) if y != output] or [f"not {output}"])
    moved = row[output, target] * share
    row[output, target] -= moved
    row[other, target] += moved
    return document(rows, model["initial"])


def large_sparse(size, seed, order=None):
    """Like `sparse`, as a model that is built from arrays. With an `order`, the same with its states shuffled."""
    rng, table = np.random.default_rng(seed), WeightTable()
    number = table.numbers(fmpq(k, 10) for k in range(10))
    source, first = np.repeat(np.arange(size), 12), rng.integers(1, 5, (4 * size, 2))
    target = rng.integers(size, size=12 * size)
    target[::12] = (np.arange(size) + 1) % size
    weight, output = number[np.c_[first, 10 - first.sum(1)].ravel()], rng.integers(4, size=12 * size)
    place = np.arange(size) if order is None else np.random.default_rng(order).permutation(size)
    columns = Columns(place[source], np.tile(np.arange(12) // 3, size), output, place[target], weight)
    names = [[f"{letter}{i}" for i in range(count)] for letter, count in (("s", size), ("a", 4), ("y", 4))]
    return Transducer._from_parts(Parts(*names, columns, Masses(place[:1], np.array([ONE_ID])), table))


def queues(capacity, arrival="3/10", name="queues"):
    """Two queues in a row. The agent serves one, and sees only whether a job was lost, passed on or finished."""

    def step(state, action):
        branches = defaultdict(Fraction)
        for arrives, p in ((1, Fraction(arrival)), (0, 1 - Fraction(arrival))):
            for served, q in ((1, Fraction(3, 5)), (0, Fraction(2, 5))):
                first, second = state
                moved = served and action == "first" and first > 0 and second < capacity
                done = served and action == "second" and second > 0
                first, second = first - moved + arrives, second + moved - done
                seen = "lost" if first > capacity else "done" if done else "moved" if moved else "quiet"
                branches[seen, (min(first, capacity), second)] += p * q
        return branches

    return Transducer.from_function(step, (0, 0), ["first", "second"], name=name)
