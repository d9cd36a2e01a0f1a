"""What a user writes today to compare two interfaces: Tzeng's algorithm, exactly and in floats.

Each takes the result of `joint(left, right)` and returns whether the interfaces agree.
"""

from collections import defaultdict
from fractions import Fraction

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.families import hashable


def joint(left, right):
    """The size, the edges by letter and the difference of the starts, over both models' states."""
    index, edges, start = {}, defaultdict(list), {}
    for sign, model in ((1, left), (-1, right)):
        for state in model["states"]:
            index[sign, state] = len(index)
        for s, a, y, t, p in model["transitions"]:
            edges[a, hashable(y)].append((index[sign, s], index[sign, t], Fraction(p)))
        start.update({index[sign, s]: sign * Fraction(p) for s, p in model["initial"].items()})
    return len(index), list(edges.values()), start


def with_fractions(size, letters, start):
    successors = [defaultdict(list) for _ in letters]
    for table, edges in zip(successors, letters, strict=True):
        for s, t, p in edges:
            table[s].append((t, p))
    basis, queue = {}, [start]
    for vector in queue:
        rest = defaultdict(int, vector)
        for pivot, row in basis.items():
            if scale := rest.get(pivot):
                for i, x in row.items():
                    rest[i] -= scale * x
        rest = {i: x for i, x in rest.items() if x}
        if not rest:
            continue
        if sum(rest.values()):
            return False
        pivot = min(rest)
        basis[pivot] = {i: x / rest[pivot] for i, x in rest.items()}
        for table in successors:
            image = defaultdict(int)
            for s, x in vector.items():
                for t, p in table.get(s, ()):
                    image[t] += x * p
            if image:
                queue.append(image)
    return True


def with_floats(size, letters, start, tolerance=1e-8):
    """Fast, and blind to differences below the tolerance."""
    entries = ((c * size + t, s, float(p)) for c, edges in enumerate(letters) for s, t, p in edges)
    rows, columns, values = zip(*entries, strict=True)
    step = csr_matrix((values, (rows, columns)), shape=(len(letters) * size, size))
    basis, found, done = np.zeros((size, size)), 1, 0
    basis[0, list(start)] = [float(p) for p in start.values()]
    basis[0] /= np.linalg.norm(basis[0])
    while done < found:
        if abs(basis[done].sum()) > tolerance:
            return False
        images = (step @ basis[done]).reshape(-1, size)
        images = images[images.any(axis=1)]
        images -= images @ basis[:found].T @ basis[:found]
        for image in images[np.linalg.norm(images, axis=1) > tolerance]:
            image = image - basis[:found] @ image @ basis[:found]
            if (norm := np.linalg.norm(image)) > tolerance and found < size:
                basis[found], found = image / norm, found + 1
        done += 1
    return True


def beliefs_with_fractions(model, depth):
    """The number of distinct beliefs within `depth` steps, by a plain search over dictionaries."""
    letters = defaultdict(list)
    for s, a, y, t, p in model["transitions"]:
        letters[a, hashable(y)].append((s, t, Fraction(p)))
    layer = [{s: Fraction(p) for s, p in model["initial"].items()}]
    seen = {frozenset(layer[0].items())}
    for _ in range(depth):
        previous, layer = layer, []
        for belief in previous:
            for edges in letters.values():
                image = defaultdict(int)
                for s, t, p in edges:
                    if s in belief:
                        image[t] += belief[s] * p
                if mass := sum(image.values()):
                    following = {t: x / mass for t, x in image.items()}
                    if (key := frozenset(following.items())) not in seen:
                        seen.add(key)
                        layer.append(following)
    return len(seen)
