"""The paper's identities for kernels whose entries are all free symbols, proved in sympy's field of rational functions.

Each is compared with sums over paths of states. None of this uses exactvat.
"""

from itertools import product
from math import prod

from sympy import QQ
from sympy.polys.fields import field

BITS = (0, 1)
LETTERS = list(product(BITS, BITS))
FIELD, *SYMBOLS = field([f"x{i}" for i in range(32)], QQ)


def distribution(outcomes, symbols):
    *free, last = outcomes
    masses = {outcome: next(symbols) for outcome in free}
    return masses | {last: 1 - sum(masses.values(), FIELD(0))}


def general_model(symbols):
    """Two states, actions and outputs: start[s] and kernel[s, a][y, t]."""
    return distribution(BITS, symbols), {key: distribution(LETTERS, symbols) for key in LETTERS}


def paths(start, kernel, word):
    steps = list(enumerate(word))
    return {
        path: start[path[0]] * prod(kernel[path[t], a][y, path[t + 1]] for t, (a, y) in steps)
        for path in product(start, repeat=len(word) + 1)
    }


def posterior(weights, key):
    law = {}
    for path, weight in weights.items():
        law[key(path)] = law.get(key(path), 0) + weight
    return normalised(law)


def normalised(law):
    whole = sum(law.values())
    return {outcome: weight / whole for outcome, weight in law.items()}


def lemma_5():
    """3 states onto 2, with 2 actions and 2 outputs, on words of 2 steps."""
    symbols, image = iter(SYMBOLS), {0: 0, 1: 1, 2: 1}
    start, kernel = general_model(symbols)

    def shared_out(mass):
        """Any law of three states that has these two masses as its image."""
        share = next(symbols)
        return {0: mass[0], 1: share, 2: mass[1] - share}

    larger = {
        (s, a): {(y, t): p for y in BITS for t, p in shared_out([kernel[image[s], a][y, b] for b in BITS]).items()}
        for s, a in product(image, BITS)
    }
    larger_start = shared_out(start)
    for word in product(LETTERS, repeat=2):
        yield sum(paths(larger_start, larger, word).values()), sum(paths(start, kernel, word).values())


def proposition_2():
    """2 states, actions and outputs, on words of 2 steps."""
    start, kernel = general_model(iter(SYMBOLS))
    for word in product(LETTERS, repeat=2):
        belief, chance = start, 1
        for a, y in word:
            image = {t: sum(belief[s] * kernel[s, a][y, t] for s in BITS) for t in BITS}
            belief, chance = normalised(image), chance * sum(image.values())
        yield chance, sum(paths(start, kernel, word).values())
        yield belief, posterior(paths(start, kernel, word), lambda path: path[-1])


def proposition_3():
    """As corrected, with Corollary 1: I-O Moore, 2 states, actions and outputs, on words of 2 steps."""
    symbols = iter(SYMBOLS)
    start, emits = distribution(BITS, symbols), {s: distribution(BITS, symbols) for s in BITS}
    moves = {key: distribution(BITS, symbols) for key in LETTERS}
    kernel = {(s, a): {(y, t): emits[s][y] * moves[s, a][t] for y, t in LETTERS} for s, a in LETTERS}
    for word in product(LETTERS, repeat=2):
        predictive = start
        for time, (a, y) in enumerate(word):
            postdictive = normalised({s: emits[s][y] * predictive[s] for s in BITS})
            predictive = {t: sum(postdictive[s] * moves[s, a][t] for s in BITS) for t in BITS}
            weights = paths(start, kernel, word[: time + 1])
            yield postdictive, posterior(weights, lambda path: path[-2])
            yield predictive, posterior(weights, lambda path: path[-1])


def theorem_4():
    """2 states, actions and outputs, through step 1."""
    start, kernel = general_model(iter(SYMBOLS))

    def moves(s, a, t):
        return sum(kernel[s, a][y, t] for y in BITS)

    def after(law, a):
        return {t: sum(law[s] * moves(s, a, t) for s in BITS) for t in BITS}

    def reverse(law, s, a, y, t):
        return law[s] * kernel[s, a][y, t] / after(law, a)[t]

    laws = [after(start, a) for a in BITS]
    # Equation 11 holds with reverse kernels that may depend on the earlier action...
    for (a, y), (b, z) in product(LETTERS, repeat=2):
        for (r, s, t), weight in paths(start, kernel, [(a, y), (b, z)]).items():
            yield weight, after(laws[a], b)[t] * reverse(laws[a], s, b, z, t) * reverse(start, r, a, y, s)
    # ...and that dependence is a multiple of one minor, as is the error of Equation 13 under uniform actions.
    minor, mean = laws[0][0] * laws[1][1] - laws[0][1] * laws[1][0], {s: (laws[0][s] + laws[1][s]) / 2 for s in BITS}
    for (b, z), t, (other, share) in product(LETTERS, BITS, ((laws[1], 1), (mean, 2))):
        gap = (reverse(laws[0], 0, b, z, t) - reverse(other, 0, b, z, t)) * after(laws[0], b)[t] * after(other, b)[t]
        yield gap, kernel[0, b][z, t] * moves(1, b, t) * minor / share


def theorem_5():
    """As corrected, with Corollary 3 for a prior without zeros: 2 states, actions and outputs, on words of 2 steps."""
    symbols = iter(SYMBOLS)
    (start, kernel), later_prior = general_model(symbols), distribution(BITS, symbols)

    def matrix(prior, word):
        return posterior(paths(prior, kernel, word), lambda path: (path[0], path[-1]))

    for (a, y), (b, z) in product(LETTERS, repeat=2):
        first, second, truth = matrix(start, [(a, y)]), matrix(later_prior, [(b, z)]), matrix(start, [(a, y), (b, z)])
        formula = {(r, t): sum(start[r] * kernel[r, a][y, s] * kernel[s, b][z, t] for s in BITS) for r, t in LETTERS}
        forward = {(r, t): sum(first[r, s] * kernel[s, b][z, t] for s in BITS) for r, t in LETTERS}
        backward = {
            (r, t): sum(second[s, t] / later_prior[s] * kernel[r, a][y, s] * start[r] for s in BITS) for r, t in LETTERS
        }
        yield from ((normalised(law), truth) for law in (formula, forward, backward))
        ends = posterior(paths(start, kernel, [(a, y), (b, z)]), lambda path: path[-1])
        yield {t: truth[0, t] + truth[1, t] for t in BITS}, ends


IDENTITIES = [lemma_5, proposition_2, proposition_3, theorem_4, theorem_5]
