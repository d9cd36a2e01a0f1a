"""Testing a black box against a model. This is statistics: a failure is evidence, and a pass is never a proof.

An impossible output is found exactly. Wrong probabilities are found by betting: for each event and each tilt of its
odds, the likelihood ratio is a martingale, so by Ville's inequality it ever exceeds 1/α with probability at most α. The
allowed rate is shared out among the events in the order in which they first become possible.
"""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from exactvat.errors import InputError, located, quoted
from exactvat.exact.graphs.graph import Vector
from exactvat.exact.numbers.weights import Number, total
from exactvat.model.building.python_numbers import to_constant
from exactvat.model.names import Output, Word, to_output
from exactvat.model.transducer import Transducer, ordinary
from exactvat.theory.core import layout
from exactvat.theory.core.decision import Result
from exactvat.wording import counted, listed, whole_number

_TILTS = np.array([-3, -1, -0.35, -0.12, -0.04, 0.04, 0.12, 0.35, 1, 3])
_FAMILIES = 3
_STEPS_BETWEEN_LOOKS = 1000


class Simulator(Protocol):
    """If it has an attribute or a method `done`, that ends an episode early."""

    def reset(self, seed: int) -> object: ...
    def step(self, action: str) -> object: ...


@dataclass(frozen=True)
class Conformance(Result):
    """What a test of a black box found and covered. It is true if nothing contradicted the model."""

    failure: str | None
    trace: Word | None
    """The episode that ended in an impossible output, if that was the failure."""
    seed: int | None
    """Which `reset` was given for that episode."""
    steps: int
    episodes: int
    covered: int
    """Of the model's reachable pairs of state and action, those that were tried while the state was possible."""
    coverable: int
    false_alarm: float

    def _holds(self) -> bool:
        return self.failure is None

    def __str__(self) -> str:
        if self.failure:
            return f"Does not conform: {self.failure}."
        return (
            f"No contradiction in {counted(self.steps, 'step')} of {counted(self.episodes, 'episode')}, which tried "
            f"{self.covered:,} of {self.coverable:,} pairs of state and action. This is a test, not a proof."
        )


@dataclass(eq=False)
class _Forecast:
    """The model's law of the next output, and the belief after each."""

    context: tuple[int | None, str]
    """The state, if it is known, and the action."""
    chances: dict[Output, float]
    beliefs: dict[Output, Vector]

    def events(self) -> Iterator[tuple[tuple[Any, ...], list[Output]]]:
        """Each is a family's number and a key. The first family pools like probabilities from all over the model."""
        levels: dict[float, list[Output]] = {}
        for output, chance in self.chances.items():
            levels.setdefault(float(f"{chance:.2g}"), []).append(output)
            yield (1, self.context[1], output), [output]
            if self.context[0] is not None:
                yield (2, *self.context, output), [output]
        yield from (((0, level), outputs) for level, outputs in levels.items())


@dataclass
class _Bet:
    threshold: float
    log_wealth: Any = 0.0
    seen: int = 0
    expected: float = 0.0
    trials: int = 0


@dataclass
class _Book:
    false_alarm: float
    bets: dict[tuple[Any, ...], _Bet] = field(default_factory=dict)
    sizes: Counter[int] = field(default_factory=Counter)

    def settle(self, counts: dict[_Forecast, Counter[Output]]) -> tuple[tuple[Any, ...], _Bet] | None:
        """Add these outcomes, and return a bet that has won."""
        changed = {}
        for forecast, outcomes in counts.items():
            for key, outputs in forecast.events() if len(forecast.chances) > 1 else ():
                if key not in self.bets:
                    self.sizes[key[0]] = rank = self.sizes[key[0]] + 1
                    self.bets[key] = _Bet(math.log(_FAMILIES * len(_TILTS) * rank * (rank + 1) / self.false_alarm))
                bet = changed[key] = self.bets[key]
                chance, hits, trials = (
                    sum(forecast.chances[y] for y in outputs),
                    sum(outcomes[y] for y in outputs),
                    outcomes.total(),
                )
                bet.log_wealth += hits * _TILTS - trials * np.log1p(chance * np.expm1(_TILTS))
                bet.seen, bet.expected, bet.trials = (
                    bet.seen + hits,
                    bet.expected + trials * chance,
                    bet.trials + trials,
                )
        return next(((key, bet) for key, bet in changed.items() if bet.log_wealth.max() > bet.threshold), None)


