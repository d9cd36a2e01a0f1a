"""The distance as it is defined, which is both the baseline and the tests' reference."""

from collections import defaultdict
from fractions import Fraction

from benchmarks import families


def distance(left, right, horizon):
    """The plain recurrence on two documents, in Fractions."""
    kernels = [families.kernel(model) for model in (left, right)]

    def best(vectors, steps):
        if not steps:
            return abs(sum(vectors[0].values()) - sum(vectors[1].values())) / Fraction(2)
        totals = []
        for action in left["actions"]:
            images = defaultdict(lambda: (defaultdict(Fraction), defaultdict(Fraction)))
            for side, vector in enumerate(vectors):
                for state, x in vector.items():
                    for (output, target), p in kernels[side][state, action].items():
                        images[output][side][target] += x * p
            totals.append(sum(best(image, steps - 1) for image in images.values()))
        return max(totals)

    return best([{state: Fraction(p) for state, p in model["initial"].items()} for model in (left, right)], horizon)
