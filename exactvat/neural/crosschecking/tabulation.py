"""A network's first steps as an exact model, so that exact questions can be asked of it."""

from __future__ import annotations

from typing import Any

import torch
from flint import fmpq

from exactvat.errors import UndecidedError
from exactvat.model.names import NOTHING
from exactvat.model.transducer import Transducer
from exactvat.neural.crosschecking.history_tree import Level, every_history
from exactvat.neural.crosschecking.protocols import Network, evaluating
from exactvat.neural.reference import Reference
from exactvat.neural.weights import weights_hash
from exactvat.progress import report
from exactvat.wording import option, whole_number

MOST_ENTRIES = 1_000_000
_END = "end"


def tabulate(network: Any, reference: Transducer, horizon: int) -> Transducer:
    """A network's first steps as an exact transducer: a tree with a state for each history that the reference allows.

    Its probabilities are the network's floats, read as exact rationals and divided by their exact sum. After any other
    history it emits ⊥, which cannot change its distance from the reference within the horizon.

    Args:
        network: A `Recurrent` or `WholeSequence` network.
        reference: A transducer without parameters.
        horizon: How many steps are predicted. A reference's reset is one of them.

    Cost: exponential in `horizon`. Beyond a million entries it raises `UndecidedError`.

    >>> from exactvat import neural, zoo
    >>> tabulate(neural.train(zoo.even(), steps=0), zoo.even(), 2).states
    ('h0', 'h1', 'h2', 'end')
    """
    whole_number("horizon", horizon, least=1)
    world = Reference(reference)
    if (most := world.deepest(horizon, MOST_ENTRIES // (world.shape[0] * world.shape[1]))) < horizon:
        raise UndecidedError(
            f"a table of {horizon} steps has over {MOST_ENTRIES:,} entries; use {option('horizon', most)} or less"
        )
    laws: dict[tuple[int, ...], list[list[float]]] = {}
    with evaluating(network):
        queried = Network(network, world)
        for level in every_history(Level.root(queried), horizon):
            report(f"tabulating {len(laws):,} histories")
            raw = torch.stack([queried.raw_law(level.batch, a) for a in queried.every_action(level.batch)], 1)
            laws.update(zip(map(tuple, level.batch.steps.tolist()), raw.tolist(), strict=True))
    names = {history: f"h{i}" for i, history in enumerate(sorted(laws, key=lambda history: (len(history), history)))}
    rows: list[Any] = []
    for history, name in names.items():
        for a, law in enumerate(laws[history]):
            total = sum(exact := [fmpq(*p.as_integer_ratio()) for p in law])
            targets = (names.get((*history, a * len(law) + y), _END) for y in range(len(law)))
            rows += (
                (name, world.actions[a], y, to, p / total)
                for y, to, p in zip(world.outputs, targets, exact, strict=True)
            )
    rows += [(_END, action, NOTHING, _END, 1) for action in world.actions]
    table = Transducer(rows, names[()], name="the network's table")
    unhashed = ("as the table of a network that has no weights to hash",) * ((digest := weights_hash(network)) is None)
    return table._with_provenance(weights=digest, remarks=unhashed)
