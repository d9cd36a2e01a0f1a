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


def shortest_difference(left, right, enumerated=None):
    """The length of a shortest word with two probabilities. Words shorter than both sizes together suffice.

    Beyond `enumerated` steps, only words with independent vectors go on. By linearity that loses no difference.
    """
    letters = [(a, y) for a in left["actions"] for y in {*left["outputs"], *right["outputs"]}]
    layer, basis = [(start(left), start(right))], []
    for length in range(1, len(left["states"]) + len(right["states"])):
        distinct = {}
        for x, z in ((after(left, x, *letter), after(right, z, *letter)) for x, z in layer for letter in letters):
            if (mass := sum(x.values())) != sum(z.values()):
                return length
            if mass:
                distinct[tuple(frozenset((s, p / mass) for s, p in v.items()) for v in (x, z))] = x, z
        layer = distinct.values()
        if enumerated is not None and length >= enumerated:
            layer = [(x, z) for x, z in layer if extends(basis, dense(left, x) + dense(right, z))]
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


def dense(model, vector):
    return [vector.get(state, 0) for state in model["states"]]


def extends(basis, row):
    """Whether the row is independent of the basis, which it then joins."""
    for pivot, other in basis:
        if row[pivot]:
            scale = Fraction(row[pivot]) / other[pivot]
            row = [x - scale * z if z else x for x, z in zip(row, other, strict=True)]
    basis += [(pivot, row) for pivot, x in enumerate(row) if x][:1]
    return any(row)


def independent(rows):
    basis = []
    return [row for row in dict.fromkeys(map(tuple, rows)) if len(basis) < len(row) and extends(basis, row)]


def rank(rows):
    return len(independent(rows))


def futures(model):
    """For each word that could matter, its value from each state."""
    states = model["states"]
    steps = [[after(model, {state: 1}, *letter) for state in states] for letter in letters(model)]
    found = layer = {tuple(value(model, (), {state: 1}) for state in states)}
    for _ in states[1:]:
        columns = [dict(zip(states, column, strict=True)) for column in layer]
        layer = {
            tuple(sum(p * column[t] for t, p in image.items()) for image in step)
            for step in steps
            for column in columns
        } - found
        found = found | layer
    return found


def vectors_after(model, histories):
    for history in histories:
        vector = start(model)
        for step in history:
            vector = after(model, vector, *step)
        yield vector


def hankel_rank(model):
    """Dependent rows and columns add nothing to a rank, so they are dropped before the product."""
    histories = words(letters(model), len(model["states"]) - 1)
    rows = independent(dense(model, vector) for vector in vectors_after(model, histories))
    columns = independent(futures(model))
    return rank([sum(x * z for x, z in zip(row, column, strict=True)) for column in columns] for row in rows)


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
    """Those that depend on the interface are judged on histories of as many steps as there are states, or three."""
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

    # A history matters only through its last step and the belief that it leads to.
    ends = layer = {((), frozenset(start(model).items()))}
    for _ in range(max(3, len(states))):
        images = (
            (step, after(model, dict(law), *step)) for law in {law for _, law in layer} for step in letters(model)
        )
        layer = {((step,), frozenset((s, p / sum(x.values())) for s, p in x.items())) for step, x in images if x} - ends
        ends = ends | layer

    def depends_only_on(memory):
        found = {}
        for (history, law), (a, y) in product(ends, letters(model)):
            p = sum(after(model, dict(law), a, y).values())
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
        "observable": all(len(law) == 1 for _, law in ends),
        "predictive": all(len({future[s] for s, _ in law}) == 1 for _, law in ends),
        "memoryless": depends_only_on(lambda history, a: a),
        "fully_observable": depends_only_on(lambda history, a: history[-1:]),
        "last_output_is_state": depends_only_on(lambda history, a: (history and history[-1][1], a)),
    }


# ---- Maps and risks ----


def is_homomorphism(source, target, states, actions, outputs):
    """Whether the start, and each reachable state's joint law of output and successor, push forward to the target's."""
    excess = defaultdict(Fraction)
    for state, p in start(source).items():
        excess[states[state]] += p
    for state, p in start(target).items():
        excess[state] -= p
    for state, action in product(reachable(source), source["actions"]):
        for s, a, y, t, p in source["transitions"]:
            if (s, a) == (state, action):
                excess[state, action, outputs[y], states[t]] += Fraction(p)
        for s, a, y, t, p in target["transitions"]:
            if (s, a) == (states[state], actions[action]):
                excess[state, action, y, t] -= Fraction(p)
    return not any(excess.values())


def risk(model, avoid, horizon, vector=None):
    """The greatest probability of meeting an output to avoid, with the best action chosen after each history."""
    vector = start(model) if vector is None else vector
    if not (horizon and vector):
        return 0

    def outcome(action, output):
        image = after(model, vector, action, output)
        return sum(image.values()) if output in avoid else risk(model, avoid, horizon - 1, image)

    return max(sum(outcome(action, output) for output in model["outputs"]) for action in model["actions"])
