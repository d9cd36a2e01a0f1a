"""An agent that trusts a network."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from exactvat.errors import InputError
from exactvat.model.names import Word
from exactvat.model.transducer import Transducer
from exactvat.neural.crosschecking.history_tree import Agent
from exactvat.neural.crosschecking.protocols import Batch, Network, evaluating, offers
from exactvat.neural.reference import Reference
from exactvat.neural.world_model import WorldModel
from exactvat.wording import whole_number

LOOKAHEAD, USUAL_BRANCHES = 8, 4096
"""By default it looks as far as `train` teaches the prior to, or until a plan has so many branches."""
DISCOUNT = 0.8
"""Without one, a word of actions that waits is as good as one that begins."""
MOST_STEPS, MOST_BRANCHES = 20, 100_000


def planner(
    network: Any,
    reference: Transducer,
    lookahead: int | None = None,
    *,
    discount: float | None = None,
    imagine: bool | None = None,
) -> Agent:
    """The policy that begins the plan with the best total reward, as the network foresees it, and then plans again.

    Args:
        network: A `Recurrent` or `WholeSequence` network.
        reference: It lends its actions, outputs and rewards.
        lookahead: The steps over which rewards are added (8, or what is quick and the prior has learnt).
        discount: What a reward is worth for each step that it is later (0.8 in imagination, and otherwise 1).
        imagine: Try every word of actions through the network's `imagine`. Otherwise, or if it has none, try every
            output too, by its own law and through `update`. That sees the worth of information, but not as far.
            By default it imagines, but not with a `WorldModel` whose prior learnt one step only.

    Cost: for each choice, actions or else actions × outputs to the power `lookahead`.

    >>> from exactvat import Rewarded, neural
    >>> slot = Transducer([(0, "pull", Rewarded("win", 1), 0, 1)], 0)
    >>> planner(neural.train(slot, steps=0), slot)(())
    'pull'
    """
    queried = Network(network, world := Reference(reference))
    learnt = network.imagination if isinstance(network, WorldModel) else LOOKAHEAD
    imagine = (learnt > 1 if imagine is None else imagine) and offers(queried.inner, "imagine")
    branches = world.shape[0] * (1 if imagine else world.shape[1])
    if lookahead is None:
        most = min(learnt, LOOKAHEAD) if imagine and learnt > 1 else LOOKAHEAD
        lookahead = 1 + max(steps for steps in range(most) if branches**steps <= USUAL_BRANCHES)
    whole_number("lookahead", lookahead, least=1)
    if discount is None:
        discount = DISCOUNT if imagine else 1
    if not 0 < discount <= 1:
        raise InputError(f"the discount must be above 0 and at most 1, not {discount}")
    if not world.rewards.any():
        raise InputError("a planner needs a reference that gives rewards")
    if lookahead > MOST_STEPS or branches ** (lookahead - 1) > MOST_BRANCHES:
        raise InputError(f"a lookahead of {lookahead} steps has too many branches")

    def values(batch: Batch, steps: int) -> Tensor:
        """By history and action."""
        needs_laws = not (imagine and offers(queried.inner, "predict_reward"))
        laws = queried.laws(batch) if needs_laws else torch.ones(len(batch), world.shape[0], 1, dtype=torch.float64)
        totals = queried.rewards(batch, laws)
        if steps > 1:
            shares = laws.sum(2, keepdim=True) if imagine else laws
            rows, action, output = shares.nonzero().T
            following = queried.imagined(batch[rows], action) if imagine else queried.after(batch[rows], action, output)
            later = float(discount) * values(following, steps - 1).amax(1) * shares[rows, action, output]
            totals.index_put_((rows, action), later, accumulate=True)
        return totals

    def choose(history: Word) -> str:
        with evaluating(network):
            batch = queried.start(1)
            for action, output in history:
                step = torch.tensor([[world.actions.index(action)], [world.outputs.index(output)]])
                batch = queried.after(batch, *step)
            return world.actions[int(values(batch, lookahead).argmax())]

    return choose
