"""Exact, seeded sampling: a branch of probability 1e-30 is taken with that probability."""

from __future__ import annotations

import bisect
import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from exactvat.errors import InputError
from exactvat.exact.numbers.weights import ONE, common_denominator, parameters_of
from exactvat.exact.work import Work
from exactvat.model.base import Model
from exactvat.model.names import Output, Word, number_of, numbered, with_reward
from exactvat.model.signed_filter import SignedFilter
from exactvat.model.values import name_of
from exactvat.model.world.base import StartAgain, World
from exactvat.model.world.explorer import UNLIMITED, Explorer
from exactvat.wording import listed, whole_number

if TYPE_CHECKING:
    from exactvat.model.systems.agents import Agent
    from exactvat.model.systems.pieces import Piece

Outcome = TypeVar("Outcome")
Actor: TypeAlias = Iterable[object] | Callable[[Word], object] | World | None


def _refuse_parameters(weights: Sequence[Any]) -> None:
    if parameters := sorted(parameters_of(weights)):
        raise InputError(f"sampling needs values for the parameters {listed(parameters)}; use substitute")


class Lottery(Generic[Outcome]):
    def __init__(self, outcomes: Sequence[Outcome], probabilities: Sequence[Any]) -> None:
        _refuse_parameters(probabilities)
        self.outcomes, self.tickets = outcomes, common_denominator(probabilities)
        self.bounds = list(itertools.accumulate(int(p * self.tickets) for p in probabilities))

    def draw(self, rng: random.Random) -> Outcome:
        return self.outcomes[bisect.bisect(self.bounds, rng.randrange(self.tickets))]


def one_of(outcomes: Sequence[Any], rng: random.Random) -> list[Any]:
    """Of tuples that end in their probability: one that is drawn, and is then certain."""
    return [(*Lottery(outcomes, [outcome[-1] for outcome in outcomes]).draw(rng)[:-1], ONE)]


class Sampler:
    def __init__(self, model: Model) -> None:
        _refuse_parameters(model._graph.table.values)
        self.model, start = model, model._graph.start_vector()
        self._start, self._numbers = Lottery(list(start), list(start.values())), numbered(model.actions, "action")
        self._branches = functools.cache(self._lottery)

    def _lottery(self, state: int, action: str) -> Lottery[tuple[Output, int]]:
        model, number = self.model, number_of(action, self._numbers, "action")
        row = [edge for edge in model._graph.row(state) if model._letter_action[edge[0]] == number]
        return Lottery([(model._letter(letter)[1], target) for letter, target, _ in row], [edge[2] for edge in row])

    def start(self, rng: random.Random) -> int:
        return self._start.draw(rng)

    def step(self, state: int, action: str, rng: random.Random) -> tuple[Output, int]:
        return self._branches(state, action).draw(rng)

    def name(self, state: int) -> str:
        return self.model.states[state]


class ExploringSampler:
    """For a world that is not listed. It learns only the rows that an episode meets."""

    def __init__(self, explorer: Explorer) -> None:
        self.explorer, self._numbers = explorer, numbered(explorer.actions, "action")

    def start(self, rng: random.Random) -> int:
        self.explorer.explore(Work(UNLIMITED), depth=0)
        start = self.explorer.start_vector()
        return Lottery(list(start), list(start.values())).draw(rng)

    def step(self, state: int, action: str, rng: random.Random) -> tuple[Output, int]:
        explorer, row = self.explorer, None
        with explorer.running():
            row = explorer.row(state, number_of(action, self._numbers, "action"), Work(UNLIMITED))
        if row is None:
            raise StartAgain
        output, target, _ = Lottery(row, [explorer.table.values[weight] for _, _, weight in row]).draw(rng)
        return with_reward(explorer.outputs[output].observation.name, explorer.outputs[output].reward), target

    def name(self, state: int) -> str:
        return self.explorer.world._state_name(self.explorer.states[state])


class SystemSampler:
    """Each part draws for itself, so the law of a whole step is never needed."""

    def __init__(self, system: Piece) -> None:
        self.system, self.name, self._numbers = system, system.state_name, numbered(system.actions, "action")

    def start(self, rng: random.Random) -> Any:
        return self.system.starts(functools.partial(one_of, rng=rng))[0][0]

    def step(self, state: Any, action: str, rng: random.Random) -> tuple[Output, Any]:
        number_of(action, self._numbers, "action")
        return self.system.branches(state, action, functools.partial(one_of, rng=rng))[0][:2]


class BeliefSampler:
    """A generalised transducer has no hidden state to draw. Each output is drawn from the law that the belief gives."""

    def __init__(self, model: Model) -> None:
        self.model, self._filter = model, SignedFilter(model, Work(UNLIMITED))
        self._numbers, self._letters = numbered(model.actions, "action"), list[int]()
        self._belief = self._filter.start

    def start(self, rng: random.Random) -> None:
        return None

    def step(self, state: None, action: str, rng: random.Random) -> tuple[Output, None]:
        model, number = self.model, number_of(action, self._numbers, "action")
        branches = self._filter.branches(self._belief, lambda: model._word(self._letters))
        letters = [letter for letter in branches if model._letter_action[letter] == number]
        self._letters.append(letter := Lottery(letters, [branches[x][0] for x in letters]).draw(rng))
        self._belief = branches[letter][1]
        return model._letter(letter)[1], None


def episode(
    sampler: Any, actions: Sequence[str], policy: Actor, steps: int | None, rng: random.Random
) -> tuple[list[Any], Word]:
    """The sampler's states, and the history."""
    if steps is None and not isinstance(policy, Iterable):
        raise InputError("sampling needs a list of actions or a number of steps")
    whole_number("steps", 0 if steps is None else steps)
    history: list[tuple[str, Output]] = []

    def chosen_by(agent: Agent) -> Iterator[str]:
        ((memory, _),) = agent.starts(pick := functools.partial(one_of, rng=rng))
        while True:
            ((action, waiting, _),) = agent.act(memory, pick)
            yield action
            memory = agent.see(waiting, *history[-1])

    choices: Iterable[object]
    if policy is None:
        choices = (rng.choice(actions) for _ in itertools.count())
    else:
        from exactvat.model.systems.building import as_agent

        choices = policy if isinstance(policy, Iterable) else chosen_by(as_agent(policy, actions))
    states = [sampler.start(rng)]
    for action in map(name_of, itertools.islice(choices, steps)):
        output, state = sampler.step(states[-1], action, rng)
        states.append(state)
        history.append((action, output))
    return states, tuple(history)
