"""Definitions by brute force, on native documents, sharing nothing with the package."""

from collections import defaultdict
from fractions import Fraction
from itertools import product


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


# ---- Linear algebra and tables ----


def letters(model):
    return list(product(model["actions"], model["outputs"]))


def words(alphabet, longest):
    return [word for length in range(longest + 1) for word in product(alphabet, repeat=length)]


def value(model, word, vector=None):
    """Of a word for any machine. An output of None means any."""
    vector = start(model) if vector is None else vector
    for action, output in word:
        images = [after(model, vector, action, y) for y in (model["outputs"] if output is None else [output])]
        vector = {state: sum(image.get(state, 0) for image in images) for state in model["states"]}
    final = model.get("final", dict.fromkeys(model["states"], 1))
    return sum(x * Fraction(final.get(state, 0)) for state, x in vector.items())


def rank(rows):
    basis = []
    for row in {tuple(row) for row in rows}:
        for pivot, other in basis:
            row = [x - Fraction(row[pivot]) / other[pivot] * z for x, z in zip(row, other, strict=True)]
        basis += [(pivot, row) for pivot, x in enumerate(row) if x][:1]
    return len(basis)


def futures(model):
    """For each word that could matter, its value from each state."""
    tests = words(letters(model), len(model["states"]) - 1)
    return {tuple(value(model, test, {state: 1}) for state in model["states"]) for test in tests}


def vectors_after(model, histories):
    for history in histories:
        vector = start(model)
        for step in history:
            vector = after(model, vector, *step)
        yield vector


def hankel_rows(model, histories):
    columns = futures(model)
    return [
        [sum(vector.get(s, 0) * x for s, x in zip(model["states"], column, strict=True)) for column in columns]
        for vector in vectors_after(model, histories)
    ]


def hankel_rank(model):
    return rank(hankel_rows(model, words(letters(model), len(model["states"]) - 1)))


def ignores(probability, model, length, reading):
    """Whether, in the table of this length, the outputs on one side of each cut ignore the actions on the other."""
    for shown in range(1, length + 1):
        seen = range(length - shown, length) if reading == "reversed" else range(shown)
        bound = seen[:-1] if reading == "input_moore" else seen
        found = {}
        for actions, outputs in product(
            product(model["actions"], repeat=length), product(model["outputs"], repeat=shown)
        ):
            p = probability([(a, outputs[seen.index(t)] if t in seen else None) for t, a in enumerate(actions)])
            if p is not None and found.setdefault((tuple(actions[t] for t in bound), outputs), p) != p:
                return False
    return True


# ---- Reversibility ----


def first_irreversible_step(model, horizon, one_kernel):
    """The first time at which the law of the state before a step, given the one after, depends on earlier actions."""
    laws, posteriors = {frozenset(start(model).items())}, {}
    for time in range(horizon + 1):
        following = set()
        for law, action in product(map(dict, laws), model["actions"]):
            joint = defaultdict(lambda: defaultdict(Fraction))
            for s, a, _, t, p in model["transitions"]:
                if a == action and s in law:
                    joint[t][s] += law[s] * Fraction(p)
            for target, origins in joint.items():
                posterior = {s: p / sum(origins.values()) for s, p in origins.items()}
                if posteriors.setdefault((0 if one_kernel else time, action, target), posterior) != posterior:
                    return time
            following.add(frozenset((t, sum(origins.values())) for t, origins in joint.items()))
        laws = following
    return None


def runs(model, actions):
    """Every (states, outputs) under these actions, with its probability."""
    found = {((state,), ()): p for state, p in start(model).items()}
    for action in actions:
        found = {
            ((*states, t), (*outputs, y)): p * Fraction(q)
            for (states, outputs), p in found.items()
            for s, a, y, t, q in model["transitions"]
            if (s, a) == (states[-1], action)
        }
    return found


# ---- Beliefs and classes ----


def beliefs(model, most):
    """All of them, or more than `most`."""
    queue = [start(model)]
    for belief in queue:
        for image in filter(None, (after(model, belief, *letter) for letter in letters(model))):
            if (law := {s: p / sum(image.values()) for s, p in image.items()}) not in queue and len(queue) <= most:
                queue.append(law)
    return queue


def classes(model):
    """Those that depend on the interface are judged on histories of up to three steps."""
    states, kernel = reachable(model), defaultdict(Fraction)
    for s, a, y, t, p in model["transitions"]:
        kernel[s, a, y, t] += Fraction(p) * (s in states)
    support = [edge for edge, p in kernel.items() if p]
    cells = list(product(states, model["actions"], model["outputs"], states))

    def emits(s, a, y):
        return sum(kernel[s, a, y, t] for t in states)

    def goes(s, a, t):
        return sum(kernel[s, a, y, t] for y in model["outputs"])

    def determines(key, part):
        return all(e[part] == f[part] for e, f in product(support, repeat=2) if all(e[i] == f[i] for i in key))

    histories = [history for history in words(letters(model), 3) if probability(model, history)]

    def depends_only_on(memory):
        found = {}
        for history, (a, y) in product(histories, letters(model)):
            p = probability(model, (*history, (a, y))) / probability(model, history)
            if found.setdefault((memory(history, a), y), p) != p:
                return False
        return True

    first, future = model["actions"][0], dict(zip(model["states"], zip(*futures(model), strict=True), strict=True))
    input_moore = all(emits(s, a, y) == emits(s, first, y) for s, a, y, _ in cells)
    output_moore = all(kernel[s, a, y, t] == emits(s, a, y) * goes(s, a, t) for s, a, y, t in cells)
    return {
        "input_moore": input_moore,
        "output_moore": output_moore,
        "io_moore": input_moore and output_moore,
        "unifilar": determines((0, 1, 2), 3),
        "counifilar": determines((3, 1, 2), 0),
        "action_agnostic": all(goes(s, a, t) == goes(s, first, t) for s, a, _, t in cells),
        "action_unifilar": determines((0, 1), 3),
        "action_counifilar": determines((3, 1), 0),
        "observable": all(len(vector) == 1 for vector in vectors_after(model, histories)),
        "predictive": all(len({future[s] for s in vector}) == 1 for vector in vectors_after(model, histories)),
        "memoryless": depends_only_on(lambda history, a: a),
        "fully_observable": depends_only_on(lambda history, a: history[-1:]),
        "last_output_is_state": depends_only_on(lambda history, a: (history and history[-1][1], a)),
    }
