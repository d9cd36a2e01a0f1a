"""An agent that trusts a network."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from exactvat.errors import InputError
from exactvat.model.names import Word
from exactvat.model.transducer import Transducer
from exactvat.neural.crosschecking.history_tree import Agent
from exactvat.neural.crosschecking.protocols import Batch, Network, evaluating
from exactvat.neural.reference import Reference
from exactvat.wording import whole_number

MOST_BRANCHES = 100_000


def planner(network: Any, reference: Transducer, lookahead: int = 2) -> Agent:
    """The policy whose action has the best expected total reward, as the network foresees it.

    Args:
        network: A `Recurrent` or `WholeSequence` network.
        reference: It lends its actions, outputs and rewards.
        lookahead: The steps over which rewards are added.

    Cost: (actions × outputs) to the power `lookahead`, for each choice.

    >>> from exactvat import Rewarded, neural
    >>> slot = Transducer([(0, "pull", Rewarded("win", 1), 0, 1)], 0)
    >>> planner(neural.train(slot, steps=0), slot)(())
    'pull'
    """
    whole_number("lookahead", lookahead, least=1)
    queried = Network(network, world := Reference(reference))
    if not world.rewards.any():
        raise InputError("a planner needs a reference that gives rewards")
    if (world.shape[0] * world.shape[1]) ** min(lookahead - 1, 20) > MOST_BRANCHES or lookahead > 20:
        raise InputError(f"a lookahead of {lookahead} steps has too many branches")

    def values(batch: Batch, steps: int) -> Tensor:
        """By history and action."""
        totals = queried.rewards(batch, laws := queried.laws(batch))
        if steps > 1:
            rows, action, output = laws.nonzero().T
            later = values(queried.after(batch[rows], action, output), steps - 1).amax(1)
            totals.index_put_((rows, action), later * laws[rows, action, output], accumulate=True)
        return totals

    def choose(history: Word) -> str:
        with evaluating(network):
            batch = queried.start(1)
            for action, output in history:
                step = torch.tensor([[world.actions.index(action)], [world.outputs.index(output)]])
                batch = queried.after(batch, *step)
            return world.actions[int(values(batch, lookahead).argmax())]

    return choose
