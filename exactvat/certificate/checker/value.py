"""Value: the expected total reward of the best agent, or of one agent."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from .automata import both, by_letter
from .distance import MOST_STEPS, interval, with_bound
from .kernel.equivalence import kept
from .kernel.models import ORDINARY, Model, Vector, steps
from .kernel.reading import KEPT, TERM, Number, collected, items, need, output, rational, spend, total, whole
from .kernel.theorems import Facts, Proof, proves
from .runs import AGENT, ONE_AGENT, by_action, products_of, without_parameters
from .systems import reward_of


class Rewards:
    """Bounds on V(t, x): the best expected reward within t steps, from the vector x over the states."""

    def __init__(self, model: Model, horizon: int) -> None:
        self.model, self.horizon, self.row_of = model, horizon, by_action(model)
        self.informed = self.informed_bound()
        self.known: dict[Any, Number] = {}  # by steps left and law of the state: at least V

    def step(self, vector: Vector, action: str) -> tuple[Number, dict[Any, Vector]]:
        """The expected reward, and the vector after each output."""
        images = by_letter(collected(((y, t), x * p) for s, x in vector.items() for y, t, p in self.row_of(s, action)))
        spend(TERM + 5 * len(vector))
        return total(reward_of(y) * total(image.values()) for y, image in images.items() if y[1] != "0"), images

    def informed_bound(self) -> list[dict[int, dict[str, Number]]]:
        """By steps left, state and action: the value to an agent that is told each state one step late."""
        layers, moves, actions = [set(self.model.start)], dict[int, Any](), self.model.actions
        for _ in range(self.horizon):
            for state in layers[-1] - moves.keys():
                moves[state] = {action: self.step({state: 1}, action) for action in actions}
            spend(KEPT * TERM + sum(5 * len(self.model.rows[state]) for state in layers[-1]))
            layers.append({target for state in layers[-1] for _, target in self.model.rows[state]})
        spend(KEPT * len(layers[-1]) * len(actions))
        tables = [{state: dict.fromkeys(actions, 0) for state in layers.pop()}]
        while layers:
            later = tables[-1]
            best = {state: max(values.values()) for state, values in later.items()}

            def ahead(image: Vector, later: Any = later, best: Any = best) -> Number:
                if len(image) == 1:
                    return next(p * best[target] for target, p in image.items())
                return max(total(p * later[target][action] for target, p in image.items()) for action in actions)

            tables.append(
                {
                    state: kept(
                        {
                            a: total([reward, *map(ahead, images.values())])
                            for a, (reward, images) in moves[state].items()
                        }
                    )
                    for state in layers.pop()
                }
            )
        return tables

    def informed_value(self, left: int, vector: Vector, action: str) -> Number:
        return total(x * self.informed[left][state][action] for state, x in vector.items())

    def at_least_best(self, left: int, vector: Vector) -> Number:
        mass, key = belief_of(left, vector)
        if key in self.known:
            return mass * self.known[key]
        return max(self.informed_value(left, vector, action) for action in self.model.actions)

    def ceiling(self, beliefs: Any) -> Number:
        """Each listed belief looks one step further under some actions. What it finds there bounds V, by induction."""
        for left, written, actions in (items(entry, "belief", 3) for entry in items(beliefs, "beliefs")):
            entries = (items(entry, "entry", 2) for entry in items(written, "belief"))
            vector = collected((whole(state, "the number of a state"), rational(x)) for state, x in entries)
            need(vector and min(vector.values()) > 0, "a belief is not positive")
            need(whole(left, "a number of steps", self.horizon + 1), "a belief has no step left")
            values = {action: self.informed_value(left, vector, action) for action in self.model.actions}
            for action in items(actions, "actions"):
                reward, images = self.step(vector, action)
                values[action] = total([reward, *(self.at_least_best(left - 1, image) for image in images.values())])
            mass, key = belief_of(left, kept(vector))
            self.known[key] = max(values.values()) / mass
        return self.at_least_best(self.horizon, self.model.start)

    def earned(self, policy: Any) -> Number:
        """The expected reward of the policy, which must have a node for every step that can happen."""
        nodes = [
            (action, {output(shown): whole(to, "a node", len(policy)) for shown, to in items(branches, "branches")})
            for action, branches in (items(node, "node", 2) for node in items(policy, "policy"))
        ]
        masses, gained = {0: self.model.start}, 0
        for left in range(self.horizon, 0, -1):
            arrivals: list[Any] = []
            for node, vector in masses.items():
                action, following = nodes[node]
                reward, images = self.step(vector, action)
                gained = total([gained, reward])
                if left > 1:
                    need(images.keys() <= following.keys(), "the policy does not go on after some output")
                    arrivals += (((following[y], s), x) for y, image in images.items() for s, x in image.items())
            masses = by_letter(collected(arrivals))
        return gained


def belief_of(left: int, vector: Vector) -> tuple[Fraction, Any]:
    mass = Fraction(total(vector.values()))
    return mass, (left, frozenset(collected((state, x / mass) for state, x in vector.items()).items()))


def value_bounds(proof: Proof, model: Model) -> Facts:
    rewards = Rewards(model, whole(proof["horizon"], "a horizon", MOST_STEPS + 1))
    lower, upper = rational(proof["lower"]), rational(proof["upper"])
    need(lower <= rewards.earned(proof["policy"]), "the policy does not attain the lower bound")
    need(rewards.ceiling(proof["beliefs"]) <= upper, "the upper bound is too low")
    return interval(lower, upper) | {"steps": steps(proof["horizon"], model)}


VALUE_KEYS = "horizon lower upper policy beliefs"


@proves("value", [ORDINARY], VALUE_KEYS, "within {steps}, the best expected total reward of any agent is {interval}")
def best_value(claim: str, proof: Proof, model: Model) -> Facts:
    without_parameters(model)
    return value_bounds(proof, model)


@proves(
    "agent-value",
    [ORDINARY, AGENT],
    f"{VALUE_KEYS} states",
    ONE_AGENT + "within {steps}, its expected total reward is {interval}",
)
def agent_value(claim: str, proof: Proof, world: Model, agent: Model) -> Facts:
    """With the agent in it the world has one action, so the best policy is the only one."""
    without_parameters(world, agent)
    return value_bounds(proof, *products_of(proof, [world], agent))


with_bound(both("value-at-most", "value-at-least"), best_value)
with_bound(both("agent-value-at-most", "agent-value-at-least"), agent_value)