def conformance(
    simulator: Simulator,
    model: Transducer,
    *,
    steps: int = 50_000,
    episode_length: int = 200,
    false_alarm: Number = 1e-6,
    seed: int = 0,
    policy: Callable[[Word], object] | None = None,
) -> Conformance:
    """Test a black box against a model. A failure is evidence, and a pass is not a proof.

    Args:
        simulator: It has `reset(seed)` and `step(action) -> output`.
        model: An ordinary transducer without parameters.
        steps: How many to take in all.
        episode_length: The most steps between resets.
        false_alarm: A faithful simulator fails with at most this probability.
        seed: For the actions, and for the seeds that `reset` is given.
        policy: From the history to an action. By default actions are uniform.

    Cost: one exact update of the belief a step, which is remembered where the state is known.

    >>> from types import SimpleNamespace
    >>> from exactvat import zoo
    >>> stuck = SimpleNamespace(reset=lambda seed: None, step=lambda action: "0")
    >>> conformance(stuck, zoo.golden_mean()).trace
    (('-', '0'), ('-', '0'))
    """
    whole_number("steps", steps, least=1)
    whole_number("episode_length", episode_length, least=1)
    with located("false_alarm"):
        rate = false_alarm if isinstance(false_alarm, float) else to_constant(false_alarm)
        if not 0 < rate < 1 or not (false_alarm := float(rate)):
            raise InputError(f"expected a number between 0 and 1, found {quoted(str(rate))}")
    if not ordinary(model, "a conformance test")._graph.rational:
        raise InputError("a conformance test needs a model without parameters")
    rng, book, known = random.Random(seed), _Book(false_alarm), dict[Hashable, _Forecast]()
    counts: dict[_Forecast, Counter[Output]] = {}
    covered, done, episodes = set[tuple[int, str]](), 0, 0
    coverable = model._graph.reachable_part()[0].size * len(model.actions)

    def result(failure: str | None, trace: Word | None = None, seed: int | None = None) -> Conformance:
        return Conformance(failure, trace, seed, done, episodes, len(covered), coverable, false_alarm)

    while done < steps:
        simulator.reset(episode_seed := rng.getrandbits(32))
        belief, history, episodes = model._graph.start_vector(), list[tuple[str, Output]](), episodes + 1
        while len(history) < episode_length and done < steps and not (history and _done(simulator)):
            action = str(policy(tuple(history))) if policy else rng.choice(model.actions)
            context = (next(iter(belief)) if len(belief) == 1 else None), action
            if (forecast := known.get(context)) is None:
                forecast = _forecast(model, belief, context)
                covered.update((state, action) for state in belief)
                known.update({context: forecast} if len(belief) == 1 else {})
            history.append((action, output := to_output(simulator.step(action))))
            done += 1
            if output not in forecast.beliefs:
                allowed = listed(list(forecast.beliefs))
                run = f"after reset(seed={episode_seed}), the steps {layout.inline(tuple(history))}"
                return result(
                    f"{run} end in an impossible output; the model allows {allowed}", tuple(history), episode_seed
                )
            counts.setdefault(forecast, Counter())[output] += 1
            belief = forecast.beliefs[output]
            if done % _STEPS_BETWEEN_LOOKS == 0 or done == steps:
                if won := book.settle(counts):
                    return result(_described(model, *won, false_alarm))
                counts = {}
    return result(None)


def _done(simulator: Simulator) -> bool:
    done = getattr(simulator, "done", False)
    return bool(done() if callable(done) else done)


def _forecast(model: Transducer, belief: Vector, context: tuple[int | None, str]) -> _Forecast:
    model._checked_steps([(context[1], None)])
    forecast = _Forecast(context, {}, {})
    for letter, image in sorted(model._graph.images(belief).items()):
        action, output = model._letter(letter)
        if action == context[1]:
            mass: Any = total(image.values())
            forecast.chances[output] = int(mass.p) / int(mass.q)
            forecast.beliefs[output] = {state: x / mass for state, x in image.items()}
    return forecast


def _described(model: Transducer, key: tuple[Any, ...], bet: _Bet, false_alarm: float) -> str:
    if key[0] == 0:
        event = f"outputs to which the model gives a probability of about {key[1]}"
    else:
        event = f"output {quoted(str(key[-1]))} under {quoted(key[-2])}" + (
            f" in state {quoted(model.states[key[1]])}" if key[0] == 2 else ""
        )
    counts = f"{bet.seen:,} times in {bet.trials:,} steps, where the model expects {bet.expected:,.1f}"
    return f"{event} came {counts} (false-alarm rate {false_alarm:g})"
