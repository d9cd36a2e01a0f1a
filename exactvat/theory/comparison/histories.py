"""Following long histories in two worlds at once, and comparing the exact law of the next output at each step."""

from __future__ import annotations

import functools
import random
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, cast

from exactvat.exact.graphs.graph import Vector, add_multiple
from exactvat.exact.numbers.weights import ONE, ZERO, Weight, total
from exactvat.exact.work import Work
from exactvat.model.names import Shown
from exactvat.model.transducer import Transducer
from exactvat.model.world.base import World
from exactvat.model.world.code import Code
from exactvat.model.world.explorer import Explorer
from exactvat.theory.comparison.unlisted import Steps, shown_by

STEPS_BETWEEN_SEEDS = 2**32
FIRST_HISTORY_LENGTH = 32


class Histories:
    """Chance only picks where to look. What is found is an exact difference."""

    def __init__(self, models: Sequence[Transducer], actions: Sequence[str]) -> None:
        self.actions, self.programs = actions, [model._program for model in models]
        self.explorers = [model._explorer or Explorer(_Listed(model)) for model in models]
        self.agreed = Counter[int]()
        """How many histories of each length have been found to have one probability."""
        self._chance, self._tries, self._seen = random.Random(0), Counter[Hashable](), set[int]()
        self._affordable = FIRST_HISTORY_LENGTH
        """An episode is paid for only when it ends, so none is more than twice as long as one that was paid for."""
        self.lead: Steps | None = None
        """A sampled history on which the two differed. It is kept until it has been followed to its end."""

    def search(self, length: int, work: Work) -> Steps | None:
        """A word of at most `length` steps that has two probabilities, unless `work` runs out first."""
        if self.lead is None and all(self.programs):
            self.lead = work.attempt(work.left // 2, functools.partial(self._sample, length))
        while (found := self._follow(self.lead or [], length, work)) is None:
            self.lead = None
        return found

    def _sample(self, length: int, work: Work) -> Steps:
        """Run both programs with the same random numbers and actions, until they show different things."""
        ours, theirs = cast(list[Code], self.programs)
        while True:
            seed = self._chance.getrandbits(32) * STEPS_BETWEEN_SEEDS
            steps = ours.episode(seed, self._action_after, min(length, self._affordable))
            actions = iter([action for action, _ in steps])
            others = theirs.episode(seed, lambda _, actions=actions: next(actions), len(steps))  # type: ignore[misc]
            for i, (step, other) in enumerate(zip(steps, others, strict=False)):
                if step != other:
                    return steps[: i + 1]
            work.spend(100 + ours._extra_work() + theirs._extra_work())
            self._affordable = max(self._affordable, 2 * len(steps))

    def _follow(self, lead: Steps, length: int, work: Work) -> Steps | None:
        """Along `lead` if there is one, and else wherever things are new."""
        beliefs: list[Any] = [None, None]
        steps, trail = Steps(), 0
        while len(steps) < (len(lead) or length):
            action = lead[len(steps)][0] if lead else self._action_after(steps[-1][1] if steps else None)
            laws = [self._next(side, beliefs[side], action, work) for side in (0, 1)]
            if None in laws:  # a world had to start again
                return self._follow(lead, length, work)
            ours, theirs = _keyed(*laws)  # type: ignore[arg-type]
            for key, (output, _) in (ours | theirs).items():
                if _mass(ours, key) != _mass(theirs, key):
                    return [*steps, (action, output)]
            if (key := lead[len(steps)][1] if lead else self._least_tried(list(ours))) not in ours:
                break
            mass, previous = _mass(ours, key), beliefs
            beliefs = [{state: x / mass for state, x in law[key][1].items()} for law in (ours, theirs)]
            steps.append((action, ours[key][0]))
            if (trail := hash((trail, action, key))) not in self._seen:
                self._seen.add(trail)
                self.agreed[len(steps)] += 1
            work.spend(300 + 30 * sum(map(len, beliefs)))
            if not lead and beliefs == previous and self._chance.random() < 0.1:  # it may be stuck after an ending
                break
        return None

    def _action_after(self, output: Shown | None) -> str:
        return str(self._least_tried([(output, action) for action in self.actions])[1])

    def _least_tried(self, options: list[Any]) -> Any:
        """What is new comes first, which leads far deeper than a uniform choice does."""
        choice = min(options, key=lambda x: (1 + self._tries[x]) * self._chance.uniform(1, 3))
        self._tries[choice] += 1
        return choice

    def _next(self, side: int, belief: Vector | None, action: str, work: Work) -> dict[Shown, Vector] | None:
        explorer = self.explorers[side]
        if belief is not None and explorer.knows(belief, explorer.actions.index(action)):
            return explorer.images(belief, explorer.actions.index(action), work)
        with explorer.running():
            vector = explorer.start_vector() if belief is None else belief
            return explorer.images(vector, explorer.actions.index(action), work)
        return None


class _Listed(World):
    """A listed model, showing the values that its names stand for."""

    def __init__(self, model: Transducer) -> None:
        self.model, self.actions = model, model.actions

    @property
    def start(self) -> Mapping[Any, Any]:
        return self.model.start

    def step(self, state: Any, action: Any) -> dict[Any, Any]:
        return {(shown_by(self.model, y), target): p for (y, target), p in self.model.step(state, action).items()}


def _keyed(*laws: dict[Shown, Vector]) -> Iterator[dict[Hashable, tuple[Shown, Vector]]]:
    """Outputs are the same if their values are. A mere label is the same as any value with its name."""
    labels = {y.observation.name for law in laws for y in law if not y.observation.exact_name}
    for law in laws:
        keyed: dict[Hashable, tuple[Shown, Vector]] = {}
        for output, vector in law.items():
            key = (output.observation.name, output.reward) if output.observation.name in labels else output
            add_multiple(keyed.setdefault(key, (output, {}))[1], ONE, vector)
        yield keyed


def _mass(law: dict[Hashable, tuple[Shown, Vector]], key: Hashable) -> Weight:
    return total(law[key][1].values()) if key in law else ZERO
