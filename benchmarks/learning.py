"""Full training runs with default settings, and the batched walk against a query for each history."""

import torch

from benchmarks.timing import best_time, heading, ratio, row, seconds
from exactvat import neural, zoo


def transducers():
    heading(
        "Training on transducers",
        "Model",
        "Training",
        "Cross-check",
        "Mean",
        "At step 8",
        "Worst to 8",
        "Worst to 32",
        "Probe R² (untrained)",
        "Extracted",
    )
    for model in (zoo.tiger(), zoo.rrxor(), zoo.mess3()):
        training, network = best_time(neural.train, lambda model=model: [model], repeats=1)
        checking, (result, _) = best_time(lambda n=network, m=model: (r := neural.crosscheck(n, m), str(r)), repeats=1)
        errors, probe, found = result.accuracy.total_variation, result.geometry, result.extraction
        figures = (f"{x:.2g}" for x in (errors.mean, errors.by_step[7], errors.exhaustive.error, errors.worst.error))
        extracted = f"{len(found.model.states)} states, " + (
            "equivalent" if found.equivalence else f"distance {float(found.distance.upper):.2g}"
        )
        row(
            model.name,
            seconds(training),
            seconds(checking),
            *figures,
            f"{probe.r_squared:.4f} ({probe.control_r_squared:.2f})",
            extracted,
        )


def puck():
    heading(
        "Training on the puck",
        "Settings",
        "Training",
        "Error over the optimum",
        "Velocity R² (untrained)",
        "Drift at 2 and 8 steps",
    )
    for name, options in (("default", {}), ("memoryless", {"memory": False}), ("imagination 4", {"imagination": 4})):
        training, network = best_time(lambda options=options: neural.train(neural.Puck(), **options), repeats=1)
        result = neural.crosscheck(network, neural.Puck())
        probe = f"{result.geometry.r_squared:.3f} ({result.geometry.control_r_squared:.2f})"
        row(
            name,
            seconds(training),
            f"{result.ratio:.3f}×",
            probe,
            f"{result.imagination[1]:.2g}, {result.imagination[7]:.2g}",
        )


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
    for model, depth in ((zoo.even(), 23), (zoo.mess3(), 11), (zoo.tiger(), 8)):
        network = neural.train(model, steps=20)
        ours, result = best_time(lambda n=network, m=model, d=depth: neural.crosscheck(n, m, depth=d, search_depth=0))
        theirs, (worst, count) = best_time(one_by_one, lambda n=network, m=model, d=depth: [n, m, d])
        assert count == result.accuracy.histories and abs(worst - result.worst_error) < 1e-5
        row(model.name, f"{count:,}", seconds(ours), f"{seconds(theirs)} ({ratio(theirs / ours)})")


def run():
    transducers()
    puck()
    walk()
