"""Definitions by brute force, on native documents, sharing nothing with the package."""

from collections import defaultdict
from fractions import Fraction


def start(model):
    return {state: Fraction(p) for state, p in model["initial"].items() if Fraction(p)}


def after(model, vector, action, output):
    image = defaultdict(Fraction)
    for state, a, y, target, p in model["transitions"]:
        if (a, y) == (action, output) and vector.get(state) and Fraction(p):
            image[target] += vector[state] * Fraction(p)
    return dict(image)


def probability(model, word):
    vector = start(model)
    for action, output in word:
        vector = after(model, vector, action, output)
    return sum(vector.values())


def shortest_difference(left, right):
    """The length of a shortest word with two probabilities. Words shorter than both sizes together suffice."""
    letters = [(a, y) for a in left["actions"] for y in {*left["outputs"], *right["outputs"]}]
    layer = [(start(left), start(right))]
    for length in range(1, len(left["states"]) + len(right["states"])):
        distinct = {}
        for x, z in ((after(left, x, *letter), after(right, z, *letter)) for x, z in layer for letter in letters):
            if (mass := sum(x.values())) != sum(z.values()):
                return length
            if mass:
                distinct[tuple(frozenset((s, p / mass) for s, p in v.items()) for v in (x, z))] = x, z
        layer = distinct.values()
    return None


def reachable(model):
    found = set(start(model))
    for _ in model["states"]:
        found |= {t for s, _, _, t, p in model["transitions"] if s in found and Fraction(p)}
    return found


def blocks(*models):
    """The coarsest bisimulation, as a label for each (model's position, state)."""
    label = {(i, state): 0 for i, model in enumerate(models) for state in model["states"]}
    for _ in label:
        weights = {state: defaultdict(Fraction) for state in label}
        for i, model in enumerate(models):
            for s, a, y, t, p in model["transitions"]:
                if Fraction(p):
                    weights[i, s][a, y, label[i, t]] += Fraction(p)
        numbers = {}
        label = {s: numbers.setdefault((label[s], frozenset(weights[s].items())), len(numbers)) for s in label}
    return label


def bisimilar(left, right):
    label, excess = blocks(left, right), defaultdict(Fraction)
    for i, (model, sign) in enumerate([(left, 1), (right, -1)]):
        for state, p in start(model).items():
            excess[label[i, state]] += sign * p
    return not any(excess.values())


def quotient_size(model):
    label = blocks(model)
    return len({label[0, state] for state in reachable(model)})
